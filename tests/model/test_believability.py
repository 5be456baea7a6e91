"""The default model on real speech of speakers that it was not trained on."""

import numpy as np
import pytest

from emorank.training.augmentation.effects import simulate_telephone
from recipes.corpora import NEUTRAL
from recipes.dataset import Dataset
from recipes.measures import compute_alarm_share, compute_outrank_probability
from tests.support import DATA, needs_data, samples_of

pytestmark = needs_data


def stack_scores(results):
    return np.array([list(result.values.values()) for result in results])


@pytest.fixture(scope="module")
def routine_turns(builtin):
    dataset = Dataset(DATA, None, None)
    calls = {
        str(path): sets for path, sets in zip(dataset.call_paths, dataset.call_sets, strict=True) if "test" in sets
    }
    turns = (turn for timeline in builtin.timelines(calls, channels=True) for turn in timeline)
    return [turn for turn in turns if calls[turn.file][turn.channel - 1] == "test"]


def test_routine_turns_stay_near_neutral_without_being_flat(routine_turns):
    scores = stack_scores(routine_turns)
    assert len(scores) > 800 and compute_alarm_share(scores) < 0.015
    assert np.abs(scores.mean(axis=0) - NEUTRAL).max() < 0.3 and scores.std(axis=0).min() > 0.25
    assert np.mean([turn.emotion == "neutral" for turn in routine_turns]) > 0.85


def test_no_single_word_is_among_the_extremes(routine_turns):
    scores, durations_s = stack_scores(routine_turns), np.array([turn.end_s - turn.start_s for turn in routine_turns])
    assert (durations_s < 0.7).sum() > 5
    assert durations_s[np.r_[np.argsort(-scores[:, 0])[:5], np.argsort(scores[:, 1])[:5]]].min() > 0.7


def test_anger_on_a_telephone_line_outranks_routine_turns(builtin, routine_turns):
    paths = sorted((DATA / "ravdess" / "audio").glob("03-01-05-02-01-*"))
    results = [builtin.score(simulate_telephone(samples_of(path)), 16_000) for path in paths]
    angry, routine = stack_scores(results), stack_scores(routine_turns)
    assert compute_outrank_probability(angry[:, 0], routine[:, 0]) > 0.95
    assert compute_outrank_probability(-angry[:, 1], -routine[:, 1]) > 0.8
    assert np.mean([result.emotion == "angry" for result in results]) > 0.7


@pytest.mark.parametrize(("corpus", "pattern"), [("ravdess", "03-01-01-*"), ("nemo", "*_neutral_1?.*")])
def test_neutral_speech_of_an_unseen_corpus_scores_near_neutral(builtin, corpus, pattern):
    scores = stack_scores(builtin.score_files(sorted((DATA / corpus / "audio").glob(pattern))))
    assert len(scores) > 20 and np.abs(scores.mean(axis=0) - NEUTRAL).max() < 0.6
