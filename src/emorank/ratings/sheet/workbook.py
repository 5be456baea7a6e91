"""Reading Excel and OpenDocument workbooks."""

import datetime
import re
import warnings
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Any

from emorank.errors import InputError, some_of
from emorank.ratings.sheet.columns import HEADER_SEARCH_ROWS, HeaderTest, Row, format_cells

if TYPE_CHECKING:
    from python_calamine import CalamineWorkbook

# The number formats of these cannot be read, so a time cell shown as 1:30 is the same as one shown as 1:30:00.
SUFFIXES_WITHOUT_FORMATS = (".xls", ".xlsb", ".ods")

_FORMAT_LITERALS = re.compile(r'"[^"]*"|\\.|\[(?![hms]+\])[^\]]*\]')


def read_workbook(path: Path, is_header: HeaderTest) -> Iterator[Row]:
    """The rows of the one visible worksheet that has a header."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    def has_header(rows: list[list[Any]]) -> bool:
        return any(is_header(format_cells(row)) for row in rows[:HEADER_SEARCH_ROWS])

    try:
        with CalamineWorkbook.from_path(path) as book:
            worksheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
            visible = {
                s.name: _read_cells(path, book, s.name) for s in worksheets if s.visible == SheetVisibleEnum.Visible
            }
            matches = [name for name, rows in visible.items() if has_header(rows)]
            hidden = (sheet.name for sheet in worksheets if sheet.name not in visible)
            if not matches and (names := [name for name in hidden if has_header(_read_cells(path, book, name))]):
                raise InputError(f"{path} has a table only on hidden sheets: {some_of(names)}. Unhide the one to use.")
    except CalamineError as error:
        raise InputError(f"Cannot read {path} as a workbook: {error}.") from error
    if len(matches) > 1:
        raise InputError(f"{path} has a table on several sheets: {some_of(matches)}. Hide all but the one to use.")
    if matches and path.suffix.lower() not in SUFFIXES_WITHOUT_FORMATS:
        _apply_time_formats(path, matches[0], visible[matches[0]])
    return enumerate(map(format_cells, visible[matches[0]] if matches else next(iter(visible.values()), [])), 1)


def _read_cells(path: Path, book: CalamineWorkbook, name: str) -> list[list[Any]]:
    """A worksheet's values, with error cells as their text. A cell merged downwards fills each non-empty row."""
    from python_calamine import CellError

    has_merges = path.suffix.lower() != ".ods"  # calamine cannot read those of OpenDocument
    sheet = book.get_sheet_by_name(name, load_merged_cells=has_merges)
    rows: list[list[Any]] = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    for row in rows:
        row[:] = [cell.value if isinstance(cell, CellError) else cell for cell in row]
    for (top, left), (bottom, _) in sheet.merged_cell_ranges if has_merges else ():
        for row in rows[top + 1 : bottom + 1]:
            if left < len(row) and any(cell != "" for cell in row):
                row[left] = rows[top][left]
    return rows


def _apply_time_formats(path: Path, sheet_name: str, rows: list[list[Any]]) -> None:
    """Replace each time cell that is displayed without seconds by that text, as saving it as CSV would.

    Excel stores a typed 1:30 as 5,400 s with the format h:mm, and 1:30:00 as the same value with another format.
    """
    minutes = {
        (row_index, column_index): count
        for row_index, row in enumerate(rows)
        for column_index, cell in enumerate(row)
        if isinstance(cell, datetime.time | datetime.timedelta) and (count := _count_whole_minutes(cell))
    }
    if not minutes:
        return
    # calamine does not expose number formats.
    from openpyxl import load_workbook  # type: ignore[import-untyped]

    with (
        warnings.catch_warnings(action="ignore"),  # about features that openpyxl would drop on saving
        closing(load_workbook(path, read_only=True, data_only=True)) as book,
    ):
        book[sheet_name].reset_dimensions()
        for row_index, row in enumerate(book[sheet_name].iter_rows()):
            for column_index, cell in enumerate(row):
                if count := minutes.get((row_index, column_index), 0):
                    number_format = _FORMAT_LITERALS.sub("", cell.number_format.lower())
                    if "h" in number_format and "s" not in number_format and "/" not in number_format:
                        rows[row_index][column_index] = f"{count // 60}:{count % 60:02}"


def _count_whole_minutes(value: datetime.time | datetime.timedelta) -> int:
    """0 if `value` has seconds."""
    if isinstance(value, datetime.time):
        value = datetime.datetime.combine(datetime.date.min, value) - datetime.datetime.min
    minutes, remainder = divmod(value, datetime.timedelta(minutes=1))
    return 0 if remainder else minutes
