"""Features kept on disk by audio content and encoder, so that an interrupted run resumes where it was."""

import hashlib
import sqlite3
import struct
import zlib
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

import numpy as np
from filelock import FileLock

from emorank.encoders.features import Extractor, Features
from emorank.encoders.time_ranges import WHOLE_FILE, TimeRange, extract_clip_features
from emorank.errors import InputError
from emorank.files import cache_folder, content_hash, short_hash
from emorank.parallel import Workers
from emorank.progress import log, track
from emorank.status import Status

_SCHEMA = """CREATE TABLE IF NOT EXISTS features
    (file INTEGER PRIMARY KEY, status TEXT, duration_s REAL, vector BLOB, sound INTEGER, speech_s REAL)"""
_SCHEMA_VERSION = 2


def hash_file(path: Path) -> int:
    """A hash of a file's bytes; 0 if it cannot be read."""
    try:
        return content_hash(path)
    except OSError:
        return 0


def cached_features(
    paths: Sequence[Path], extractor: Extractor, key: str, ranges: Sequence[TimeRange] = ()
) -> tuple[list[Features], list[int]]:
    """Each clip's features and hash. `key` must change whenever what `extractor` computes does.

    `ranges` holds each clip's time range in its file. Without it, the clips are whole files.
    """
    transform_key = f"-{zlib.crc32(repr(extractor.transform).encode()):08x}" if extractor.transform else ""
    database = cache_folder("features") / f"{key}-{extractor.cutting}{transform_key}-v{_SCHEMA_VERSION}.sqlite"
    with Workers(extractor.jobs) as workers:
        files = list(dict.fromkeys(paths))
        hashed = track(workers.map(hash_file, files, ahead=16), "Reading audio", len(files), "file")
        file_hashes = dict(zip(files, hashed, strict=True))
    clips = list(zip(paths, ranges or [WHOLE_FILE] * len(paths), strict=True))
    hashes = [_hash_clip(file_hashes[path], time_range) for path, time_range in clips]
    try:
        return _fill(database, clips, hashes, extractor), hashes
    except sqlite3.OperationalError as error:
        raise InputError(f"Cannot use the feature cache {database}: {error}. EMORANK_CACHE moves it.") from error
    except sqlite3.DatabaseError:
        log.warning("The feature cache %s was damaged; computing it afresh.", database)
        for file in database.parent.glob(f"{database.name}*"):
            file.unlink()
        return _fill(database, clips, hashes, extractor), hashes


def _hash_clip(file_hash: int, time_range: TimeRange) -> int:
    if time_range == WHOLE_FILE or not file_hash:
        return file_hash
    return short_hash(hashlib.sha256(struct.pack("<qdd", file_hash, *time_range)).digest())


def _fill(
    database: Path, clips: Sequence[tuple[Path, TimeRange]], hashes: list[int], extractor: Extractor
) -> list[Features]:
    with closing(sqlite3.connect(database, timeout=60, isolation_level=None)) as store:
        # Each row is its own transaction; with a write-ahead log, that needs no flush to disk.
        with FileLock(database.with_name(".lock")):  # switching to it does not wait for another process
            store.executescript(f"PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; {_SCHEMA}")
        known = {key: found for key in hashes if (found := _look_up(store, key))}
        lacking = {key: clip for key, clip in zip(hashes, clips, strict=True) if key not in known}
        for key, features in track(extract_clip_features(extractor, lacking), "Features", len(lacking), "clip"):
            known[key] = features
            if features.status != Status.UNREADABLE:
                vector = None if features.vector is None else features.vector.tobytes()
                row = (key, features.status.value, features.duration_s, vector, features.sound, features.speech_s)
                store.execute("INSERT OR REPLACE INTO features VALUES (?, ?, ?, ?, ?, ?)", row)
    return [known[key] for key in hashes]


def _look_up(store: sqlite3.Connection, key: int) -> Features | None:
    row = store.execute("SELECT * FROM features WHERE file = ?", [key]).fetchone()
    if row is None:
        return None
    _, status, duration_s, vector, sound, speech_s = row
    return Features(Status(status), duration_s, vector and np.frombuffer(vector, np.float32), sound, speech_s=speech_s)
