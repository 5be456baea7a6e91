"""Several ratings of one clip by one rater: repeats, which are second hearings, and duplicates, which are not."""

import numpy as np

from emorank.arrays import Floats, Ints, Mask
from emorank.errors import InputError
from emorank.progress import log
from emorank.ratings.rows import Rows
from emorank.ratings.sequence import rank_hearings
from emorank.ratings.sheet import MISSING

YES = frozenset({"1", "1.0", "true", "yes", "y", "x"})
_NO = frozenset({"0", "0.0", "false", "no", "n", *MISSING})


def read_repeat_marks(rows: Rows) -> Mask:
    """[rows] from the column `repeat`."""
    if "repeat" not in rows.columns:
        return np.zeros(len(rows.values), bool)
    marks = rows.columns["repeat"].map(str.casefold)
    if (row := marks.first_row(lambda text: text not in YES | _NO)) is not None:
        raise InputError(f"{rows.sheet.where(row)}: repeat is {marks[row]!r}. Write yes or no, or leave it empty.")
    return np.array([text in YES for text in marks.texts])[marks.codes]


def infer_repeats(rows: Rows, values: Floats, pairing: Ints, rows_in_order: bool) -> Mask:
    """[rows, attributes] the ratings that come after the first with the same `pairing`, if the rows have an order."""
    is_repeat = np.zeros(values.shape, bool)
    _, group, sizes = np.unique(pairing, return_inverse=True, return_counts=True)
    if sizes.max() == 1 or (rank := rank_hearings(rows, rows_in_order or rows.is_published)) is None:
        return is_repeat
    for index, is_rated in enumerate(np.isfinite(values).T):
        first_rank = np.full(len(sizes), len(rank))
        np.minimum.at(first_rank, group[is_rated], rank[is_rated])
        is_repeat[:, index] = is_rated & (rank > first_rank[group])
    return is_repeat


def drop_duplicates(rows: Rows, values: Floats, pairing: Ints) -> None:
    """Count a rating that was entered twice once, and refuse two different ratings of a clip by one rater."""
    order = np.argsort(pairing, kind="stable")
    doubled: set[int] = set()
    for attribute, column in zip(rows.attributes, values.T, strict=True):
        rated = order[np.isfinite(column[order])]
        again = pairing[rated[1:]] == pairing[rated[:-1]]
        earlier, later = rated[:-1][again], rated[1:][again]
        if (conflicts := np.flatnonzero(column[earlier] != column[later])).size:
            first, second = earlier[conflicts[0]], later[conflicts[0]]
            who, remedy = "this row", "add a rater column if these are different raters'"
            if "rater" in rows.columns:
                who = rows.columns["rater"][second]
                remedy = "mark the later one as a repeat with an order or repeat column, or with --rows-in-order"
            raise InputError(
                f"{rows.sheet.where(second)}: {who} gives {rows.columns['file'][second]} "
                f"{attribute} {column[second]:g}, but {column[first]:g} in row {rows.sheet.rows[first]}. "
                f"Delete one, or {remedy}."
            )
        column[later] = np.nan
        doubled.update(later.tolist())
    if doubled:
        where = rows.sheet.where(min(doubled))
        log.warning("%d ratings were entered twice and count once; the first is at %s.", len(doubled), where)
