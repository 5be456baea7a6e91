"""What is known of each clip: its speaker, its split, and any other column with one value per clip."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from emorank.arrays import Ints, Mask, Texts
from emorank.errors import InputError, UsageError
from emorank.progress import log
from emorank.ratings.clip_names import append_time_ranges
from emorank.ratings.header import Header, plain
from emorank.ratings.names import (
    format_clip_name,
    make_similarity_key,
    normalize_clip_name,
    normalize_label,
    split_clip_name,
    without_suffix,
)
from emorank.ratings.rows import Rows, other_columns
from emorank.ratings.sheet import MISSING, Column, Sheet, read_sheet
from emorank.ratings.sheet.numbers import ERROR_VALUE
from emorank.ratings.times import find_time_columns

_OF_A_RATING = ("file", "rater", "order", "time", "repeat")
# As programs write them. In other letter cases they may be names, as Nan and Na are.
_PLACEHOLDERS = frozenset({"NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null", "None", "none", "-"})
_SPLITS = {"train": "train training", "dev": "dev devel development val valid validation", "test": "test testing"}


def read_info(path: Path) -> Sheet:
    """A table of facts about files or about speakers."""

    def is_header(cells: Sequence[str]) -> bool:
        header = Header(str(path), cells)
        return header.find("file") is not None or header.find("speaker") is not None

    return read_sheet(path, is_header, "a file or speaker column")


def gather_facts(rows: Rows, clips: Texts, clip: Ints, info: list[Sheet], pattern: str | None) -> dict[str, Texts]:
    """Columns [clips] from the ratings, then from the names, then from `info`; earlier sources win."""
    facts = _per_key(rows.sheet, dict(rows.columns), clip, clips)
    if pattern is not None:
        facts["speaker"] = _speakers_in([split_clip_name(name)[0] for name in clips], pattern)
    for sheet in info:
        for name, values in _join(sheet, clips, facts.get("speaker")).items():
            facts[name] = np.where(facts[name] != "", facts[name], values) if name in facts else values
    return {name: values for name, values in facts.items() if (values != "").any()}


def split_name(text: str) -> str | None:
    """train, dev, test, or the name of one of several test sets; None for anything else."""
    name = plain(text)
    usual = next((split for split, spellings in _SPLITS.items() if name in spellings.split()), None)
    return usual or (name if name.startswith("test") else None)


def _known(text: str) -> str:
    return "" if text in _PLACEHOLDERS or text.casefold() == "unknown" else normalize_label(text)


def _per_key(sheet: Sheet, columns: dict[str, Column], key: Ints, keys: Texts) -> dict[str, Texts]:
    """The columns that have one value per key. A speaker or split that has two is an error."""
    facts = {}
    for name, raw in columns.items():
        if name in _OF_A_RATING:
            continue
        column = raw.map(_known)
        if name == "split":
            column = _splits(sheet, column.map(lambda text: "" if text.casefold() in MISSING else text))
        elif name == "speaker":
            _check_speakers(sheet, raw.map(str))
        codes = column.codes
        filled = np.flatnonzero((column.texts != "")[codes])
        filled_keys: Ints = key[filled]
        settled: Ints = np.full(len(keys), -1)  # for each key, the first row that gives a value
        seen, first = np.unique(filled_keys, return_index=True)
        settled[seen] = filled[first]
        settled_codes: Ints = codes[settled]
        is_different: Mask = codes[filled] != settled_codes[filled_keys]
        if not (differing := filled[is_different]).size:
            facts[name] = np.where(settled >= 0, column.texts[settled_codes], "")
        elif name in ("speaker", "split"):
            row, earlier = differing[0], settled[key[differing[0]]]
            raise InputError(
                f"{sheet.where(row)}: the {name} of {keys[key[row]]} is {column[row]!r}, but "
                f"{column[earlier]!r} in row {sheet.rows[earlier]}. A clip has one {name}."
            )
    return facts


def _check_speakers(sheet: Sheet, column: Column) -> None:
    if (row := column.first_row(ERROR_VALUE.fullmatch)) is not None:
        raise InputError(f"{sheet.where(row)}: the speaker is {column[row]!r}, an error value. Correct the formula.")
    if (row := column.first_row(_PLACEHOLDERS.__contains__)) is not None:
        log.warning("%s: the speaker %r counts as unknown. If it is a name, respell it.", sheet.where(row), column[row])


def _splits(sheet: Sheet, column: Column) -> Column:
    if (row := column.first_row(lambda text: text and split_name(text) is None)) is not None:
        raise InputError(
            f"{sheet.where(row)}: the split is {column[row]!r}. "
            "Write train, dev or test; several test sets may be test1, test2 and so on."
        )
    return column.map(lambda text: split_name(text) or "")


def _speakers_in(clips: Sequence[str], pattern: str) -> Texts:
    try:
        matches = [re.search(pattern, name) for name in clips]
    except re.error as error:
        raise UsageError(f"--speaker-pattern {pattern!r} is not a regular expression: {error}.") from error
    if None in matches:
        raise UsageError(
            f"--speaker-pattern {pattern!r} finds nothing in {clips[matches.index(None)]}. "
            "Correct it, or leave such rows out with --where COLUMN=VALUE."
        )
    return np.array([match[min(match.re.groups, 1)] or "" for match in matches if match], object)


def _make_join_key(name: str) -> str:
    file, start_s, end_s = split_clip_name(normalize_clip_name(name))
    return format_clip_name(without_suffix(file), start_s, end_s)


def _join(sheet: Sheet, clips: Texts, speakers: Texts | None) -> dict[str, Texts]:
    header = Header(sheet.source, sheet.header)
    has_segments = any(split_clip_name(name)[0] != name for name in clips)
    columns = other_columns(
        append_time_ranges(sheet, header) if has_segments and find_time_columns(header) else sheet, header, set()
    )
    if "file" in columns:
        key, wanted = columns["file"].map(_make_join_key), list(map(_make_join_key, clips))
        known = set(key.texts)
        wanted = [name if name in known else split_clip_name(name)[0] for name in wanted]
    elif speakers is not None:
        key = columns["speaker"].map(normalize_label)
        wanted = _respell(speakers, key.texts)
    else:
        raise InputError(f"{sheet.source} describes speakers, but the ratings name none.")
    position = {text: code for code, text in enumerate(key.texts) if text}
    found = np.array([position.get(text, -1) for text in wanted])
    if (found < 0).all():
        raise InputError(f"{sheet.source} describes none of the clips: it has {key[0]!r}, they have {wanted[0]!r}.")
    described = _per_key(sheet, columns, key.codes, key.texts)
    return {name: np.where(found >= 0, values[found], "") for name, values in described.items()}


def _respell(names: Texts, spellings: Texts) -> list[str]:
    """Replace each name by its only similar one in `spellings`, as a spreadsheet turns the speaker 07 into 7."""
    distinct = set(names)
    similar = defaultdict(list)
    for spelling in set(spellings) - distinct:
        similar[make_similarity_key(spelling)].append(spelling)
    absent = distinct - set(spellings)
    replacements = {name: found[0] for name in absent if len(found := similar[make_similarity_key(name)]) == 1}
    return [replacements.get(name, name) for name in names]
