"""Audio effects that change the recording conditions of speech and keep its emotion. Samples are mono, at 16 kHz."""

import io
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

import av
import numpy as np
import soxr
from av.filter import Graph
from scipy import fft
from scipy.signal import fftconvolve

from emorank.arrays import Floats
from emorank.audio.decode import SAMPLE_RATE

_TELEPHONE_GAINS_DB = (-40, -22, -3, 0, 0, 0, -3, -30)


def equalise(samples: Floats, gains_db: Sequence[float] | Floats) -> Floats:
    """Apply `gains_db` at frequencies spaced evenly in octaves from 60 Hz to 8 kHz."""
    size = fft.next_fast_len(len(samples) + 512, real=True)
    octaves = np.log2(np.maximum(fft.rfftfreq(size, 1 / SAMPLE_RATE), 1))
    curve = np.interp(octaves, np.linspace(np.log2(60), np.log2(8000), len(gains_db)), 10 ** (np.array(gains_db) / 20))
    return np.asarray(fft.irfft(fft.rfft(_to_float32(samples), size) * _to_float32(curve), size)[: len(samples)])


def simulate_microphone(samples: Floats, random: np.random.Generator) -> Floats:
    """Apply a random frequency response and spectral tilt."""
    return equalise(samples, random.normal(0, 5, 8) + random.normal(0, 4) * np.linspace(-1, 1, 8))


def change_speed(samples: Floats, factor: float) -> Floats:
    """Multiply tempo, pitch and formants by `factor`."""
    return np.asarray(soxr.resample(_to_float32(samples), SAMPLE_RATE * factor, SAMPLE_RATE, "MQ"))


def change_tempo(samples: Floats, factor: float) -> Floats:
    """Multiply the tempo by `factor`, which is 0.5 or more, and keep the pitch."""
    graph = Graph()
    source = graph.add_abuffer(sample_rate=SAMPLE_RATE, format="flt", layout="mono")
    graph.link_nodes(source, graph.add("atempo", str(factor)), graph.add("abuffersink")).configure()
    graph.push(_make_frame(samples, "flt"))
    graph.push(None)
    blocks: list[Floats] = [np.empty(0, np.float32)]
    with suppress(av.EOFError):
        while isinstance(frame := graph.pull(), av.AudioFrame):
            blocks.append(frame.to_ndarray()[0])
    return np.concatenate(blocks)


def shift_pitch(samples: Floats, factor: float) -> Floats:
    """Multiply pitch and formants by `factor`, which is 2 or less, and keep the tempo."""
    return change_tempo(change_speed(samples, factor), 1 / factor)


def reverberate(samples: Floats, random: np.random.Generator, max_decay_s: float = 0.8) -> Floats:
    """Convolve with exponentially decaying noise, whose RT60 is from 0.15 s to `max_decay_s`."""
    time_s = np.arange(int(SAMPLE_RATE * random.uniform(0.15, max_decay_s))) / SAMPLE_RATE
    response = random.standard_normal(len(time_s)) * 10 ** (-3 * time_s / time_s[-1])
    response *= 10 ** (-random.uniform(-3, 15) / 20) / np.linalg.norm(response)
    response[0] = 1
    return np.asarray(fftconvolve(_to_float32(samples), _to_float32(response))[: len(samples)])


def generate_noise(sample_count: int, random: np.random.Generator) -> Floats:
    """Noise with a random spectral slope and unit standard deviation."""
    slope = np.linspace(0, random.uniform(-45, 5), 8) + random.normal(0, 3, 8)
    noise = equalise(random.standard_normal(sample_count, np.float32), slope)
    return np.asarray(noise / noise.std())


def mix_at_snr(samples: Floats, background: Floats, snr_db: float) -> Floats:
    gain = samples.std() / max(float(background.std()), 1e-9) * 10 ** (-snr_db / 20)
    return np.asarray(samples + background * gain)


def add_noise(samples: Floats, random: np.random.Generator, snr_db: float) -> Floats:
    return mix_at_snr(samples, generate_noise(len(samples), random), snr_db)


def quantize_at_snr(samples: Floats, snr_db: float) -> Floats:
    """Round to a step whose quantisation noise is `snr_db` below the signal, as in a quiet 16-bit recording."""
    step = max(float(samples.std()), 1e-9) * 10 ** (-snr_db / 20) * np.sqrt(12)
    return np.asarray(np.rint(samples / step) * step)


def limit_bandwidth(samples: Floats, sample_rate: int) -> Floats:
    """Resample to `sample_rate` and back."""
    downsampled = soxr.resample(_to_float32(samples), SAMPLE_RATE, sample_rate)
    return np.resize(soxr.resample(downsampled, sample_rate, SAMPLE_RATE), len(samples))


def simulate_telephone(samples: Floats) -> Floats:
    """Band-limit to 300 to 3,400 Hz, and quantise to 8-bit µ-law at 8 kHz."""
    band = soxr.resample(equalise(samples, _TELEPHONE_GAINS_DB), SAMPLE_RATE, 8000)
    peak = max(np.abs(band).max(), 1e-9) * 2
    coded = np.rint(np.log1p(255 * np.abs(band) / peak) / np.log(256) * 127) / 127
    decoded = _to_float32(np.sign(band) * (256**coded - 1) / 255 * peak)
    return np.resize(soxr.resample(decoded, 8000, SAMPLE_RATE), len(samples))


def write_mp3(
    file: Path | BinaryIO, samples: Floats, bit_rate: int = 48_000, sample_rate: int = SAMPLE_RATE, layout: str = "mono"
) -> None:
    """`sample_rate` and `layout` are those of the output."""
    options = {"compression_level": "9", "reservoir": "0"}  # FFmpeg 9 can fail to flush LAME's reservoir
    with av.open(file, "w", format="mp3") as container:
        stream = container.add_stream("libmp3lame", rate=sample_rate, layout=layout, bit_rate=bit_rate, options=options)
        assert isinstance(stream, av.AudioStream)
        container.mux([*stream.encode(_make_frame(samples, "fltp")), *stream.encode()])


def transcode_mp3(samples: Floats, bit_rate: int) -> Floats:
    """Encode as MP3 at `bit_rate`, and decode."""
    buffer = io.BytesIO()
    write_mp3(buffer, samples / max(float(np.abs(samples).max()), 1e-9) / 2, bit_rate)
    buffer.seek(0)
    with av.open(buffer, "r", format="mp3") as container:
        return np.concatenate([frame.to_ndarray()[0] for frame in container.decode(audio=0)])


def _make_frame(samples: Floats, sample_format: str) -> av.AudioFrame:
    frame = av.AudioFrame.from_ndarray(_to_float32(samples)[None], format=sample_format, layout="mono")
    frame.sample_rate, frame.pts = SAMPLE_RATE, 0
    return frame


def _to_float32(values: Floats) -> np.ndarray[tuple[int, ...], np.dtype[np.float32]]:
    return np.ascontiguousarray(values, np.float32)
