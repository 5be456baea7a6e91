"""Direct A/B judgements: `winner` and `loser`, or `file_a`, `file_b` and a choice for each attribute."""

from collections.abc import Sequence

import numpy as np

from emorank.arrays import Ints
from emorank.errors import InputError, UsageError
from emorank.ratings.header import EMOTIONAL, Header, attribute_name
from emorank.ratings.rows import Rows, other_columns
from emorank.ratings.sheet import MISSING, Column, Sheet

_CHOICES = {"a": 1, "b": -1} | dict.fromkeys(("tie", "equal", "same", "=", *MISSING), 0)


def sides(header: Header) -> tuple[int, int] | None:
    """The two columns of files, if this is a table of judgements."""
    for roles in (("winner", "loser"), ("file_a", "file_b")):
        first, second = map(header.find, roles)
        if first is not None and second is not None:
            return first, second
    return None


def read(sheet: Sheet, header: Header, files: tuple[int, int], attributes: Sequence[str]) -> Rows:
    """Each judgement becomes two rows, one for either clip, so that the usual columns apply to both."""
    outcomes = (_winners if header.find("loser") == files[1] else _choices)(sheet, header, attributes)
    count = len(sheet.rows)
    doubled = sheet.take(np.tile(np.arange(count), 2))
    columns = other_columns(doubled, header, set(files))

    def stacked(first: int, second: int) -> Column:
        return Column.of([*sheet.columns[first].cells(), *sheet.columns[second].cells()])

    columns["file"] = stacked(*files)
    speakers = header.find_any(["speakera", "winnerspeaker"]), header.find_any(["speakerb", "loserspeaker"])
    if speakers[0] is not None and speakers[1] is not None:
        columns["speaker"] = stacked(speakers[0], speakers[1])
    outcome, row = np.stack(list(outcomes.values()), axis=1), np.arange(count)[:, None]
    contests = np.vstack([np.where(outcome > 0, row + count, -1), np.where(outcome < 0, row, -1)])
    return Rows(doubled, columns, tuple(outcomes), np.full(contests.shape, np.nan), contests=contests)


def _winners(sheet: Sheet, header: Header, attributes: Sequence[str]) -> dict[str, Ints]:
    index = header.find("attribute")
    if index is None:
        if len(attributes) != 1:
            raise UsageError(
                f"{sheet.source} does not say what its winners are higher in. "
                "Add an attribute column, or name one: --attributes arousal."
            )
        return {attributes[0]: np.ones(len(sheet.rows), int)}
    named = sheet.columns[index].map(attribute_name).cells()
    if (blank := np.flatnonzero(named == "")).size:
        raise InputError(f"{sheet.where(blank[0])}: the attribute is empty. Fill it in.")
    return {name: (named == name).astype(int) for name in attributes or dict.fromkeys(named)}


def _choices(sheet: Sheet, header: Header, attributes: Sequence[str]) -> dict[str, Ints]:
    outcomes: dict[str, Ints] = {}
    for name in attributes or EMOTIONAL:
        if (index := header.attribute_column(name)) is not None:
            choices = sheet.columns[index].map(str.casefold)
            if (row := choices.first_row(lambda text: text not in _CHOICES)) is not None:
                raise InputError(f"{sheet.where(row)}: {name} is {sheet.columns[index][row]!r}. Write A, B or tie.")
            outcomes[name] = np.array([_CHOICES[text] for text in choices.texts])[choices.codes]
    if len(outcomes) < max(len(attributes), 1):
        absent = [name for name in attributes or EMOTIONAL if name not in outcomes]
        raise InputError(
            f"{sheet.source} has no column of choices for {' or '.join(absent)}. Name the attributes with "
            f"--attributes, or map a column with --column {absent[0]}=NAME."
        )
    return outcomes
