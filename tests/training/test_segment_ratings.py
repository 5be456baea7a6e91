"""Ratings with a start and an end: each range is a clip, and gives what a file of that range would."""

import csv

import numpy as np
import pytest

import emorank
from emorank import InputError
from emorank.corpus import hear
from emorank.ratings.locate import locate_audio
from emorank.training.augmentation.copies import RandomCopy
from emorank.training.finetune.batches import WindowReader
from tests.support import SEVEN, pause, ratings_from, samples_of, voice, write_audio, write_table

TWO_CLIPS = ["talk.wav#t=0,1", "talk.wav#t=1.5,2.5"]


@pytest.fixture
def talk(tmp_path):
    """talk.wav, and in cut/ its two voiced ranges as files."""
    parts = [voice(1, 120), voice(1, 220, seed=1)]
    for name, samples in (("talk", np.r_[parts[0], pause(0.5), parts[1]]), ("cut/a", parts[0]), ("cut/b", parts[1])):
        write_audio(tmp_path / f"{name}.wav", samples, codec="pcm_f32le")
    return tmp_path


def load_corpus(directory, text, encoder=None, transform=None):
    ratings = ratings_from(directory, text)
    return hear(ratings, locate_audio(ratings, directory), encoder, True, 2, transform)


@pytest.mark.parametrize(
    "text",
    [
        "file,start,end,arousal\ntalk.wav,0,1,7\ntalk.wav,1.5,2.5,1\n",
        "file,start_ms,duration_ms,rater,arousal\ntalk.wav,0,1000,p,7\ntalk.wav,1500,1000,p,1\ntalk.wav,0.0,1e3,q,7\n",
        "file,start,end,r1_arousal\ntalk.wav,0 days,0 days 00:00:01,7\ntalk.wav,0:01.5,0:02.5,1\n",
        "audio_filepath,offset,duration,arousal\ntalk.wav,,1,7\ntalk.wav,1.5,1,1\n",
        'file,arousal\n"talk.wav#t=0.0,1",7\n"talk.wav#t=1.50,2.5",1\n',
    ],
)
def test_each_range_is_a_clip(tmp_path, text):
    ratings = ratings_from(tmp_path, text, speaker_pattern=r"(\w+)\.wav$")
    assert (list(ratings.clips), ratings.consensus.tolist()) == (TWO_CLIPS, [[7], [1]])
    assert (ratings.time_ranges_s.tolist(), set(ratings.facts["speaker"])) == ([[0, 1], [1.5, 2.5]], {"talk"})


def test_listed_pairs_read_back_as_judgements_of_the_same_clips(tmp_path, cli):
    (tmp_path / "r.csv").write_text("file,start,end,arousal\ntalk.wav,0,1,7\ntalk.wav,1.5,2.5,1\n")
    cli("pairs", tmp_path / "r.csv", "--scale", "1:7", "--attribute", "arousal", "-o", tmp_path / "pairs.csv")
    sides = "file_a,start_a,end_a,file_b,start_b,end_b,arousal\ntalk.wav,0,1,talk.wav,1.5,2.5,A\n"
    for text in ((tmp_path / "pairs.csv").read_text(), sides):
        ratings = ratings_from(tmp_path, text, attributes=["arousal"])
        assert (list(ratings.clips), ratings.judgements["arousal"].winner.tolist()) == (TWO_CLIPS, [0])


@pytest.mark.parametrize(
    ("times", "options"),
    [
        ("2027-01-31 10:00:00,2027-01-31 10:00:09", {}),
        ("1801389600,1801389609", {}),
        ("calm,angry", {}),
        ("5,9", {"whole_files": True}),
    ],
)
def test_times_of_rating_are_not_ranges(tmp_path, times, options):
    assert ratings_from(tmp_path, f"file,start_time,end_time,arousal\na,{times},3\n", **options).clips.item() == "a"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("file,start,end,arousal\na,5,2,3\n", "row 2: a clip cannot run from '5' to 2 s"),
        ("file,start,end,arousal\na,0,soon,3\n", "row 2: 'soon' is not a time.*--whole-files"),
        ("file,start,arousal\na,0,7\na,3,1\n", "row 3: a has a second start, '3', and there is no end"),
        ("file,start,end,arousal\na,0,2,3\nMean,1,2,3\n", "row 3: 'Mean' looks like a summary"),
    ],
)
def test_bad_ranges_are_named(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        ratings_from(tmp_path, text)


@pytest.mark.parametrize(
    "info", ["file,speaker\na,ann\nb,bo\n", "file,start,end,speaker\na,0,1,ann\nb,2,3,bo\nb,4,5,cy\n"]
)
def test_info_joins_by_file_or_by_range(tmp_path, info):
    (tmp_path / "info.csv").write_text(info)
    ratings = ratings_from(tmp_path, "file,start,end,arousal\na.wav,0,1,7\nb.wav,2,3,1\n", info=tmp_path / "info.csv")
    assert list(ratings.facts["speaker"]) == ["ann", "bo"]


def test_overlapping_ranges_in_training_and_test_are_a_leak(tmp_path):
    text = "file,start,end,arousal,split\na,0,9,1,train\na,1,2,1,train\na,8,12,2,test\na,9,10,2,test\nb,0,9,2,test\n"
    assert emorank.audit(ratings_from(tmp_path, text)).warnings == ["Training and test overlap in time: a#t=8,12."]


@pytest.mark.parametrize("transform", [None, RandomCopy(0)])
def test_features_equal_those_of_cut_files(talk, builtin, transform):
    ranges = load_corpus(talk, "file,start,end,arousal\ntalk,0,1,7\ntalk,1.5,NaT,1\n", builtin.encoder, transform)
    files = load_corpus(talk, "file,arousal\ncut/a,7\ncut/b,1\n", builtin.encoder, transform)
    assert ranges.usable.all() and ranges.hashes[0, 0] != ranges.hashes[1, 0]
    np.testing.assert_array_equal(ranges.features, files.features)
    np.testing.assert_array_equal(ranges.sounds, files.sounds)


def test_fine_tuning_reads_each_range(talk):
    ranges = load_corpus(talk, "file,start,end,arousal\ntalk,0,1,7\ntalk,1.5,2.5,1\n")
    files = load_corpus(talk, "file,arousal\ncut/a,7\ncut/b,1\n")
    for clip in range(2):
        np.testing.assert_array_equal(
            *(WindowReader(corpus, np.copy).read_window(clip, 0) for corpus in (ranges, files))
        )


def test_a_range_past_the_end_is_reported_unless_the_file_is_already_cut(talk, caplog):
    text = "file,start,end,arousal\ncut/a,60,61,1\ncut/b,60,65,1\ntalk,0,1,7\ntalk,1.5,9,1\ntalk,7,9.5,1\n"
    corpus = load_corpus(talk, text)
    assert list(corpus.status) == ["ok", "unreadable", "ok", "unreadable", "unreadable"]
    assert corpus.sounds[0] == corpus.sounds[2] and "talk.wav#t=1.5,9 (the recording ends at 2.5 s" in caplog.text


def test_training_and_evaluation_on_ranges_equal_those_on_cut_files(planted, quick, trained, tmp_path):
    with planted.table.open() as file:
        header, *rows = csv.reader(file)
    ranges, parts = {}, []
    for path in sorted(planted.audio.rglob("*.wav"), key=lambda path: path.name):
        start_s = len(parts) + 100  # each clip lasts under a second; three digits keep the clips' order
        samples = samples_of(path)
        ranges[path.name] = start_s, start_s + len(samples) / 16_000
        parts.append(np.pad(samples, (0, 16_000 - len(samples))))
    write_audio(tmp_path / "all.wav", np.concatenate([pause(100), *parts]), codec="pcm_f32le")
    rows = [["all.wav", *row[1:], *ranges[row[0]]] for row in rows]
    ratings = emorank.read_ratings(write_table(tmp_path / "r.csv", [*header, "start", "end"], rows), SEVEN)

    emorank.train(ratings, tmp_path, tmp_path / "model", quick)
    model, clip = emorank.load(tmp_path / "model"), voice(1, 180)
    assert model.score(clip, 16_000).values == pytest.approx(trained.model.score(clip, 16_000).values, abs=1e-4)
    on_ranges = emorank.evaluate(ratings, tmp_path, model)  # only the clips that training did not use
    on_files = emorank.evaluate(planted.ratings(), planted.audio, trained.model)
    assert 0 < on_ranges.clips == on_files.clips < len(ranges)
