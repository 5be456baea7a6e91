"""The short-time power spectrum, from which both the gate's bands and Whisper's are summed."""

from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from emorank.arrays import Floats


def power_spectrum(samples: Floats, frame: int, hop: int) -> Floats:
    """[frames, frame / 2 + 1] of every whole frame, under a Hann window."""
    # Without a `norm`, NumPy transforms float32 in double precision, at half the speed. The window undoes this one.
    spectrum = np.fft.rfft(sliding_window_view(samples, frame)[::hop] * _window(frame), norm="forward")
    power: Floats = np.square(np.abs(spectrum))
    return power


@cache
def _window(frame: int) -> Floats:
    return (np.hanning(frame + 1)[:-1] * frame).astype(np.float32)
