"""Times within a recording: which columns hold them, and the ways in which they are written."""

import math
import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from emorank.arrays import Floats
from emorank.errors import InputError
from emorank.ratings.header import Header
from emorank.ratings.sheet import MISSING, Sheet, parse_number
from emorank.ratings.sheet.numbers import describe_bad_number, is_ambiguous
from emorank.ratings.sheet.workbook import SUFFIXES_WITHOUT_FORMATS

MAX_TIME_S = 1e7

_UNITS_S = {
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds"), 1.0),
    **dict.fromkeys(("min", "mins", "minutes"), 60.0),
    **dict.fromkeys(("ms", "msec", "millis", "milliseconds"), 0.001),
}
_WORDS = {"start": ("start", "begin", "onset"), "end": ("end", "stop"), "duration": ("duration", "dur")}
_WITH_UNIT = re.compile(rf"(.*\d)\s?({'|'.join(_UNITS_S)})")
# As pandas and datetime print a timedelta: 0 days 00:00:01.880000; 1 day, 0:00:01.
_CLOCK = re.compile(r"(?:(\d{1,4}) days?,? \+?)?(?:(\d{1,4}):)?(\d{1,6}):([0-5]?\d(?:[.,]\d+)?)|(\d{1,4}) days?")
_ISO_DURATION = re.compile(r"P(?:(\d{1,4})D)?T(?=\d)(?:(\d{1,4})H)?(?:(\d{1,6})M)?(?:(\d+(?:[.,]\d+)?)S)?")


class TimeColumns(NamedTuple):
    """Column indices. If both `end` and `duration` are there, `end` is used."""

    start: int
    end: int | None
    duration: int | None

    @property
    def used_indices(self) -> list[int]:
        return [index for index in self if index is not None][:2]


def find_time_column(header: Header, role: str, words: Sequence[str] = (), side: str = "") -> int | None:
    """The column of `role` or one of `words`, in any unit: `start`, `start_ms`, `Start time (s)`.

    `side` is the suffix or prefix of one clip of an A/B judgement, as in `start_a` and `winner_start`.
    """
    if role in header.renamed and not side:
        return header.find(role)
    stems = [word + time for word in words or _WORDS[role] for time in ("", "time")]
    names = [stem + unit for stem in stems for unit in ("", *_UNITS_S)]
    return header.find_any([joined for name in names for joined in (name + side, side + name)])


def find_time_columns(header: Header, side: str = "") -> TimeColumns | None:
    """None unless the header has a start, and an end or a duration."""
    start, end, duration = (find_time_column(header, role, side=side) for role in _WORDS)
    offset = find_time_column(header, "offset", ["offset"], side)
    if start is None and offset is not None:  # as in NeMo's manifests
        start = offset
    elif start is None and not side:  # beside a start, these would be a call's two numbers
        start, end = header.find_any(["from"]), header.find_any(["to"])
    elif end is None and duration is None:  # as in onset, offset
        end = offset
    return None if start is None or (end is None and duration is None) else TimeColumns(start, end, duration)


def parse_time_s(text: str, unit_s: float = 1.0, marks: tuple[str, str] = (".,", "")) -> float:
    """Seconds; NaN for an empty cell. `unit_s` applies to a bare number, and `marks` are as in `parse_number`."""
    if text.casefold() in MISSING or text == "NaT":
        return math.nan
    if match := _CLOCK.fullmatch(text) or _ISO_DURATION.fullmatch(text):
        days, hours, minutes, seconds, *only_days = (float((part or "0").replace(",", ".")) for part in match.groups())
        return round(((days + sum(only_days)) * 24 + hours) * 3600 + minutes * 60 + seconds, 6)
    number_text = text
    if match := _WITH_UNIT.fullmatch(text):
        number_text, unit_s = match[1], _UNITS_S[match[2]]
    number = parse_number(number_text, *marks)
    if number is None and is_ambiguous(number_text):
        raise InputError(f"the time is {text!r}, {describe_bad_number(number_text)}")
    if number is None or number < 0:
        raise InputError(f"{text!r} is not a time. Write a number of seconds, m:ss or h:mm:ss")
    return round(number * unit_s, 6)


def get_unit_s(sheet: Sheet, index: int) -> float | None:
    """The unit that a column's name states, as `start_ms` and `Start (min)` do; None if it states none."""
    name = sheet.header[index]
    if ":" in name:  # as in Start (mm:ss)
        return None
    suffix = re.fullmatch(
        rf".*?(?:[\W_]|start|begin|set|end|stop|dur|duration|time)({'|'.join(_UNITS_S)})\W*", name.lower()
    )
    if not suffix and re.search(r"[(\[]", name):
        raise InputError(f"{sheet.source}: the unit of the column {name!r} is not known. Use s, ms or min, or h:mm:ss.")
    return _UNITS_S[suffix[1]] if suffix else None


def read_time_ranges(sheet: Sheet, columns: TimeColumns) -> Floats:
    """[rows, 2] each row's start and end in seconds, NaN where a cell is empty."""
    indices = columns.used_indices
    units_s = [get_unit_s(sheet, index) for index in indices]
    if None in units_s and set(units_s) - {None, 1.0}:
        index = indices[units_s.index(None)]
        if any(parse_number(text) for text in sheet.columns[index].texts if text):
            raise InputError(
                f"{sheet.source}: only one of {sheet.header[indices[0]]!r} and {sheet.header[indices[1]]!r} states "
                f"a unit. Name the other {sheet.header[index]}_s or {sheet.header[index]}_ms."
            )
    _refuse_reinterpreted_clocks(sheet, indices)
    start_s, other_s = (
        _read_times(sheet, index, unit_s or 1.0) for index, unit_s in zip(indices, units_s, strict=True)
    )
    if sheet.header[columns.start].casefold() == "offset":  # NeMo omits an offset of 0
        start_s = np.nan_to_num(start_s)
    return np.stack([start_s, other_s if columns.end is not None else np.round(start_s + other_s, 6)], axis=1)


def _read_times(sheet: Sheet, index: int, unit_s: float) -> Floats:
    column, marks, times_s = sheet.columns[index].map(str), sheet.infer_number_marks(index), []
    if unit_s < 1 and all(is_ambiguous(text) or text.isalnum() for text in column.texts if text):
        marks = "", marks[1]  # among whole milliseconds, 2.880 is no fraction
    for code, text in enumerate(column.texts):
        try:
            times_s.append(parse_time_s(text, unit_s, marks))
        except InputError as error:
            raise InputError(f"{sheet.where(np.argmax(column.codes == code))}: {error}.") from error
    return np.array(times_s)[column.codes]


def _refuse_reinterpreted_clocks(sheet: Sheet, indices: Sequence[int]) -> None:
    """A spreadsheet takes a typed m:ss for hours and minutes, and from 24:00 on rewrites it as h:mm:00."""
    texts = [text for index in indices for text in sheet.columns[index].texts]
    long_clocks = [text for text in texts if re.fullmatch(r"(1 day, |\d+ days, )?\d{1,6}:\d\d:\d\d(\.\d+)?", text)]
    suspects = [text for text in long_clocks if text.endswith(":00") and text.strip("0:")]
    if sheet.source.lower().endswith(SUFFIXES_WITHOUT_FORMATS):
        if not all(text.endswith(":00") for text in long_clocks):
            return
    else:
        suspects = [text for text in suspects if parse_time_s(text) >= 24 * 3600]
    for index in indices if suspects else ():
        if (row := sheet.columns[index].first_row(suspects.__contains__)) is not None:
            raise InputError(
                f"{sheet.where(row)}: {sheet.header[index]} is {sheet.columns[index][row]!r}. A spreadsheet stores a "
                "typed 1:30 as 1:30:00, so this may be minutes and seconds. Write the times in seconds."
            )
