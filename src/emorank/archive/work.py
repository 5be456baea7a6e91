"""What is done for each recording, on this machine and on a cluster alike."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from emorank.archive.place import local_audio
from emorank.archive.sources import UNKNOWN, Found
from emorank.arrays import Floats
from emorank.files import content_hash
from emorank.model.timeline import Follower
from emorank.parallel import Workers
from emorank.progress import Advance
from emorank.spread import spread
from emorank.status import TRUNCATED, Status


@dataclass(frozen=True)
class Outcome:
    """One recording's entry in the catalogue, and its turns.

    Attributes:
        recording: A hash of the file's bytes, which stands for it in the parts.
        turns: [turns, 3 + score columns]: the channel or 0, start, end, scores and probabilities.
    """

    found: Found
    recording: int
    duration_s: float | None
    status: str
    reason: str
    turns: Floats = field(default_factory=lambda: np.empty((0, 0)))


def work_through(files: Sequence[Found], follower: Follower, advance: Advance | None = None) -> Iterator[Outcome]:
    sizes, extractor = [max(found.size, 0) for found in files], follower.extractor
    return spread(
        partial(_outcome, follower), files, sizes, extractor.jobs, extractor.portable, _report_failure, advance
    )


def recording_of(found: Found) -> int:
    """0 if it cannot be read."""
    try:
        with local_audio(found.file) as path:
            return content_hash(path)
    except OSError:
        return 0


def _out_of_reach(file: str, reason: str) -> Outcome:
    """Its unknown size makes the next run try again."""
    return Outcome(Found(file, UNKNOWN, UNKNOWN), 0, None, Status.UNREADABLE.value, reason)


def _report_failure(found: Found, reason: str) -> Outcome:
    return _out_of_reach(found.file, reason)


def _outcome(follower: Follower, found: Found, encoders: Workers, advance: Advance | None) -> Outcome:
    try:
        with local_audio(found.file) as path:
            recording = content_hash(path)
            timeline = follower.of_file(str(path), encoders, advance=advance)
    except OSError as error:
        return _out_of_reach(found.file, str(error.strerror or error).lower())
    if not timeline.accessible:
        return _out_of_reach(found.file, timeline.reason)
    status = TRUNCATED if timeline.reason and timeline.status != Status.UNREADABLE else timeline.status.value
    turns = np.array(
        [(t.channel or 0, t.start_s, t.end_s, *t.values.values(), *t.emotions.values()) for t in timeline], float
    )
    if len(turns):  # rounded probabilities take half the space in Parquet
        probabilities = turns[:, 3 + len(follower.stored.attributes) :]
        probabilities[:] = probabilities.round(4)
    return Outcome(found, recording, timeline.duration_s, status, timeline.reason, turns)
