"""Agreement between scores and ratings.

`ccc` and `tau` take optional weights [resamples, clips], which count how often a bootstrap drew each clip, and
then return one value for each resample. A value that is undefined, as for constant scores, is NaN.
"""

import numpy as np

from emorank.arrays import Floats, Ints
from emorank.preferences.pairs import PairList


def ccc(scores: Floats, truth: Floats, weights: Ints | None = None) -> Floats:
    """Lin's concordance, 2 cov / (var₁ + var₂ + (mean₁ − mean₂)²), with population variances; −1 to 1.

    >>> round(float(ccc(np.array([1.0, 2, 3]), np.array([2.0, 3, 4]))), 3)
    0.571
    """
    weights = np.ones(len(truth), int) if weights is None else weights
    x, y = scores - truth.mean(), truth - truth.mean()
    with np.errstate(invalid="ignore", divide="ignore"):
        mean_x, mean_y, xy, squares = (weights @ np.stack([x, y, x * y, x * x + y * y], 1)).T / weights.sum(-1)
        return np.asarray(2 * (xy - mean_x * mean_y) / (squares - 2 * mean_x * mean_y))


def tau(scores: Floats, truth: Floats, weights: Ints | None = None) -> Floats:
    """Kendall's tau-b, (concordant − discordant) / √(pairs untied in one × pairs untied in the other); −1 to 1.

    >>> float(tau(np.array([1.0, 2, 3, 4]), np.array([1.0, 3, 2, 4])).round(3))
    0.667
    """
    weights = np.ones(len(truth), int) if weights is None else weights
    x, y = (np.unique(values, return_inverse=True)[1] for values in (scores, truth))
    pairs = _tied_pairs(np.zeros_like(x), weights)
    tied_x, tied_y, tied_both = (_tied_pairs(keys, weights) for keys in (x, y, x * len(y) + y))
    order = np.lexsort((y, x))
    surplus = pairs - tied_x - tied_y + tied_both - 2 * _inversions(y[order], weights[..., order])
    with np.errstate(invalid="ignore", divide="ignore"):
        return np.asarray(surplus / np.sqrt((pairs - tied_x) * (pairs - tied_y)))


def pair_tau(scores: Floats, pairs: PairList) -> float:
    """(concordant − discordant) / pairs, on a set of preferences; −1 to 1."""
    return float(np.sign(scores[pairs.winner] - scores[pairs.loser]).mean()) if len(pairs.winner) else np.nan


def precision_at_top(scores: Floats, truth: Floats, share: float = 0.1) -> float:
    """How much of the top `share` by score is in the top `share` by rating; about `share` by chance.

    Clips tied at either cut share its remaining places equally.
    """
    places = max(1, round(share * len(truth)))

    def membership(values: Floats) -> Floats:
        cut = np.sort(values)[-places]
        above, tied = values > cut, values == cut
        return np.asarray(above + tied * (places - above.sum()) / tied.sum())

    return float(membership(scores) @ membership(truth) / places)


def _tied_pairs(keys: Ints, weights: Ints) -> Floats:
    order = np.argsort(keys)
    sizes = np.add.reduceat(weights[..., order], np.unique(keys[order], return_index=True)[1], axis=-1)
    return np.asarray((sizes * (sizes - 1.0)).sum(axis=-1) / 2)


def _inversions(ranks: Ints, weights: Ints) -> Floats:
    """The weight of pairs that are out of order, each counted at the highest bit in which its ranks differ."""
    total = np.zeros(weights.shape[:-1])
    for bit in range(int(ranks.max()).bit_length()):
        order = np.argsort(ranks >> (bit + 1), kind="stable")
        prefix, is_high, sorted_weights = (ranks[order] >> (bit + 1), (ranks[order] >> bit) & 1, weights[..., order])
        high = sorted_weights * is_high
        high_before = np.cumsum(high, axis=-1) - high
        in_group = high_before - high_before[..., np.searchsorted(prefix, prefix)]
        total += ((sorted_weights - high) * in_group).sum(axis=-1)
    return total
