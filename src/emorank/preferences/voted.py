"""Pairs from single votes: direct A/B judgements, or the steps between consecutive ratings."""

import numpy as np

from emorank.arrays import Ints
from emorank.preferences.pairs import PairList, Pairs
from emorank.ratings.table import Votes


class VotedPairs(Pairs):
    """The pairs within `clips` that have at least `min_votes`. Strength is the number of votes.

    One rater has one vote on a pair. With `net`, votes the other way are subtracted; without it, a pair can
    appear in both directions.
    """

    def __init__(self, votes: Votes, clips: Ints, min_votes: int, net: bool) -> None:
        inside = np.isin(votes.winner, clips) & np.isin(votes.loser, clips)
        winner, loser, rater = (side[inside].astype(np.int64) for side in (votes.winner, votes.loser, votes.rater))
        base, raters = int(clips.max(initial=0)) + 1, int(rater.max(initial=0)) + 1
        keys, pair = np.unique(np.minimum(winner, loser) * base + np.maximum(winner, loser), return_inverse=True)
        ballots, ballot = np.unique(pair * raters + rater, return_inverse=True)
        leaning = np.bincount(ballot, np.sign(loser - winner), len(ballots))  # positive: for the first clip
        first, second = (
            np.bincount(ballots[side] // raters, minlength=len(keys)) for side in (leaning > 0, leaning < 0)
        )
        tally = np.r_[first - second, second - first] if net else np.r_[first, second]
        low, high, kept = keys // base, keys % base, tally >= min_votes
        self._pairs = PairList(np.r_[low, high][kept], np.r_[high, low][kept], tally[kept].astype(float))
        self.count, self.clips = int(kept.sum()), clips
        self.covered = len(np.union1d(self._pairs.winner, self._pairs.loser))

    def at(self, positions: Ints) -> PairList:
        return PairList(self._pairs.winner[positions], self._pairs.loser[positions], self._pairs.strength[positions])
