"""A rating scale, and what follows from it: the default margin and the map that bounds scores."""

import math
import re
from dataclasses import dataclass

import numpy as np

from emorank.arrays import Floats
from emorank.errors import UsageError

_TAIL_SHARE = 0.08


@dataclass(frozen=True)
class Scale:
    """The lowest and highest rating that a listener could give."""

    low: float
    high: float

    def __post_init__(self) -> None:
        if not (self.low < self.high and math.isfinite(self.span)):
            raise UsageError(f"A scale runs from a lower to a higher number, such as 1:7, not {self}.")

    @classmethod
    def parse(cls, text: str) -> Scale:
        """Read `LO:HI`, such as `1:7` or `-3:3`; `1-7` is taken too."""
        match = re.fullmatch(r"\s*(-?\d+(?:\.\d+)?)\s*[:–-]\s*([-+]?\d+(?:\.\d+)?)\s*", text)
        if not match:
            raise UsageError(f"--scale takes LO:HI, such as 1:7, not {text!r}.")
        return cls(float(match[1]), float(match[2]))

    def __str__(self) -> str:
        return f"{self.low:g}:{self.high:g}"

    @property
    def span(self) -> float:
        return self.high - self.low

    @property
    def default_margin(self) -> float:
        """1, as published, on scales that span 2 to 10 units; a sixth of the range on others."""
        return 1.0 if 2 <= self.span <= 10 else self.span / 6

    def convert(self, values: Floats, other: Scale) -> Floats:
        """Map values on this scale to `other`, end to end."""
        return (values - self.low) * (other.span / self.span) + other.low

    def bound(self, values: Floats) -> Floats:
        """Bring any values inside the scale by a strictly increasing map.

        The middle of the scale is left alone. Each tail follows x / (1 + x), which nears the end slowly
        enough that far outliers keep their order in floating point, as they would not under tanh.
        """
        tail = _TAIL_SHARE * self.span
        middle = np.clip(np.asarray(values, np.float64), self.low + tail, self.high - tail)
        beyond = values - middle
        bounded: Floats = middle + tail * beyond / (tail + np.abs(beyond))
        return bounded
