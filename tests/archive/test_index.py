import os
import shutil

import numpy as np
import pytest

import emorank
from emorank import IndexOptions, InputError, UsageError
from emorank.audio.turns import TurnCutter
from tests.archive.support import as_rows, collection, documented, live_rows, recording
from tests.support import EXAMPLES, ROOT, edit_json, pause, samples_of, sentence, voice, write_audio, write_table


@pytest.fixture
def audio(tmp_path):
    return collection(tmp_path / "audio", 4)


@pytest.fixture
def archive(audio, tmp_path):
    emorank.index(audio, tmp_path / "archive")
    return tmp_path / "archive"


def counts(done):
    names = ("scored", "unchanged", "moved", "recognised", "missing", "pruned")
    return {name: count for name in names if (count := getattr(done, name))}


def test_the_documented_reads_give_the_timelines(builtin, audio, archive, monkeypatch):
    expected = as_rows(turn for timeline in builtin.timelines(audio) for turn in timeline)
    assert len(expected) == 8
    for row, wanted in zip(live_rows(archive), expected, strict=True):
        assert row[:3] == wanted[:3] and row[3:] == pytest.approx(wanted[3:], abs=1e-6)
    (audio / "r00.wav").unlink()
    emorank.index(audio, archive)
    shutil.copy(next((archive / "segments").glob("????????*.parquet")), archive / "segments" / ".x.partial")
    monkeypatch.chdir(archive.parent)
    exec(documented("python"), names := {})
    frame = names["rows"][["file", "start_s", "end_s", "arousal", "valence", "dominance"]]
    assert sorted(frame.itertuples(index=False, name=None)) == live_rows(archive)
    assert live_rows(archive) == as_rows(emorank.open_archive(archive).search(top=None)) and len(frame) == 6


def test_only_new_and_changed_files_are_scored(audio, archive, tmp_path):
    assert counts(emorank.index(audio, archive)) == {"unchanged": 4}
    recording(audio / "new" / "a.wav", 20)
    recording(audio / "r00.wav", 21, turns=3)
    (audio / "r01.wav").rename(audio / "moved.wav")
    shutil.copy(audio / "r02.wav", audio / "copy.wav")
    os.utime(audio / "r03.wav", (0, 0))
    assert counts(emorank.index(audio, archive)) == {"scored": 2, "unchanged": 1, "moved": 1, "recognised": 2}
    emorank.index(audio, tmp_path / "afresh")
    assert live_rows(archive) == live_rows(tmp_path / "afresh") and len(live_rows(archive)) == 13


def test_files_that_swap_names_swap_rows(audio, archive, tmp_path):
    for source, target in (("r00", "x"), ("r01", "r00"), ("x", "r01")):
        os.utime((audio / f"{source}.wav").rename(audio / f"{target}.wav"))
    assert emorank.index(audio, archive).scored == 0
    emorank.index(audio, tmp_path / "afresh")
    assert live_rows(archive) == live_rows(tmp_path / "afresh")


def test_an_unmounted_disk_loses_nothing(audio, archive, tmp_path):
    before, other = live_rows(archive), recording(tmp_path / "audio2" / "a.wav", 30).parent
    audio.rename(tmp_path / ".away")
    assert counts(emorank.index(other, archive, IndexOptions(prune=True))) == {"scored": 1}
    assert "nothing there" in emorank.index(audio, archive, IndexOptions(prune=True)).problems[str(audio)]
    (tmp_path / "m.csv").write_text("file\naudio/r00.wav\n")
    assert counts(emorank.index(tmp_path / "m.csv", archive, IndexOptions(prune=True))) == {"missing": 1}
    audio.mkdir()
    assert counts(emorank.index(tmp_path, archive, IndexOptions(prune=True))) == {"unchanged": 1, "missing": 4}
    assert len(live_rows(archive)) == 2
    assert len(emorank.open_archive(archive).search(missing=True)) == 10
    (tmp_path / ".away").replace(audio)
    assert counts(emorank.index(audio, archive)) == {"unchanged": 4} and live_rows(archive)[:8] == before


def test_prune_removes_the_rows_from_the_disk(audio, archive):
    import duckdb

    (audio / "r00.wav").unlink()
    assert counts(emorank.index(audio, archive, IndexOptions(prune=True))) == {"unchanged": 3, "pruned": 1}
    assert duckdb.sql(f"SELECT count(*) FROM '{archive}/segments/*.parquet'").fetchall() == [(6,)]


def test_forget_removes_a_folder_that_is_gone_or_still_there(audio, archive):
    assert counts(emorank.index(audio / "r00.wav", archive, IndexOptions(forget=True))) == {"pruned": 1}
    shutil.rmtree(audio)
    done = emorank.index(audio, archive, IndexOptions(forget=True))
    assert (counts(done), done.problems, live_rows(archive)) == ({"pruned": 3}, {}, [])


def test_forget_says_when_it_has_removed_nothing(audio, archive, tmp_path):
    with pytest.raises(InputError, match="holds nothing under these paths"):
        emorank.index(tmp_path / "audoi", archive, IndexOptions(forget=True))
    with pytest.raises(InputError, match="is not an archive"):
        emorank.index(audio, tmp_path / "archvie", IndexOptions(forget=True))
    assert not (tmp_path / "archvie").exists()


def test_metadata_follows_renumbered_files_whatever_its_columns_are_called(audio, archive, tmp_path):
    (tmp_path / "link").symlink_to(audio)
    columns = "low,high,root,earlier,m,ends,hit,usual,peers,mean,owner,files,known,held"
    rows = [f"link/r0{number}.wav" + f",{who}" * 14 for number, who in enumerate(("Ann", "bo", "ann"))]
    (tmp_path / "m.csv").write_text("\n".join([f"file,{columns}", *rows, "typo.wav"]))
    assert emorank.index([tmp_path / "m.csv", tmp_path / "link"], archive).files == 4
    for number in (3, 2, 1, 0):
        os.utime((audio / f"r0{number}.wav").rename(audio / f"r0{number + 1}.wav"))
    recording(audio / "r00.wav", 60)
    assert counts(emorank.index(audio, archive)) == {"scored": 1, "moved": 4}
    found = emorank.open_archive(archive)
    assert {hit.file[-5] for hit in found.search(where="earlier=ann")} == {"1", "3"}
    assert len(found.search(by="arousal", relative_to="peers", within="usual", top=1)) == 2


def test_faulty_files_are_listed_with_their_reasons(cli, audio, tmp_path):
    whole = recording(audio / "cut.wav", 9, turns=4).read_bytes()
    (audio / "cut.wav").write_bytes(whole[: len(whole) // 2])
    (audio / "junk.mp3").write_bytes(b"not audio" * 50)
    write_audio(audio / "quiet.wav", pause(2))
    shutil.copy(audio / "r00.wav", os.fsdecode(os.fsencode(audio) + b"/\xe9.wav"))
    for _ in range(2):
        code, _, err = cli("index", audio, "--archive", tmp_path / "a")
        assert code == 1 and all(text in err for text in ("cut.wav: it is cut short", "junk.mp3: it is dam", "UTF-8"))
    listed = cli("search", tmp_path / "a", "--problems", "--format", "csv")[1].splitlines()
    assert [line.split(",")[1] for line in listed] == ["status", "truncated", "unreadable"]
    assert len(live_rows(tmp_path / "a")) == 10


def test_a_file_that_cannot_be_read_for_now_keeps_its_rows(audio, archive, monkeypatch):
    def fail(_):
        raise OSError(5, "Input/output error")

    before = live_rows(archive)
    recording(audio / "r00.wav", 40, turns=1)
    with monkeypatch.context() as patch:
        patch.setattr("emorank.archive.work.content_hash", fail)
        assert emorank.index(audio, archive).problems == {str(audio / "r00.wav"): "input/output error"}
    assert live_rows(archive) == before
    assert counts(emorank.index(audio, archive)) == {"scored": 1, "unchanged": 3} and len(live_rows(archive)) == 7


def test_a_manifests_columns_follow_their_files(audio, archive, tmp_path):
    (tmp_path / "m.csv").write_text(
        "My calls\nPath;Speaker;Arousal\naudio/r00.wav;ann;3\n\naudio\\r01.wav;bo;\nnone.wav;cy;\n"
    )
    done = emorank.index(tmp_path / "m.csv", archive)
    assert counts(done) == {"unchanged": 2} and "no such file" in done.problems[str(tmp_path / "none.wav")]
    (audio / "r00.wav").rename(audio / "z.wav")
    recording(audio / "r01.wav", 50, turns=1)
    emorank.index(audio, archive)
    labels = {hit.file[-7:]: hit.labels for hit in emorank.open_archive(archive).search(where="speaker!=")}
    assert labels == {
        "o/z.wav": {"Speaker": "ann", "manifest_Arousal": "3"},
        "r01.wav": {"Speaker": "bo", "manifest_Arousal": None},
    }
    (tmp_path / "m.csv").write_text("file,speaker\nr02.wav,ann\n./r02.wav,bo\n")
    with pytest.raises(InputError, match=r"row 3: .*twice"):
        emorank.index(tmp_path / "m.csv", archive, IndexOptions(audio=audio))


def test_a_manifest_names_files_as_a_table_of_ratings_does(audio, tmp_path):
    def index(*names, **options):
        write_table(tmp_path / "m.csv", ["file", "named"], [(name, name) for name in names])
        done = emorank.index(tmp_path / "m.csv", tmp_path / "a", IndexOptions(**options))
        hits = emorank.open_archive(tmp_path / "a").search(top=None)
        return done, {os.path.relpath(hit.file, tmp_path): hit.labels["named"] for hit in hits}

    names = ["r00", "audio/r01.mp3", "R02.WAV"]
    assert index(*names)[1] == {f"audio/r0{number}.wav": name for number, name in enumerate(names)}
    (audio / "r00.wav").unlink()
    (audio / "r01.wav").rename(audio / "r01.wave")
    done, found = index(*names)
    assert (counts(done), done.problems) == ({"unchanged": 1, "moved": 1, "missing": 1}, {})
    assert found == {"audio/r01.wave": "audio/r01.mp3", "audio/r02.wav": "R02.WAV"}
    assert index("r00", forget=True)[0].pruned == 1

    assert list(index("/unmounted/r03.wav")[0].problems) == ["/unmounted/r03.wav"]
    assert index("/elsewhere/r03.wav", audio=audio)[0].scored == 1
    assert index("audio/r03.wav", "r03.wav")[1]["audio/r03.wav"] == "audio/r03.wav"
    recording(tmp_path / "other" / "r03.wav", 9)
    with pytest.raises(InputError, match="row 2: r03 could be"):
        index("r03")
    with pytest.raises(UsageError, match="--audio is for a manifest"):
        emorank.index(audio, tmp_path / "a", IndexOptions(audio=audio))


def test_an_archive_keeps_to_its_model(trained, builtin, audio, tmp_path):
    folder = shutil.copytree(trained.model.name, tmp_path / "model")
    emorank.index(audio, tmp_path / "a", IndexOptions(emorank.load(folder)))
    shutil.rmtree(folder)
    added = write_audio(audio / "new.wav", voice())
    assert emorank.index(audio, tmp_path / "a").scored == 1
    (hit,) = emorank.open_archive(tmp_path / "a").search(like=added, top=1)
    assert hit.file == str(added) and hit.values == pytest.approx(trained.model.score(added).values, abs=1e-5)
    with pytest.raises(InputError, match="not be comparable"):
        emorank.index(audio, tmp_path / "a", IndexOptions(builtin))
    with pytest.raises(UsageError, match="channels mixed"):
        emorank.index(audio, tmp_path / "a", IndexOptions(channels=True))


def test_a_folder_of_other_files_is_left_alone(audio):
    with pytest.raises(UsageError, match="holds other files"):
        emorank.index(audio, audio)
    assert len(list(audio.iterdir())) == 4


@pytest.mark.parametrize(
    ("harm", "message"),
    [
        (lambda a: edit_json(a / "archive.json", lambda header: header.update(format_version=99)), "newer emorank"),
        (lambda a: (a / "archive.json").write_text("{"), "damaged"),
        (lambda a: edit_json(a / "archive.json", lambda header: header.update(attributes=5)), "damaged"),
        (lambda a: edit_json(a / "archive.json", lambda header: header.update(attributes=["joy"])), "damaged"),
        (lambda a: next((a / "segments").glob("????????*.parquet")).write_bytes(b"PAR1"), "damaged"),
        (lambda a: (a / "files.parquet").write_bytes(b"PAR1"), "damaged"),
        (lambda a: (a / "files.parquet").unlink(), "files.parquet"),
        (lambda a: next((a / "segments").glob("????????*.parquet")).unlink(), "Restore"),
    ],
)
def test_a_damaged_or_newer_archive_is_refused_and_not_touched(audio, archive, harm, message):
    harm(archive)
    before = sorted(archive.rglob("*.parquet"))
    for use in (lambda: emorank.index(audio, archive), lambda: emorank.open_archive(archive).search()):
        with pytest.raises(InputError, match=message):
            use()
    assert sorted(archive.rglob("*.parquet")) == before


def test_an_archive_of_format_1_opens_and_grows(audio, tmp_path):
    """The example was made by `index`, from the synthetic example clips."""
    folder = shutil.copytree(ROOT / "examples" / "archive", tmp_path / "stored")
    stored = emorank.open_archive(folder)
    (hit,) = stored.search(like=EXAMPLES / "synthetic-lively.opus", where="speaker=espeak", top=1)
    assert hit.file == "/recordings/synthetic-lively.opus" and hit.labels["distance"] < 0.2
    before = live_rows(folder)
    assert emorank.index(audio, folder).files == 8 and set(before) < set(live_rows(folder))


def test_turns_that_were_found_another_way_are_not_added_to(audio, archive):
    edit_json(archive / "archive.json", lambda header: header.update(pipeline=1))
    with pytest.raises(InputError, match="finds turns another way"):
        emorank.index(audio, archive)
    assert len(emorank.open_archive(archive).search()) == 8


def test_a_model_in_the_archives_folder_is_not_overwritten(trained, audio, tmp_path):
    own = shutil.copytree(trained.model.name, tmp_path / "work" / "model") / "head.safetensors"
    own.write_bytes(b"another head")
    with pytest.raises(UsageError, match="holds another model"):
        emorank.index(audio, tmp_path / "work", IndexOptions(trained.model))
    assert own.read_bytes() == b"another head"


def test_a_file_that_is_gone_from_a_linked_folder_is_missed(audio, tmp_path):
    beside = collection(tmp_path / "audio2", 2)
    (audio / "more").symlink_to(beside)
    emorank.index(audio, tmp_path / "a")
    (beside / "r00.wav").unlink()
    assert emorank.index(audio, tmp_path / "a").missing == 1


def test_an_archive_of_an_unguarded_model_loads_that_model(audio, tmp_path):
    emorank.index(audio, tmp_path / "a", emorank.IndexOptions(emorank.load(guarded=False)))
    assert not emorank.open_archive(tmp_path / "a").model.stored.guarded


def test_an_archive_grows_with_the_detector_that_it_was_made_with(tmp_path):
    talk = np.concatenate([np.r_[sentence(index), pause(1)] for index in range(4)])
    clip = write_audio(tmp_path / "a.wav", talk + np.random.default_rng(0).normal(0, 0.01, len(talk)))
    shutil.copytree(ROOT / "examples" / "archive", tmp_path / "2")
    times = {}
    for version in (2, 3):
        turns = TurnCutter(vad_version=version).push(samples_of(clip), last=True)
        times[version] = [(start / 16_000, (start + len(samples)) / 16_000) for start, samples in turns]
        emorank.index(clip, tmp_path / str(version))
        hits = emorank.open_archive(tmp_path / str(version)).search(where="file~a.wav")
        assert [(hit.start_s, hit.end_s) for hit in hits] == times[version]
    assert times[2] != times[3]
