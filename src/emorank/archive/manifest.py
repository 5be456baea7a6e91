"""A table of recordings, whose other columns are their metadata."""

import os
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from emorank.archive.place import is_url, real_names
from emorank.errors import InputError
from emorank.ratings.header import Header
from emorank.ratings.locate import locate_names
from emorank.ratings.names import endings, name_key, tidy_name
from emorank.ratings.sheet import read_sheet

SUFFIXES = frozenset(
    {".csv", ".tsv", ".txt", ".xlsx", ".xlsm", ".xls", ".ods", ".jsonl", ".ndjson", ".json", ".parquet"}
)


class Mention(NamedTuple):
    name: str
    where: str


@dataclass(frozen=True)
class Manifest:
    """Files, by their full paths or URLs.

    Attributes:
        rows: Each file's value in each of `columns`; None where it has none.
        loose: The names that are no file's path as they stand, each under the path that it would have had.
    """

    columns: list[str]
    rows: dict[str, tuple[str | None, ...]]
    folder: str = ""
    loose: dict[str, Mention] = field(default_factory=dict)


def read_manifest(path: Path, audio: str, taken: Collection[str]) -> Manifest:
    """Names are relative to `audio`, or to the table's folder. A column with a `taken` name gets a prefix."""

    def file_column(names: Sequence[str]) -> int | None:
        return Header(str(path), names).find("file")

    sheet = read_sheet(path, lambda names: file_column(names) is not None, "a file column")
    own = file_column(sheet.header) or 0
    others = [index for index, name in enumerate(sheet.header) if name and index != own]
    columns = [f"manifest_{name}" if name.casefold() in taken else name for name in (sheet.header[i] for i in others)]
    folded = [column.casefold() for column in columns]
    if twin := next((column for column in columns if folded.count(column.casefold()) > 1), None):
        raise InputError(f"{path} has several columns named {twin}. Rename all but one.")

    manifest = Manifest(columns, {}, audio if is_url(audio) else str(Path(audio or path.parent).resolve()))
    real = real_names()
    for row, (name, *cells) in enumerate(zip(*(sheet.columns[index].cells() for index in (own, *others)), strict=True)):
        if not name:
            raise InputError(f"{sheet.where(row)} names no file. Fill it in, or delete the row.")
        file, values = _full_name(manifest.folder, name, real), tuple(cell or None for cell in cells)
        if manifest.rows.setdefault(file, values) != values:
            raise InputError(f"{sheet.where(row)}: {name} is listed twice, with different values. Keep one row.")
        # A full path that is gone may be on an unmounted disk. Only --audio says that it lies elsewhere now.
        if not (is_url(file) or os.path.isfile(file)) and (audio or not Path(name).is_absolute()):  # noqa: PTH113
            manifest.loose[file] = Mention(tidy_name(name), sheet.where(row))
    _match_loosely(manifest, real)
    return manifest


def _match_loosely(manifest: Manifest, real: Callable[[str], str]) -> None:
    """Move the loose names' rows to their files, found as for a table of ratings."""
    if not (manifest.loose and Path(manifest.folder).is_dir()):
        return
    names, origins = zip(*manifest.loose.values(), strict=True)
    for file, found in zip(manifest.loose, locate_names(names, origins, manifest.folder), strict=True):
        # A deleted file's namesake may have a row of its own.
        if found and (match := real(str(found))) not in manifest.rows:
            manifest.rows[match] = manifest.rows.pop(file)


def files_meant(manifest: Manifest, files: Iterable[str]) -> dict[str, str]:
    """Those of some files, which need not exist, that a loose name could mean; each with its key in `loose`."""
    rows = {name_key(mention.name): file for file, mention in manifest.loose.items()}
    under = (file for file in files if file.startswith(manifest.folder.rstrip(os.sep) + os.sep))
    return {file: rows[ending] for file in under for ending in endings(name_key(file)) if ending in rows}


def _full_name(base: str, name: str, real: Callable[[str], str]) -> str:
    if is_url(name):
        return name
    name = name.replace("\\", "/")
    return f"{base.rstrip('/')}/{name.removeprefix('./')}" if is_url(base) else real(str(Path(base, name)))
