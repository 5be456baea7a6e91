"""What each reader hands over: rows as found, not yet checked against one another."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from emorank.arrays import Floats, Ints
from emorank.errors import InputError
from emorank.ratings.header import Header, is_summary, plain
from emorank.ratings.names import split_clip_name
from emorank.ratings.sheet import Column, Sheet
from emorank.scale import Scale

KNOWN = ("file", "rater", "speaker", "split", "session", "order", "time", "repeat", "simulated")


@dataclass(frozen=True)
class Rows:
    """One row per rating.

    Attributes:
        sheet: The table, with each of its rows repeated for every rating that it holds.
        columns: The columns other than ratings. Those with a role go by it: `file`, `rater`, `speaker`...
        values: [rows, attributes].
        scale: The format's own, if it has one.
        individual: Whether rows are known to be single ratings even if no rater is named.
        contests: For A/B judgements, [rows, attributes]: the row whose clip this row's clip beat, or -1.
        is_published: Whether this is a corpus's own file of single ratings, which its user should not have to edit.
            A rater's second rating is then a repeat, and a few values outside `scale` are dropped.
        set_aside: Counts of what the reader left out, by reason.
        rows_after_gap: The numbers of the file's rows that were heard directly after a row that was left out. If the
            order of those is unknown, the reason instead.
    """

    sheet: Sheet
    columns: Mapping[str, Column]
    attributes: tuple[str, ...]
    values: Floats = field(repr=False)
    scale: Scale | None = None
    individual: bool = False
    contests: Ints | None = None
    note: str = ""
    audio: Path | None = None
    is_published: bool = False
    set_aside: Mapping[str, int] = field(default_factory=dict)
    rows_after_gap: Ints | str | None = None


def other_columns(sheet: Sheet, header: Header, used: set[int]) -> dict[str, Column]:
    """The named columns outside `used`, under their roles where they have one."""
    roles = {index: role for role in KNOWN if (index := header.find(role)) is not None}
    if "split" not in roles.values() and (index := header.find_any(["set", "subset"])) is not None:
        roles |= {index: "split"} if {"train", "test"} <= {plain(t) for t in sheet.columns[index].texts} else {}
    others = {
        name: sheet.columns[index]
        for index, name in enumerate(sheet.header)
        if name and index not in used and index not in roles and name not in KNOWN
    }
    return others | {role: sheet.columns[index] for index, role in roles.items()}


def refuse_summary_row(sheet: Sheet, files: Column) -> None:
    """A spreadsheet's closing row of means would pass for a clip."""
    last = int(sheet.rows.argmax())
    if is_summary(name := split_clip_name(files[last])[0]):
        raise InputError(
            f"{sheet.where(last)}: {name!r} looks like a summary of the rows above. "
            "Delete the row, or if it is a clip, add its extension."
        )
