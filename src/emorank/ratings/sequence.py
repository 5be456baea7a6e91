"""The order of listening: which row each rater heard directly before each other row."""

from collections.abc import Callable
from datetime import UTC, datetime
from functools import partial

import numpy as np

from emorank.arrays import Floats, Ints
from emorank.errors import InputError
from emorank.ratings.rows import Rows
from emorank.ratings.sheet import Column, parse_number
from emorank.ratings.sheet.numbers import infer_marks

_DATES = (
    *("%d/%m/%Y ", "%m/%d/%Y ", "%d/%m/%y ", "%m/%d/%y ", "%Y/%m/%d ", "%d.%m.%Y ", "%d-%m-%Y "),
    *("%d %b %Y ", "%d %B %Y ", "%d-%b-%Y ", "%b %d, %Y ", "%B %d, %Y ", ""),
)
_DATED_FROM = 1e8  # seconds; smaller times may count from the start of each session
_CLOCKS = ("%H:%M:%S", "%H:%M:%S.%f", "%H:%M", "%I:%M:%S %p", "%I:%M %p")


def find_previous(rows: Rows, clip: Ints, rater: Ints, rows_in_order: bool) -> Ints | str:
    """[rows] the row before each, or -1; or why that is unknown, since only the consecutive rule needs it."""
    columns, source = rows.columns, rows.sheet.source
    if "rater" not in columns:
        return f"{source} does not say who gave each rating. Add a rater column, and an order or time column."
    sitting = rater
    if "session" in columns:
        sitting = rater * len(columns["session"].texts) + columns["session"].codes
    role = _find_order_role(rows)
    try:
        if role is not None:
            readings = [
                _neighbours(rows, role, _unbroken(sitting, rater, when), clip, when) for when in _moments(rows, role)
            ]
        elif rows_in_order:
            readings = [_neighbours(rows, "row", sitting, clip, np.arange(len(rater), dtype=float))]
        else:
            return (
                f"{source} does not record the order of listening. Add an order or time column. If its rows are "
                "in that order, say so with --rows-in-order; MSP-Podcast's are not, being sorted by file name."
            )
    except InputError as error:
        return str(error)
    if any(not np.array_equal(readings[0], other) for other in readings[1:]):
        return f"{source}: times such as {columns['time'][0]!r} may put the day or the month first. Use 2027-01-31."
    if isinstance(rows.rows_after_gap, str):
        return rows.rows_after_gap
    if rows.rows_after_gap is not None:
        return np.where(np.isin(rows.sheet.rows, rows.rows_after_gap), -1, readings[0])
    return readings[0]


def rank_hearings(rows: Rows, rows_in_order: bool) -> Ints | None:
    """[rows] numbers that rise in each rater's order of listening, across sessions too; None if that is unknown."""
    role = _find_order_role(rows)
    if role is None:
        return np.unique(rows.sheet.rows, return_inverse=True)[1] if rows_in_order else None
    try:
        readings = _moments(rows, role)
    except InputError:
        return None
    session: Floats = np.zeros(len(rows.values))
    if "session" in rows.columns and readings[0].min() < _DATED_FROM:
        column = rows.columns["session"].map(str)
        numbers = np.array(list(map(parse_number, column.texts)), float)
        first_rows = np.unique(column.codes, return_index=True)[1]
        session = (numbers if np.isfinite(numbers).all() else first_rows.astype(float))[column.codes]
    ranks = [np.unique(np.c_[session, when], axis=0, return_inverse=True)[1].ravel() for when in readings]
    return ranks[0] if all(np.array_equal(ranks[0], other) for other in ranks) else None


def _find_order_role(rows: Rows) -> str | None:
    return next((name for name in ("order", "time") if name in rows.columns), None)


def _unbroken(sitting: Ints, rater: Ints, when: Floats) -> Ints:
    """Divide sittings wherever dated times show that the rater turned to another session in between."""
    if when.min() < _DATED_FROM:
        return sitting
    order = np.lexsort((when, rater))
    return np.asarray(np.cumsum(np.r_[0, np.diff(sitting[order]) != 0])[np.argsort(order)])


def _neighbours(rows: Rows, role: str, sitting: Ints, clip: Ints, when: Floats) -> Ints:
    order = np.lexsort((when, sitting))
    same_sitting, step = np.diff(sitting[order]) == 0, np.diff(when[order])
    tied = same_sitting & (step == 0)
    if (unclear := np.flatnonzero(tied & (np.diff(clip[order]) != 0))).size:
        first, second = order[unclear[0]], order[unclear[0] + 1]
        raise InputError(
            f"{rows.sheet.where(second)}: {rows.columns['rater'][second]} has the same {role}, "
            f"{rows.columns[role][second]}, in row {rows.sheet.rows[first]}. Add a session column if these are "
            "different sittings, or an order column that numbers each rater's clips."
        )
    # A skipped number is a clip that was heard and is not in the table: never bridge it.
    adjacent = same_sitting & ((step == 1) if role == "order" else ~tied)
    if role == "order" and same_sitting.any() and not adjacent.any():
        raise InputError(
            f"{rows.sheet.source}: the order never rises by 1, so no two clips are neighbours. Number each "
            "rater's clips 1, 2, 3, or read the column as a time: --column time=order."
        )
    # Rows that enter one hearing twice all stand for the first of them, which keeps the rating.
    hearing = order[np.maximum.accumulate(np.where(np.r_[False, tied], 0, np.arange(len(order))))]
    previous = np.full(len(order), -1)
    previous[order[1:][adjacent]] = hearing[:-1][adjacent]
    return previous


def _moments(rows: Rows, role: str) -> list[Floats]:
    """Each way to read the whole column as numbers that rise with time."""
    column: Column = rows.columns[role].map(str)
    # An order is a whole number, so a mark in it separates thousands.
    marks = infer_marks(column.texts, (), rows.sheet.separator) if role == "time" else (".", ",")
    plain_ways: list[Callable[[str], float]] = [partial(_number, marks=marks), *[_iso] * (role == "time")]
    dated_ways = [_spelled(date) for date in _DATES] if role == "time" else []
    readings: list[Floats] = []
    furthest = 0
    for way in plain_ways + dated_ways:
        moments = []
        try:
            for text in column.texts:
                moments.append(way(text))
        except ValueError:
            furthest = max(furthest, len(moments))
            continue
        readings.append(np.array(moments)[column.codes])
        if way in plain_ways:
            break
    if not readings:
        row = int(np.argmax(column.codes == furthest))
        example = "12" if role == "order" else "2027-01-31 14:05:09"
        raise InputError(f"{rows.sheet.where(row)}: the {role} is {column[row]!r}. Write it like {example}.")
    return readings


def _number(text: str, marks: tuple[str, str]) -> float:
    number = parse_number(text, *marks)
    if number is None or np.isnan(number):
        raise ValueError(text)
    return number


def _iso(text: str) -> float:
    moment = datetime.fromisoformat(text)
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


def _spelled(date: str) -> Callable[[str], float]:
    def parse(text: str) -> float:
        for clock in _CLOCKS:
            try:
                return datetime.strptime(text, date + clock).replace(tzinfo=UTC).timestamp()
            except ValueError:
                continue
        raise ValueError(text)

    return parse
