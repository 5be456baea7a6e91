"""Which files are audio, their hashes, where the cache lives, and writing so that no one sees half a file."""

import hashlib
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from emorank.errors import InputError

PathLike = str | os.PathLike[str]

STAGING_NAME = "emorank-incomplete"
_MAX_LINK_DEPTH = 40

AUDIO_SUFFIXES = frozenset(
    {".wav", ".wave", ".w64", ".flac", ".mp3", ".mp2", ".m4a", ".m4b", ".aac", ".ogg", ".oga", ".opus"}
    | {".webm", ".weba", ".mka", ".wma", ".aif", ".aiff", ".aifc", ".au", ".caf", ".amr", ".sph", ".wv"}
    | {".ac3", ".mp4", ".m4v", ".mov", ".mkv", ".avi", ".ogv", ".wmv", ".flv", ".mpg", ".mpeg", ".3gp"}
    | {".3ga", ".3g2", ".awb", ".mpga", ".m2ts", ".m4r", ".spx", ".eac3", ".asf", ".bwf", ".rf64", ".ape", ".tta"}
    | {".gsm", ".ulaw", ".alaw", ".g722", ".g729", ".sln16"}
)


def is_audio(name: str) -> bool:
    return name[name.rfind(".") :].lower() in AUDIO_SUFFIXES


def short_hash(digest: bytes) -> int:
    """The first 64 bits of a digest, as the signed integer that SQLite, Parquet and safetensors can hold."""
    return int.from_bytes(digest[:8], signed=True)


def content_hash(path: Path) -> int:
    with path.open("rb") as file:
        return short_hash(hashlib.file_digest(file, "sha256").digest())


def cache_folder(name: str) -> Path:
    """A folder under `EMORANK_CACHE`, or under the platform's cache folder."""
    from platformdirs import user_cache_dir

    folder = Path(os.environ.get("EMORANK_CACHE") or user_cache_dir("emorank")) / name
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot make the cache {folder}: {error.strerror}. EMORANK_CACHE moves it.") from error
    return folder


@contextmanager
def replacing(target: Path) -> Iterator[Path]:
    """Yield a scratch path, to be made a file or a folder, that takes `target`'s place on success.

    It gets the permissions of a `target` that exists; for a file, before anything is written to it.
    """
    if (descriptor := find_descriptor(target)) is not None:
        with _stream_to_descriptor(descriptor) as scratch:
            yield scratch
        return
    if target.exists() and not (target.is_file() or target.is_dir()):
        yield target  # a device or a pipe, such as /dev/null, is written to and never replaced
        return
    target = target.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    scratch = target.with_name(f".{uuid.uuid4().hex[:12]}.partial")
    displaced = scratch.with_suffix(".old")
    try:
        if target.is_file():
            scratch.touch(target.stat().st_mode & 0o777 | 0o600)
        yield scratch
        if target.exists():
            _copy_access(target, scratch)
        if scratch.is_dir() and target.is_dir():  # a rename cannot replace a folder that has files
            target.rename(displaced)
        scratch.replace(target)
    except OSError as error:
        if str(error.filename) == str(scratch):  # a name that would mean nothing to the user
            error.filename = str(target)
        raise
    finally:
        if displaced.exists() and not target.exists():
            displaced.rename(target)
        for leftover in (scratch, displaced):
            if leftover.is_dir():
                shutil.rmtree(leftover)
            elif leftover.exists():
                leftover.unlink()


def find_descriptor(path: Path) -> int | None:
    """The open file descriptor that `path` names, as /dev/stdout and /dev/fd/3 do, through any symbolic links."""
    descriptor_directories = {Path("/dev/fd").resolve(), Path("/proc/self/fd").resolve()}
    for _ in range(_MAX_LINK_DEPTH):
        if path.name.isdecimal() and path.parent.resolve() in descriptor_directories:
            return int(path.name)
        if not path.is_symlink():
            break
        path = path.parent / path.readlink()
    return None


@contextmanager
def _stream_to_descriptor(descriptor: int) -> Iterator[Path]:
    """Opening the descriptor's path would truncate a file that the shell opened for appending."""
    with TemporaryDirectory() as directory:
        yield (temporary_path := Path(directory, "output"))
        with temporary_path.open("rb") as source, open(descriptor, "wb", closefd=False) as sink:
            shutil.copyfileobj(source, sink)


def _copy_access(source: Path, target: Path) -> None:
    """The mode, and the owner and group where the system allows it."""
    if hasattr(os, "chown"):
        status = source.stat()
        for owner, group in ((-1, status.st_gid), (status.st_uid, -1)):
            with suppress(OSError):
                os.chown(target, owner, group)
    with suppress(PermissionError):  # some network file systems have no modes
        shutil.copymode(source, target)


def is_in_use(folder: Path) -> bool:
    """Hidden files, such as a file manager leaves, do not count. Nor does the staging directory of `filling`."""
    return folder.is_file() or (folder.is_dir() and any(path.name != STAGING_NAME for path in folder.glob("[!.]*")))


@contextmanager
def filling(folder: Path, last: str) -> Iterator[Path]:
    """Yield a scratch path, to be made a folder, whose contents appear in `folder` on success, with `last` last.

    A folder that is there already is kept, since it may be someone's working folder or a mounted volume. The contents
    are staged in a visible directory within it, so a killed run hides no speech, and the next run deletes them.
    """
    from filelock import FileLock, Timeout

    existed, staging = folder.is_dir(), folder / STAGING_NAME
    staging.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(staging / "lock").acquire(blocking=False)
    except Timeout as error:
        raise InputError(f"Another run is writing to {folder}. Wait for it, or name another directory.") from error
    try:
        with lock:
            shutil.rmtree(scratch := staging / "files", ignore_errors=True)
            yield scratch
            if not existed:
                _copy_access(scratch, folder)
            for path in sorted(scratch.iterdir(), key=lambda path: path.name == last):
                path.rename(folder / path.name)
    finally:
        shutil.rmtree(staging, ignore_errors=True)
        if not existed and not any(folder.iterdir()):
            folder.rmdir()


def write_bytes(target: Path, content: bytes) -> None:
    with replacing(target) as scratch:
        scratch.write_bytes(content)


def write_text(target: Path, text: str) -> None:
    write_bytes(target, text.encode(errors="replace"))
