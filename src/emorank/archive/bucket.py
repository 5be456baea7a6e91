"""Archives and recordings in an S3-compatible object store, set up by the usual AWS variables and files."""

import hashlib
import os
import shutil
import threading
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from pyarrow import fs

from emorank.archive.place import LOCK
from emorank.errors import InputError, UsageError
from emorank.files import cache_folder, replacing

SCHEME = "s3://"
LEASE_S = 60


class Bucket:
    """A prefix in a bucket. Files that are read are mirrored in the cache, since DuckDB reads them from disk."""

    def __init__(self, url: str) -> None:
        self.location = url.rstrip("/")
        self._prefix = _key(self.location)
        self._mirror = cache_folder("archives") / hashlib.sha256(self.location.encode()).hexdigest()[:16]
        self._lease: str | None = None

    def names(self, folder: str = "") -> list[str]:
        return [entry.base_name for entry in _entries(f"{self._prefix}/{folder}", recursive=False)]

    def fetch(self, name: str) -> Path:
        try:
            _download(f"{self._prefix}/{name}", self._mirror / name)
        except FileNotFoundError:
            (self._mirror / name).unlink(missing_ok=True)
        return self._mirror / name

    def fetch_fixed(self, names: Sequence[str]) -> list[Path]:
        if lacking := [name for name in names if not (self._mirror / name).exists()]:
            folder = lacking[0].rpartition("/")[0]
            for stale in {path.name for path in (self._mirror / folder).glob("[!.]*.*")} - set(self.names(folder)):
                (self._mirror / folder / stale).unlink(missing_ok=True)
        return [self.fetch(name) if name in lacking else self._mirror / name for name in names]

    @contextmanager
    def writing(self, name: str) -> Iterator[Path]:
        with replacing(self._mirror / name) as scratch:
            yield scratch
            self._check_lease()
            # Not a stream of our own: closing one after an error would publish half of the file.
            fs.copy_files(str(scratch), f"{self._prefix}/{name}", fs.LocalFileSystem(), destination_filesystem=_store())

    def delete(self, name: str) -> None:
        self._check_lease()
        (self._mirror / name).unlink(missing_ok=True)
        with suppress(FileNotFoundError):
            _store().delete_file(f"{self._prefix}/{name}")

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Take a lease, and keep renewing it. Each writer announces itself before it looks, so at most one goes on."""
        lease, stop = f"{self._prefix}/{LOCK}/{uuid.uuid4().hex}", threading.Event()

        def renew() -> None:
            while not stop.wait(LEASE_S / 4):
                with suppress(OSError):  # the next renewal may get through, and every write checks the lease
                    if _exists(lease):
                        _touch(lease)

        _touch(lease)
        renewer = threading.Thread(target=renew, daemon=True)
        renewer.start()
        try:
            leases = {entry.path: entry.mtime_ns / 1e9 for entry in _entries(f"{self._prefix}/{LOCK}", False)}
            now = leases.pop(lease)  # by the store's clock, which all writers share
            if any(now - renewed < LEASE_S for renewed in leases.values()):
                raise InputError(
                    f"Another index is writing to {self.location}. "
                    f"Run this one when it ends, or {LEASE_S} s after it was killed."
                )
            for expired in leases:
                _store().delete_file(expired)
            self._lease = lease
            yield
        finally:
            stop.set()
            renewer.join()
            with suppress(OSError):
                _store().delete_file(lease)

    def _check_lease(self) -> None:
        if not (self._lease and _exists(self._lease)):
            raise InputError(f"This run stalled, and another has taken over {self.location}. Nothing was lost.")


def objects_under(url: str) -> list[tuple[str, int, int]]:
    """The URL, size and time in nanoseconds of an object, or of all under a prefix."""
    own = _store().get_file_info(_key(url))
    found = [own] if own.is_file else sorted(_entries(_key(url), recursive=True), key=lambda entry: entry.path)
    return [(SCHEME + entry.path, entry.size, entry.mtime_ns) for entry in found if entry.is_file]


@contextmanager
def downloaded(url: str) -> Iterator[Path]:
    with TemporaryDirectory() as folder:
        path = Path(folder, "audio" + Path(url).suffix[:8])
        _download(_key(url), path)
        yield path


@cache
def _store() -> fs.S3FileSystem:
    """pyarrow finds the credentials and region by itself, but would ignore the endpoint and go to Amazon."""
    return fs.S3FileSystem(
        endpoint_override=os.environ.get("AWS_ENDPOINT_URL_S3") or os.environ.get("AWS_ENDPOINT_URL")
    )


def _key(url: str) -> str:
    key = url.removeprefix(SCHEME).rstrip("/")
    if not url.startswith(SCHEME) or not key or "@" in key.partition("/")[0]:
        raise UsageError(
            "The only URLs read are s3://bucket/prefix, with no credentials in them. "
            "Set AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY, AWS_REGION and, for other stores, AWS_ENDPOINT_URL."
        )
    return key


def _entries(prefix: str, recursive: bool) -> list[fs.FileInfo]:
    return list(_store().get_file_info(fs.FileSelector(prefix.rstrip("/"), allow_not_found=True, recursive=recursive)))


def _exists(key: str) -> bool:
    return bool(_store().get_file_info(key).is_file)


def _touch(key: str) -> None:
    _store().open_output_stream(key, compression=None).close()


def _download(key: str, path: Path) -> None:
    with (
        _store().open_input_stream(key, compression=None) as source,
        replacing(path) as scratch,
        scratch.open("wb") as target,
    ):
        shutil.copyfileobj(source, target, 1 << 26)  # each read is a request, and a catalogue must come from one
