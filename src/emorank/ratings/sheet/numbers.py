"""Parsing numbers with a decimal point or comma, and with or without thousands separators."""

import math
import re
from collections.abc import Iterable

MISSING = frozenset({"", "na", "n/a", "#n/a", "<na>", "nan", "null", "none", "-"})
# Excel's error values other than #N/A, in any language, and LibreOffice's.
ERROR_VALUE = re.compile(r"#¡?[^\W\d]+(/0)?!|#¿?[^\W\d]+\?|#GETTING_DATA|Err:\d{3}")

_NUMBER = re.compile(r"[-+]?(\d+(\.\d*)?|\.\d+)(e[-+]?\d+)?", re.IGNORECASE)
_AMBIGUOUS = re.compile(r"[-+−]?[1-9]\d{0,2}([.,])\d{3}")
_GROUPED = re.compile(r"[-+−]?[1-9]\d{0,2}([.,'’ \xa0\u2009\u202f])\d{3}(?:\1\d{3})*(?:(?!\1)[.,]\d+)?")
_FRACTION = re.compile(r"[-+−]?\d*([.,])\d+")


def parse_number(text: str, decimal_marks: str = ".", group_marks: str = "") -> float | None:
    """A number, NaN for an empty cell, and None for anything else.

    In `1,000` and `1.000` the mark has two readings. Such a value is None unless its mark is in `decimal_marks` or
    in `group_marks`.
    """
    if text.casefold() in MISSING:
        return math.nan
    if grouped := _GROUPED.fullmatch(text):
        mark = grouped[1]
        if mark in group_marks or not _AMBIGUOUS.fullmatch(text):
            text = text.replace(mark, "")
        elif mark not in decimal_marks:
            return None
    text = text.replace(",", ".").replace("−", "-").replace("．", ".")
    return float(text) if _NUMBER.fullmatch(text) else None


def infer_marks(column: Iterable[str], table: Iterable[str], separator: str) -> tuple[str, str]:
    """The `decimal_marks` and `group_marks` that a column's unambiguous cells show, or failing those, its table's.

    Spreadsheets write semicolons as the `separator` where the decimal mark is a comma.
    """
    texts = list(column)
    ambiguous_marks = {match[1] for match in map(_AMBIGUOUS.fullmatch, texts) if match}
    if not ambiguous_marks:
        return ".", ""
    decimal_marks = _find_marks(_FRACTION, texts)
    group_marks = _find_marks(_GROUPED, texts) - decimal_marks
    if not decimal_marks:
        has_hundreds = any(text.isdecimal() and len(text) >= 3 for text in texts)
        is_needed = has_hundreds or "," in ambiguous_marks
        table_has_commas = separator == ";" or (is_needed and "," in _find_marks(_FRACTION, table))
        if not table_has_commas:
            decimal_marks = {"."}
        elif not has_hundreds:  # beside 850, the value 1,250 or 1.250 may be a thousand and more
            decimal_marks = {".", ","}
    return "".join(decimal_marks), "".join(group_marks)


def is_ambiguous(text: str) -> bool:
    return bool(_AMBIGUOUS.fullmatch(text))


def describe_bad_number(text: str) -> str:
    """The cause and the remedy, to follow "x is TEXT, " in a message."""
    if match := _AMBIGUOUS.fullmatch(text):
        integer, decimal = text.replace(match[1], ""), text.replace(",", ".") + "0"
        return f"where {match[1]!r} may separate thousands or decimals. Write {integer} or {decimal}"
    if ERROR_VALUE.fullmatch(text):
        return "a spreadsheet's error value. Correct the formula, or leave the cell empty if there is no value"
    return "which is not a number. Correct it, or leave the cell empty if there is no value"


def _find_marks(pattern: re.Pattern[str], texts: Iterable[str]) -> set[str]:
    return {match[1] for match in map(pattern.fullmatch, texts) if match and not _AMBIGUOUS.fullmatch(match[0])}
