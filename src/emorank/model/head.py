"""The trained networks that map features to scores, in NumPy."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from emorank.arrays import Floats

LEVELS = np.linspace(0, 100, 101)
COVERAGE = 0.9


@dataclass(frozen=True)
class Head:
    """Tensors whose first axis is the attribute, or has length 1 where the attributes share one.

    `mean` and `deviation` standardise the features. Then come `weight.0` [attributes, outputs, inputs] and
    `bias.0`, a layer norm if there is `gain.0` with `shift.0`, a ReLU (or a tanh, if there is `tanh`), `weight.1`,
    and so on to one output. To that is added the product of the standardised features with any `linear`.

    `sigma` turns a difference of scores into log odds. `errors` [attributes, 2] are what to add to a score for the
    ends of its interval. A head without a rating scale has `quantiles`.

    With `neutral` [attributes], scores of little speech are shrunk towards it: their distance from it is multiplied by
    a weight, which is interpolated from `evidence` [1, 2, knots], a row of speech durations and a row of weights.
    With `max_offset` too, that distance then saturates at it, by a strictly increasing map.
    """

    tensors: Mapping[str, Floats]

    @classmethod
    def join(cls, heads: Sequence[Head]) -> Head:
        """One head with the attributes of several. What they all share is kept, and computed, once."""
        own = ("sigma", "errors", "quantiles", "neutral", f"weight.{heads[0].depth - 1}", f"bias.{heads[0].depth - 1}")

        def joined(name: str) -> Floats:
            first, *others = tensors = [head.tensors[name] for head in heads]
            shared = name not in own and all(np.array_equal(first, other) for other in others)
            return first if shared else np.concatenate(tensors)

        return cls({name: joined(name) for name in heads[0].tensors})

    @property
    def depth(self) -> int:
        return sum(name.startswith("weight.") for name in self.tensors)

    @property
    def output_count(self) -> int:
        return len(self.tensors[f"bias.{self.depth - 1}"])

    def __call__(self, features: Floats, speech_s: float = math.inf) -> Floats:
        """Unbounded scores [attributes] of one feature vector, which was pooled over `speech_s` seconds."""
        tensors = self.tensors
        x = standard = (features - tensors["mean"]) / tensors["deviation"]
        for layer in range(self.depth):
            if f"gain.{layer - 1}" in tensors:
                x = (x - x.mean(axis=1, keepdims=True)) / np.sqrt(x.var(axis=1, keepdims=True) + 1e-5)
                x = x * tensors[f"gain.{layer - 1}"] + tensors[f"shift.{layer - 1}"]
            if layer:
                x = np.tanh(x) if "tanh" in tensors else np.maximum(x, 0)
            # Row by row: a matrix product would wake BLAS threads, which compete with the encoders.
            x = np.vecdot(tensors[f"weight.{layer}"], x[:, None]) + tensors[f"bias.{layer}"]
        scores = np.asarray(
            x[:, 0] + (np.vecdot(tensors["linear"], standard) if "linear" in tensors else 0), np.float64
        )
        if "neutral" in tensors:
            offsets = (scores - tensors["neutral"]) * np.interp(speech_s, *tensors["evidence"][0])
            if "max_offset" in tensors:
                offsets = offsets / np.hypot(1, offsets / tensors["max_offset"])
            scores = tensors["neutral"] + offsets
        return scores

    def each(self, features: Floats, speech_s: Floats | float = math.inf) -> Floats:
        """Unbounded scores [clips, attributes], exactly as each clip gets them alone."""
        scores = list(map(self, features, np.broadcast_to(speech_s, len(features)), strict=True))
        return np.array(scores).reshape(len(features), self.output_count)

    def rescaled(self, factor: float, offset: float) -> Head:
        """The head whose scores are factor × these + offset."""
        weight, bias = f"weight.{self.depth - 1}", f"bias.{self.depth - 1}"
        scaled = {name: self.tensors[name] * factor for name in (weight, bias, "linear") if name in self.tensors}
        return Head({**self.tensors, **scaled, bias: scaled[bias] + offset})

    def preference(self, first: Floats, second: Floats) -> Floats:
        """[attributes] RankNet's probability, sigmoid(σ (first − second))."""
        return np.asarray(0.5 + 0.5 * np.tanh(self.tensors["sigma"] * (first - second) / 2))

    def percentiles(self, scores: Floats) -> Floats:
        """Scores [..., attributes] as percentiles of the training clips, strictly increasing beyond them too."""
        by_attribute = zip(np.moveaxis(scores, -1, 0), self.tensors["quantiles"], strict=True)
        return np.stack([np.interp(_squash(x), [-1, *_squash(knots), 1], LEVELS) for x, knots in by_attribute], -1)


def _squash(x: Floats) -> Floats:
    return np.asarray(x / (1 + np.abs(x)))
