"""What the default trainer adds to its networks: ridge, corrected raters, a start, intervals and probabilities."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import emorank
from benchmarks import accuracy
from benchmarks.harness import crema_votes
from emorank.corpus import find_audio, hear
from emorank.evaluation.metrics import ccc, tau
from emorank.ratings.bias import without_rater_bias
from emorank.training.calibration import held_out_errors, held_out_sigma
from emorank.training.network import Heads
from emorank.training.recipes import DEFAULT
from emorank.training.ridge import blended, fit_lines
from recipes.measures import by_attribute
from tests.support import DATA, needs_data, ratings_from


@given(st.integers(3, 30), st.integers(1, 30), st.floats(0.03, 10))
def test_ridge_matches_least_squares_on_an_augmented_matrix(clips, size, penalty):
    random = np.random.default_rng(clips * size)
    features, truth = np.float32(random.normal(3, 2, (clips, size))), random.normal(4, 1, (clips, 1))
    standard = (features - features.mean(0)) / features.std(0, ddof=1)
    tall = np.vstack([standard, np.sqrt(penalty * clips) * np.eye(size)])
    weight = np.linalg.lstsq(tall, np.r_[truth[:, 0] - truth.mean(), np.zeros(size)])[0]
    ((line,),) = fit_lines(features, truth, np.ones(clips, bool), [penalty])
    np.testing.assert_allclose(line(features), standard @ weight + truth.mean(), atol=2e-3)


def test_a_blend_and_a_start_keep_what_they_were_given():
    random = np.random.default_rng(0)
    features, truth = np.float32(random.normal(2, 3, (40, 9))), random.normal(4, 1, (1, 40))
    head = Heads(DEFAULT.head, features, truth, [0]).export(0, 0)
    ((line,),) = fit_lines(features, truth.T, np.ones(40, bool), [1])
    expected = 0.75 * head.each(features)[:, 0] + 0.25 * line(features)
    np.testing.assert_allclose(blended(head, line, 0.25).each(features)[:, 0], expected, atol=1e-4)

    def first_layer(head):
        tensors = head.tensors
        return (features - tensors["mean"]) / tensors["deviation"] @ tensors["weight.0"][0].T + tensors["bias.0"]

    started = Heads(replace(DEFAULT.head, init_gain=0), features[:10] * 2, truth[:, :10], [1], head)
    np.testing.assert_allclose(first_layer(started.export(0, 0)), first_layer(head), atol=1e-4)
    assert torch.count_nonzero(started.weights[0]) == 0


@pytest.mark.parametrize("bias", [0, 1])
def test_raters_offsets_are_taken_out_only_where_they_are_clear(tmp_path, bias):
    random = np.random.default_rng(0)
    truth, offsets = random.uniform(-1, 1, 200), bias * np.linspace(-1, 1, 8)
    rows = [
        f"c{clip:03},r{rater},{truth[clip] + offsets[rater] + random.normal(0, 0.3)}"
        for clip in range(200)
        for rater in random.permutation(8)[:2]
    ]
    ratings = ratings_from(tmp_path, "\n".join(["file,rater,arousal", *rows]), scale=emorank.Scale(-5, 5))
    before, after = ratings.consensus[:, 0], without_rater_bias(ratings, np.arange(200) < 150).consensus[:, 0]
    assert np.array_equal(before[150:], after[150:])
    assert (after - truth)[:150].std() < 0.6 * (before - truth)[:150].std() if bias else np.array_equal(before, after)


def test_calibration_recovers_a_planted_error_and_sigma():
    random = np.random.default_rng(0)
    assert held_out_errors(np.zeros(20_000), random.normal(0, 2, 20_000)) == pytest.approx([-3.29, 3.29], rel=0.03)
    gaps = random.normal(0, 1, 50_000)
    assert held_out_sigma(np.where(random.random(50_000) < 1 / (1 + np.exp(-3 * gaps)), gaps, -gaps)) == pytest.approx(
        3, rel=0.05
    )


def test_intervals_through_the_command(trained, planted, cli):
    header, *rows = cli("score", planted.audio, "--model", trained.model.name, "--intervals", "--format", "csv")[
        1
    ].split()
    assert header.endswith("status,arousal_low,arousal_high,valence_low,valence_high")
    ends = np.array([row.split(",")[-4:-2] for row in sorted(rows, key=lambda row: row.split("/")[-1])], float)
    rated = planted.ratings().consensus[:, 0]
    assert ((ends[:, 0] <= rated) & (rated <= ends[:, 1])).mean() > 0.8 and np.diff(ends).max() < 3
    assert "dominance_high" in cli("score", planted.audio / "s0", "--timeline", "--intervals")[1]


def test_a_model_inherits_what_its_base_has_met(trained, planted, quick, tmp_path):
    options = replace(quick, encoder=None, base=trained.model, seed=1, split=emorank.SplitOptions(test_share=0.4))
    training = emorank.train(planted.ratings(), planted.audio, tmp_path / "m", options)
    assert np.isin(trained.model.stored.met, training.model.stored.met).all()
    assert trained.model.stored.fingerprint in (tmp_path / "m" / "README.md").read_text()


@pytest.fixture(scope="module")
def crema():
    """Through a small encoder that has not met CREMA-D, since the default one would take several minutes."""
    ratings = emorank.read_ratings(crema_votes(DATA))
    paths = find_audio(ratings, DATA / "crema-d", np.ones(len(ratings.clips), bool))
    return hear(ratings, paths, emorank.load("acted-v2").encoder, True, None)


@needs_data
@pytest.mark.parametrize("count", accuracy.SIZES)
def test_on_unseen_actors_it_is_never_worse_than_ridge_and_knows_how_sure_it_is(crema, count):
    speakers, truth = crema.ratings.facts["speaker"], crema.ratings.consensus
    test = crema.usable & np.array([actor[-1] in "37" for actor in speakers])
    train, dev = accuracy.draw(
        speakers, crema.usable & ~test, count, accuracy.SIZES[count][0], np.random.default_rng(0)
    )
    head = accuracy.trained(crema.ratings, crema.features, train, dev, 0)
    scores = head.each(crema.features[test])
    ours = np.array([by_attribute(metric, scores, truth[test]) for metric in (tau, ccc)])
    gains = ours - accuracy.best_ridge(crema.features, truth, train | dev, test)
    # Ridge's penalty is chosen on the test clips, which is worth a little on a single attribute.
    assert (gains.mean(axis=1) > 0).all() and gains.min() > -0.015, gains
    coverage, calibration_error = accuracy.sureness(head, scores, truth[test])
    assert abs(coverage.mean() - 0.9) < 0.07 and calibration_error.mean() < (0.05 if count > 200 else 0.08)
    assert count < 5000 or (ours[0] > [0.59, 0.52, 0.57]).all(), ours
    assert crema.usable.mean() > 0.99
