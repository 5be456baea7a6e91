"""Where an archive's files lie. Names are relative, with forward slashes."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import cache
from pathlib import Path
from typing import Protocol

from emorank.errors import InputError, UsageError
from emorank.files import PathLike, replacing

LOCK = ".lock"


class Place(Protocol):
    location: str

    def names(self, folder: str = "") -> list[str]:
        """The entries directly within a folder."""

    def fetch(self, name: str) -> Path:
        """A local path to the file as it is now. The path does not exist if the file does not."""

    def fetch_fixed(self, names: Sequence[str]) -> list[Path]:
        """The same for files that never change."""

    def writing(self, name: str) -> AbstractContextManager[Path]:
        """A local path to write to. The file then appears whole and for good, or not at all."""

    def delete(self, name: str) -> None: ...

    def locked(self) -> AbstractContextManager[None]:
        """Be the only writer, or raise an error."""


class Folder:
    """A local or shared folder."""

    def __init__(self, path: PathLike) -> None:
        self._root = Path(path).resolve()
        self.location = str(self._root)
        if self._root.is_file():
            raise UsageError(f"{path} is a file, and an archive is a folder.")

    def names(self, folder: str = "") -> list[str]:
        return [entry.name for entry in (self._root / folder).iterdir()] if (self._root / folder).is_dir() else []

    def fetch(self, name: str) -> Path:
        return self._root / name

    def fetch_fixed(self, names: Sequence[str]) -> list[Path]:
        return [self._root / name for name in names]

    @contextmanager
    def writing(self, name: str) -> Iterator[Path]:
        with replacing(self._root / name) as scratch:
            yield scratch
            with scratch.open("r+b") as file:
                os.fsync(file.fileno())
        if os.name == "posix":  # after a power cut, a catalogue must not be there without the parts that it names
            folder = os.open(scratch.parent, os.O_RDONLY)
            try:
                os.fsync(folder)
            finally:
                os.close(folder)

    def delete(self, name: str) -> None:
        (self._root / name).unlink(missing_ok=True)

    @contextmanager
    def locked(self) -> Iterator[None]:
        """The system drops the lock when its holder dies."""
        from filelock import FileLock, Timeout

        self._root.mkdir(parents=True, exist_ok=True)
        try:
            held = FileLock(self._root / LOCK).acquire(blocking=False)
        except Timeout as error:
            raise InputError(f"Another index is writing to {self.location}. Run this one when it ends.") from error
        with held:
            yield


def is_url(location: PathLike) -> bool:
    return isinstance(location, str) and location.partition("://")[0].isalnum() and "://" in location


def real_names() -> Callable[[str], str]:
    """A function from a path to a file's one name: in full, and with no links among its folders."""
    real_folder = cache(os.path.realpath)

    def real_name(path: str) -> str:
        folder, name = os.path.split(path)
        return os.path.join(real_folder(folder), name)  # noqa: PTH118 (Path objects would triple the time)

    return real_name


def place_at(location: PathLike) -> Place:
    if not is_url(location):
        return Folder(location)
    from emorank.archive.bucket import Bucket

    return Bucket(str(location))


@contextmanager
def local_audio(file: str) -> Iterator[Path]:
    """A recording's path, or that of a passing copy if it is in an object store."""
    if not is_url(file):
        yield Path(file)
        return
    from emorank.archive.bucket import downloaded

    with downloaded(file) as path:
        yield path
