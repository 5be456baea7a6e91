"""The agreement rule (QA in the sources): a clip wins if 60% of all cross-comparisons of ratings favour it.

Clips with the same ratings are alike to this rule, and Likert ratings leave a few hundred such profiles in a
corpus of any size. Profiles are compared a block at a time, so continuous ratings need no n × n table either.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from emorank.arrays import Floats, Ints, Mask
from emorank.preferences.pairs import DensePairs, PairList, find_run

_BLOCK_CELLS = 1 << 21
_MOST_IN_BLOCK = 256


@dataclass(frozen=True)
class Profiles:
    """Sets of ratings: set k is `values[starts[k] : starts[k] + sizes[k]]`."""

    values: Floats
    starts: Ints
    sizes: Ints

    def take(self, chosen: Ints) -> Profiles:
        sizes = self.sizes[chosen]
        starts = np.cumsum(sizes) - sizes
        picked = np.repeat(self.starts[chosen] - starts, sizes) + np.arange(sizes.sum())
        return Profiles(self.values[picked], starts, sizes)


def count_upward(first: Profiles, second: Profiles, least: float) -> Ints:
    """[second, first] how many cross-comparisons put `first` higher by at least `least`."""
    thresholds, level = np.unique(first.values - least, return_inverse=True)
    owner = np.repeat(np.arange(len(first.sizes)), first.sizes)
    histogram = np.zeros((len(thresholds) + 1, len(first.sizes)), np.int32)
    np.add.at(histogram, (level, owner), 1)
    at_or_above = np.cumsum(histogram[::-1], axis=0, dtype=np.int32)[::-1]
    reached = np.searchsorted(thresholds, second.values)
    upward = at_or_above[reached[second.starts]]
    for rating in range(1, second.sizes.max(initial=0)):
        has = np.flatnonzero(second.sizes > rating)
        upward[has if len(has) < len(upward) else slice(None)] += at_or_above[reached[second.starts[has] + rating]]
    return upward


class AgreementPairs(DensePairs):
    """Strength is the share of cross-comparisons that favour the winner."""

    def __init__(self, clip: Ints, values: Floats, least: float) -> None:
        """`clip` and `values` hold one entry for each rating."""
        self._least = least
        order = np.lexsort((values, clip))
        self.clips, starts, sizes = np.unique(clip[order], return_index=True, return_counts=True)
        of_clips = Profiles(values[order], starts, sizes)
        known: dict[bytes, int] = {}
        ratings, bounds = of_clips.values.tobytes(), zip(starts * 8, (starts + sizes) * 8, strict=True)
        self._profile = np.array([known.setdefault(ratings[a:b], len(known)) for a, b in bounds], int)
        _, examples, self._members = np.unique(self._profile, return_index=True, return_counts=True)
        self._profiles = of_clips.take(examples)
        self._by_profile = self.clips[np.argsort(self._profile, kind="stable")]
        self._first_member = np.cumsum(self._members) - self._members

        self._beaten = np.zeros(len(known), np.int64)  # by one clip of each profile
        loses = np.zeros(len(known), bool)
        for block in self._blocks(np.arange(len(known))):
            wins = self._compare(self._profiles.take(block), self._profiles)[0]
            self._beaten[block] = np.einsum("l,lw->w", self._members, wins)
            loses |= wins.any(axis=1)
        self.count = int(self._beaten @ self._members)
        self.covered = int(self._members[loses | (self._beaten > 0)].sum())

    def at(self, positions: Ints) -> PairList:
        profile, offset = find_run(self._beaten * self._members, positions)
        member, victim = np.divmod(offset, self._beaten[profile])
        loser, strength = np.empty_like(positions), np.empty(len(positions))
        for block in self._blocks(np.unique(profile)):
            wins, upward = self._compare(self._profiles.take(block), self._profiles)
            here = slice(np.searchsorted(profile, block[0]), np.searchsorted(profile, block[-1], side="right"))
            column, beaten = np.searchsorted(block, profile[here]), self._beaten[block]
            flat = (np.cumsum(beaten) - beaten)[column] + victim[here]
            cell, rank = find_run((wins.T * self._members).ravel(), flat)
            losing = cell % len(self._members)
            loser[here] = self._by_profile[self._first_member[losing] + rank]
            strength[here] = upward[losing, column] / (
                self._profiles.sizes[profile[here]] * self._profiles.sizes[losing]
            )
        return PairList(self._by_profile[self._first_member[profile] + member], loser, strength)

    def among(self, clips: Ints) -> Mask:
        profiles = self._profiles.take(self._profile[np.searchsorted(self.clips, clips)])
        return self._compare(profiles, profiles)[0].T

    def _compare(self, first: Profiles, second: Profiles) -> tuple[Mask, Ints]:
        """[second, first] whether `first` wins, and by how many comparisons. Exact, being in integers."""
        upward = count_upward(first, second, self._least)
        distinct, which = np.unique(second.sizes, return_inverse=True)
        needed = -(-3 * np.outer(distinct, first.sizes) // 5)
        return upward >= needed.astype(np.int32)[which], upward

    def _blocks(self, profiles: Ints) -> Iterator[Ints]:
        step = int(np.clip(_BLOCK_CELLS // max(len(self._members), 1), 1, _MOST_IN_BLOCK))
        return (profiles[start : start + step] for start in range(0, len(profiles), step))
