"""The SQLite file in a study's folder. `studies` writes it, and it is read here as ratings."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from emorank.errors import InputError

FILE_NAME, AUDIO_FOLDER, PRACTICE_FOLDER = "study.sqlite", "audio", "practice"
PRACTICE = 0  # the number of the sequence that holds the practice clips
VERSION = 1
_APPLICATION_ID = int.from_bytes(b"emoS")
_PATIENCE_S = 30

_SCHEMA = f"""
PRAGMA application_id = {_APPLICATION_ID};
PRAGMA user_version = {VERSION};
CREATE TABLE study (
    options TEXT NOT NULL,  -- JSON, as are the next two
    recipe TEXT NOT NULL,  -- a digest of each input, to recognise the same command again
    left_out TEXT NOT NULL,
    invitation TEXT NOT NULL,
    completion_code TEXT NOT NULL
);
CREATE TABLE clips (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL,
    speaker TEXT NOT NULL,
    split TEXT NOT NULL,
    duration_s REAL NOT NULL
);
CREATE TABLE items (  -- a clip to rate, or two to choose between
    id INTEGER PRIMARY KEY,
    sequence INTEGER NOT NULL,
    first INTEGER NOT NULL REFERENCES clips,
    second INTEGER REFERENCES clips
);
CREATE INDEX items_by_sequence ON items (sequence);
CREATE TABLE raters (
    id INTEGER PRIMARY KEY AUTOINCREMENT,  -- an erased rater's number is never given again
    token_hash TEXT NOT NULL UNIQUE,
    label TEXT NOT NULL,
    consented_at REAL NOT NULL,  -- like all times, in seconds since 1970
    seen_at REAL NOT NULL,
    excluded INTEGER NOT NULL DEFAULT 0
);
CREATE TABLE turns (  -- a rater's pass through a sequence
    rater INTEGER NOT NULL REFERENCES raters ON DELETE CASCADE,
    sequence INTEGER NOT NULL,
    backwards INTEGER NOT NULL,
    finished INTEGER NOT NULL DEFAULT 0,
    PRIMARY KEY (rater, sequence)
) WITHOUT ROWID;
CREATE TABLE trials (
    rater INTEGER NOT NULL REFERENCES raters ON DELETE CASCADE,
    number INTEGER NOT NULL,
    item INTEGER NOT NULL REFERENCES items,
    swapped INTEGER NOT NULL,  -- the second clip was played as A
    repeat INTEGER NOT NULL,
    sent INTEGER NOT NULL DEFAULT 0,  -- a bit for each side whose audio was sent
    sent_at REAL,
    ended_at REAL,
    session INTEGER,
    answer TEXT,  -- JSON: each attribute's rating, or A, B or tie as played; NULL after a skip
    PRIMARY KEY (rater, number)
) WITHOUT ROWID;
"""
_SETTINGS = """
PRAGMA synchronous = FULL;
PRAGMA fullfsync = ON;
PRAGMA secure_delete = ON;
PRAGMA foreign_keys = ON;
PRAGMA trusted_schema = OFF;
"""


def rater_name(number: int) -> str:
    return f"rater-{number:03}"


def create_file(folder: Path) -> None:
    database = sqlite3.connect(folder / FILE_NAME)
    try:
        database.executescript(f"BEGIN; {_SCHEMA} COMMIT;")
    finally:
        database.close()


class StudyFile:
    """An open file, checked for its version and for damage. Threads may share it, and processes the file.

    While it is being written it has a write-ahead log, which needs one flush to the disk for each answer instead of
    several. At rest it has none, so that it is one file and can be read where nothing may be written.
    """

    def __init__(self, folder: Path) -> None:
        self.path, self._lock = folder / FILE_NAME, threading.Lock()
        self._has_log = False
        if not self.path.is_file():
            raise InputError(f"{folder} is not a study: it has no {FILE_NAME}. To make one, give collect some clips.")
        with self._explained():
            self._database = sqlite3.connect(
                self.path, timeout=_PATIENCE_S, isolation_level=None, check_same_thread=False
            )
            try:
                self._check()
            except BaseException:
                self._database.close()
                raise
        self._database.row_factory = sqlite3.Row

    @contextmanager
    def transaction(self, writes: bool = False) -> Iterator[sqlite3.Connection]:
        """All or nothing, and on the disk by the time that it ends."""
        with self._lock, self._explained(), self._database:
            if writes and not self._has_log:
                self._has_log = self._pragma("journal_mode = WAL") == "wal"
            self._database.execute("BEGIN IMMEDIATE" if writes else "BEGIN")
            yield self._database

    def scrub(self) -> None:
        """Rebuild the file, and empty its log, so that neither holds a copy of a deleted row."""
        with self._lock, self._explained():
            self._database.execute("VACUUM")
            if self._pragma("wal_checkpoint(TRUNCATE)"):
                raise InputError(f"Another program is reading {self.path}. Its log keeps erased rows until it stops.")

    def close(self) -> None:
        with self._lock:
            if self._has_log:
                self._has_log = False
                with suppress(sqlite3.OperationalError):  # another process has it open
                    self._database.executescript("PRAGMA busy_timeout = 0; PRAGMA journal_mode = DELETE")
            self._database.close()

    def damaged(self, reason: object) -> InputError:
        return InputError(f"{self.path} is damaged ({reason}). Restore it from a backup.")

    def _check(self) -> None:
        self._database.executescript(_SETTINGS)
        if self._pragma("application_id") != _APPLICATION_ID:
            raise self.damaged("it is empty, or is another program's file")
        if (version := self._pragma("user_version")) != VERSION:
            raise InputError(f"{self.path} has format {version}, and this emorank reads {VERSION}. Upgrade emorank.")
        if self._pragma("quick_check") != "ok":
            raise self.damaged("it fails SQLite's check")

    def _pragma(self, name: str) -> object:
        return self._database.execute(f"PRAGMA {name}").fetchone()[0]

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.DatabaseError as error:
            code = getattr(error, "sqlite_errorcode", 0) & 0xFF
            if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR):
                raise self.damaged(error) from error
            raise InputError(
                f"Cannot use {self.path}: {error}. Check its permissions, the free space, and who else has it open."
            ) from error
        except (ValueError, KeyError, TypeError) as error:  # from JSON that is not as it was written
            raise self.damaged(f"{type(error).__name__}: {error}") from error
