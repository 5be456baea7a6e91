"""Ratings joined with their audio. Every array here has one entry per clip of the ratings, used or not."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from emorank.arrays import Floats, Ints, Mask, Texts
from emorank.encoders.cache import cached_features
from emorank.encoders.encoder import Encoder
from emorank.encoders.features import AudioTransform, Extractor, Features, cutting
from emorank.encoders.spec import PIPELINE
from emorank.encoders.time_ranges import WHOLE_FILE
from emorank.errors import InputError, some_of
from emorank.files import PathLike
from emorank.progress import log
from emorank.ratings.locate import locate_audio
from emorank.ratings.names import format_clip_name
from emorank.ratings.table import Ratings
from emorank.status import Status

MISSING_AUDIO = "missing_audio"
_PRECUT_TOLERANCE_S = 0.25


@dataclass(frozen=True)
class Corpus:
    """The clips of `ratings`, as one encoder heard them.

    Attributes:
        status: [clips] a `Status`, or `missing_audio` for a clip that has no file or was not asked for.
        features: [clips, size], zeros unless the status is `ok`.
        hashes: [clips, 2] of the file's bytes (with the time range, for a part of a file) and of its decoded samples.
        speech_s: [clips] the duration of the audio that the features come from.
        time_ranges_s: [clips, 2] the part of its file that each clip is; 0 and infinity for all of it.
    """

    ratings: Ratings
    paths: list[Path | None]
    status: Texts
    duration_s: Floats
    features: Floats
    hashes: Ints
    cutting: str
    speech_s: Floats
    time_ranges_s: Floats

    @property
    def usable(self) -> Mask:
        return np.asarray(self.status == Status.OK.value)

    @property
    def sounds(self) -> Ints:
        """[clips] equal for clips with the same audio; 0 for those that cannot be used."""
        return np.asarray(self.hashes[:, 1] * self.usable)

    def left_out(self, among: Mask) -> dict[str, int]:
        """How many of some clips cannot be used, by reason."""
        return dict(Counter(self.status[among & ~self.usable]))


def find_audio(ratings: Ratings, audio: PathLike, wanted: Mask) -> list[Path | None]:
    """The wanted clips' files. Missing ones are reported, and it is an error if all are."""
    paths = [path if want else None for path, want in zip(locate_audio(ratings, audio), wanted, strict=True)]
    absent = [clip for clip in np.flatnonzero(wanted) if paths[clip] is None]
    if absent:
        message = (
            f"No audio under {audio} for {len(absent):,} of {wanted.sum():,} clips: "
            f"{some_of((f'{ratings.clips[clip]} ({ratings.origins[clip]})' for clip in absent), 3)}. "
            "Check --audio; folders in a name must match."
        )
        if len(absent) == wanted.sum():
            raise InputError(message)
        log.warning("%s They are left out.", message)
    return paths


def _nothing(_: Floats) -> Floats:
    return np.zeros(1, np.float32)


def hear(
    ratings: Ratings,
    paths: list[Path | None],
    encoder: Encoder | None,
    gate: bool,
    jobs: int | None,
    transform: AudioTransform | None = None,
) -> Corpus:
    """Compute or recall the features of `paths`. With no encoder, only their status, length and hashes.

    With a `transform`, they are the features of each clip's transformed audio, and unusable clips are not reported.
    """
    clips = [clip for clip, path in enumerate(paths) if path is not None]
    cuts = cutting(gate, encoder.spec.pipeline if encoder else PIPELINE)
    extractor = Extractor(
        encoder.encode if encoder else _nothing, cuts, jobs, not encoder or encoder.portable, transform
    )
    key = encoder.spec.fingerprint if encoder else f"survey-{PIPELINE}"
    files, time_ranges_s = [path for path in paths if path is not None], ratings.time_ranges_s.copy()
    for _ in range(2):  # the second pass finds all but the precut files in the cache
        ranges = [(start_s, end_s) for start_s, end_s in time_ranges_s[clips].tolist()]
        found, file_hashes = cached_features(files, extractor, key, ranges)
        if not (precut := _find_precut_clips(ratings, dict(zip(clips, found, strict=True)))):
            break
        time_ranges_s[precut] = WHOLE_FILE

    status = np.full(len(paths), MISSING_AUDIO, object)
    duration_s, hashes = np.zeros(len(paths)), np.zeros((len(paths), 2), np.int64)
    features = np.zeros((len(paths), encoder.size if encoder else 1), np.float32)
    speech_s, problems = np.zeros(len(paths)), []
    for clip, heard, file_hash in zip(clips, found, file_hashes, strict=True):
        status[clip], duration_s[clip] = heard.status.value, heard.duration_s or 0
        hashes[clip] = file_hash, heard.sound
        if heard.vector is not None:
            features[clip], speech_s[clip] = heard.vector, heard.speech_s
        else:
            name = format_clip_name(str(paths[clip]), *time_ranges_s[clip])
            problems.append(f"{name} ({heard.reason or heard.status})")
    if problems and not transform:
        log.warning("Leaving out %d of the clips: %s.", len(problems), some_of(problems))
    return Corpus(ratings, paths, status, duration_s, features, hashes, cuts, speech_s, time_ranges_s)


def _find_precut_clips(ratings: Ratings, features: Mapping[int, Features]) -> list[int]:
    """Clips whose file has been cut to their range already, so that their times refer to another recording."""
    overruns = {clip: each.duration_s for clip, each in features.items() if each.status == Status.UNREADABLE}
    clip_counts = Counter(ratings.files) if overruns else Counter()
    lengths_s = np.diff(ratings.time_ranges_s)[:, 0]
    return [
        clip
        for clip, duration_s in overruns.items()
        if duration_s
        and abs(duration_s - lengths_s[clip]) < _PRECUT_TOLERANCE_S
        and clip_counts[ratings.files[clip]] == 1
    ]
