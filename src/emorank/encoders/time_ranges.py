"""Features of clips that are time ranges of longer recordings, each of which is decoded once."""

import math
from collections import defaultdict, deque
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from emorank.arrays import Floats
from emorank.audio.decode import SAMPLE_RATE, UnreadableAudio, decode_file
from emorank.encoders.features import Extractor, Features
from emorank.parallel import Workers
from emorank.progress import Advance
from emorank.spread import sizes_of, spread
from emorank.status import Status

TimeRange = tuple[float, float]  # the start and end in seconds; an infinite end is that of the file
WHOLE_FILE: TimeRange = (0.0, math.inf)

_MAX_OVERRUN_S = 0.5


class RangeOverrunError(UnreadableAudio):
    """A time range lies beyond the end of its recording, which lasts `duration_s`."""

    def __init__(self, duration_s: float) -> None:
        super().__init__(
            f"the recording ends at {duration_s:.1f} s. For times in milliseconds, name the columns start_ms and "
            "end_ms; for rows that rate whole files, give --whole-files"
        )
        self.duration_s = duration_s


def decode_ranges(path: Path, ranges: Sequence[TimeRange]) -> Iterator[tuple[int, Floats]]:
    """Yield each range's index and samples as it ends. Ranges may overlap.

    Raises `RangeOverrunError` after all the others if any lies beyond the end of the recording.
    """
    bounds = [(round(start_s * SAMPLE_RATE), round(min(end_s, 1e9) * SAMPLE_RATE)) for start_s, end_s in ranges]
    waiting = deque(sorted(range(len(ranges)), key=bounds.__getitem__))
    open_ranges: dict[int, list[Floats]] = {}
    position = 0
    for block in decode_file(path):
        while waiting and bounds[waiting[0]][0] < position + len(block):
            open_ranges[waiting.popleft()] = []
        for index in list(open_ranges):
            start, end = bounds[index]
            open_ranges[index].append(block[max(start - position, 0) : end - position])
            if end <= position + len(block):
                yield index, np.concatenate(open_ranges.pop(index))
        position += len(block)
        if not (waiting or open_ranges):
            return
    duration_s = position / SAMPLE_RATE
    accepted = [index for index in open_ranges if not duration_s + _MAX_OVERRUN_S < ranges[index][1] < math.inf]
    yield from ((index, np.concatenate(open_ranges[index])) for index in accepted)
    if waiting or len(accepted) < len(open_ranges):
        raise RangeOverrunError(duration_s)


def extract_clip_features(
    extractor: Extractor, clips: Mapping[int, tuple[Path, TimeRange]]
) -> Iterator[tuple[int, Features]]:
    """Yield each key of `clips` with the features that a file holding only that clip would have.

    A range beyond the end of its recording is unreadable, and its `duration_s` is the recording's.
    """
    whole_files = {key: path for key, (path, time_range) in clips.items() if time_range == WHOLE_FILE}
    yield from zip(whole_files, extractor.of_files(list(whole_files.values())), strict=True)
    keys_by_path = defaultdict(list)
    for key, (path, _) in clips.items():
        if key not in whole_files:
            keys_by_path[path].append(key)
    if keys_by_path:
        items = [(path, [clips[key][1] for key in keys]) for path, keys in keys_by_path.items()]
        work = partial(_extract_ranges, replace(extractor, jobs=1))
        results = spread(work, items, sizes_of(keys_by_path), extractor.jobs, extractor.portable, _report_failure)
        for keys, features in zip(keys_by_path.values(), results, strict=True):
            yield from zip(keys, features, strict=True)


def _report_failure(item: tuple[Path, list[TimeRange]], reason: str) -> list[Features]:
    return [Features(Status.UNREADABLE, reason=reason)] * len(item[1])


def _extract_ranges(
    extractor: Extractor, item: tuple[Path, list[TimeRange]], encoders: Workers, _: Advance | None
) -> list[Features]:
    path, ranges = item
    failure = Features(Status.UNREADABLE)

    def decode() -> Iterator[tuple[int, Floats]]:
        nonlocal failure
        try:
            yield from decode_ranges(path, ranges)
        except UnreadableAudio as error:
            duration_s = error.duration_s if isinstance(error, RangeOverrunError) else None
            failure = Features(Status.UNREADABLE, duration_s, reason=str(error))

    features = dict(encoders.map(lambda clip: (clip[0], extractor.of_stream([clip[1]])), decode()))
    return [features.get(index, failure) for index in range(len(ranges))]
