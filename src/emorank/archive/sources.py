"""The recordings that an index run is asked to cover, with their sizes and times."""

import os
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from emorank.archive.manifest import SUFFIXES, Manifest, read_manifest
from emorank.archive.place import is_url, real_names
from emorank.audio.find import audio_under
from emorank.errors import UsageError
from emorank.files import PathLike, is_audio

UNKNOWN = -1


class Found(NamedTuple):
    """A recording by its full path or URL. Its size is `UNKNOWN` if it cannot be reached."""

    file: str
    size: int
    modified_ns: int


@dataclass
class Sources:
    """What lies under the paths given.

    Attributes:
        roots: Folders and prefixes, each ending in its separator. What is no longer under one is missing.
        empty: Those of the roots that hold no audio, or are not there.
        absent: Files that were named, alone or in a manifest, and are not there.
        problems: Paths that could not be used at all, and why.
    """

    found: dict[str, Found] = field(default_factory=dict)
    roots: list[str] = field(default_factory=list)
    empty: set[str] = field(default_factory=set)
    absent: list[str] = field(default_factory=list)
    manifests: list[Manifest] = field(default_factory=list)
    problems: dict[str, str] = field(default_factory=dict)

    def add(self, found: Iterable[Found]) -> None:
        for each in found:
            if each.file.isascii() or each.file == each.file.encode(errors="replace").decode():
                self.found[each.file] = each
            else:
                self.problems[each.file] = "its name is not valid UTF-8, which Parquet needs. Rename it"

    def is_deleted(self, file: str) -> bool:
        """Whether a missing file is surely gone. A disk that is not mounted leaves an empty folder, or none."""
        root = max((root for root in self.roots if file.startswith(root)), key=len, default=None)
        if is_url(file):
            return root not in self.empty
        folder = Path(file).parent
        while root and not folder.is_dir() and folder != Path(root):
            folder = folder.parent
        return root not in self.empty and folder.is_dir() and any(folder.iterdir())

    def add_path(self, path: str) -> None:
        root = (
            path.rstrip("/") if is_url(path) else os.path.realpath(path) if Path(path).is_dir() else real_names()(path)
        )
        under = list(_objects(root) if is_url(root) else _files(root))
        self.add(under)
        self.roots.append(prefix := root + "/" if is_url(root) else _prefix(root))
        linked = {
            str(Path(each.file).parent) for each in under if each.file != root and not each.file.startswith(prefix)
        }
        self.roots += map(_prefix, linked)
        if not under and is_audio(root) and not Path(root).is_dir():
            self.absent.append(root)
        elif not under:
            self.empty.add(prefix)
            self.problems[path] = "it holds no audio files" if Path(root).is_dir() else "there is nothing there"

    def add_manifest(self, manifest: Manifest) -> None:
        self.manifests.append(manifest)
        for file, found in zip(manifest.rows, map(look_up, manifest.rows), strict=True):
            self.add([found] if found else [])
            self.absent += [] if found else [file]


def gather(paths: Iterable[PathLike], audio: str, taken: Collection[str]) -> Sources:
    """`taken` holds the names that a manifest's columns cannot have."""
    sources = Sources()
    for path in (os.fspath(each) for each in paths):
        if not is_url(path) and Path(path).suffix.lower() in SUFFIXES and not Path(path).is_dir():
            sources.add_manifest(read_manifest(Path(path), audio, taken))
        else:
            sources.add_path(path)
    if audio and not sources.manifests:
        raise UsageError("--audio is for a manifest. Leave it out, or give the folder itself as a path.")
    return sources


def _prefix(folder: str) -> str:
    return folder.rstrip(os.sep) + os.sep


def look_up(file: str) -> Found | None:
    """None only if the file is surely not there."""
    if is_url(file):
        return next((found for found in _objects(file) if found.file == file), None)
    try:
        status = os.stat(file)  # noqa: PTH116 (Path objects would double the time)
    except FileNotFoundError, NotADirectoryError, ValueError:
        return None
    except OSError:
        return Found(file, UNKNOWN, UNKNOWN)
    return Found(file, status.st_size, status.st_mtime_ns)


def _files(root: str) -> Iterator[Found]:
    return filter(
        None, map(look_up, map(real_names(), audio_under(root, report_skipped=True)) if Path(root).is_dir() else [root])
    )


def _objects(url: str) -> Iterator[Found]:
    from emorank.archive.bucket import objects_under

    for found in map(Found._make, objects_under(url)):
        if found.file == url or (is_audio(found.file) and "/." not in found.file[len(url) :]):
            yield found
