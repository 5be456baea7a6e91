"""Deciding whether an existing file may be replaced by a table, a report or a plot."""

import codecs
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

from emorank.errors import UsageError
from emorank.files import AUDIO_SUFFIXES, PathLike, find_descriptor

# For each kind of directory that emorank stores: the file that marks it, and the entries that belong to it.
_STORES = {
    "study": ("study.sqlite", ("study.sqlite", "study.sqlite-wal", "study.sqlite-shm", "audio")),
    "archive": ("archive.json", ("archive.json", "files.parquet", "segments", "model")),
    "model": ("emorank.json", ("emorank.json", "head.safetensors", "README.md", "encoder")),
    "checkpoint": ("model.safetensors", ("config.json", "model.safetensors")),
}
_EXPORT_MANIFEST_START = codecs.BOM_UTF8 + b"file,source_file,"
_SIGNATURES = {
    "report": re.compile(rb"(\xef\xbb\xbf)?\s*<(!doctype html|html)", re.IGNORECASE),
    "plot": re.compile(rb"\x89PNG|%PDF|(\xef\xbb\xbf)?\s*<(\?xml|svg)"),
}
_CONTROL_BYTE = re.compile(rb"[\x00-\x08\x0e-\x1a\x1c-\x1f]")
_INSPECTED_BYTES, _MAX_UNDECODABLE_SHARE = 1 << 16, 0.3

_pending_output: ContextVar[Path | None] = ContextVar("pending_output", default=None)


def check_replaceable(target: Path, kind: str = "table") -> None:
    """Refuse a `target` that holds anything but an earlier output of this `kind`: `table`, `report` or `plot`.

    Any text counts as an earlier table, unless it is part of a study, an archive, a model or an export.
    """
    if find_descriptor(target) is not None or not target.exists():
        return
    if target.is_dir():
        raise UsageError(f"{target} is a directory. Name a file to write.")
    if target.is_file() and (content := _describe_protected_content(target, kind)):
        raise UsageError(f"{target} is {content}, and would be lost. Name another file to write, or delete it first.")


@contextmanager
def guard_inputs(target: Path) -> Iterator[None]:
    """While `target` is being written, `check_input` refuses it."""
    token = _pending_output.set(target)
    try:
        yield
    finally:
        _pending_output.reset(token)


def check_input(path: PathLike) -> None:
    """Readers call this for each file that they open, since a format may read others beside the one named."""
    target = _pending_output.get()
    if target and target.is_file() and Path(path).exists() and target.samefile(path):
        raise UsageError(f"{target} is one of the inputs, and would be lost. Name another file to write.")


def _describe_protected_content(target: Path, kind: str) -> str | None:
    if store := _find_store(target.resolve()):
        return f"part of the {store}"
    if not os.access(target, os.R_OK | os.W_OK):
        return "write-protected"
    with target.open("rb") as file:
        start = file.read(_INSPECTED_BYTES)
    if target.suffix.lower() in AUDIO_SUFFIXES:  # as in `-o *.wav`, with the output's name forgotten
        return "a recording"
    if start.startswith(_EXPORT_MANIFEST_START):
        return "the manifest of exported clips"
    if kind in _SIGNATURES:
        return None if not start or _SIGNATURES[kind].match(start) else f"not an earlier {kind}"
    undecodable_count = start.decode(errors="replace").count("\N{REPLACEMENT CHARACTER}")
    is_binary = _CONTROL_BYTE.search(start) or undecodable_count > _MAX_UNDECODABLE_SHARE * len(start)
    return "a recording or other binary data" if is_binary else None


def _find_store(path: Path) -> str | None:
    for entry in (path, *path.parents):
        for kind, (marker, members) in _STORES.items():
            if entry.name in members and (entry.parent / marker).is_file():
                return f"{kind} {entry.parent}"
    return None
