"""IEMOCAP's `dialog/EmoEvaluation/*.txt`: a block for each turn, and in it a line for each evaluator."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from emorank.errors import InputError
from emorank.ratings.formats import numeric
from emorank.ratings.header import Header
from emorank.ratings.rows import Rows
from emorank.ratings.sheet import Row, Sheet, build_sheet, open_text, parse_number, text_errors
from emorank.scale import Scale

_TURN = re.compile(r"\[[\d.\s-]+\]\s+((Ses\d\d)\w+_([FM])\w*\d)\s")
_RATING = re.compile(r"A-(E\d+):\s*val([^;]*);\s*act([^;]*);\s*dom([^;]*);")
_HEADER = ["file", "speaker", "sex", "recording session", "rater", "valence", "arousal", "dominance"]


@dataclass(frozen=True)
class _ManyFiles(Sheet):
    """Rows from several files. The last column holds each row's file."""

    def where(self, row: int | np.integer) -> str:
        return f"{self.columns[-1][row]}, row {self.rows[row]}"


def matches(path: Path) -> bool:
    return path.is_dir() or bool(re.fullmatch(r"Ses\d\d[FM]_\w+\.txt", path.name))


def read(path: Path, attributes: Sequence[str]) -> Rows:
    """Read one file, or all under a folder. The actors' ratings of themselves (A-F1, A-M1) are left out."""
    files = [path]
    if path.is_dir():
        files = [file for file in sorted(path.resolve().rglob("Ses*.txt")) if file.parent.name == "EmoEvaluation"]
    if not files:
        raise InputError(f"{path} is a folder without IEMOCAP's EmoEvaluation files. Give a ratings file.")
    unreadable: list[str] = []
    plain = build_sheet(str(path), [*_HEADER, ""], (row for file in files for row in _ratings(file, unreadable)))
    sheet = _ManyFiles(plain.source, plain.header, plain.columns, plain.rows)
    rows = numeric.read(sheet, Header(sheet.source, sheet.header), attributes)
    set_aside = {"values that are not numbers": len(unreadable)} if unreadable else {}
    return replace(rows, scale=Scale(1, 5), is_published=True, set_aside=set_aside)


def _ratings(file: Path, unreadable: list[str]) -> Iterator[Row]:
    """Values that are not numbers become empty, and are appended to `unreadable`."""
    turn = None
    with text_errors(file):
        lines = open_text(file).read().splitlines()
    for number, line in enumerate(lines, 1):
        if line.startswith("["):
            turn = _TURN.match(line)
        elif line.startswith("A-E"):
            if not (turn and (rating := _RATING.match(line))):
                raise InputError(
                    f"{file}, row {number}: cannot read {line!r}. It should follow a turn's line, "
                    "and read like 'A-E3: val 3; act 2; dom 2;'."
                )
            name, session, sex = turn.groups()
            rater, *cells = map(str.strip, rating.groups())
            unreadable += [cell for cell in cells if parse_number(cell) is None]
            values = ["" if parse_number(cell) is None else cell for cell in cells]
            yield number, (name, session + sex, sex, session, rater, *values, str(file))
