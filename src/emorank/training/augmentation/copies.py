"""The features of augmented copies of a corpus's clips."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from emorank.arrays import Floats, Ints, Mask
from emorank.corpus import Corpus, hear
from emorank.encoders.encoder import Encoder
from emorank.training.augmentation.random_copy import RandomCopy


@dataclass(frozen=True)
class AugmentedCopies:
    """`features` is [copies, size], and `clip_indices` [copies] gives each copy's original."""

    features: Floats
    clip_indices: Ints

    @classmethod
    def concatenate(cls, parts: Sequence[AugmentedCopies]) -> AugmentedCopies:
        return cls(np.concatenate([p.features for p in parts]), np.concatenate([p.clip_indices for p in parts]))


def extract_copies(
    corpus: Corpus, clips: Mask, copy_count: int, encoder: Encoder, guarded: bool, jobs: int | None
) -> AugmentedCopies:
    """Compute or recall `copy_count` copies of each usable clip in `clips`, except copies with no speech."""
    paths = [path if selected else None for path, selected in zip(corpus.paths, clips & corpus.usable, strict=True)]
    parts = []
    for copy_index in range(copy_count):
        copies = hear(corpus.ratings, paths, encoder, guarded, jobs, RandomCopy(copy_index))
        parts.append(AugmentedCopies(copies.features[copies.usable], np.flatnonzero(copies.usable)))
    return AugmentedCopies.concatenate(parts)
