"""Augmented copies, feature shifts, neutral speech and the emotion head, in the trainer that users run."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import softmax

import emorank
from emorank.training.augmentation.copies import AugmentedCopies
from emorank.training.augmentation.random_copy import RandomCopy
from emorank.training.emotions import fit_inverse_temperature
from emorank.training.fit import Fitter
from emorank.training.neutral_speech import subtract_group_means
from emorank.training.recipes import DEFAULT
from emorank.training.robustness import NeutralAnchor, Robustness, add_shrinkage
from emorank.training.sampler import FeatureSampler
from emorank.training.task import Task
from tests.support import SEVEN, pause, ratings_from, voice, write_audio, write_table

CPU = torch.device("cpu")
SETTINGS = replace(DEFAULT.head, hidden=(16,), input_dropout=0.1, learning_rate=3e-3, weight_decay=5, least_steps=200)
SETTINGS = replace(SETTINGS, neutral_tolerance=0.1)
NUISANCE = np.eye(6, dtype=np.float32)[1]


@pytest.fixture
def task(tmp_path):
    """Feature 0 follows the rating. So does the nuisance feature 1, in the training clips alone."""
    random = np.random.default_rng(0)
    ratings = random.uniform(1, 7, 120)
    features = np.float32(random.normal(0, 0.3, (120, 6)))
    features[:, :2] += ratings[:, None] - 4
    table = "\n".join(["file,arousal", *(f"c{index:03}.wav,{rating}" for index, rating in enumerate(ratings))])
    train = np.ones(120, bool)
    return Task(ratings_from(tmp_path, table), "arousal", emorank.Rule(), features, train, ~train)


def fit_head(task, robustness):
    (head,) = Fitter([task], SETTINGS, 0, CPU, robustness=robustness).fixed([0.5], [1])
    assert np.corrcoef(head.each(task.features)[:, 0], task.truth)[0, 1] > 0.95
    return head


def make_robustness(kind, task):
    offsets = np.float32(np.random.default_rng(1).normal(0, 3, (120, 1)) * NUISANCE)
    if kind == "copies":
        return Robustness(copies=AugmentedCopies(task.features + offsets, np.arange(120)))
    if kind == "shifts":
        return Robustness(shifts=[offsets])
    return Robustness(neutral=NeutralAnchor(offsets, {"arousal": 4.0}))


@pytest.mark.parametrize("kind", ["copies", "shifts", "neutral"])
def test_each_kind_makes_a_head_ignore_a_nuisance_feature(task, kind):
    heads = [fit_head(task, robustness) for robustness in (Robustness(), make_robustness(kind, task))]
    plain, robust = (abs(head(2 * NUISANCE) - head(-2 * NUISANCE))[0] for head in heads)
    assert plain > 1 and robust < 0.4 * plain


def test_sampler_draws_only_a_clips_own_copies():
    copies = AugmentedCopies(np.float32([[20], [0.5], [21], [30]]), np.array([2, 0, 2, 3]))
    train = np.array([True, True, True, False])
    sampler = FeatureSampler(np.float32([[0], [1], [2], [3]]), train, Robustness(copies), SETTINGS, 0, CPU)
    draws = torch.hstack([sampler.draw_inputs(np.arange(3)) for _ in range(100)])
    assert [set(row) for row in draws.tolist()] == [{0, 0.5}, {1}, {2, 20, 21}]
    assert sorted(sampler.training_features[:, 0]) == [0, 0.5, 1, 2, 20, 21]


def test_shifts_are_offsets_from_the_mean_of_the_same_voice():
    shifts = subtract_group_means(np.float32([[1], [10], [3], [7], [14]]), np.array([0, 2, 0, 1, 2]))
    assert shifts[:, 0].tolist() == [-1, -2, 1, 2]


@settings(max_examples=12)
@given(st.integers(0, 1000), st.floats(0.01, 3), st.integers(500, 20_000))
def test_a_copy_is_finite_and_independent_of_the_block_size(copy_index, duration_s, block_size):
    samples = voice(duration_s)
    blocks = [samples[start : start + block_size] for start in range(0, len(samples), block_size)]
    whole, in_blocks = (np.concatenate(list(RandomCopy(copy_index)(each))) for each in ([samples], blocks))
    assert np.array_equal(whole, in_blocks) and np.isfinite(whole).all() and whole.dtype == np.float32


def test_shrinkage_grows_with_the_speech_duration_and_keeps_the_order(task):
    head = fit_head(task, Robustness())
    offsets = np.array([add_shrinkage(head, [4.0]).each(task.features, s)[:, 0] - 4 for s in (0.3, 0.6, 1.2, 3, 600)])
    factors = offsets / (head.each(task.features)[:, 0] - 4)
    assert np.ptp(factors, axis=1).max() < 1e-9 and (np.diff(factors[:4, 0]) > 0).all()
    assert 0 < factors[0, 0] < 0.4 and factors[3:, 0] == pytest.approx(1)


@given(st.floats(0.3, 3))
@settings(max_examples=8)
def test_temperature_recovers_a_planted_factor(factor):
    logits = np.random.default_rng(0).normal(0, 1, (200, 4))
    assert fit_inverse_temperature([(logits, softmax(factor * logits, axis=1))]) == pytest.approx(factor, rel=1e-3)


@pytest.fixture(scope="module")
def labelled_table(planted, tmp_path_factory):
    """The planted ratings, with an emotion that follows arousal, in several spellings."""
    ratings = planted.ratings()
    emotions = np.array(["Sadness", "neutral", "ANG"])[np.digitize(ratings.consensus[:, 0], [3, 5])]
    rows = zip(ratings.clips, *ratings.consensus.T, ratings.facts["speaker"], emotions, strict=True)
    path = tmp_path_factory.mktemp("labelled") / "ratings.csv"
    return write_table(path, ["file", "arousal", "valence", "speaker", "Mood"], rows)


def test_training_with_every_option_gives_a_stored_model_that_uses_them(labelled_table, planted, quick, tmp_path):
    turns = [voice(0.9, 170, 1.4, seed=seed) for seed in range(500, 506)]
    call = write_audio(tmp_path / "calls" / "a.wav", np.concatenate([np.r_[turn, pause(1)] for turn in turns]))
    ratings = emorank.read_ratings(labelled_table, SEVEN)
    options = replace(quick, augment=1, neutral=call.parent, emotion_column="mood")
    emorank.train(ratings, planted.audio, tmp_path / "m", options)
    model = emorank.load(tmp_path / "m")

    assert model.emotions == ("angry", "neutral", "sad")
    high, low = (model.score(voice(1.0, pitch, 1.4, seed=900), 16_000) for pitch in (255, 120))
    assert (high.emotion, low.emotion) == ("angry", "sad") and high.arousal > 4.8 and low.arousal < 3.2
    assert sum(high.emotions.values()) == pytest.approx(1)
    features = model.encoder.encode(voice(1.0, 255, 1.4, seed=900))
    word, sentence = (model.stored.predict_scores(features, speech_s) for speech_s in (0.4, 2))
    assert 3.8 < word.values["arousal"] < sentence.values["arousal"] - 0.7
    assert word.emotions["angry"] < sentence.emotions["angry"]
    assert all(abs(turn.arousal - 4) < 0.9 for turn in model.timeline(call))
    card = (tmp_path / "m" / "README.md").read_text()
    assert "6 unrated turns" in card and "angry, neutral, sad" in card


@pytest.mark.parametrize(
    ("arguments", "exit_code", "message"),
    [
        (["--emotion-column", "feeling"], 2, "has no column 'feeling'"),
        (["--neutral", "absent"], 1, "absent does not exist"),
        (["--neutral", ".", "--alpha", "1"], 2, "Lower --alpha"),
        (["--augment", "99"], 2, "from 0 to 32"),
    ],
)
def test_wrong_option_is_refused_before_any_encoding(planted, cli, tmp_path, arguments, exit_code, message):
    result = cli("train", *planted.words(), "-o", tmp_path / "m", "--encoder", tmp_path / "no-encoder", *arguments)
    assert result[0] == exit_code and message in result[2]
