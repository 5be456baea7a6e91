"""Any table file as a header and columns of text, with the row numbers that a spreadsheet would show."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path

from emorank.errors import InputError, some_of
from emorank.ratings.sheet.columns import HEADER_SEARCH_ROWS, Column, HeaderTest, Row, Sheet, build_sheet
from emorank.ratings.sheet.delimited import read_delimited
from emorank.ratings.sheet.numbers import MISSING, parse_number
from emorank.ratings.sheet.records import interruptible, read_json, read_parquet
from emorank.ratings.sheet.text import open_text, text_errors
from emorank.ratings.sheet.workbook import read_workbook

__all__ = [
    "MISSING",
    "Column",
    "Row",
    "Sheet",
    "build_sheet",
    "interruptible",
    "open_text",
    "parse_number",
    "read_sheet",
    "text_errors",
]

_READERS: dict[str, Callable[[Path, HeaderTest], Iterator[Row]]] = {
    **dict.fromkeys((".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), read_workbook),
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), read_json),
    ".parquet": read_parquet,
}


def read_sheet(path: Path, is_header: HeaderTest, expected_header: str) -> Sheet:
    """Read CSV, TSV, a workbook, Parquet or JSON, from the first row that passes `is_header`.

    `expected_header` describes that row, for the error when there is none.
    """
    reader = _READERS.get(path.suffix.lower())
    with text_errors(path):
        path.stat()
        rows, separator = (reader(path, is_header), "") if reader else read_delimited(path, is_header)
        opening = []
        for _, cells in islice(rows, HEADER_SEARCH_ROWS):
            if is_header(cells):
                return replace(build_sheet(str(path), cells, rows), separator=separator)
            opening += [cells] if any(cells) else []
    found = f"Its first row is: {some_of(opening[0], 12)[:300]}" if opening else "It is empty"
    raise InputError(f"{path} has no header with {expected_header}. {found}.")
