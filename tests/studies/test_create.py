import shutil
from collections import Counter

import numpy as np
import pytest

import emorank
from emorank.ratings.splits import make_split
from emorank.studies.plan import plan_sequences
from tests.studies.support import exported, new_study, take_part
from tests.support import voice, write_audio, write_table


def test_training_uses_the_split_that_the_sequences_keep_to(manifest, tmp_path):
    study = new_study(manifest, tmp_path / "study", sequence_length=6)
    take_part(study)
    ratings = emorank.read_ratings(study.folder)
    later = np.flatnonzero(ratings.previous >= 0)
    for seed in (0, 1):  # training's own seed no longer matters
        split = make_split(ratings, emorank.SplitOptions(), seed)
        sets = split.train + 2 * split.dev + 3 * split.tested
        assert np.bincount(sets).tolist() == [0, 16, 4, 4]
        assert (sets[ratings.clip[later]] == sets[ratings.clip[ratings.previous[later]]]).all()
        assert len(set(zip(ratings.fact("speaker"), sets, strict=True))) == 6


def test_a_manifests_own_split_is_kept_and_a_ratings_table_is_a_manifest(manifest, tmp_path):
    sets = ["Train", "Train", "validation", "test"]
    rows = [[f"secret{n:02}", sets[n % 4], rater, n] for n in range(8) for rater in ("a", "b")]
    table = write_table(tmp_path / "old.csv", ["Stimulus", "Split", "rater", "arousal"], rows)
    study = new_study(table, tmp_path / "study", emorank.ClipOptions(manifest.parent, columns={"file": "Stimulus"}))
    take_part(study)
    expected = {f"secret{n:02}.wav": ["train", "train", "dev", "test"][n % 4] for n in range(8)}
    assert {row["file"]: row["split"] for row in exported(study)} == expected


def test_without_speakers_a_split_by_sequence_cuts_no_pair(manifest, tmp_path, caplog):
    study = new_study(manifest.parent, tmp_path / "study", sequence_length=4)
    assert "--split-by sequence" in caplog.text
    take_part(study)
    ratings = emorank.read_ratings(study.folder)
    split = make_split(ratings, emorank.SplitOptions(by="sequence"), 0)
    parts = [emorank.find_pairs(ratings, "arousal", "consecutive", s) for s in (split.train, split.dev, split.tested)]
    assert sum(part.count for part in parts) == emorank.find_pairs(ratings, "arousal", "consecutive").count > 10


def test_unusable_clips_are_left_out_with_their_reasons(manifest, tmp_path):
    for name in ("secret00.wav", "secret01.wav"):
        shutil.copy(manifest.parent / name, tmp_path)
    (tmp_path / "broken.wav").write_text("not audio")
    write_audio(tmp_path / "long.wav", np.zeros(121 * 2000), rate=2000)
    write_audio(tmp_path / "click.wav", voice(0.01))
    names = ["secret00", "secret01", "broken", "long", "click", "../absent.wav"]
    study = new_study(write_table(tmp_path / "list.csv", ["file"], [[n] for n in names]), tmp_path / "study")
    reasons = {"broken.wav": "not audio", "long.wav": "120 s", "click.wav": "shorter", "../absent.wav": "no such"}
    assert study.left_out.keys() == reasons.keys() and all(reasons[n] in study.left_out[n] for n in reasons)
    assert sorted(path.name for path in study.audio.iterdir()) == ["secret00.wav", "secret01.wav"]


def test_the_same_call_continues_a_study_and_another_is_refused(manifest, tmp_path):
    clips = shutil.copytree(manifest.parent, tmp_path / "clips")
    token, _ = take_part(new_study(clips, clips / "study"), most=3)  # its copies lie among the clips
    assert new_study(clips, clips / "study").step(token).done == 3
    with pytest.raises(emorank.UsageError, match="differs in its scale"):
        new_study(clips, clips / "study", scale=emorank.Scale(1, 5))
    (clips / "secret00.wav").unlink()
    with pytest.raises(emorank.UsageError, match="differs in its clips"):
        new_study(clips, clips / "study")
    with pytest.raises(emorank.UsageError, match="is not a study"):
        new_study(manifest, clips)
    assert len(list(clips.glob("*.wav"))) == 23


def test_the_working_folder_can_become_the_study(manifest, tmp_path, monkeypatch):
    (tmp_path / ".DS_Store").touch()
    monkeypatch.chdir(tmp_path)
    with new_study(manifest, ".") as study:
        assert study.report().items == 24
    assert sorted(path.name for path in tmp_path.iterdir()) == [".DS_Store", "audio", "study.sqlite"]


def test_a_failure_leaves_no_folder(manifest, tmp_path):
    with pytest.raises(emorank.InputError, match="two usable clips"):
        new_study(manifest.parent / "secret00.wav", tmp_path / "study")
    assert not list(tmp_path.iterdir())


def test_pairs_are_distinct_even_and_within_a_split():
    splits = ["train"] * 60 + ["test"] * 20 + ["dev"]
    sequences = plan_sequences(splits, emorank.StudyOptions(task="choose"))
    pairs = np.concatenate(sequences)
    assert len({frozenset(pair) for pair in pairs.tolist()}) == len(pairs) > 225
    assert all(len({splits[clip] for clip in sequence.flat}) == 1 and len(sequence) <= 20 for sequence in sequences)
    assert [splits[sequence[0, 0]] for sequence in sequences[:2]] == ["train", "test"]
    heard = Counter(pairs.flat)
    assert len(heard) == 80 and min(heard.values()) >= 3 and max(heard.values()) <= 9


def test_scores_guide_the_training_pairs_alone():
    splits, scores = ["train"] * 30 + ["test"] * 30, np.arange(60.0)[:, None]
    pairs = np.concatenate(plan_sequences(splits, emorank.StudyOptions(task="choose", pairs_per_clip=2), scores))
    apart, trained_on = np.ptp(pairs, axis=1), pairs[:, 0] < 30
    assert set(apart[trained_on]) == {1, 2} and apart[~trained_on].mean() > 5


def test_a_model_pairs_the_clips_that_it_finds_closest(planted, trained, tmp_path):
    speaker = planted.audio / "s0"
    score = {s.file.rpartition("/")[2]: s.arousal for s in trained.model.score_files(speaker)}
    chooser = emorank.ClipOptions(model=trained.model.name)
    study = new_study(speaker, tmp_path / "study", chooser, task="choose", pairs_per_clip=1)
    take_part(study)
    line = sorted(score, key=score.get)
    steps = [abs(line.index(row["file_a"]) - line.index(row["file_b"])) for row in exported(study)]
    assert steps == [1] * 15
    with pytest.raises(emorank.UsageError, match="scores only arousal, valence"):
        new_study(speaker, tmp_path / "other", chooser, task="choose", questions=[emorank.Question("warmth")])
