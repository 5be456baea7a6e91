"""What a search can ask for."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from emorank.errors import UsageError
from emorank.files import PathLike

MOST_HITS = 5_000_000


@dataclass(frozen=True)
class Query:
    """Give one of `by`, `near` and `like` to order the hits, or `spread`; without any, they come in file order.

    Attributes:
        by: The attribute to take the highest of, or the `lowest`.
        near: A target for some of the attributes. The nearest segments come first.
        like: A recording whose scores are the target.
        spread: Sample evenly across the range of `by`, or of all the attributes.
        where: Conditions that must all hold, such as `arousal>5`, `valence<p10`, `duration_s=2:8`, `speaker=ann`
            and `file~2024`. Several with `=` on one column are alternatives.
        top: How many hits, in all or for each group; None for all of them.
        within: A column, such as speaker, whose groups each get their own ranking.
        relative_to: A column, such as speaker. Segments are ranked by how far `by` stands from their group's mean,
            in its deviations.
        per_file: The most hits from one file.
        missing: Include files that were not there when last indexed.
        limit: A search that has more hits than this, over all its groups, is refused.
        emotions: Give each hit its named emotions. `by` and `where` take `p_angry` and so on either way, and
            `where` takes `emotion=angry` unless the archive's metadata has a column `emotion`.
    """

    by: str | None = None
    lowest: bool = False
    near: Mapping[str, float] | None = None
    like: PathLike | None = None
    spread: bool = False
    where: Sequence[str] = ()
    top: int | None = 20
    within: str | None = None
    relative_to: str | None = None
    per_file: int | None = None
    missing: bool = False
    seed: int = 0
    limit: int = MOST_HITS
    emotions: bool = False

    @staticmethod
    def point(text: str) -> dict[str, float]:
        """Read a value for `near`, such as `arousal=6,valence=2`."""
        try:
            return {key.strip(): float(value) for key, _, value in (part.rpartition("=") for part in text.split(","))}
        except ValueError:
            raise UsageError(f"{text!r} is not a point such as arousal=6,valence=2.") from None

    def __post_init__(self) -> None:
        if isinstance(self.where, str):
            object.__setattr__(self, "where", [self.where])
        if sum(map(bool, (self.by or self.spread, self.near, self.like))) > 1:
            raise UsageError("Choose one order: --by or --spread, --near, or --like.")
        if (self.lowest or self.relative_to) and (self.spread or not self.by):
            raise UsageError("--lowest and --relative-to need --by, and do not go with --spread.")
        for option, count in (("--top", self.top), ("--per-file", self.per_file), ("limit", self.limit)):
            if count is not None and not 1 <= count <= MOST_HITS:
                raise UsageError(f"{option} must be from 1 to {MOST_HITS:,}, not {count}.")
