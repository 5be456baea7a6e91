"""MSP-Podcast's `labels_detailed.csv` and `labels_consensus.csv`, and the files that lie beside them."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from emorank.errors import InputError
from emorank.ratings.formats import numeric
from emorank.ratings.header import EMOTIONAL, Header
from emorank.ratings.rows import Rows
from emorank.ratings.sheet import Row, Sheet, build_sheet, open_text, text_errors
from emorank.scale import Scale

_SCALE = Scale(1, 7)
# The emotions between the worker and the numbers are free text, and one of them may be absent.
_DETAIL = re.compile(r"([^;]+);(?:.*;)?\s*A:([^;]*);\s*V:([^;]*);\s*D:([^;]*)[;,\s]*", re.IGNORECASE | re.DOTALL)


def matches(header: Header) -> bool:
    return header.find_any(["emodetail", "emoact"]) is not None


def read(sheet: Sheet, header: Header, attributes: Sequence[str]) -> Rows:
    detail, file = header.find_any(["emodetail"]), header.find("file")
    if detail is not None and file is not None:
        sheet = build_sheet(sheet.source, ["file", "rater", *EMOTIONAL], _details(sheet, file, detail))
        rows = numeric.read(sheet, Header(sheet.source, sheet.header), attributes)
        return replace(rows, scale=_SCALE, is_published=True)
    return replace(numeric.read(sheet, header, attributes), scale=_SCALE)


def _details(sheet: Sheet, file: int, detail: int) -> Iterator[Row]:
    cells = zip(sheet.rows.tolist(), sheet.columns[file].cells(), sheet.columns[detail].cells(), strict=True)
    for row, (number, name, text) in enumerate(cells):
        if not (match := _DETAIL.fullmatch(text)):
            raise InputError(
                f"{sheet.where(row)}: EmoDetail is {text!r}. It should read like "
                "'WORKER1; Angry; Angry; A:4.0; V:3.0; D:4.0;'."
            )
        yield number, (name, *match.groups())


def consensus_beside(path: Path) -> Path | None:
    """The release's file of speakers and splits, if it lies beside the detailed labels."""
    beside = _find_file(path.parent, r"labels?_con[sc]en[sc]us\.csv")  # some releases spell it concensus
    return beside if beside != path else None


def partitions_beside(path: Path) -> Sheet | None:
    """`Partitions.txt`, which a release keeps beside its labels or one folder up, as a table."""
    directory = path.resolve().parent
    for candidate in (directory, directory.parent):
        if file := _find_file(candidate, r"partitions?\.txt"):
            with text_errors(file), open_text(file) as lines:
                return build_sheet(str(file), ["split", "file"], enumerate((line.split(";") for line in lines), 1))
    return None


def _find_file(directory: Path, pattern: str) -> Path | None:
    matches = (file for file in directory.glob("*.???") if re.fullmatch(pattern, file.name, re.IGNORECASE))
    return max(filter(Path.is_file, matches), default=None)
