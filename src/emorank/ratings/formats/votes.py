"""Category votes, each standing for a rating at its category's anchor."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from emorank.arrays import Floats, Ints
from emorank.errors import InputError, some_of
from emorank.progress import log
from emorank.ratings.formats.anchors import USUAL_CATEGORIES, Anchors, category_name
from emorank.ratings.header import Header, plain
from emorank.ratings.rows import KNOWN, Rows, other_columns
from emorank.ratings.sheet import Column, Sheet

_MOST_VOTES = 10_000  # for one category of one clip
_CREMA_VOICE_BELOW = 200_000  # later row ids hold votes on the face, or on face and voice


def is_crema(header: Header) -> bool:
    """Whether this is CREMA-D's `tabulatedVotes.csv`."""
    return header.find_any(["meanangerresp"]) is not None and header.find_any(["emovote"]) is not None


def read_crema(sheet: Sheet, header: Header, anchors: Anchors) -> Rows:
    """The votes cast on the voice alone. A name begins with its actor."""
    if not (voice := np.flatnonzero(sheet.numbers(0) < _CREMA_VOICE_BELOW)).size:
        raise InputError(
            f"{sheet.source} has no votes on the voice alone, whose rows begin with a number under "
            f"{_CREMA_VOICE_BELOW}. Give CREMA-D's whole tabulatedVotes.csv."
        )
    rows = read(sheet.take(voice), header, anchors)
    file = rows.columns["file"]
    return replace(rows, columns={"file": file, "speaker": file.map(lambda name: name.split("_")[0])})


def read(sheet: Sheet, header: Header, anchors: Anchors) -> Rows:
    """Read a column of counts for each category, or a row for each vote."""
    counts = {i: category_name(name) for i, name in enumerate(sheet.header)}
    counts = {i: name for i, name in counts.items() if name in anchors.categories}
    chosen = header.find("category")
    if len(counts) > 1:
        row, category, level = _counted(sheet, counts, anchors)
    elif chosen is not None:
        row, category, level = _listed(sheet, header, chosen, anchors)
    else:
        raise InputError(
            f"{sheet.source} has neither a category column nor columns of counts named "
            f"{', '.join(anchors.categories)}. Its columns are: {some_of(sheet.header, 30)}."
        )
    unvoted = np.setdiff1d(np.arange(len(sheet.rows)), row)  # these stay, to be counted as unrated
    votes = sheet.take(np.r_[row, unvoted])
    if (wrong := np.flatnonzero((level < 0) | (level > 100))).size:
        raise InputError(f"{votes.where(wrong[0])}: the level {level[wrong[0]]:g} is outside 0 to 100.")
    note = f"The ratings are derived from category votes through the anchors in {Path(anchors.source).name}."
    columns = other_columns(votes, header, set(counts))
    values = np.pad(anchors.place(category, level), [(0, len(unvoted)), (0, 0)], constant_values=np.nan)
    if len(counts) > 1 and not is_crema(header):
        _warn_of_uncounted(columns, anchors)
    return Rows(votes, columns, anchors.attributes, values, anchors.scale, individual=True, note=note)


def _counted(sheet: Sheet, counts: dict[int, str], anchors: Anchors) -> tuple[Ints, Ints, Floats]:
    """For each vote: its row, its category, and the mean level of that category's voters."""
    usual = [name for name in sheet.header if category_name(name) in USUAL_CATEGORIES]
    if unplaced := [name for name in usual if category_name(name) not in anchors.categories]:
        raise InputError(f"{anchors.source} has no anchor for the votes under {some_of(unplaced)}. Add a row.")
    for anchor in anchors.categories:
        if len(twins := [sheet.header[index] for index, name in counts.items() if name == anchor]) > 1:
            raise InputError(f"{sheet.source}: {some_of(twins)} all read as votes for {anchor}. Rename all but one.")
    tally = np.nan_to_num(np.stack([sheet.numbers(index) for index in counts], axis=1))
    if (wrong := np.argwhere((tally < 0) | (tally > _MOST_VOTES) | (tally != np.floor(tally)))).size:
        at, column = wrong[0]
        raise InputError(
            f"{sheet.where(at)}: {list(counts.values())[column]} has {tally[at, column]:g} votes. "
            f"A count is a whole number from 0 to {_MOST_VOTES:,}."
        )
    levels = np.stack([_levels(sheet, name) for name in counts.values()], axis=1)
    row, column = np.divmod(np.repeat(np.arange(tally.size), tally.ravel().astype(int)), len(counts))
    category = np.array([anchors.categories.index(name) for name in counts.values()])
    return row, category[column], levels[row, column]


def _warn_of_uncounted(columns: dict[str, Column], anchors: Anchors) -> None:
    others = [name for name in columns if name not in KNOWN and not plain(name).endswith("level")]
    if whole := [name for name in others if "".join(columns[name].texts).isdecimal()]:
        log.warning("%s has no anchor for %s. If those are votes, they are lost.", anchors.source, some_of(whole))


def _levels(sheet: Sheet, category: str) -> Floats:
    """The column `angry_level`, or CREMA-D's `meanAngerResp`."""
    for index, name in enumerate(map(plain, sheet.header)):
        named = name.removesuffix("level") if name.endswith("level") else name[4:].removesuffix("resp")
        if name.endswith(("level", "resp")) and category_name(named) == category:
            return sheet.numbers(index)
    return np.full(len(sheet.rows), np.nan)


def _listed(sheet: Sheet, header: Header, chosen: int, anchors: Anchors) -> tuple[Ints, Ints, Floats]:
    names = sheet.columns[chosen].map(category_name)
    position = np.array([anchors.categories.index(n) if n in anchors.categories else -1 for n in names.texts])
    category = position[names.codes]
    if (wrong := np.flatnonzero(category < 0)).size:
        raise InputError(
            f"{sheet.where(wrong[0])}: the category {sheet.columns[chosen][wrong[0]]!r} has no anchor in "
            f"{anchors.source}. Add one, or use {', '.join(anchors.categories)}."
        )
    level = header.find("level")
    return (
        np.arange(len(category)),
        category,
        np.full(len(category), np.nan) if level is None else sheet.numbers(level),
    )
