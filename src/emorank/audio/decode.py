"""Decoding any audio or video file, or arrays, into a stream of 16 kHz samples.

Blocks are mono, [samples], unless the channels are wanted `apart`: then they are [samples, channels].
"""

import math
import mmap
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from itertools import chain, groupby
from pathlib import Path
from typing import Any

import av
import numpy as np
import soxr
from av.container import InputContainer
from av.stream import Disposition
from numpy.typing import NDArray

from emorank.arrays import Floats
from emorank.audio.array_input import convert_chunks, convert_clip
from emorank.audio.declared_size import open_with_corrected_size
from emorank.audio.downmix import mix_to_mono
from emorank.audio.formats import choose_demuxer
from emorank.audio.truncation import first_bytes, missing_end, promised_s
from emorank.errors import InputError
from emorank.progress import Advance, log

SAMPLE_RATE = 16_000
_RATES_HZ = (2_000, 768_000)
_MOST_BAD_SHARE = 0.01
_BLOCK_SAMPLES = 1 << 17
_USUAL_SAMPLES_PER_S = 8 * 48_000  # over all channels
_GAPS_S = (0.05, 3600)  # a shorter jump in the timestamps is rounding, and a longer one a clock that was reset


class UnreadableAudio(InputError):
    """Audio that cannot be decoded. The message is the reason, without the file's name."""


class InaccessibleAudio(UnreadableAudio):
    """The system could not read the file, which says nothing about what it holds."""


class TooLong(UnreadableAudio):
    """Audio that lasts longer than the caller allows."""

    def __init__(self, most_s: float) -> None:
        super().__init__(f"it lasts over {most_s:g} s")


def decode_file(
    path: Path,
    apart: bool = False,
    cut_short: Callable[[str], None] | None = None,
    advance: Advance | None = None,
    to_rate: int = SAMPLE_RATE,
    most_s: float = math.inf,
) -> Iterator[Floats]:
    """Yield a file's default audio track in blocks of a few seconds, on the clock that a player would show.

    A file that ends before its header says is decoded as far as it goes. `cut_short` is then told the reason,
    which is otherwise logged. `advance` is told about how many bytes each block stands for.

    `TooLong` is raised as soon as the header or the samples pass `most_s`. Since that limit is there to bound
    memory and work, each channel kept `apart` counts, and so does a rate beyond that of eight channels at 48 kHz.
    """
    with open_audio(path) as container:
        stream = select_stream(container)
        if most_s < math.inf and promised_s(container, stream, path, 0) > most_s:
            raise TooLong(most_s)
        length, spent_s = 0, 0.0
        timed = timed_frames(iterate_packets(container, path), path, origin_s(container))
        for (rate, _, channels), frames in groupby(timed, frame_format):  # joined recordings can change it midway
            for block in _convert(gather(frames), rate, apart, to_rate):
                length += len(block)
                spent_s += max(block.size, len(block) * rate * channels / _USUAL_SAMPLES_PER_S) / to_rate
                if spent_s > most_s:
                    raise TooLong(most_s)
                if advance:
                    advance(len(block) / to_rate * (container.bit_rate or 0) / 8)
                yield block
        if reason := missing_end(container, stream, path, length / to_rate):
            (cut_short or (lambda why: log.warning("%s: %s.", path, why)))(reason)


@contextmanager
def open_audio(path: Path, start_offset: int = 0) -> Iterator[InputContainer]:
    """Open a file that has an audio track. Whatever goes wrong in reading it becomes `UnreadableAudio`."""
    try:
        if path.is_dir():
            raise UnreadableAudio("it is a folder, with no audio files to score")
        if (opening := first_bytes(path)) == b"":
            raise UnreadableAudio("the file is empty")
        demuxer, options = choose_demuxer(path, opening or b"")
        options |= {"skip_initial_bytes": str(start_offset)} if start_offset else {}
        with (
            open_with_corrected_size(path, opening or b"") or nullcontext(f"file:{path}") as source,
            av.open(source, "r", demuxer, container_options=options) as container,
        ):
            if not container.streams.audio:
                raise UnreadableAudio("the file has no audio track")
            if not select_stream(container).codec_context:
                raise UnreadableAudio("its codec is not one that FFmpeg can decode")
            yield container
    except OSError as error:
        raise InaccessibleAudio(str(error.strerror).lower()) from error
    except av.FFmpegError as error:
        raise UnreadableAudio(f"it is damaged or is not audio (FFmpeg: {error.strerror})") from error


def select_stream(container: InputContainer) -> av.AudioStream:
    """The audio track that a player would play: the first that is marked default, or else the first."""
    streams = container.streams.audio
    return next((stream for stream in streams if Disposition.default in stream.disposition), streams[0])


def iterate_packets(container: InputContainer, path: Path) -> Iterator[av.Packet[Any]]:
    """The packets of the selected track. FFmpeg stops at a chained Ogg stream of another rate, so that is reopened."""
    position = 0
    with ExitStack() as current_link:
        while True:
            try:
                for packet in container.demux(select_stream(container)):
                    position = packet.pos or position
                    yield packet
                return
            except av.error.PatchWelcomeError:
                if container.format.name != "ogg" or (position := _find_next_ogg_stream(path, position)) < 0:
                    raise
            current_link.close()
            container = current_link.enter_context(open_audio(path, position))


def _find_next_ogg_stream(path: Path, position: int) -> int:
    """The offset of the first page after `position` that begins a stream (RFC 3533), or -1."""
    if not path.is_file():
        return -1
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        return content.find(b"OggS\x00\x02", position + 1)


def is_decodable(path: Path) -> bool:
    """Whether a file starts with audio that can be decoded."""
    try:
        with open_audio(path) as container:
            return next(_frames(container.demux(select_stream(container)), path), None) is not None
    except UnreadableAudio:
        return False


def decode_array(
    samples: Any, sample_rate: int, apart: bool = False, channel_axis: int | None = None
) -> Iterator[Floats]:
    """The same stream from PCM of any type, shaped [samples], [samples, channels] or [channels, samples]."""
    return decode_chunks([convert_clip(samples, channel_axis)], sample_rate, apart)


def decode_chunks(chunks: Iterable[Any], sample_rate: int, apart: bool = False) -> Iterator[Floats]:
    """The same stream from successive arrays, shaped [samples] or [samples, channels]."""
    shaped = convert_chunks(chunks)
    blocks = (chunk[at : at + _BLOCK_SAMPLES] for chunk in shaped for at in range(0, len(chunk), _BLOCK_SAMPLES))
    return _convert(blocks, sample_rate, apart)


def origin_s(container: InputContainer) -> float:
    """The timestamp that a player shows as 0:00."""
    return (container.start_time or 0) / av.time_base


def timed_frames(packets: Iterable[av.Packet[Any]], path: Path, due: float | None) -> Iterator[av.AudioFrame]:
    """The frames, with silence where the first comes later than `due`, or their timestamps skip."""
    for frame in _frames(packets, path):
        due = (frame.time or 0) if due is None else due
        gap_s = 0 if (time := frame.time) is None else time - due
        if abs(gap_s) > _GAPS_S[0]:
            due += gap_s
            if 0 < gap_s < _GAPS_S[1]:
                yield from _silence(frame, round(gap_s * frame.sample_rate))
        due += frame.samples / frame.sample_rate
        yield frame


def _silence(like: av.AudioFrame, length: int) -> Iterator[av.AudioFrame]:
    for start in range(0, length, _BLOCK_SAMPLES):
        frame = av.AudioFrame(like.format.name, like.layout, min(_BLOCK_SAMPLES, length - start))
        frame.sample_rate, frame.time_base = like.sample_rate, like.time_base
        for plane in frame.planes:
            plane.update((b"\x80" if like.format.name.startswith("u8") else b"\0") * plane.buffer_size)
        yield frame


def _frames(packets: Iterable[av.Packet[Any]], path: Path) -> Iterator[av.AudioFrame]:
    """Decode, allowing a few bad packets: real MP3s have tags and stray bytes between their frames."""
    good = bad = 0
    ends_badly = False
    for packet in packets:
        try:
            yield from packet.decode()
            good, ends_badly = good + 1, ends_badly and not packet.size  # an empty one closes the stream
        except av.InvalidDataError:
            bad, ends_badly = bad + 1, True
    bad -= ends_badly and good > 1  # half of a last packet is where the file was cut
    if bad > good * _MOST_BAD_SHARE:
        raise UnreadableAudio(f"it is damaged: {bad} of its {good + bad} packets cannot be decoded")
    if bad:
        log.warning("%s: skipped %d of %d packets, which could not be decoded.", path, bad, good + bad)


def frame_format(frame: av.AudioFrame) -> tuple[int, str, int]:
    return frame.sample_rate, frame.format.name, frame.layout.nb_channels


def gather(frames: Iterable[av.AudioFrame]) -> Iterator[NDArray[Any]]:
    """Join frames of one format into blocks [samples, channels]; converting each frame alone is slow."""
    queue = av.AudioFifo()
    for frame in frames:
        frame.pts = None  # the queue would refuse a gap in the timestamps
        queue.write(frame)
        if queue.samples >= _BLOCK_SAMPLES:
            yield from _drain(queue)
    yield from _drain(queue)


def _drain(queue: av.AudioFifo) -> Iterator[NDArray[Any]]:
    if block := queue.read():
        if block.format.name.startswith("s64"):  # PyAV has no array type for it
            count = block.samples * block.layout.nb_channels // len(block.planes)
            samples: NDArray[Any] = np.stack([np.frombuffer(bytes(plane), np.int64, count) for plane in block.planes])
        else:
            samples = block.to_ndarray()
        yield samples.T if block.format.is_planar else samples.reshape(block.samples, -1)


def to_floats(block: NDArray[Any], apart: bool) -> Floats:
    """[samples, channels] as float32 whose full scale is 1, averaged over the channels unless they stay `apart`."""
    with np.errstate(over="ignore", invalid="ignore"):
        floats: Floats = block.astype(np.float32, order="C" if apart else "K")
        if block.dtype.kind == "u":
            floats -= 2.0 ** (8 * block.itemsize - 1)
        if not apart:
            floats = mix_to_mono(floats)
    if block.dtype.kind != "f":
        floats /= 2.0 ** (8 * block.itemsize - 1)
    elif not np.abs(floats).max() < 2.0**32:  # floats may hold 32-bit integer PCM, but nothing larger
        raise UnreadableAudio("it holds NaN, infinite or impossibly large samples")
    return floats


def _convert(pcm: Iterable[NDArray[Any]], rate: int, apart: bool, to_rate: int = SAMPLE_RATE) -> Iterator[Floats]:
    if not _RATES_HZ[0] <= rate <= _RATES_HZ[1]:
        raise UnreadableAudio(f"its sample rate, {rate} Hz, is outside {_RATES_HZ[0]} to {_RATES_HZ[1]} Hz")
    blocks = (to_floats(block, apart) for block in pcm)
    if rate == to_rate:
        yield from blocks
    elif (first := next(blocks, None)) is not None:
        stream = soxr.ResampleStream(rate, to_rate, first.shape[1] if apart else 1)
        yield from map(stream.resample_chunk, chain([first], blocks))
        yield stream.resample_chunk(first[:0], last=True)
