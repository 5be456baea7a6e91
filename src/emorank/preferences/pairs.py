"""A set of preferences, which can be counted, sampled and listed without being held in memory."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from emorank.arrays import Floats, Ints, Mask

_LISTED_AT_ONCE = 1 << 17


@dataclass(frozen=True)
class PairList:
    """Pairs as positions in `Ratings.clips`. What `strength` measures depends on the rule."""

    winner: Ints
    loser: Ints
    strength: Floats


class Pairs(ABC):
    """The pairs that one rule gives for one attribute, in a fixed order.

    Attributes:
        count: How many there are.
        clips: The clips that the rule was applied to.
        covered: How many of those are in a pair.
    """

    count: int
    clips: Ints
    covered: int

    @abstractmethod
    def at(self, positions: Ints) -> PairList:
        """The pairs at some rising positions below `count`."""

    @property
    def coverage(self) -> float:
        """The share of clips that are in a pair."""
        return self.covered / max(len(self.clips), 1)

    def sample(self, limit: int, seed: int = 0) -> PairList:
        """Up to `limit` pairs, drawn uniformly and without duplicates."""
        positions = np.random.default_rng(seed).choice(self.count, min(limit, self.count), replace=False)
        return self.at(np.sort(positions))

    def __iter__(self) -> Iterator[PairList]:
        """Every pair, a part at a time."""
        for start in range(0, self.count, _LISTED_AT_ONCE):
            yield self.at(np.arange(start, min(start + _LISTED_AT_ONCE, self.count)))


class DensePairs(Pairs):
    """Pairs under a rule that can judge any two clips, so that any batch of clips holds many."""

    @abstractmethod
    def among(self, clips: Ints) -> Mask:
        """[clips, clips] whether the row's clip is preferred over the column's."""


def least_difference(margin: float, span: float) -> float:
    """The smallest difference that meets `margin`, allowing for rounding: 4.4 − 3.4 is 1, and 0 never counts."""
    tolerance = 1e-9 * span
    return max(margin - tolerance, tolerance)


def find_run(lengths: Ints, positions: Ints) -> tuple[Ints, Ints]:
    """For runs of the given lengths laid end to end, each position's run and its offset in that run."""
    ends = np.cumsum(lengths)
    run = np.searchsorted(ends, positions, side="right")
    return run, positions - (ends[run] - lengths[run])
