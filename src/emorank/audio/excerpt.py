"""Stretches of a recording as 16-bit WAV at its own rate, without decoding all that lies before them."""

import io
import wave
from collections import deque
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import av
import numpy as np
import soxr
from av.container import InputContainer

from emorank.arrays import Floats
from emorank.audio.decode import (
    UnreadableAudio,
    frame_format,
    gather,
    iterate_packets,
    open_audio,
    origin_s,
    select_stream,
    timed_frames,
    to_floats,
)

_RUN_UP_S = 1.0  # decoders need some packets before their output is right
_WORTH_SKIPPING_S = 20
_SAME_CLOCK_S = 0.1


class Excerpt(NamedTuple):
    """A channel counts from 1; None keeps them all."""

    start_s: float
    end_s: float
    channel: int | None = None


def wav_excerpts(path: Path, excerpts: Sequence[Excerpt], duration_s: float) -> Iterator[bytes]:
    """Excerpts are in the order of their starts. `duration_s` is how long the whole proved when it was decoded."""
    with open_audio(path) as container:
        reader = _Reader(container, path, duration_s)
        for excerpt in excerpts:
            yield _wav(reader.frames(excerpt), excerpt)


class _Reader:
    """Moves forward through a file, and holds the frames from the latest start onwards."""

    def __init__(self, container: InputContainer, path: Path, duration_s: float) -> None:
        self._container, self._path, self._stream = container, path, select_stream(container)
        self._origin_s = origin_s(container)
        # An MP3's timestamps are counted as it is read, and seeking in one only guesses them.
        self._counted = container.format.name == "mp3"
        # Where a clock restarts midway, as in joined files, the stated length is not the decoded one.
        self._skippable = self._counted or abs((container.duration or 0) / av.time_base - duration_s) < _SAME_CLOCK_S
        self._packets = iterate_packets(container, path)
        self._coming = timed_frames(self._packets, path, self._origin_s)
        self._held: deque[tuple[float, av.AudioFrame]] = deque()
        self._reached_s = 0.0

    def frames(self, excerpt: Excerpt) -> Sequence[tuple[float, av.AudioFrame]]:
        """Those that overlap the excerpt, each with its time."""
        if self._skippable and excerpt.start_s - self._reached_s > _WORTH_SKIPPING_S:
            self._skip(excerpt.start_s - _RUN_UP_S)
        while True:
            while self._held and self._held[0][0] + _length_s(self._held[0][1]) <= excerpt.start_s:
                self._held.popleft()
            if self._reached_s >= excerpt.end_s or (frame := next(self._coming, None)) is None:
                return self._held
            self._held.append((self._reached_s, frame))
            self._reached_s += _length_s(frame)

    def _skip(self, time_s: float) -> None:
        stamp = int((time_s + self._origin_s) / (self._stream.time_base or 1))
        if self._counted:
            self._stream.codec_context.flush_buffers()
            next((packet for packet in self._packets if (packet.pts or 0) >= stamp), None)
        else:
            self._container.seek(stamp, stream=self._stream)
            self._packets = self._container.demux(self._stream)
        self._coming = timed_frames(self._packets, self._path, None)
        self._held.clear()
        if (first := next(self._coming, None)) is not None:
            self._reached_s = (first.time or 0) - self._origin_s + _length_s(first)


def _length_s(frame: av.AudioFrame) -> float:
    return frame.samples / frame.sample_rate


def _convert_run(frames: Sequence[av.AudioFrame], sample_rate: int, channel_count: int) -> Floats:
    """Frames of one format as [samples, channel_count] at `sample_rate`. Too few channels are repeated."""
    samples: Floats = np.concatenate([to_floats(block, apart=True) for block in gather(frames)])
    if frames[0].sample_rate != sample_rate:
        samples = soxr.resample(samples, frames[0].sample_rate, sample_rate)
    return samples[:, np.arange(channel_count) % samples.shape[1]]


def _wav(timed: Sequence[tuple[float, av.AudioFrame]], excerpt: Excerpt) -> bytes:
    starts, frames = zip(*timed, strict=True) if timed else ((), ())
    if not frames:
        raise UnreadableAudio(f"it ends before {excerpt.start_s:.1f} s")
    rate = frames[0].sample_rate
    channel_count = max(frame.layout.nb_channels for frame in frames)
    runs = groupby(frames, frame_format)  # joined recordings can change it midway
    samples: Floats = np.concatenate([_convert_run(list(run), rate, channel_count) for _, run in runs])
    first = max(round((excerpt.start_s - starts[0]) * rate), 0)
    samples = samples[first : first + round((excerpt.end_s - excerpt.start_s) * rate)]
    if not 0 <= (excerpt.channel or 0) <= samples.shape[1]:
        raise UnreadableAudio(f"it has no channel {excerpt.channel}")
    samples = samples[:, [excerpt.channel - 1]] if excerpt.channel else samples
    samples /= np.abs(samples).max(initial=1)  # lossy codecs overshoot, and floats have no full scale
    buffer = io.BytesIO()
    with wave.open(buffer, "wb") as file:
        file.setparams((samples.shape[1], 2, rate, 0, "NONE", ""))
        file.writeframes(np.rint(samples * 2**15).clip(max=2**15 - 1).astype("<i2").tobytes())
    return buffer.getvalue()
