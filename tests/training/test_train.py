import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch

import emorank
from emorank import InputError, Rule, SplitOptions, UsageError
from emorank.training import learn
from emorank.training.fit import Candidate, Fitter
from emorank.training.recipes import DEFAULT, PAPER
from emorank.training.task import Task
from tests.support import LARGE, SEVEN, tiny_encoder, voice, write_audio, write_table


def taus(training, name="test"):
    return [found["tau"] for found in training.results[name].attributes.values()]


def test_a_planted_answer_is_recovered_on_unseen_speakers(trained):
    assert min(taus(trained)) > 0.7
    assert min(found["ccc"] for found in trained.results["test"].attributes.values()) > 0.85
    assert trained.model.compare(voice(pitch=280), voice(pitch=110), 16_000)["arousal"] > 0.9


def test_a_seed_gives_the_same_model(planted, quick, trained, tmp_path):
    again, other = (
        emorank.train(planted.ratings(), planted.audio, tmp_path / "m", replace(quick, seed=s)).model for s in (0, 1)
    )
    assert again.stored.fingerprint == trained.model.stored.fingerprint != other.stored.fingerprint


@pytest.fixture
def task(planted):
    ratings = planted.ratings()
    features = np.random.default_rng(0).normal(ratings.consensus[:, :1], 3, (160, 16)).astype(np.float32)
    return Task(ratings, "arousal", Rule(), features, np.arange(160) < 120, np.arange(160) >= 120)


@pytest.mark.parametrize(("priority", "alpha"), [("ranking", 0.9), ("scores", 0.1), ("both", 0.5)])
def test_the_priority_chooses_alpha(task, monkeypatch, priority, alpha):
    fitter = Fitter([task], DEFAULT.head, 0, torch.device("cpu"))
    head = fitter.fixed([0.5], [1])[0]
    candidates = [Candidate(head, *row) for row in [(0.1, 1, 0.50, 0.80), (0.5, 1, 0.58, 0.78), (0.9, 1, 0.60, 0.70)]]
    monkeypatch.setattr(Fitter, "sweep", lambda self, alphas, priorities: [[candidates]])
    assert learn.learn_heads(fitter, DEFAULT, priority, refit=False)[0].alpha == alpha


def test_an_alpha_learns_the_same_alone_and_in_a_sweep(task):
    fitter = Fitter([task], replace(DEFAULT.head, epochs=2), 0, torch.device("cpu"))
    (alone,), (other, together) = (fitter.sweep(alphas, ["both"])[0][0] for alphas in ([0.8], [0.0, 0.8]))
    np.testing.assert_allclose(alone.head.each(task.features), together.head.each(task.features), atol=1e-3)
    assert np.abs(alone.head.each(task.features) - other.head.each(task.features)).max() > 0.05


def test_ranknet_alone_is_calibrated_to_the_scale(planted, quick, tmp_path):
    training = emorank.train(planted.ratings(), planted.audio, tmp_path / "m", replace(quick, alpha=1.0))
    assert training.results["test"].attributes["arousal"]["ccc"] > 0.85


def test_a_sparse_rule_trains(planted, quick, tmp_path):
    ratings = emorank.read_ratings(planted.table, replace(SEVEN, rows_in_order=True))
    options = replace(quick, rule=Rule("consecutive", min_votes=2))
    assert min(taus(emorank.train(ratings, planted.audio, tmp_path / "m", options))) > 0.6
    with pytest.raises(InputError, match="gives no pairs"):
        emorank.train(ratings, planted.audio, tmp_path / "m", replace(quick, rule=Rule("consecutive", min_votes=4)))


def test_judgements_alone_give_percentiles(planted, quick, tmp_path):
    source, random = planted.ratings(), np.random.default_rng(0)
    drawn = [sorted(random.choice(160, 2, replace=False), key=lambda c: -source.consensus[c, 0]) for _ in range(2000)]
    table = write_table(tmp_path / "ab.csv", ["winner", "loser"], source.clips[np.array(drawn)])
    ratings = emorank.read_ratings(table, emorank.ReadOptions(attributes=["arousal"], info=planted.table))
    training = emorank.train(ratings, planted.audio, tmp_path / "m", quick)
    assert training.model.scale is None and training.results["test"].attributes["arousal"]["pairs"] > 0
    scores = [score.arousal for score in training.model.score_files(planted.audio)]
    assert len(set(scores)) == 160 and np.percentile(scores, [10, 50, 90]) == pytest.approx([10, 50, 90], abs=6)
    on_ratings = emorank.evaluate(source, planted.audio, training.model)
    assert on_ratings.attributes["arousal"]["tau"] > 0.6
    assert on_ratings.attributes["arousal"]["ccc"] is None and "percentiles" in on_ratings.notes[0]


def test_skipped_files_and_missing_ratings_do_not_misalign_the_rest(cli, planted, tiny_whisper, tmp_path):
    audio = shutil.copytree(planted.audio, tmp_path / "audio")
    (audio / "s0" / "clip000.wav").unlink()
    (audio / "s1" / "clip001.wav").write_bytes(b"RIFF broken")
    write_audio(audio / "s2" / "clip002.wav", np.zeros(16_000))
    rows = [line.split(",") for line in planted.table.read_text().splitlines()]
    table = write_table(
        tmp_path / "r.csv", rows[0], [[*r[:3], "" if r[0] < "clip030" else r[3], *r[4:]] for r in rows[1:]]
    )
    code, out, err = cli(
        "train",
        table,
        "--audio",
        audio,
        "--scale",
        "1:7",
        "--encoder",
        tiny_whisper,
        "--alpha",
        0.5,
        "-o",
        tmp_path / "m",
    )
    assert code == 1 and "Test: " in out
    assert all(
        text in err
        for text in ("clip000.wav (", "r.csv, row 2", "clip001.wav (it is damaged", "clip002.wav (no_speech")
    )
    results = json.loads((tmp_path / "m" / "emorank.json").read_text())["record"]["results"]["test"]
    assert min(results["arousal"]["tau"], results["valence"]["tau"]) > 0.7


def test_a_leaky_split_is_reported_before_training_and_in_every_result(planted, quick, tmp_path, caplog):
    ratings = planted.ratings()
    ratings = replace(
        ratings, facts={**ratings.facts, "split": np.where(np.arange(160) < 130, "train", "test").astype(object)}
    )
    training = emorank.train(ratings, planted.audio, tmp_path / "m", quick)
    places = [caplog.text, (tmp_path / "m" / "README.md").read_text(), training.results["test"].remarks()[0]]
    places.append(emorank.evaluate(ratings, planted.audio, training.model).warnings[0])
    assert all("share speakers" in text for text in places)


def test_cross_validation_scores_every_clip_once(planted, quick, tmp_path):
    training = emorank.train(planted.ratings(), planted.audio, tmp_path / "m", replace(quick, folds=3))
    result = training.results["cross-validation"]
    assert (result.clips, list(result.groups["fold"]), result.warnings) == (160, ["1", "2", "3"], [])
    assert min(taus(training, "cross-validation")) > 0.6 and sum(training.model.stored.record["clips"].values()) == 160


def test_other_files_are_never_overwritten(planted, quick, trained, tmp_path):
    folder = shutil.copytree(trained.model.name, tmp_path / "m")
    (folder / "notes.txt").write_text("mine")
    with pytest.raises(UsageError, match=r"notes\.txt"):
        emorank.train(planted.ratings(), planted.audio, folder, quick)


def test_no_audio_at_all_stops_at_once(planted, quick, tmp_path):
    with pytest.raises(InputError, match="for 160 of 160 clips"):
        emorank.train(planted.ratings(), tmp_path, tmp_path / "m", quick)


def test_the_paper_recipe_has_the_published_values():
    recipe, tuning = emorank.TrainOptions(recipe="paper").resolve(), emorank.FinetuneOptions()
    head, encoder = recipe.head, recipe.encoder
    assert (encoder.source, encoder.layers, encoder.pooling) == ("facebook/wav2vec2-large-robust", 12, "last")
    assert (recipe.finetune_epochs, tuning.learning_rate, recipe.rule) == (10, 1e-5, "agreement")
    assert (head.hidden, head.layer_norm, head.dropout, head.learn_sigma) == ((1024, 1024), True, 0.5, False)
    assert (head.epochs, head.learning_rate, head.later_learning_rate, head.sampled_pairs) == (20, 1e-5, 1e-5, 200_000)


@pytest.mark.parametrize(
    ("encoder", "least_tau"),
    [("tiny, of the large architecture", 0.2), ("facebook/wav2vec2-base-960h", 0.5)],  # chance is 0 ± 0.1
)
def test_the_paper_recipe_runs_end_to_end(planted, tmp_path, encoder, least_tau):
    """With fewer blocks, epochs and values of α than the paper, and faster heads, to be quick."""
    if encoder.startswith("tiny"):
        tiny_encoder(tmp_path / "encoder", "wav2vec2", **LARGE)
        encoder = str(tmp_path / "encoder")
    recipe = replace(
        PAPER,
        alphas=(0.45,),
        head=replace(PAPER.head, epochs=4, learning_rate=1e-3, later_learning_rate=1e-3),
        finetune_epochs=1,
    )
    options = emorank.TrainOptions(recipe, encoder=encoder, layers=1, split=SplitOptions(test_share=0.3))
    ratings = emorank.read_ratings(planted.table, replace(SEVEN, attributes=["valence"]))
    training = emorank.train(ratings, planted.audio, tmp_path / "m", options)
    assert taus(training)[0] > least_tau and not (tmp_path / "m.finetuning").exists()
    assert (Path(training.model.name) / "encoder" / "model.safetensors").exists()
    assert training.model.score(np.zeros(16_000), 16_000).status == "ok"  # the paper has no gate


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
def test_training_on_cuda(planted, quick, tmp_path):
    assert (
        min(taus(emorank.train(planted.ratings(), planted.audio, tmp_path / "m", replace(quick, device="cuda")))) > 0.7
    )


@pytest.mark.parametrize("device", ["cpu:", "cuda:²", "gpu"])
def test_a_mistyped_device_is_refused(planted, quick, tmp_path, device):
    with pytest.raises(UsageError, match="Unknown device"):
        emorank.train(planted.ratings(), planted.audio, tmp_path / "m", replace(quick, device=device))
