"""Using only some of a table's rows."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from emorank.arrays import Ints, Mask
from emorank.errors import InputError, UsageError, some_of
from emorank.ratings.header import Header, plain
from emorank.ratings.rows import Rows, other_columns
from emorank.ratings.sequence import find_previous
from emorank.ratings.sheet import Column, Sheet


class Selection(NamedTuple):
    """The selected rows, and the values for the `Rows` fields of the same names."""

    sheet: Sheet
    set_aside: Mapping[str, int]
    rows_after_gap: Ints | str | None


def match_conditions(sheet: Sheet, conditions: Mapping[str, str]) -> Mask:
    """[rows] whether each named column holds its value, in any letter case."""
    matches = np.ones(len(sheet.rows), bool)
    for name, value in conditions.items():
        if (index := Header(sheet.source, sheet.header).find_any([plain(name)])) is None:
            raise UsageError(f"--where: {sheet.source} has no column {name!r}. It has: {some_of(sheet.header, 30)}.")
        matches &= sheet.columns[index].map(str.casefold).cells() == value.strip().casefold()
        if not matches.any():
            raise UsageError(
                f"--where {name}={value} leaves no rows of {sheet.source}. "
                f"The column holds: {some_of(sheet.columns[index].texts, 12)}."
            )
    return matches


def select_rows(sheet: Sheet, header: Header, exclusions: Mapping[str, Mask], rows_in_order: bool) -> Selection:
    """Drop the rows in `exclusions`, whose keys are the reasons."""
    counts = {reason: int(mask.sum()) for reason, mask in exclusions.items() if mask.any()}
    if not counts:
        return Selection(sheet, {}, None)
    is_excluded = np.logical_or.reduce(list(exclusions.values()))
    if is_excluded.all():
        raise InputError(f"{sheet.source} has only {' and '.join(counts)}.")
    selected = np.flatnonzero(~is_excluded)
    columns = [column.take(selected).map(str) for column in sheet.columns]
    return Selection(
        Sheet(sheet.source, sheet.header, columns, sheet.rows[selected], sheet.separator),
        counts,
        _find_rows_after_gap(sheet, header, is_excluded, rows_in_order),
    )


def _find_rows_after_gap(sheet: Sheet, header: Header, is_excluded: Mask, rows_in_order: bool) -> Ints | str | None:
    columns = {"rater": Column.of(["each rater"] * len(sheet.rows))} | other_columns(sheet, header, set())
    if "order" in columns or "file" not in columns:  # skipped order numbers show the gaps
        return None
    rows = Rows(sheet, columns, (), np.empty((len(sheet.rows), 0)))
    previous = find_previous(rows, columns["file"].codes, columns["rater"].codes, rows_in_order)
    return previous if isinstance(previous, str) else sheet.rows[(previous >= 0) & is_excluded[previous]]
