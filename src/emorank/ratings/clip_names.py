"""Rewriting a sheet's file column so that each cell identifies one clip."""

import re
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from emorank.errors import InputError
from emorank.ratings.header import Header
from emorank.ratings.names import format_clip_name, tidy_name
from emorank.ratings.sheet import Column, Sheet, parse_number
from emorank.ratings.times import MAX_TIME_S, TimeColumns, find_time_column, find_time_columns, read_time_ranges

_FILE_ROLES = {"file": "", "file_a": "a", "file_b": "b", "winner": "winner", "loser": "loser"}
_DATE = re.compile(r"\d{1,4}([-/.])\d{1,2}\1\d{1,4}\b.*|.*[A-Za-z]{3}.*\b(19|20)\d\d\b.*")
_EPOCH_RANGES = ((1e9, 4e9), (1e12, 4e12))  # Unix time, in seconds and in milliseconds


def strip_directories(sheet: Sheet, header: Header) -> Sheet:
    """Reduce each path to its file name, which must then still be unique."""
    columns, paths = list(sheet.columns), dict[str, str]()

    def get_file_name(cell: str) -> str:
        path = tidy_name(cell)
        name = path.rpartition("/")[2]
        if paths.setdefault(name, path) != path:
            raise InputError(
                f"{sheet.source}: {paths[name]} and {path} have the same file name. Leave out --ignore-directories."
            )
        return name

    for index in {header.find(role) for role in _FILE_ROLES}:
        if index is not None:
            columns[index] = columns[index].map(get_file_name)
    return replace(sheet, columns=columns)


def append_time_ranges(sheet: Sheet, header: Header) -> Sheet:
    """Append each row's start and end to its file's name, as in `talk.wav#t=2.88,4.62`."""
    columns = list(sheet.columns)
    for role, side in _FILE_ROLES.items():
        if (index := header.find(role)) is None:
            continue
        time_columns = find_time_columns(header, side)
        if time_columns is None:
            if role == "file":
                _refuse_start_without_end(sheet, header, index)
        elif _holds_ranges(sheet, time_columns):
            try:
                ranges_s = read_time_ranges(sheet, time_columns)
            except InputError as error:
                raise InputError(f"{error} If the rows rate whole files, give --whole-files.") from error
            start_s, end_s = ranges_s.T
            is_valid = np.isnan(end_s) | ((start_s < end_s) & (end_s < MAX_TIME_S))
            if (invalid := np.flatnonzero(~is_valid | (start_s >= MAX_TIME_S))).size:
                row = invalid[0]
                raise InputError(
                    f"{sheet.where(row)}: a clip cannot run from {sheet.columns[time_columns.start][row]!r} to "
                    f"{end_s[row]:g} s. Give a start and a later end, or --whole-files to ignore both."
                )
            files, start_s, end_s = columns[index].cells(), np.nan_to_num(start_s), np.nan_to_num(end_s, nan=np.inf)
            columns[index] = Column.of(map(format_clip_name, files, start_s.tolist(), end_s.tolist(), strict=True))
    return replace(sheet, columns=columns)


def _holds_ranges(sheet: Sheet, time_columns: TimeColumns) -> bool:
    """The start column decides; if it is empty, the end or duration does."""
    starts, others = (sheet.columns[index].texts for index in time_columns.used_indices)
    return not _holds_other_values(starts if any(starts) else others)


def _holds_other_values(texts: Iterable[str]) -> bool:
    """Whether a column holds dates, Unix times or words, and so not where each clip is in its file."""
    filled = [text for text in texts if any(map(str.isdecimal, text))]
    numbers = (parse_number(text) or 0 for text in filled)
    return any(map(_DATE.fullmatch, filled[:1])) or all(any(a <= n < b for a, b in _EPOCH_RANGES) for n in numbers)


def _refuse_start_without_end(sheet: Sheet, header: Header, file_index: int) -> None:
    """Rows that differ in nothing but their start would be merged as ratings of one clip."""
    index, rater_index = find_time_column(header, "start"), header.find("rater")
    if index is None or _holds_other_values(sheet.columns[index].texts):
        return
    raters = sheet.columns[file_index if rater_index is None else rater_index]
    starts = dict[tuple[str, str], str]()
    for row, (file, rater, start) in enumerate(
        zip(sheet.columns[file_index].cells(), raters.cells(), sheet.columns[index].cells(), strict=True)
    ):
        if starts.setdefault((file, rater), start) != start:
            raise InputError(
                f"{sheet.where(row)}: {file} has a second {sheet.header[index]}, {start!r}, and there is no end "
                "column. Add one, or a duration, to rate segments; or give --whole-files."
            )
