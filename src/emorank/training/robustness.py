"""What a head trains on besides the clips themselves, so that it carries over to other words, voices and lines."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from emorank.arrays import Floats, Ints
from emorank.model.head import Head
from emorank.training.augmentation.copies import AugmentedCopies

# Seconds of speech in a turn, with its margins, and the share of its distance from neutral that its score keeps.
EVIDENCE = np.array([[0.0, 0.5, 1.0, 1.5], [0.0, 0.45, 0.75, 1.0]], np.float32)


@dataclass(frozen=True)
class NeutralAnchor:
    """Unrated turns, and the scores that they should stay near.

    Attributes:
        features: [turns, size].
        point: The neutral score of each attribute.
    """

    features: Floats
    point: dict[str, float]


@dataclass(frozen=True)
class Robustness:
    """Every part is optional. `HeadSettings` says how strongly each acts.

    Attributes:
        shifts: Sets of feature offsets [offsets, size]. One of each set, or its negative, is added to every input.
        clip_repeats: [clips] how often an epoch visits each clip, to balance corpora of different sizes.
    """

    copies: AugmentedCopies | None = None
    shifts: Sequence[Floats] = ()
    neutral: NeutralAnchor | None = None
    clip_repeats: Ints | None = None


def add_shrinkage(head: Head, neutral_outputs: Floats) -> Head:
    """A head that shrinks its outputs for short turns towards `neutral_outputs`, by the weights in `EVIDENCE`."""
    return Head({**head.tensors, "neutral": np.asarray(neutral_outputs, np.float32), "evidence": EVIDENCE[None]})
