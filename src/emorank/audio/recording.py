"""A whole recording in memory, for audio that is used more than once or whose length cannot be trusted."""

import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from emorank.arrays import Floats
from emorank.audio.decode import SAMPLE_RATE, UnreadableAudio, decode_file
from emorank.files import PathLike


@dataclass(frozen=True)
class Recording:
    """`model.score(recording.samples, recording.sample_rate)` gives the scores of its file.

    Attributes:
        samples: [samples], or [samples, channels].
        reason: That the file is cut short, if it is.
    """

    samples: Floats
    sample_rate: int = SAMPLE_RATE
    reason: str = ""

    def peaks(self, count: int) -> Floats:
        """The highest magnitude in each of `count` equal stretches, for drawing; fewer if there are fewer samples."""
        starts = np.linspace(0, len(self.samples), min(count, len(self.samples)), endpoint=False).astype(int)
        peaks = np.maximum(np.maximum.reduceat(self.samples, starts), -np.minimum.reduceat(self.samples, starts))
        return np.asarray(peaks if peaks.ndim == 1 else peaks.max(axis=1))


def read_recording(path: PathLike, *, channels: bool = False, most_s: float = math.inf) -> Recording:
    """Decode a file, or raise `UnreadableAudio`. Decoding stops with `TooLong` at `most_s`, whatever the header says.

    Args:
        channels: Keep the channels apart. Each then counts towards `most_s`.
    """
    reasons: list[str] = []
    blocks = list(decode_file(Path(path), channels, reasons.append, most_s=most_s))
    if len({block.shape[1:] for block in blocks}) > 1:
        raise UnreadableAudio("its number of channels changes midway")
    return Recording(np.concatenate(blocks or [np.empty(0, np.float32)]), SAMPLE_RATE, "".join(reasons))
