"""Tables of numbers: a row per rating, a row per clip with a column per rater, or means alone."""

from collections.abc import Sequence

import numpy as np

from emorank.errors import InputError, UsageError, some_of
from emorank.ratings.header import EMOTIONAL, Header, plain
from emorank.ratings.rater_columns import find_rater_columns
from emorank.ratings.rows import Rows, other_columns
from emorank.ratings.sheet import Column, Sheet


def read(
    sheet: Sheet, header: Header, attributes: Sequence[str], raters: Sequence[str] = (), rows_in_order: bool = False
) -> Rows:
    """`raters` and `rows_in_order` are as in `ReadOptions`, and matter only with a column per rater."""
    candidates = attributes or EMOTIONAL
    by_rater = {}
    if header.find("rater") is None:
        by_rater = {name: found for name in candidates if (found := find_rater_columns(sheet, header, name, raters))}
    if absent := [name for name in raters if not any(plain(name) in columns for columns in by_rater.values())]:
        raise UsageError(
            f"--raters: {sheet.source} has no column such as {absent[0]}_{candidates[0]}, or has a rater column too. "
            f"Its columns are: {some_of(sheet.header, 30)}."
        )
    if by_rater:
        present = [name for name in candidates if header.attribute_column(name) is not None]
        _require(sheet, attributes or present, list(by_rater))
        return _read_rater_columns(sheet, header, by_rater, rows_in_order or header.find("time") is not None)
    columns = {name: index for name in candidates if (index := header.attribute_column(name)) is not None}
    _require(sheet, attributes, list(columns))
    values = np.stack([sheet.numbers(index) for index in columns.values()], axis=1)
    return Rows(sheet, other_columns(sheet, header, set(columns.values())), tuple(columns), values)


def _require(sheet: Sheet, wanted: Sequence[str], found: Sequence[str]) -> None:
    absent = [name for name in wanted if name not in found] if found else wanted or EMOTIONAL
    if absent:
        raise InputError(
            f"{sheet.source} has no ratings of {' or '.join(absent)}. Its columns are: "
            f"{some_of(sheet.header, 30)}. Name the attributes with --attributes, map a column with "
            "--column arousal=NAME, or give --anchors for category votes."
        )


def _read_rater_columns(sheet: Sheet, header: Header, by_rater: dict[str, dict[str, int]], keep_gaps: bool) -> Rows:
    """A row for each clip that each rater rated. `keep_gaps` adds the others, which break the order of listening."""
    raters = list(dict.fromkeys(rater for columns in by_rater.values() for rater in columns))
    no_values, is_unrated = np.full(len(sheet.rows), np.nan), np.ones(len(sheet.rows), bool)
    row_parts, value_parts = [], []
    for rater in raters:
        block = np.stack([sheet.numbers(c[rater]) if rater in c else no_values for c in by_rater.values()], axis=1)
        is_kept = keep_gaps | ~np.isnan(block).all(axis=1)
        is_unrated &= ~is_kept
        if rater == raters[-1]:  # a clip that no one rated stays, to be counted as such
            is_kept |= is_unrated
        row_parts.append(np.flatnonzero(is_kept))
        value_parts.append(block[is_kept])
    row, rater_of_row = np.concatenate(row_parts), np.repeat(np.arange(len(raters)), list(map(len, row_parts)))
    order = np.argsort(row, kind="stable")
    long = sheet.take(row[order])
    used = {index for columns in by_rater.values() for index in columns.values()}
    others = other_columns(long, header, used) | {"rater": Column.of(raters).take(rater_of_row[order])}
    return Rows(long, others, tuple(by_rater), np.concatenate(value_parts)[order])
