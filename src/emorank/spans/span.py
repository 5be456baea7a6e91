"""One segment, and making it from the cells of a file."""

import math
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from emorank.errors import InputError
from emorank.ratings.times import MAX_TIME_S, parse_time_s

_CHANNEL_NAMES = {"a": "1", "l": "1", "left": "1", "b": "2", "r": "2", "right": "2", "<na>": ""}


@dataclass(frozen=True)
class Span:
    """A stretch of a recording to score.

    Attributes:
        file: The recording's name, with or without folders and extension; empty if there is only one.
        channel: Counted from 1. It matters only where channels are scored apart.
        labels: Text to carry into the results, such as the speaker.
        is_unit_assumed: Whether the times come from a table that states no unit, and so may not be seconds.
    """

    start_s: float
    end_s: float
    file: str = ""
    channel: int | None = None
    labels: Mapping[str, str] = field(default_factory=dict)
    is_unit_assumed: bool = field(default=False, kw_only=True, compare=False, repr=False)

    def __post_init__(self) -> None:
        if math.isnan(self.start_s) or math.isnan(self.end_s):
            raise InputError("a segment needs a start and an end. Fill in both, or delete the row")
        if not 0 <= self.start_s <= self.end_s < MAX_TIME_S:
            raise InputError(
                f"a segment cannot run from {self.start_s:g} s to {self.end_s:g} s. "
                "Give a start and a later end, in seconds or as h:mm:ss"
            )
        if self.channel is not None and self.channel < 1:
            raise InputError(f"there is no channel {self.channel}. Count channels from 1")


@contextmanager
def locate_errors(path: Path, row_number: int) -> Iterator[None]:
    """Prefix an `InputError` with the file and the row."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}, row {row_number}: {error}.") from error


def parse_range_s(start: str, end: str | None = None, duration: str = "") -> tuple[float, float]:
    """The start and end in seconds, from the text of `start` and of either `end` or `duration`."""
    start_s = parse_time_s(start.strip())
    return start_s, round(start_s + parse_time_s(duration), 6) if end is None else parse_time_s(end.strip())


def parse_channel(text: str) -> int | None:
    number = _CHANNEL_NAMES.get(text.casefold(), text)
    if not re.fullmatch(r"\d{0,4}", number):
        raise InputError(f"{text!r} is not a channel. Write 1, 2 and so on, or rename the column")
    return int(number) if number else None
