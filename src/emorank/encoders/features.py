"""From a recording to feature vectors. Training and scoring both come through here."""

import hashlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from emorank.arrays import Floats
from emorank.audio.decode import SAMPLE_RATE, UnreadableAudio, decode_file
from emorank.audio.gate import LATEST_VAD_VERSION, VAD_VERSIONS, get_vad_version
from emorank.audio.swing import may_hold_speech
from emorank.audio.tracks import Track, cut_tracks
from emorank.audio.turns import TurnCutter
from emorank.audio.windows import SHORTEST, Cutter, EvenCutter, Window
from emorank.files import short_hash
from emorank.parallel import Workers
from emorank.progress import Advance, log
from emorank.spread import sizes_of, spread
from emorank.status import Status

Encode = Callable[[Floats], Floats]
AudioTransform = Callable[[Iterable[Floats]], Iterable[Floats]]

# The ways to find the windows of a clip. A model keeps to the one that it was trained with.
CUTTERS: dict[str, Callable[[], Cutter]] = {
    **{f"turns-{version}": partial(TurnCutter, vad_version=version) for version in VAD_VERSIONS},
    "ungated": EvenCutter,
    "swing": lambda: EvenCutter(may_hold_speech),
}


def cutting(guarded: bool, pipeline: int) -> str:
    return "ungated" if not guarded else "swing" if pipeline == 1 else f"turns-{get_vad_version(pipeline)}"


def status_of(length: int, heard: bool) -> Status:
    """Of `length` decoded samples."""
    return Status.OK if heard else Status.TOO_SHORT if length < SHORTEST else Status.NO_SPEECH


@dataclass(frozen=True)
class Features:
    """What came of one recording.

    Attributes:
        vector: The mean of its windows' features, weighted by their length; None unless the status is `ok`.
        sound: A hash of the decoded samples, the same for any lossless copy.
        reason: Why it is unreadable. With any other status, that the file is truncated.
        speech_s: The total duration of its windows.
    """

    status: Status
    duration_s: float | None = None
    vector: Floats | None = None
    sound: int = 0
    reason: str = ""
    speech_s: float = 0.0


class Heard(NamedTuple):
    """One window's features, and the samples that it runs between."""

    track: int
    start: int
    end: int
    vector: Floats


class Pool:
    """The mean of windows' features, weighted by their length."""

    def __init__(self) -> None:
        self._total: Floats = np.zeros(1)
        self._length = 0

    def add(self, heard: Heard) -> None:
        self._total = self._total + heard.vector.astype(np.float64) * (heard.end - heard.start)
        self._length += heard.end - heard.start

    @property
    def speech_s(self) -> float:
        return self._length / SAMPLE_RATE

    def mean(self) -> Floats | None:
        return (self._total / self._length).astype(np.float32) if self._length else None


def _report_failure(_: Path, reason: str) -> Features:
    return Features(Status.UNREADABLE, reason=reason)


@dataclass(frozen=True)
class Extractor:
    """Applies `encode` to the windows of recordings, on `jobs` cores.

    Attributes:
        cutting: One of `CUTTERS`.
        portable: Whether other processes may be given a copy.
        transform: Maps a recording's decoded blocks to the blocks to encode. Its repr is part of the cache key.
    """

    encode: Encode
    cutting: str = f"turns-{LATEST_VAD_VERSION}"
    jobs: int | None = None
    portable: bool = False
    transform: AudioTransform | None = None

    def of_stream(self, blocks: Iterable[Floats]) -> Features:
        with Workers(self.jobs) as encoders:
            return self._pool(blocks, encoders)

    def extract_file(self, path: Path) -> Features:
        with Workers(self.jobs) as encoders:
            return self._of_file(path, encoders, None)

    def of_files(self, paths: Sequence[Path]) -> Iterator[Features]:
        """Features in the order of `paths`."""
        return spread(self._of_file, paths, sizes_of(paths), self.jobs, self.portable, _report_failure)

    def encoded(self, windows: Iterable[tuple[int, Window]], encoders: Workers) -> Iterator[Heard]:
        def hear(numbered: tuple[int, Window]) -> Heard:
            track, (start, samples) = numbered
            return Heard(track, start, start + len(samples), self.encode(samples))

        return encoders.map(hear, windows, ahead=8)  # turns come several at once, with a wait between

    def _of_file(self, path: Path, encoders: Workers, _: Advance | None) -> Features:
        reasons: list[str] = []
        features = self._pool(decode_file(path, cut_short=reasons.append), encoders)
        if not reasons:
            return features
        log.warning("%s: %s.", path, reasons[0])
        return replace(features, reason=reasons[0])

    def _pool(self, blocks: Iterable[Floats], encoders: Workers) -> Features:
        digest, pool, length = hashlib.sha256(), Pool(), 0

        def hashed() -> Iterator[Floats]:
            nonlocal length
            for block in blocks:
                digest.update(block.data)
                length += len(block)
                yield block

        try:
            transformed = self.transform(hashed()) if self.transform else hashed()
            for heard in self.encoded(cut_tracks(transformed, [Track()], CUTTERS[self.cutting]), encoders):
                pool.add(heard)
        except UnreadableAudio as error:
            return Features(Status.UNREADABLE, reason=str(error))
        vector = pool.mean()
        status = status_of(length, vector is not None)
        return Features(status, length / SAMPLE_RATE, vector, short_hash(digest.digest()), speech_s=pool.speech_s)
