"""The one form that every kind of ratings takes once it is read."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np

from emorank.arrays import Floats, Ints, Texts
from emorank.errors import UsageError, check_choice
from emorank.ratings.header import attribute_name, plain
from emorank.ratings.names import split_clip_name
from emorank.scale import Scale


@dataclass(frozen=True)
class Votes:
    """Single preferences on one attribute: `rater` put the clip `winner` above the clip `loser`."""

    winner: Ints
    loser: Ints
    rater: Ints


@dataclass(frozen=True)
class Ratings:
    """Ratings of clips, or A/B judgements between them. Clips and raters are known by their position.

    Attributes:
        scale: None for A/B judgements, which have no scale and no rows of ratings.
        clips: [clips] names, sorted: a file's, or for a segment of a file, one like `talk.wav#t=2.88,4.62`.
        origins: [clips] where each clip first appears, for messages.
        facts: Columns with one value per clip, such as speaker, split and sex; "" where unknown.
        raters: [raters] names; empty if the table names none.
        clip: [rows] the clip that each row rates.
        rater: [rows] its rater, or -1.
        values: [rows, attributes], NaN where missing. Rows marked as repeats are all NaN here.
        repeats: [rows, attributes], the values of those rows alone; None if there are none.
        previous: [rows] the row that the same rater heard directly before, or -1. Where the order of
            listening is unknown, the reason instead.
        means_only: Whether each clip has just one row, which is a consensus and no one's rating.
        judgements: The A/B judgements on each attribute.
        note: How the values were derived, if listeners did not give them as they stand.
        audio: The folder of the clips, if the ratings came with one, as a study's do.
        set_aside: Counts of the rows and values that are not in `values`, by reason.
    """

    source: str
    attributes: tuple[str, ...]
    scale: Scale | None
    clips: Texts
    origins: Texts
    facts: Mapping[str, Texts]
    raters: Texts
    clip: Ints
    rater: Ints
    values: Floats
    repeats: Floats | None
    previous: Ints | str
    means_only: bool = False
    judgements: Mapping[str, Votes] | None = None
    note: str = ""
    audio: Path | None = None
    set_aside: Mapping[str, int] = field(default_factory=dict)

    @cached_property
    def files(self) -> Texts:
        """[clips] each clip's file name."""
        return np.array([split_clip_name(name)[0] for name in self.clips], object)

    @cached_property
    def time_ranges_s(self) -> Floats:
        """[clips, 2] each clip's start and end in its file; 0 and infinity for a whole file."""
        return np.array([split_clip_name(name)[1:] for name in self.clips])

    def describe_set_aside(self) -> str:
        """A sentence with the counts in `set_aside`; empty if there are none."""
        counts = "; ".join(f"{reason}: {count:,}" for reason, count in self.set_aside.items())
        return counts and f"Set aside {counts}."

    def column(self, attribute: str) -> int:
        """The position of an attribute."""
        return self.attributes.index(check_choice("attribute", attribute_name(attribute), self.attributes))

    def fact(self, name: str) -> Texts:
        """[clips] the values of a column that has one per clip."""
        if name in self.facts:  # the role `speaker` may stand beside an unused column named Speaker
            return self.facts[name]
        for known, values in self.facts.items():
            if plain(known) == plain(name):
                return values
        raise UsageError(
            f"{self.source} has no column {name!r} with one value per clip. "
            f"It has: {', '.join(self.facts) or 'none'}. --info adds columns from another table."
        )

    @cached_property
    def counts(self) -> Ints:
        """[clips, attributes] how many ratings each clip has."""
        return self._totals(np.isfinite(self.values).astype(float)).astype(int)

    @cached_property
    def consensus(self) -> Floats:
        """[clips, attributes] the mean rating, NaN where there is none."""
        means: Floats = self._totals(np.nan_to_num(self.values)) / np.where(self.counts > 0, self.counts, np.nan)
        return np.round(means, 12)  # so that equal means tie, in whatever order they were summed

    def _totals(self, values: Floats) -> Floats:
        return np.stack([np.bincount(self.clip, column, len(self.clips)) for column in values.T], axis=1)
