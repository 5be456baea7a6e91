"""The human reference: how well one rater agrees with the mean of the others."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from emorank.arrays import Floats, Ints, Mask
from emorank.evaluation.metrics import ccc, tau
from emorank.ratings.table import Ratings

_LEAST_CLIPS = 10


@dataclass(frozen=True)
class AgainstRest:
    """One rater's ratings of the clips that others rated too, and the others' means."""

    rater: int
    clips: Ints
    own: Floats
    rest: Floats


def raters_against_rest(ratings: Ratings, column: int, among: Mask, seed: int = 0) -> Iterator[AgainstRest]:
    """Each rater in turn. Where raters are not named, each clip's ratings are dealt out at random."""
    counts = ratings.counts[:, column]
    rows = np.flatnonzero((among & (counts > 1))[ratings.clip] & np.isfinite(ratings.values[:, column]))
    rater = ratings.rater[rows]
    if not len(ratings.raters):
        rows = rows[np.lexsort((np.random.default_rng(seed).random(len(rows)), ratings.clip[rows]))]
        rater = np.arange(len(rows)) - np.searchsorted(ratings.clip[rows], ratings.clip[rows])
    order = np.argsort(rater, kind="stable")
    raters, starts = np.unique(rater[order], return_index=True)
    for number, theirs in zip(raters.tolist(), np.split(rows[order], starts)[1:], strict=True):
        clips, own = ratings.clip[theirs], ratings.values[theirs, column]
        rest = (ratings.consensus[clips, column] * counts[clips] - own) / (counts[clips] - 1)
        yield AgainstRest(number, clips, own, np.round(rest, 9))


def human_reference(ratings: Ratings, column: int, among: Mask, scores: Floats, seed: int) -> dict[str, float] | None:
    """A rater's tau and CCC against the rest, and the model's against the same targets, averaged by clips rated."""
    results, sizes = [], []
    for one in raters_against_rest(ratings, column, among, seed):
        if len(one.clips) >= _LEAST_CLIPS:
            row = [metric(x, one.rest) for x in (one.own, scores[one.clips]) for metric in (tau, ccc)]
            if np.isfinite(np.array(row)).all():
                results.append(row)
                sizes.append(len(one.clips))
    if not results:
        return None
    means = np.average(results, axis=0, weights=sizes).tolist()
    return dict(zip(("tau", "ccc", "model_tau", "model_ccc"), means, strict=True)) | {"raters": len(results)}
