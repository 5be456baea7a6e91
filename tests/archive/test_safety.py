"""Kills, full disks, second writers, and searches in the middle of it all."""

import errno
import shutil
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import count
from unittest.mock import Mock

import pytest

import emorank
from emorank import InputError
from emorank.archive.place import Folder
from tests.archive.support import as_rows, collection, live_rows, recording

EAGER = (
    "import emorank, emorank.archive.index as i, sys; i.COMMIT_S = i._WORK_PER_COMMIT = 0; emorank.index(*sys.argv[1:])"
)


@pytest.fixture(autouse=True)
def _commit_after_each_file(monkeypatch):
    monkeypatch.setattr("emorank.archive.index.COMMIT_S", 0)
    monkeypatch.setattr("emorank.archive.index._WORK_PER_COMMIT", 0)


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("undisturbed")
    emorank.index(collection(folder / "audio", 16), folder / "archive")
    return folder / "audio", live_rows(folder / "archive")


def only_live_parts(archive):
    import duckdb

    named = {part for (part,) in duckdb.sql(f"SELECT part FROM '{archive}/files.parquet'").fetchall()} | {"empty"}
    return {path.stem for path in (archive / "segments").iterdir()} == named and not list(archive.glob("*.partial"))


def test_a_kill_at_any_step_of_a_commit_is_harmless(tmp_path, monkeypatch):
    """The folder is copied before and after every write and deletion, as a kill would leave it."""
    audio, archive, states = collection(tmp_path / "audio", 2), tmp_path / "archive", []

    def keep():
        states.append(shutil.copytree(archive, tmp_path / f"state{len(states)}"))

    def watched(real):
        @contextmanager
        def writing(place, name):
            with real(place, name) as scratch:
                yield scratch
                keep()
            keep()

        return writing

    with monkeypatch.context() as patch:
        patch.setattr(Folder, "writing", watched(Folder.writing))
        emorank.index(audio, archive)
        recording(audio / "r00.wav", 5, turns=1)
        emorank.index(audio, archive)
    assert len(states) > 20
    for state in states:
        emorank.index(audio, state)
        assert live_rows(state) == live_rows(archive) and only_live_parts(state)


def test_real_kills_lose_nothing_committed(undisturbed, tmp_path):
    (audio, expected), archive, kept = undisturbed, tmp_path / "archive", []
    for _ in range(2):
        with subprocess.Popen([sys.executable, "-c", EAGER, audio, archive]) as process:
            while process.poll() is None and len(seen := searched(archive)) <= len(kept):
                time.sleep(0.01)
            process.kill()
        kept = live_rows(archive)
        assert set(seen) <= set(kept) <= set(expected)
    assert emorank.index(audio, archive).scored == 16 - len(kept) // 2
    assert live_rows(archive) == expected and only_live_parts(archive)


def searched(archive):
    return as_rows(emorank.open_archive(archive).search(top=None)) if (archive / "files.parquet").exists() else []


@pytest.mark.parametrize("failing", [9, 10])
def test_a_full_disk_loses_nothing_committed(undisturbed, tmp_path, monkeypatch, failing):
    (audio, expected), real, calls = undisturbed, Folder.writing, count()

    @contextmanager
    def writing(place, name):
        with real(place, name) as scratch:
            yield scratch
            if next(calls) >= failing:
                scratch.write_bytes(scratch.read_bytes()[:100])
                raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(Folder, "writing", writing)
        with pytest.raises(InputError, match=r"No space left on device\. The archive is as it was"):
            emorank.index(audio, tmp_path / "a")
    assert 0 < len(kept := live_rows(tmp_path / "a")) < 32 and kept == expected[: len(kept)]
    emorank.index(audio, tmp_path / "a")
    assert live_rows(tmp_path / "a") == expected and only_live_parts(tmp_path / "a")


def test_a_second_writer_is_turned_away(undisturbed, tmp_path):
    with Folder(tmp_path / "a").locked():
        second = subprocess.run([sys.executable, "-c", EAGER, undisturbed[0], tmp_path / "a"], capture_output=True)
    assert b"Another index is writing" in second.stderr and not (tmp_path / "a" / "archive.json").exists()


def test_a_search_during_indexing_sees_whole_commits(undisturbed, tmp_path):
    audio, expected = undisturbed
    emorank.index(audio / "r00.wav", tmp_path / "a")
    archive, sizes = emorank.open_archive(tmp_path / "a"), set()
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(emorank.index, audio, tmp_path / "a")
        while not running.done():
            rows = as_rows(archive.search(top=None))
            assert rows == expected[: len(rows)] and len(rows) % 2 == 0
            sizes.add(len(rows))
    assert running.result().scored == 15 and len(sizes) > 2


def test_a_search_starts_over_when_its_parts_are_merged_away(undisturbed, tmp_path, monkeypatch):
    audio, expected = undisturbed
    emorank.index(audio / "r00.wav", tmp_path / "a")
    archive = emorank.open_archive(tmp_path / "a")
    real, pending = archive._place.fetch_fixed, [audio / "r01.wav"]
    monkeypatch.setattr(
        archive._place,
        "fetch_fixed",
        lambda names: (pending and emorank.index(pending.pop(), tmp_path / "a"), real(names))[1],
    )
    assert as_rows(archive.search()) == expected[:4]


@pytest.mark.parametrize("command", ["index", "search"])
def test_ctrl_c_during_a_query_is_an_interruption(cli, undisturbed, tmp_path, monkeypatch, command):
    def endless(database):
        threading.Timer(0.05, signal.raise_signal, [signal.SIGINT]).start()
        while True:
            database.execute("SELECT sum(hash(range)) FROM range(100_000_000)").fetchall()

    audio, expected = undisturbed
    archive = shutil.copytree(audio.with_name("archive"), tmp_path / "archive")
    monkeypatch.setattr("emorank.archive.writer.Writer.commit", lambda writer: endless(writer.database))
    monkeypatch.setattr("emorank.archive.reader.Archive._ask", lambda reader, _: endless(reader._database))
    words = [audio, "--archive", archive] if command == "index" else [archive, "--export", tmp_path / "hits"]
    before = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job starts with it ignored
    try:
        assert cli(command, *words)[::2] == (130, "Interrupted.\n")
    finally:
        signal.signal(signal.SIGINT, before)
    assert list(tmp_path.iterdir()) == [archive] and live_rows(archive) == expected


def test_ctrl_c_while_the_writer_opens_is_an_interruption(undisturbed, tmp_path, monkeypatch):
    monkeypatch.setattr("emorank.archive.writer.Writer._live_rows", Mock(side_effect=RuntimeError("Query interrupted")))
    with pytest.raises(KeyboardInterrupt):
        emorank.index(undisturbed[0], tmp_path / "a")
