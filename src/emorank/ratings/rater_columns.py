"""Deciding which of the columns that are named after an attribute hold single raters' ratings."""

import re
from collections.abc import Mapping, Sequence

import numpy as np

from emorank.arrays import Floats, Ints
from emorank.errors import InputError, some_of
from emorank.progress import log
from emorank.ratings.header import Header, plain
from emorank.ratings.sheet import Sheet, parse_number

_ROUNDING = 0.051  # of a mean shown with one decimal
_RATER_WORDS = "rater|annotator|listener|worker|evaluator|judge|coder|labeler|labeller|participant|subject"
# A number, alone or after a word or letter for a rater; or such a word and a name. p5, p95 and so on are percentiles.
_RATER = re.compile(
    rf"(?:{_RATER_WORDS}|anno?|annot|eval|subj|sub|rating|score|[raejlwp])?_?\d+|(?:{_RATER_WORDS})(?:_[^\W_]+|[a-z])"
)
_PERCENTILES = frozenset({"p5", "p10", "p25", "p50", "p75", "p90", "p95", "p99"})
# Words for what is computed from ratings or recorded beside them. Such columns are ignored without a question.
_DERIVED = re.compile(
    r"(m|n|z|mean|avg|average|consensus|score|rating|std|stddev|sd|stdev|se|sem|ci|iqr|var|variance|err|error|median"
    r"|mode|min|max|range|count|sum|norm|normalized|normalised|scaled|centered|zscore|class|bin|rank|low|lower|lo"
    r"|high|upper|hi|pred|predicted|prediction|planted|trend|rt|time|conf|confidence|notes?|comments?|raters|q)\d*"
    r"|\D?\d+(rt|time|conf|confidence|notes?|comments?)"
)


def find_rater_columns(sheet: Sheet, header: Header, attribute: str, named_raters: Sequence[str]) -> dict[str, int]:
    """Each rater's column index. Empty if the attribute has only its own column, or none.

    A column is a rater's if `named_raters` lists it; without those, if its name has the form of a rater's, or if it is
    one of several that average to the attribute's own column. Any other case that could change the ratings is refused.
    """
    candidates, mean_index = header.qualified_columns(attribute), header.attribute_column(attribute)
    if named_raters:
        keys = set(map(plain, named_raters))
        return _key_by_rater(sheet, attribute, {i: name for i, name in candidates.items() if plain(name) in keys})
    candidates = {index: name for index, name in candidates.items() if index != mean_index}
    raters = _recognize_raters(
        sheet, attribute, {i: n for i, n in candidates.items() if not _is_derived(n)}, mean_index
    )
    if (raters or mean_index is not None) and (unused := [sheet.header[i] for i in candidates if i not in raters]):
        log.info("Not read as ratings: %s. If any is a rater's, list the raters with --raters.", some_of(unused))
    return _key_by_rater(sheet, attribute, raters)


def _recognize_raters(
    sheet: Sheet, attribute: str, candidates: Mapping[int, str], mean_index: int | None
) -> dict[int, str]:
    raters = {index: name for index, name in candidates.items() if _RATER.fullmatch(name)}
    if set(raters.values()) <= _PERCENTILES:
        raters = {}
    numeric = {index: name for index, name in candidates.items() if _is_numeric(sheet, index)}
    unknown = {index: name for index, name in numeric.items() if index not in raters}
    if mean_index is None:
        if unknown:
            raise _make_ambiguity_error(sheet, attribute, raters, unknown)
        return raters

    raters = {index: name for index, name in raters.items() if index in numeric}
    mismatches = _find_mismatches(sheet, raters, mean_index)
    if raters and not mismatches.size:
        return raters
    if len(numeric) > 1 and not _find_mismatches(sheet, numeric, mean_index).size and not _are_bounds(sheet, numeric):
        return numeric
    if raters:
        name, parts = sheet.header[mean_index], some_of(sheet.header[index] for index in raters)
        raise InputError(
            f"{sheet.where(mismatches[0])}: {name} is not the mean of {parts}, so it is unclear which hold the "
            f"ratings. Use it alone with --column {attribute}={name}, or name the raters with --raters."
        )
    return {}


def _is_derived(name: str) -> bool:
    is_rater = re.fullmatch(rf"(rating|score)_?\d+|({_RATER_WORDS})_[a-z]", name)
    return not is_rater and any(map(_DERIVED.fullmatch, name.split("_")))


def _are_bounds(sheet: Sheet, columns: Mapping[int, str]) -> bool:
    """Whether the columns have the same order in every row, as the ends of an interval around the mean do."""
    values = np.stack([sheet.numbers(index) for index in columns], axis=1)
    values = values[np.isfinite(values).all(axis=1)]
    return len(values) > 1 and bool((np.diff(values[:, np.argsort(values.sum(axis=0))]) >= 0).all())


def _is_numeric(sheet: Sheet, index: int) -> bool:
    """Whether a column holds a number. One bad cell among numbers is an error in a rating, not a sign of free text."""
    numbers = (parse_number(text, ".,") for text in sheet.columns[index].texts)
    return any(number is not None and np.isfinite(number) for number in numbers)


def _find_mismatches(sheet: Sheet, columns: Mapping[int, str], mean_index: int) -> Ints:
    """The rows in which the mean of `columns` is not the value in the column `mean_index`."""
    total: Floats = np.zeros(len(sheet.rows))
    count = np.zeros(len(sheet.rows), int)
    for values in map(sheet.numbers, columns):
        total, count = total + np.nan_to_num(values), count + np.isfinite(values)
    return np.flatnonzero(np.abs(total / np.where(count, count, np.nan) - sheet.numbers(mean_index)) > _ROUNDING)


def _key_by_rater(sheet: Sheet, attribute: str, columns: Mapping[int, str]) -> dict[str, int]:
    indices: dict[str, int] = {}
    for index, name in columns.items():
        if indices.setdefault(plain(name), index) != index:
            raise InputError(f"{sheet.source} has two {attribute} columns for the rater {plain(name)}.")
    return indices


def _make_ambiguity_error(
    sheet: Sheet, attribute: str, raters: Mapping[int, str], unknown: Mapping[int, str]
) -> InputError:
    names = [sheet.header[index] for index in unknown]
    example = ",".join(list((raters or unknown).values())[:5])
    return InputError(
        f"{sheet.source}: it is unclear whether {some_of(names)} hold raters' ratings. List all the raters, as in "
        f"--raters {example}, or use one column alone with --column {attribute}={names[0]}."
    )
