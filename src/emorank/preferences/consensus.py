"""The consensus rule (ABS in the sources): the clip with the higher mean rating wins."""

import numpy as np

from emorank.arrays import Floats, Ints, Mask
from emorank.preferences.pairs import DensePairs, PairList, find_run


class ConsensusPairs(DensePairs):
    """With clips sorted by their means, each one beats a leading run. Strength is the difference of means."""

    def __init__(self, means: Floats, clips: Ints, least: float) -> None:
        self._means, self._least = means, least
        self.clips = clips[np.argsort(means[clips], kind="stable")]
        rising = means[self.clips]
        self._beaten = np.searchsorted(rising, rising - least, side="right")
        self.count = int(self._beaten.sum())
        loses = np.arange(len(clips)) < self._beaten.max(initial=0)
        self.covered = int(np.count_nonzero(loses | (self._beaten > 0)))

    def at(self, positions: Ints) -> PairList:
        winner, loser = (self.clips[rank] for rank in find_run(self._beaten, positions))
        return PairList(winner, loser, self._means[winner] - self._means[loser])

    def among(self, clips: Ints) -> Mask:
        means = self._means[clips]
        return means[:, None] - self._least >= means
