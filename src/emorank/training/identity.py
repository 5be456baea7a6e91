"""Naming a run after all that its result depends on, so that stale work is never resumed."""

import hashlib
from collections.abc import Sequence

import numpy as np

from emorank.arrays import Mask
from emorank.corpus import Corpus


def run_key(corpus: Corpus, sets: Sequence[Mask], settings: object) -> str:
    """`settings` counts by its repr."""
    ratings = corpus.ratings
    digest = hashlib.sha256(repr((settings, ratings.attributes, ratings.scale)).encode())
    order = [] if isinstance(ratings.previous, str) else [ratings.previous]
    for array in (corpus.sounds, ratings.clip, ratings.rater, ratings.values, *order, *sets):
        digest.update(np.ascontiguousarray(array).data)
    return digest.hexdigest()[:12]
