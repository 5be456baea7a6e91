"""A table in memory: a header, and dictionary-encoded columns of text."""

import json
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice, zip_longest

import numpy as np

from emorank.arrays import Floats, Ints, Mask, Texts
from emorank.errors import InputError, some_of
from emorank.progress import log
from emorank.ratings.sheet.numbers import describe_bad_number, infer_marks, parse_number

MOST_COLUMNS = 16_384  # as in Excel
HEADER_SEARCH_ROWS = 50
CHUNK_CELLS = 1 << 14

Row = tuple[int, Sequence[str]]  # a row's number and its cells
HeaderTest = Callable[[Sequence[str]], bool]


@dataclass(frozen=True)
class Column:
    """Text cells, held as their distinct `texts` and a code per row, so that each is parsed only once.

    `selection`, if given, indexes `stored_codes`. A sheet's columns share it, so repeating rows copies no column.
    """

    texts: Texts
    stored_codes: Ints
    selection: Ints | None = None

    @property
    def codes(self) -> Ints:
        return self.stored_codes if self.selection is None else self.stored_codes[self.selection]

    @classmethod
    def of(cls, cells: Iterable[str]) -> Column:
        book = _CodeBook()
        codes = np.fromiter(map(book.__getitem__, cells), np.int32)
        return cls(np.array(list(book), object), codes)

    def __getitem__(self, row: int | np.integer) -> str:
        index = int(row if self.selection is None else self.selection[row])
        return str(self.texts[int(self.stored_codes[index])])

    def take(self, rows: Ints) -> Column:
        return Column(self.texts, self.codes[rows])

    def map(self, change: Callable[[str], str]) -> Column:
        """Change every text. Those that become equal are merged, and unused ones dropped."""
        codes = self.codes
        is_used: Mask = np.bincount(codes, minlength=len(self.texts)) > 0
        new_codes: Ints = np.cumsum(is_used) - 1
        changed = Column.of(map(change, self.texts[is_used]))
        return changed.take(new_codes[codes])

    def first_row(self, test: Callable[[str], object]) -> int | None:
        """The first row whose text passes a test."""
        passing = np.array([bool(test(text)) for text in self.texts])[self.codes]
        return int(passing.argmax()) if passing.any() else None

    def cells(self) -> Texts:
        return self.texts[self.codes]


@dataclass(frozen=True)
class Sheet:
    """A table of text. `rows` holds each row's number in the file, for messages.

    `separator` is empty unless the file is delimited text.
    """

    source: str
    header: list[str]
    columns: list[Column]
    rows: Ints
    separator: str = ""

    def take(self, rows: Ints) -> Sheet:
        columns = [Column(column.texts, column.codes, rows) for column in self.columns]
        return replace(self, columns=columns, rows=self.rows[rows])

    def where(self, row: int | np.integer) -> str:
        return f"{self.source}, row {self.rows[row]}"

    def numbers(self, index: int) -> Floats:
        """A column as numbers, NaN where it is empty."""
        column = self.columns[index].map(str)
        marks = self.infer_number_marks(index)
        parsed = [parse_number(text, *marks) for text in column.texts]
        if None in parsed and (row := column.first_row(lambda text: parse_number(text, *marks) is None)) is not None:
            raise InputError(
                f"{self.where(row)}: {self.header[index]} is {column[row]!r}, {describe_bad_number(column[row])}."
            )
        if "#N/A" in column.texts:
            rows = np.flatnonzero(column.cells() == "#N/A")
            log.warning(
                "%s: %s is #N/A, which counts as empty (cells: %d).", self.where(rows[0]), self.header[index], len(rows)
            )
        return np.asarray(parsed, np.float64)[column.codes]

    def infer_number_marks(self, index: int) -> tuple[str, str]:
        """The `decimal_marks` and `group_marks` for `parse_number` in a column."""
        table = chain.from_iterable(column.texts for column in self.columns)
        return infer_marks(self.columns[index].texts, table, self.separator)


def format_cells(values: Iterable[object]) -> list[str]:
    """Typed cells as they would be typed: a workbook's 12.0 is the rater 12."""
    return [value if isinstance(value, str) else _format_cell(value) for value in values]


def _format_cell(value: object) -> str:
    if isinstance(value, dict) and "path" in value:  # a Hugging Face audio value
        return _format_cell(value["path"])
    if isinstance(value, dict | list):
        return json.dumps(value, ensure_ascii=False)
    return "" if value is None else str(value).removesuffix(".0") if isinstance(value, float) else str(value)


def build_sheet(source: str, header: Sequence[str], rows: Iterable[Row]) -> Sheet:
    """Gather rows into columns, without blank rows and the spaces around cells."""
    width = len(header)
    if width > MOST_COLUMNS:
        raise InputError(f"{source} has {width:,} columns; the limit is {MOST_COLUMNS:,}.")
    books = [_CodeBook() for _ in header]
    numbers, codes = [], []
    filled = (row for row in rows if "".join(row[1]).strip())
    while chunk := list(islice(filled, CHUNK_CELLS // width + 1)):
        fitted = [cells if len(cells) == width else _fit(source, header, at, cells) for at, cells in chunk]
        by_column = zip(books, zip(*fitted, strict=True), strict=True)
        codes.append(np.array([list(map(book.__getitem__, cells)) for book, cells in by_column], np.int32))
        numbers.append(np.array([at for at, _ in chunk], np.int32))
    if not codes:
        raise InputError(f"{source} has a header and no rows under it.")
    columns = [
        Column.of(map(str.strip, book)).take(column) for book, column in zip(books, np.hstack(codes), strict=True)
    ]
    return Sheet(source, [name.strip() for name in header], columns, np.concatenate(numbers))


class _CodeBook(dict[str, int]):
    def __missing__(self, text: str) -> int:
        self[text] = len(self)
        return self[text]


def _fit(source: str, header: Sequence[str], at: int, cells: Sequence[str]) -> Sequence[str]:
    """Make a row as wide as the header."""
    last = len(header) - 1
    if header[last].strip().casefold() == "emodetail":  # MSP-Podcast's free text holds bare commas
        cells = [*cells[:last], ",".join(cells[last:])]
    if "".join(cells[len(header) :]).strip():
        raise InputError(
            f"{source}, row {at}: {len(cells)} cells under a header of {len(header)}: {some_of(cells, 12)}. "
            "Put quotes around any value that holds the separator, such as a decimal comma."
        )
    return [cell for _, cell in zip_longest(header, cells[: len(header)], fillvalue="")]
