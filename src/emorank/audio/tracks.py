"""Following a whole recording, its channels, or chosen stretches of it, through one pass of decoding."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from emorank.arrays import Floats
from emorank.audio.windows import Cutter, Window

_NOTHING = np.empty(0, np.float32)


class Track(NamedTuple):
    """The samples from `start` to `end` of one channel, counted from 0, or of all of them mixed."""

    start: int = 0
    end: int = 1 << 62
    channel: int | None = None


def cut_tracks(
    blocks: Iterable[Floats], tracks: Sequence[Track], make_cutter: Callable[[], Cutter]
) -> Iterator[tuple[int, Window]]:
    """Yield each window with its track's position. Tracks may overlap, and each is cut as a clip of its own."""
    waiting = deque(sorted(range(len(tracks)), key=lambda number: tracks[number].start))
    cutters: dict[int, Cutter] = {}

    def push(number: int, samples: Floats, last: bool) -> Iterator[tuple[int, Window]]:
        windows = (cutters.pop(number) if last else cutters[number]).push(samples, last)
        return ((number, Window(tracks[number].start + start, samples)) for start, samples in windows)

    at = 0
    for block in blocks:
        while waiting and tracks[waiting[0]].start < at + len(block):
            cutters[waiting.popleft()] = make_cutter()
        for number in list(cutters):
            start, end, channel = tracks[number]
            yield from push(number, _channel(block[max(start - at, 0) : end - at], channel), end <= at + len(block))
        at += len(block)
    for number in list(cutters):
        yield from push(number, _NOTHING, True)


def peek_channels(blocks: Iterable[Floats]) -> tuple[range, Iterator[Floats]]:
    """The channel indices of a stream of [samples, channels] blocks, and the whole stream."""
    blocks = iter(blocks)
    first = next(blocks, np.empty((0, 1), np.float32))
    return range(first.shape[1]), chain([first], blocks)


def _channel(block: Floats, channel: int | None) -> Floats:
    if block.ndim == 1:
        return block
    if channel is None:
        return np.asarray(block.mean(axis=1))
    return block[:, channel] if channel < block.shape[1] else np.zeros(len(block), np.float32)
