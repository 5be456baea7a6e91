"""A small network that says, every 20 ms, whether someone is speaking. recipes/gate.py trains it."""

from collections.abc import Callable
from functools import cache
from pathlib import Path

import numpy as np

from emorank.arrays import Floats
from emorank.audio.bands import BANDS, FRAME, HOP, SILENT, band_levels
from emorank.runtime import open_graph

# A version is the number of the pipeline that introduced it. Stored models and archives keep theirs.
VAD_VERSIONS = (2, 3)
LATEST_VAD_VERSION = VAD_VERSIONS[-1]
CONTEXT = 50  # the frames that it hears on either side

_OVERHANG = np.zeros((FRAME - HOP) // 2, np.float32)
_SILENCE = np.full((CONTEXT, BANDS), SILENT)


class Gate:
    """Judges one stream. Frame k stands for the samples from k × HOP, and there is silence beyond both ends."""

    def __init__(self, step: int, version: int) -> None:
        """It waits for `step` new frames before it runs, since every run hears the context again."""
        self._step, self._version = step, version
        self._samples: Floats = _OVERHANG
        self._levels: Floats = _SILENCE

    def push(self, samples: Floats, last: bool) -> tuple[Floats, Floats]:
        """The log odds of speech and the level, [frames] each, of the frames that these samples settle."""
        held = np.concatenate([self._samples, samples, *[_OVERHANG] * last])
        fresh = band_levels(held) if len(held) >= FRAME else _SILENCE[:0]
        levels = np.concatenate([self._levels, fresh, *[_SILENCE] * last])
        settled = len(levels) - 2 * CONTEXT
        settled *= settled >= (1 if last else self._step)
        self._samples, self._levels = held[len(fresh) * HOP :], levels[settled:]
        if not settled:
            return samples[:0], samples[:0]
        return _load_network(self._version)(levels[None])[0], levels[CONTEXT:-CONTEXT].max(axis=1)


def get_vad_version(pipeline: int) -> int:
    """The detector that finds the turns of a model or an archive of `pipeline`. Pipeline 1 had none of its own."""
    return max((version for version in VAD_VERSIONS if version <= pipeline), default=VAD_VERSIONS[0])


def get_graph_path(version: int) -> Path:
    return Path(__file__).with_name(f"vad-{version}.onnx")


@cache
def _load_network(version: int) -> Callable[[Floats], Floats]:
    return open_graph(get_graph_path(version))
