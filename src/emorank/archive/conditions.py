"""Conditions such as `arousal>p90` and `speaker=ann`, as SQL with parameters."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple

from emorank.archive.database import name
from emorank.errors import UsageError, check_choice
from emorank.model.emotions import EMOTION_COLUMN, get_probability_columns

_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?"
_GROUPED = r"[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d+)?"
_BOUND = rf"p?{_NUMBER}"
_DATE = r"\d{4}-\d\d-\d\d([ T][\d:.]+)?"


class Condition(NamedTuple):
    column: str
    operator: str
    value: str


class Conditions:
    """Reads conditions on an archive's columns. `parameters` gains the values of all the SQL that it writes."""

    def __init__(self, attributes: Sequence[str], metadata: Sequence[str], emotions: Sequence[str]) -> None:
        """With `emotions`, a condition on `emotion` tests which of them is the most probable."""
        self._emotions = emotions
        self._numeric = [*attributes, "duration_s", "start_s", "end_s", "channel"]
        self._columns = [*self._numeric, "file", *metadata, *[EMOTION_COLUMN] * bool(emotions)]
        self.parameters: dict[str, object] = {}

    def parse(self, texts: Sequence[str]) -> list[Condition]:
        return list(map(self._parse, texts))

    def is_on_segments(self, condition: Condition) -> bool:
        return condition.column in self._numeric or self._is_on_emotion(condition)

    def _is_on_emotion(self, condition: Condition) -> bool:
        return bool(self._emotions) and condition.column == EMOTION_COLUMN

    def _parse(self, text: str) -> Condition:
        """A column's own name may hold an operator, so the longest name that the text starts with wins."""
        for column in sorted(self._columns, key=len, reverse=True):
            pattern = rf"\s*{re.escape(column)}\s*(<=|>=|!=|!~|[<>=~])([^\ud800-\udfff]*)"
            if match := re.fullmatch(pattern, text, re.IGNORECASE):
                return Condition(column, match[1], match[2].strip())
        raise UsageError(
            f"Cannot read the condition {text!r}. Write a column, one of = != < <= > >= ~ !~, and a value, "
            f"in quotes, as in 'arousal>5'. The columns are: {', '.join(self._columns)}."
        )

    def sql(self, conditions: Sequence[Condition], among: str) -> str:
        """Percentiles are taken over the rows of the query `among`."""
        alternatives = defaultdict(list)
        for number, condition in enumerate(conditions):
            key = condition.column if condition.operator == "=" else number
            alternatives[key].append(self._condition(condition, among))
        return " AND ".join(f"({' OR '.join(tests)})" for tests in alternatives.values()) or "true"

    def misfits(self, condition: Condition) -> str | None:
        """None for a condition that any text fits."""
        if self.is_on_segments(condition) or condition.operator[0] not in "<>":
            return None
        quoted, (read, _) = name(condition.column), _ordered(condition)
        return f"""
            SELECT {self._given(condition.column)}::VARCHAR, count({read}), count({quoted}) - count({read}),
                min({quoted}) FILTER ({read} IS NULL) FROM files"""

    def _condition(self, condition: Condition, among: str) -> str:
        (_, operator, value), quoted = condition, name(condition.column)
        if self._is_on_emotion(condition):
            return self._compile_emotion_test(condition)
        if self.is_on_segments(condition):
            return self._numbers(condition, among)
        if operator in ("~", "!~"):
            found = f"contains(lower(coalesce({quoted}, '')), lower({self._given(value)}))"
            return found if operator == "~" else f"NOT {found}"
        if operator in ("=", "!="):  # a second = may be a programmer's habit, or the start of the text
            meant = ", ".join(f"lower({self._given(text)})" for text in (value, value.removeprefix("=").strip()))
            return f"lower(coalesce({quoted}, '')) {'IN' if operator == '=' else 'NOT IN'} ({meant})"
        read, read_value = _ordered(condition)
        return f"{read} {operator} {read_value(self._given(value))}"

    def _compile_emotion_test(self, condition: Condition) -> str:
        """Of emotions with equal probabilities the first is the most probable, as in `get_top_emotion`."""
        if condition.operator not in ("=", "!="):
            raise UsageError(f"A condition on emotion takes = or !=, as in emotion={self._emotions[0]}.")
        index = self._emotions.index(check_choice("emotion", condition.value.removeprefix("="), self._emotions))
        columns = list(map(name, get_probability_columns(self._emotions)))
        tests = (f"{columns[index]} {'>' if other < index else '>='} {column}" for other, column in enumerate(columns))
        return f"{'NOT ' * (condition.operator == '!=')}({' AND '.join(tests)})"

    def _numbers(self, condition: Condition, among: str) -> str:
        column, operator, value = condition
        match = re.fullmatch(rf"=?\s*({_BOUND})(?:\s*:\s*({_BOUND}))?", value.lower().replace(",", "."))
        if not match or "~" in operator or (match[2] and operator != "="):
            raise UsageError(
                f"Cannot read the condition on {column}. Write {column}>5, {column}<p10 for a percentile, "
                f"or {column}=4:6 for a range."
            )
        bounds = [self._bound(column, text, among) for text in match.groups() if text]
        return f"{name(column)} " + (
            f"BETWEEN least({', '.join(bounds)}) AND greatest({', '.join(bounds)})"
            if match[2]
            else f"{operator} {bounds[0]}"
        )

    def _bound(self, column: str, text: str, among: str) -> str:
        if not text.startswith("p"):
            return self._given(float(text))
        if not 0 <= (percent := float(text[1:])) <= 100:
            raise UsageError(f"A percentile is from p0 to p100, not {text}.")
        return f"(SELECT quantile_cont({name(column)}::DOUBLE, {percent / 100}) FROM ({among}))"

    def _given(self, value: object) -> str:
        self.parameters[key := f"v{len(self.parameters)}"] = value
        return f"${key}"


def _ordered(condition: Condition) -> tuple[str, Callable[[str], str]]:
    """The SQL that reads a column of text as the condition's kind of value, and a function that reads the value."""
    (column, operator, value), quoted = condition, name(condition.column)
    if re.fullmatch(rf"{_NUMBER}|{_GROUPED}", value) or re.fullmatch(_NUMBER, value.replace(",", ".")):
        return _number(quoted), _number
    if re.fullmatch(_DATE, value):  # a day given without a time stands for all of it
        kind = "TIMESTAMP" if len(value) > len("2000-01-01") else "DATE"
        year_first = f"regexp_extract({quoted}, '^[0-9]{{4}}[-/].*')"  # 03/04/24 is not in the year 3
        return f"try_cast({year_first} AS TIMESTAMP)::{kind}", lambda text: f"{text}::{kind}"
    raise UsageError(f"{column}{operator} needs a number or a date such as 2024-03-31, not {value!r}.")


def _number(text: str) -> str:
    """A comma is a decimal one, unless it sets off thousands."""
    point = f"CASE WHEN regexp_full_match({text}, '{_GROUPED}') THEN '' ELSE '.' END"
    return f"try_cast(replace({text}, ',', {point}) AS DOUBLE)"
