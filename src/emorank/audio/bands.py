"""The coarse spectrogram in which speech is looked for."""

import numpy as np

from emorank.arrays import Floats
from emorank.audio.spectrum import power_spectrum

HOP, FRAME, BANDS = 320, 512, 64  # 50 frames a second
SILENT = np.float32(-8)  # the floor, a little under the rounding noise of 16-bit audio

# One band for each FFT bin from 60 Hz to 1 kHz, where a voice's harmonics glide, and widening ones above.
_SINGLE = slice(2, 34)
_STARTS = np.rint(np.geomspace(_SINGLE.stop, FRAME // 2, BANDS // 2 + 1)[:-1]).astype(int)


def band_levels(samples: Floats) -> Floats:
    """log10 of the power [frames, BANDS] of every whole frame in at least `FRAME` samples."""
    power = power_spectrum(samples, FRAME, HOP)
    bands = np.concatenate([power[:, _SINGLE], np.add.reduceat(power, _STARTS, axis=1)], axis=1)
    levels: Floats = np.log10(bands + 10**SILENT)
    return levels
