"""Named emotions through the library, the command, archives and HTTP."""

import csv
import io
import json

import numpy as np
import pytest

import emorank
from tests.support import EXAMPLES, pause, sentence, write_audio, write_table

EMOTIONS = ("angry", "bored", "disgust", "fear", "happy", "neutral", "sad", "surprise")
COLUMNS = ["emotion", *(f"p_{name}" for name in EMOTIONS)]
CLIP = sorted(EXAMPLES.iterdir())[0]


def parse_csv(text):
    return list(csv.DictReader(io.StringIO(text)))


def assert_consistent_row(row):
    probabilities = {name: float(row[f"p_{name}"]) for name in EMOTIONS}
    assert sum(probabilities.values()) == pytest.approx(1, abs=1e-3)
    assert probabilities[row["emotion"]] == max(probabilities.values())


@pytest.fixture
def talk(tmp_path):
    samples = np.concatenate([np.r_[sentence(index), pause(1)] for index in range(4)])
    return write_audio(tmp_path / "audio" / "talk.wav", samples)


def test_one_encoder_pass_gives_scores_and_probabilities(builtin, monkeypatch):
    windows, encode = [], builtin.encoder.encode
    monkeypatch.setattr(builtin.encoder, "encode", lambda window: windows.append(window) or encode(window))
    score = builtin.score(sentence(0)[:32_000], 16_000)
    assert len(windows) == 1 and tuple(score.emotions) == builtin.emotions == EMOTIONS
    assert_consistent_row(score.get_emotion_cells())
    silent = builtin.score(pause(1), 16_000)
    assert silent.emotion is None and set(silent.emotions.values()) == {None}


@pytest.mark.parametrize("command", [["score"], ["rank", "--by", "arousal"], ["score", "--timeline", "--intervals"]])
def test_commands_append_the_columns_only_on_request(cli, command):
    plain, named = (parse_csv(cli(*command, EXAMPLES, "--format", "csv", *flag)[1]) for flag in ([], ["--emotions"]))
    assert list(named[0]) == [*plain[0], *COLUMNS] and len(named) == len(plain) >= 4
    for row in named:
        assert_consistent_row(row)


def test_a_segments_own_emotion_column_is_kept(cli, talk, tmp_path):
    segments = write_table(tmp_path / "s.csv", ["start", "end", "Emotion"], [[0, 2, "mine"]])
    (row,) = parse_csv(cli("score", talk, "--segments", segments, "--emotions", "--format", "csv")[1])
    assert row["segment_Emotion"] == "mine" and row["emotion"] in EMOTIONS


def test_subtitles_name_the_emotion_without_probabilities(cli, builtin, talk):
    first_cue = cli("score", talk, "--emotions", "--format", "vtt")[1].splitlines()[3]
    assert first_cue.startswith(f"{builtin.timeline(talk).segments[0].emotion}: arousal ")


def test_model_without_an_emotion_head_says_so(cli, tmp_path):
    old = ["--model", "acted-v4"]
    assert cli("index", CLIP, "--archive", tmp_path / "a", *old)[0] == 0
    for command in (["score", CLIP, *old], ["index", CLIP, "--archive", tmp_path / "a"], ["search", tmp_path / "a"]):
        exit_code, output, message = cli(*command, "--emotions")
        assert (exit_code, output) == (2, "") and "acted-v4 has no emotion head" in message
    with pytest.raises(AttributeError, match="no emotion head"):
        emorank.load("acted-v4").score(CLIP).emotion  # noqa: B018


def test_archive_orders_and_filters_by_emotion(cli, builtin, talk, tmp_path):
    turns, location = builtin.timeline(talk).segments, tmp_path / "archive"
    emorank.index(talk, location)
    archive = emorank.open_archive(location)
    assert not archive.search()[0].emotions
    for hit, turn in zip(archive.search(emotions=True), turns, strict=True):
        assert hit.emotions == pytest.approx(turn.emotions, abs=1e-4) and hit.emotion == turn.emotion

    saddest = max(turns, key=lambda turn: turn.emotions["sad"])
    assert [hit.start_s for hit in archive.search(by="p_sad", top=1)] == [saddest.start_s]
    assert [hit.start_s for hit in archive.search(where=f"p_sad>{saddest.emotions['sad'] - 2e-4}")] == [saddest.start_s]
    for name in EMOTIONS:
        expected = [turn.start_s for turn in turns if turn.emotion == name]
        assert [hit.start_s for hit in archive.search(where=f"emotion={name.upper()}")] == expected
        assert len(archive.search(where=f"emotion!={name}")) == len(turns) - len(expected)
    assert cli("search", location, "--where", "emotion=cross")[0] == 2
    no_hits = cli("search", location, "--emotions", "--where", "arousal>9", "--format", "csv")[1]
    assert no_hits.strip().endswith(",".join(COLUMNS))
    assert_consistent_row(json.loads(cli("search", location, "--by", "p_angry", "--top", 1, "--format", "jsonl")[1]))


def test_a_manifests_own_emotion_column_keeps_its_meaning(talk, tmp_path):
    emorank.index(write_table(talk.with_name("m.csv"), ["file", "emotion"], [[talk.name, "mine"]]), tmp_path / "a")
    archive = emorank.open_archive(tmp_path / "a")
    assert archive.search(where="emotion=mine")[0].labels == {"emotion": "mine"}
    labels = archive.search(where="emotion=mine", emotions=True)[0].labels
    assert labels["file_emotion"] == "mine" and labels["emotion"] in EMOTIONS
