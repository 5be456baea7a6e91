"""Taking out each rater's lasting offset, which moves a clip's consensus when clips have different raters."""

from dataclasses import replace

import numpy as np

from emorank.arrays import Floats, Ints, Mask
from emorank.ratings.table import Ratings

_ROUNDS = 20
_PRIOR_RATINGS = 3  # a rater with few ratings is taken to be nearly unbiased
_CLEAR = 4  # the offsets must explain so many times the variance that chance would


def without_rater_bias(ratings: Ratings, clips: Mask) -> Ratings:
    """The same ratings, with those of `clips` corrected on each attribute where raters clearly differ."""
    values = ratings.values.copy()
    for column in values.T:
        rows = np.flatnonzero(clips[ratings.clip] & (ratings.rater >= 0) & np.isfinite(column))
        if len(rows):
            column[rows] -= _offsets(column[rows], ratings.clip[rows], ratings.rater[rows])
    return replace(ratings, values=values)


def _offsets(values: Floats, clip: Ints, rater: Ints) -> Floats:
    """[rows] from value = clip's level + rater's offset + noise, fitted by turns."""
    per_clip, per_rater = np.maximum(np.bincount(clip), 1), np.bincount(rater)

    def levels(corrected: Floats) -> Floats:
        return np.asarray((np.bincount(clip, corrected) / per_clip)[clip])

    offsets: Floats = np.zeros(len(values))
    for _ in range(_ROUNDS):
        offsets = (np.bincount(rater, values - levels(values - offsets)) / (per_rater + _PRIOR_RATINGS))[rater]
    before, after = (np.square(each - levels(each)).sum() for each in (values, values - offsets))
    raters = np.count_nonzero(per_rater) - 1
    freedom = len(values) - len(np.unique(clip)) - raters
    clear = raters > 0 and freedom > 0 and (before - after) * freedom > _CLEAR * after * raters
    return offsets - offsets.mean() if clear else 0 * offsets
