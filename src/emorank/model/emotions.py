"""Named emotions: the head that gives their probabilities, and the columns that show them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from emorank.arrays import Floats
from emorank.model.head import Head

EMOTION_COLUMN = "emotion"

type Probabilities = Mapping[str, float | None]


@dataclass(frozen=True)
class EmotionHead:
    """`head` gives one calibrated logit for each of `names`, from the features that the attributes use."""

    names: tuple[str, ...]
    head: Head

    def compute_probabilities(self, features: Floats, speech_s: float) -> Floats:
        """[emotions] the softmax of the logits."""
        logits = self.head(features, speech_s)
        weights = np.exp(logits - logits.max())
        return np.asarray(weights / weights.sum())


def get_probability_columns(names: Sequence[str]) -> list[str]:
    return [f"p_{name}" for name in names]


def get_top_emotion(probabilities: Probabilities) -> str | None:
    """The most probable emotion; None for audio without a score."""
    return None if None in probabilities.values() else max(probabilities, key=lambda name: probabilities[name] or 0.0)


def get_emotion_cells(probabilities: Probabilities) -> dict[str, str | float | None]:
    """The value of `emotion`, then those of `p_angry`, `p_happy` and so on."""
    columns = zip(get_probability_columns(list(probabilities)), probabilities.values(), strict=True)
    return {EMOTION_COLUMN: get_top_emotion(probabilities), **dict(columns)}
