"""The test for speech in pipeline 1. Models that were trained behind it keep it, and so keep their scores."""

import numpy as np

from emorank.arrays import Floats
from emorank.audio.decode import SAMPLE_RATE

_FRAMES_A_SECOND = 20
_FLOOR_DB = -95.0
_EDGE_FRAMES = 2


def may_hold_speech(window: Floats) -> bool:
    """False for digital silence, and for sound as steady as hiss, hum or a tone. Needs 0.25 s or more.

    Speech rises and falls with its syllables, so the test is the swing of the level, and a quiet
    recording passes like a loud one. Music and other changing sounds pass too.
    """
    if _swing_db(window, SAMPLE_RATE) > 3:
        return True
    # Hiss can bury the treble of a soft voice, so look below 2 kHz too. Noise wavers more in so narrow a band.
    return _swing_db(window[: len(window) // 4 * 4].reshape(-1, 4).mean(axis=1), SAMPLE_RATE // 4) > 4


def _swing_db(samples: Floats, rate: int) -> float:
    slope, frame = np.diff(samples), rate // _FRAMES_A_SECOND  # the difference removes rumble, which wanders
    frames = slope[: len(slope) // frame * frame].reshape(-1, frame)
    level_db = np.sort(10 * np.log10(np.square(frames).mean(axis=1) + 1e-20))
    # Codecs pad and fade the ends, and a click fills one frame: neither makes a swing.
    edge = min(_EDGE_FRAMES, len(level_db) // 8)
    quiet, loud = level_db[edge], level_db[-1 - edge]
    return float(loud - quiet) if loud > _FLOOR_DB else 0.0
