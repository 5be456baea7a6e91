"""What an encoder is fed: a level-normalised waveform, or Whisper's log-mel frames."""

from functools import cache

import numpy as np

from emorank.arrays import Floats
from emorank.audio.decode import SAMPLE_RATE
from emorank.audio.spectrum import power_spectrum

_FFT, _HOP = 400, 160
_AT_ONCE = 10  # frames in one matrix product; a larger one would wake BLAS threads, which compete with the encoders
_WHISPER_RMS = np.float32(0.05)  # an ordinary speaking level, like the audio that Whisper learned from


def prepare(samples: Floats, mels: int | None) -> Floats:
    """Input [time, channels] for an encoder with `mels` bands, or for one that takes the waveform."""
    centred = samples - samples.mean()
    level: Floats = centred / np.sqrt(np.square(centred).mean() + np.float32(1e-14))
    return log_mel(level * _WHISPER_RMS, mels) if mels else level[:, None]


def log_mel(samples: Floats, mels: int) -> Floats:
    """Whisper's spectrogram, [frames, mels], at 100 frames a second."""
    frames, half = len(samples) // _HOP, _FFT // 2
    filling = np.zeros(-(frames + 1) % _AT_ONCE * _HOP, np.float32)
    padded = np.concatenate([samples[half:0:-1], samples, samples[-2 : -half - 2 : -1], filling])
    power = power_spectrum(padded, _FFT, _HOP).reshape(-1, _AT_ONCE, half + 1)
    bands = np.log10(np.maximum((power @ _mel_filters(mels)).reshape(-1, mels)[:frames], 1e-10))
    scaled: Floats = (np.maximum(bands, bands.max() - 8) + 4) / 4
    return scaled


@cache
def _mel_filters(mels: int) -> Floats:
    """Slaney's triangular filters, [FFT bins, mels]."""
    step = np.log(6.4) / 27  # the scale is linear up to 1 kHz, which is 15 mels, and logarithmic above
    mel = np.linspace(0, 15 + np.log(SAMPLE_RATE / 2000) / step, mels + 2)
    edges = np.where(mel < 15, mel * 200 / 3, 1000 * np.exp(step * (mel - 15)))[:, None]
    low, centre, high = edges[:-2], edges[1:-1], edges[2:]
    hertz = np.fft.rfftfreq(_FFT, 1 / SAMPLE_RATE)
    filters = np.minimum((hertz - low) / (centre - low), (high - hertz) / (high - centre)) * 2 / (high - low)
    return np.ascontiguousarray(filters.clip(min=0).T, np.float32)
