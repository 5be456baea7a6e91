"""What an encoder hears at once, and cutting a stream into such windows without regard to speech."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np

from emorank.arrays import Floats
from emorank.audio.decode import SAMPLE_RATE

SHORTEST = SAMPLE_RATE // 4
WINDOW = 8 * SAMPLE_RATE
LONGEST = 12 * SAMPLE_RATE  # above the 11 s of the longest MSP-Podcast turns, which stay whole


class Window(NamedTuple):
    """From `SHORTEST` to `LONGEST` samples, and the number of the first in their stream."""

    start: int
    samples: Floats


class Cutter(Protocol):
    def push(self, block: Floats, last: bool) -> list[Window]:
        """The windows that one more block of the stream completes."""


class EvenCutter:
    """Gives a clip of up to 12 s whole, and longer audio as 8 s windows and a last one of 4 to 12 s.

    The cuts depend on the samples alone, never on how the stream was divided into blocks.
    """

    def __init__(self, keep: Callable[[Floats], bool] = lambda _: True) -> None:
        self._keep = keep
        self._start = 0
        self._held: Floats = np.empty(0, np.float32)

    def push(self, block: Floats, last: bool) -> list[Window]:
        held, windows = np.concatenate([self._held, block]), []
        while len(held) > LONGEST:
            windows.append(Window(self._start, held[:WINDOW]))
            self._start, held = self._start + WINDOW, held[WINDOW:]
        self._held = held
        if last and len(held) >= SHORTEST:
            windows.append(Window(self._start, held))
        return [window for window in windows if self._keep(window.samples)]
