"""One attribute to learn: its clips, their preferences, and how development results are judged."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from emorank.arrays import Floats, Ints, Mask
from emorank.errors import InputError
from emorank.evaluation.metrics import ccc, pair_tau, tau
from emorank.preferences.pairs import PairList, Pairs
from emorank.preferences.rule import Rule, find_pairs
from emorank.ratings.table import Ratings

_MOST_DEV_PAIRS = 200_000
_LEAST_CLIPS = 2
_CLEAR_GAIN = 0.2


@dataclass(frozen=True)
class Task:
    """`features` is [clips, size]; `train` and `dev` mark usable clips."""

    ratings: Ratings
    attribute: str
    rule: Rule
    features: Floats
    train: Mask
    dev: Mask

    @cached_property
    def truth(self) -> Floats | None:
        """[clips] the consensus; None for A/B judgements."""
        return self.ratings.consensus[:, self.ratings.column(self.attribute)] if self.ratings.scale else None

    @cached_property
    def pairs(self) -> Pairs:
        return find_pairs(self.ratings, self.attribute, self.rule, self.train)

    @cached_property
    def dev_pairs(self) -> PairList:
        """Preferences that training has not seen.

        Few A/B judgements fall wholly within the development set, so those with one clip in it count too.
        """
        if self.truth is not None:
            return find_pairs(self.ratings, self.attribute, "consensus", self.dev).sample(_MOST_DEV_PAIRS)
        found = find_pairs(self.ratings, self.attribute, self.rule, self.train | self.dev).sample(_MOST_DEV_PAIRS)
        unseen = self.dev[found.winner] | self.dev[found.loser]
        return PairList(found.winner[unseen], found.loser[unseen], found.strength[unseen])

    @cached_property
    def dev_clips(self) -> Ints:
        if self.truth is None:
            return np.union1d(self.dev_pairs.winner, self.dev_pairs.loser)
        return np.flatnonzero(self.dev & np.isfinite(self.truth))

    def choose(self, merits: Sequence[float]) -> int:
        """Of options in the order of preference, the one that clearly beats those before it on the development set.

        On a few clips most differences are luck, so what counts as clear depends on their number.
        """
        chosen, clear = 0, _CLEAR_GAIN / np.sqrt(len(self.dev_clips))
        for option, reached in enumerate(merits):
            chosen = option if reached > merits[chosen] + clear else chosen
        return chosen

    def check(self, ranking: bool) -> None:
        """Refuse a task with nothing to learn from, or nothing to choose by."""
        where = f"{self.ratings.source}, {self.attribute}"
        if self.truth is not None and len(np.unique(self.truth[self.pairs.clips])) < _LEAST_CLIPS:
            raise InputError(f"{where}: no two usable training clips differ in their ratings.")
        if ranking and not self.pairs.count:
            raise InputError(
                f"{where}: the rule ({self.rule}) gives no pairs among the training clips. "
                "Lower --margin or --min-votes, or choose another --rule."
            )
        if not len(self.dev_pairs.winner):
            raise InputError(f"{where}: no two usable development clips differ. Add clips, or mark more as dev.")

    def judge(self, dev_scores: Floats) -> tuple[float, float]:
        """Tau and CCC of scores for `dev_clips`. CCC is NaN without a scale."""
        if self.truth is None:
            return pair_tau(self.spread(dev_scores), self.dev_pairs), np.nan
        truth = self.truth[self.dev_clips]
        return float(np.nan_to_num(tau(dev_scores, truth))), float(ccc(dev_scores, truth))

    def spread(self, dev_scores: Floats) -> Floats:
        """Scores for `dev_clips`, placed among all clips."""
        scores = np.full(len(self.train), np.nan)
        scores[self.dev_clips] = dev_scores
        return scores
