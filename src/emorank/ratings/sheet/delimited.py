"""Reading CSV, TSV and other delimited text."""

import csv
import re
from collections import deque
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from pathlib import Path

from emorank.errors import InputError
from emorank.progress import log
from emorank.ratings.sheet.columns import HEADER_SEARCH_ROWS, HeaderTest, Row
from emorank.ratings.sheet.text import open_text

_QUOTED_CELL = re.compile(r'\s*"((?:[^"]|"")*+)"\s*')


def read_delimited(path: Path, is_header: HeaderTest) -> tuple[Iterator[Row], str]:
    """The rows from the header on, and the separator."""
    file = open_text(path)
    opening = list(islice(file, HEADER_SEARCH_ROWS))
    header_index, separator = _find_header(opening, is_header)
    lines = chain(opening[header_index:], file)
    records = _parse_csv(path, lines, separator) if separator in ",;" else _parse_tsv(lines, separator)
    return _number_rows(path, records, header_index + 1), separator


def _number_rows(path: Path, records: Iterator[list[str]], number: int) -> Iterator[Row]:
    try:
        for cells in records:
            yield number, cells
            number += 1
    except csv.Error as error:
        raise InputError(f"{path}, row {number}: {error}. Check the quotes from there on.") from error


def _make_reader(lines: Iterator[str], separator: str, strict: bool = True) -> Iterator[list[str]]:
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def _find_header(lines: Sequence[str], is_header: HeaderTest) -> tuple[int, str]:
    """The index of the header's line, and the separator under which it is a header."""
    for index, line in enumerate(lines):
        for separator in ",;\t|":
            try:
                cells = next(_make_reader(iter([line]), separator, strict=False), [])
            except csv.Error:  # a field over the size limit; the parser reports it with its row
                continue
            if len(cells) > 1 and is_header(cells):
                return index, separator
    return 0, ","


def _parse_csv(path: Path, lines: Iterator[str], separator: str) -> Iterator[list[str]]:
    """Quotes follow RFC 4180. Warn of a quoted cell whose lines each have the width of a row."""
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    previous_line = 0
    for cells in reader:
        if reader.line_num > previous_line + 1 and len(cells) > 2:
            spanned = separator.join(cells).split("\n")
            if len(spanned) > 1 and all(line.count(separator) == len(cells) - 1 for line in spanned):
                log.warning(
                    "%s: a quoted cell spans %d lines that look like rows, from %r. If they are, close its quote.",
                    path,
                    len(spanned),
                    spanned[0][:80],
                )
        previous_line = reader.line_num
        yield cells


def _parse_tsv(lines: Iterator[str], separator: str) -> Iterator[list[str]]:
    """Parse both dialects: text/tab-separated-values, where a quote is a literal, and spreadsheets', which quote.

    A record is read with quoting unless that is malformed, or would merge cells or rows that are complete without it.
    """
    pending: deque[str] = deque()
    consumed: list[str] = []

    def take_line() -> str | None:
        line = pending.popleft() if pending else next(lines, None)
        consumed.append(line or "")
        return line

    width = 0
    while True:
        consumed.clear()
        if (line := take_line()) is None:
            return
        cells = line.rstrip("\r\n").split(separator)
        if '"' in line:
            try:
                quoted = next(_make_reader(chain([line], iter(take_line, None)), separator))
            except csv.Error:
                quoted = None
            if quoted is not None and _is_quoting(quoted, consumed, separator, width):
                cells = quoted
            else:
                pending.extendleft(filter(None, reversed(consumed[1:])))
                cells = [m[1].replace('""', '"') if (m := _QUOTED_CELL.fullmatch(cell)) else cell for cell in cells]
        width = width or len(cells)
        yield cells


def _is_quoting(cells: Sequence[str], lines: Sequence[str], separator: str, width: int) -> bool:
    """Whether `cells`, parsed from `lines` with quoting, is the right reading of them."""
    if width and all(line.count(separator) + 1 == width for line in lines if line.strip()):
        return len(cells) == width and not any(separator in cell for cell in cells)
    if any(separator in cell and ("\n" in cell or "\r" in cell) for cell in cells):
        raise csv.Error(f"a quote opens a cell that holds separators and {len(lines)} lines, which may be rows")
    return True
