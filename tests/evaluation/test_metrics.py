import doctest

import audmetric
import krippendorff
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import kendalltau
from scipy.stats import t as student

from emorank.evaluation import metrics
from emorank.evaluation.audit import krippendorff_alpha
from emorank.evaluation.bootstrap import Bootstrap, student_tails
from emorank.evaluation.metrics import ccc, precision_at_top, tau


@st.composite
def samples(draw):
    """Two related series, with many ties or none."""
    random, size = np.random.default_rng(draw(st.integers(0, 10**6))), draw(st.integers(20, 120))
    x = random.normal(4, 2, size)
    y = x * draw(st.floats(-1, 1)) + random.normal(0, 2, size)
    return x.round(draw(st.sampled_from([0, 9]))), y.round(draw(st.sampled_from([0, 9])))


@given(samples())
def test_tau_matches_scipy(sample):
    assert tau(*sample) == pytest.approx(kendalltau(*sample).statistic, abs=1e-12)


@given(samples())
def test_ccc_matches_audmetric_and_the_formula(sample):
    x, y = sample
    literal = 2 * np.corrcoef(x, y)[0, 1] * x.std() * y.std() / (x.var() + y.var() + (x.mean() - y.mean()) ** 2)
    assert ccc(x, y) == pytest.approx(literal, abs=1e-12)
    assert ccc(x, y) == pytest.approx(audmetric.concordance_cc(y, x), abs=1e-12)


@given(samples(), st.sampled_from([ccc, tau]))
def test_weights_stand_for_repeated_clips(sample, metric):
    weights = np.random.default_rng(0).integers(0, 4, (3, len(sample[0])))
    repeated = [metric(*(np.repeat(side, counts) for side in sample)) for counts in weights]
    np.testing.assert_allclose(metric(*sample, weights), repeated, atol=1e-12)


def test_constant_scores_have_no_tau():
    assert np.isnan(tau(np.ones(5), np.arange(5.0)))


def test_precision_at_the_top_shares_out_ties():
    scores = np.arange(20.0)
    assert (precision_at_top(scores, scores), precision_at_top(scores, -scores)) == (1, 0)
    assert precision_at_top(scores, np.ones(20)) == pytest.approx(0.1)
    assert precision_at_top(scores, np.r_[np.zeros(16), 1, 1, 1, 2]) == pytest.approx((1 + 1 / 3) / 2)


def test_the_examples_in_docstrings_run():
    assert doctest.testmod(metrics) == (0, 2)


@given(st.integers(0, 10**6))
def test_alpha_matches_the_krippendorff_package(seed):
    random = np.random.default_rng(seed)
    table = np.rint(random.normal(0, 1, 30) + random.normal(0, 1, (4, 30)))
    table[random.random(table.shape) < 0.3] = np.nan
    rated = np.isfinite(table)
    assert krippendorff_alpha(np.nonzero(rated)[1], table[rated]) == pytest.approx(krippendorff.alpha(table))


def test_intervals_over_speakers_cover_the_truth_where_intervals_over_clips_do_not():
    """Simulated: each of 30 speakers has an error of their own, and the true CCC is 2 / 3."""
    random, speaker, covered = np.random.default_rng(0), np.repeat(np.arange(30), 10), np.zeros(2)
    for _ in range(40):
        truth = random.normal(0, 1, 300)
        scores = truth + random.normal(0, 1, 30)[speaker]
        intervals = [Bootstrap(units, 0).estimate(ccc, scores, truth).interval for units in (speaker, np.arange(300))]
        covered += [low < 2 / 3 < high for low, high in intervals]
    assert covered[0] >= 34 and covered[1] <= 28


def test_a_paired_test_sees_a_small_steady_gain_and_not_luck():
    random = np.random.default_rng(0)
    truth, error, other = random.normal(0, 1, (3, 400))
    bootstrap = Bootstrap(np.arange(400) % 20, 0)
    base, steady, lucky = (bootstrap.estimate(tau, truth + e, truth) for e in (error, error * 0.95, other))
    assert (steady - base).p < 0.01 and (lucky - base).p > 0.05 and (base - base).p == pytest.approx(1)


@pytest.mark.parametrize("speakers", [2, 3, 8])
def test_equal_models_seldom_differ_even_with_few_speakers(speakers):
    random, speaker, found = np.random.default_rng(0), np.repeat(np.arange(speakers), 15), 0
    for _ in range(100):
        truth, *errors = random.normal(0, 1, (3, len(speaker)))
        first, second = (Bootstrap(speaker, 0).estimate(ccc, truth + error, truth) for error in errors)
        found += (first - second).p < 0.05
    assert found <= 11


@pytest.mark.parametrize("freedom", [1, 2, 17, 50_000])
def test_students_tails_match_scipy(freedom):
    sizes = np.array([0.1, 1, 2, 4, 13])
    np.testing.assert_allclose(np.interp(sizes, *student_tails(freedom)), 2 * student.sf(sizes, freedom), atol=1e-4)
