"""Everything here is simulated: the raters, and the truth that they perceive."""

import numpy as np
import pytest

import emorank
from emorank import Rule, SimulationOptions
from emorank.evaluation.metrics import pair_tau
from tests.support import SEVEN, ratings_from, write_table


@pytest.fixture
def simulate(tmp_path):
    truth = np.random.default_rng(0).normal(4, 0.8, 1000).clip(1, 7)
    source = ratings_from(
        tmp_path, "file,arousal,speaker\n" + "".join(f"c{n:04},{x},s{n % 20}\n" for n, x in enumerate(truth))
    )

    def call(**settings):
        columns = emorank.simulate_raters(source, SimulationOptions(**settings))
        return emorank.read_ratings(
            write_table(tmp_path / "s.csv", columns, zip(*columns.values(), strict=True)), SEVEN
        )

    return call


def recovery(ratings, rule):
    """Tau between a rule's preferences and the planted order."""
    return pair_tau(
        ratings.fact("planted_arousal").astype(float), emorank.find_pairs(ratings, "arousal", rule).sample(50_000)
    )


def test_the_consecutive_rule_recovers_the_planted_order_under_drift(simulate):
    ratings = simulate(drift=0.4)
    recovered = recovery(ratings, Rule("consecutive", min_votes=2))
    assert recovered > 0.85
    assert recovered > max(recovery(ratings, rule) for rule in (Rule(), Rule(margin=1), Rule("agreement"))) + 0.1


def test_it_has_no_advantage_without_drift_or_bias(simulate):
    ratings = simulate(drift=0, bias=0, anchoring=0)
    assert recovery(ratings, Rule("consecutive", min_votes=2)) < recovery(ratings, Rule("agreement"))


def test_cl2_needs_shared_sequences(simulate):
    shared, apart = (
        emorank.find_pairs(simulate(shared=x), "arousal", Rule("consecutive", min_votes=2)) for x in (1, 0)
    )
    assert shared.coverage > 0.8 and apart.coverage < 0.3


def test_bias_and_anchoring_show_in_the_ratings(simulate):
    def spread_of_raters(ratings):
        return np.std(np.bincount(ratings.rater, ratings.values[:, 0]) / np.bincount(ratings.rater))

    def carry_over(ratings):
        later = ratings.previous >= 0
        return np.corrcoef(ratings.values[later, 0], ratings.values[ratings.previous[later], 0])[0, 1]

    plain = simulate(drift=0, bias=0, anchoring=0)
    assert spread_of_raters(simulate(drift=0, bias=1)) > 0.6 > 0.2 > spread_of_raters(plain)
    assert carry_over(simulate(drift=0, bias=0, anchoring=0.5)) > 0.4 > 0.1 > abs(carry_over(plain))


def test_the_table_is_marked_and_sessions_stay_within_a_split(simulate):
    ratings = simulate()
    later, split = ratings.previous >= 0, ratings.facts["split"][ratings.clip]
    assert ratings.note.startswith("SIMULATED") and (ratings.counts == 5).all()
    assert (split[later] == split[ratings.previous[later]]).all()


@pytest.mark.parametrize("count", ["raters_per_clip", "session_clips"])
def test_a_count_of_none_is_refused(count):
    with pytest.raises(emorank.UsageError, match="1 or more"):
        emorank.SimulationOptions(**{count: 0})
