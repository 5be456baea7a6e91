"""Intervals and paired tests, by drawing whole speakers with replacement.

The resamples give a standard error, and Student's t with one degree of freedom fewer than there are speakers
gives the interval. The resamples' own percentiles would be far too narrow for a few speakers: with three, two
equal models would differ "significantly" in about 30% of trials.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from emorank.arrays import Floats, Ints, Texts

RESAMPLES = 1000
_CELLS_AT_ONCE = 1 << 19
_ANGLES = np.linspace(0, np.pi / 2, 20_001)

Metric = Callable[[Floats, Floats, Ints | None], Floats]


@dataclass(frozen=True)
class Estimate:
    """A measured value, and what it came to in each resample of `groups` groups."""

    value: float
    resampled: Floats
    groups: int

    def __sub__(self, other: Estimate) -> Estimate:
        """The paired difference of two estimates from the same `Bootstrap`."""
        return Estimate(self.value - other.value, self.resampled - other.resampled, self.groups)

    @property
    def interval(self) -> list[float] | None:
        """The 95% interval, within ±1."""
        if (error := self._error()) is None:
            return None
        sizes, tails = student_tails(self.groups - 1)
        reach = error * float(np.interp(0.05, tails[::-1], sizes[::-1]))
        return [min(max(self.value - reach, -1), self.value), max(min(self.value + reach, 1), self.value)]

    @property
    def p(self) -> float | None:
        """The two-tailed p-value against zero."""
        if (error := self._error()) is None:
            return None
        return float(np.interp(abs(self.value) / max(error, 1e-12), *student_tails(self.groups - 1)))

    def _error(self) -> float | None:
        defined = self.resampled[np.isfinite(self.resampled)]
        if len(defined) < 2 or np.isnan(self.value):
            return None
        return float(defined.std() * np.sqrt(self.groups / (self.groups - 1)))


def student_tails(freedom: int) -> tuple[Floats, Floats]:
    """Rising values of t, and the chance that |T| exceeds each. With t = √ν tan θ, θ's density is cos^(ν−1) θ."""
    density = np.cos((_ANGLES[1:] + _ANGLES[:-1]) / 2) ** (freedom - 1)
    return np.sqrt(freedom) * np.tan(_ANGLES), np.r_[np.cumsum(density[::-1])[::-1], 0] / density.sum()


class Bootstrap:
    """The same resamples for every estimate, so that any two are paired. With one group there are none."""

    def __init__(self, groups: Texts, seed: int) -> None:
        names, self._group = np.unique(groups, return_inverse=True)
        self._groups, self._seed = len(names), seed

    def estimate(self, metric: Metric, scores: Floats, truth: Floats) -> Estimate:
        random, step = np.random.default_rng(self._seed), max(1, _CELLS_AT_ONCE // len(truth))
        parts: list[Floats] = [np.empty(0)]
        for start in range(0, RESAMPLES if self._groups > 1 else 0, step):
            draws = random.integers(self._groups, size=(min(step, RESAMPLES - start), self._groups))
            counts = np.stack([np.bincount(draw, minlength=self._groups) for draw in draws])
            parts.append(metric(scores, truth, counts[:, self._group]))
        return Estimate(float(metric(scores, truth, None)), np.concatenate(parts), self._groups)
