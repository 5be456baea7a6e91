"""A model ready for use."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from emorank.arrays import Floats
from emorank.audio.decode import decode_array, decode_chunks, decode_file
from emorank.audio.find import expand_paths
from emorank.audio.gate import get_vad_version
from emorank.encoders.encoder import GPU_JOBS, Encoder
from emorank.encoders.features import Extractor, Features, cutting
from emorank.errors import InputError, UsageError, check_choice, some_of
from emorank.files import PathLike
from emorank.model.emotions import EMOTION_COLUMN, get_probability_columns
from emorank.model.scores import Score, Scores, Segment, rank_scores
from emorank.model.source import Source, find_model
from emorank.model.stored import StoredModel
from emorank.model.timeline import Follower, Timeline
from emorank.parallel import Workers
from emorank.progress import Advance, log, meter, track
from emorank.spans import Span, read_spans, spans_by_file
from emorank.spread import sizes_of, spread
from emorank.status import Status
from emorank.tables import printable

Audio = PathLike | ArrayLike


class Model:
    """Scores, ranks and compares recordings. Get one from `load` or `train`. Threads may share it.

    Attributes:
        attributes: What it scores, such as arousal, valence and dominance.
        scale: The scale of its scores; None if it gives percentiles.
        emotions: The named emotions that it gives probabilities for; empty if it has no emotion head.
    """

    def __init__(self, stored: StoredModel, source: Source, jobs: int | None, device: str) -> None:
        self.stored, self.source, self.name, self.jobs, self.device = stored, source, source.name, jobs, device
        self.attributes, self.scale, self.emotions = stored.attributes, stored.scale, stored.emotions

    def __repr__(self) -> str:
        return f"<emorank.Model {self.name}: {', '.join(self.attributes)} on {self.scale or 'percentiles'}>"

    @cached_property
    def encoder(self) -> Encoder:
        """Opened on first use, which downloads and compiles it if it is not in the cache."""
        return Encoder(self.stored.encoder, self.device == "cuda")

    @property
    def vad_version(self) -> int:
        """The version of the voice activity detector that finds its turns."""
        return get_vad_version(self.stored.encoder.pipeline)

    def with_jobs(self, jobs: int | None) -> Model:
        """The same model on another number of cores. The two share their encoder."""
        other = Model(self.stored, self.source, jobs, self.device)
        other.encoder = self.encoder
        return other

    def score(self, audio: Audio, sample_rate: int | None = None, *, channel_axis: int | None = None) -> Score:
        """Score a file, or an array of samples with its rate. Bad audio gets a status, not an exception.

        Args:
            channel_axis: The array's axis of channels. It is needed for more than two, which could be a batch.
        """
        return self._score(_file_name(audio), self._hear(audio, sample_rate, channel_axis))

    def score_files(self, paths: PathLike | Iterable[PathLike]) -> Iterator[Score]:
        """Score files, and the audio in folders, on every core. Results come lazily and in order."""
        files = expand_paths(paths)
        heard = self._extractor().of_files([Path(file) for file in files])
        for file, features in zip(files, track(heard, "Scoring", len(files), "file"), strict=True):
            yield self._score(file, features)

    def rank(
        self, paths: PathLike | Iterable[PathLike], by: str, top: int | None = None, lowest: bool = False
    ) -> list[Score]:
        """Score files and folders and sort them by one attribute, as `rank_scores` does."""
        return rank_scores(self.score_files(paths), self.attribute(by), top, lowest)

    def compare(
        self, first: Audio, second: Audio, sample_rate: int | None = None, *, channel_axis: int | None = None
    ) -> dict[str, float]:
        """For each attribute, the probability that listeners would rate `first` above `second`."""
        if self.stored.record.get("uncalibrated"):
            log.warning("%s came with no ratings to calibrate on, so these probabilities are rough.", self.name)
        scores = []
        for audio in (first, second):
            features = self._hear(audio, sample_rate, channel_axis)
            if features.vector is None:
                why = f"{features.status}: {features.reason}" if features.reason else features.status
                raise InputError(f"Cannot compare {_file_name(audio) or 'the array'}, which has no score ({why}).")
            scores.append(self.stored.head(features.vector, features.speech_s))
        return dict(zip(self.attributes, self.stored.head.preference(*scores).tolist(), strict=True))

    def timeline(
        self,
        audio: Audio,
        sample_rate: int | None = None,
        *,
        channels: bool = False,
        segments: PathLike | Sequence[Span] | None = None,
        channel_axis: int | None = None,
    ) -> Timeline:
        """Score each turn of speech in a file or an array. Bad audio gets a status, not an exception.

        Args:
            channels: Score each channel by itself, as for the two sides of a call.
            segments: Score these in place of the turns: `Span`s, or a file that `read_spans` reads.
            channel_axis: As in `score`.
        """
        if (file := _file_name(audio)) is not None and not Path(file).is_dir():
            (timeline,) = self.timelines(file, channels=channels, segments=segments)
            return timeline
        blocks, spans = _decoded(audio, sample_rate, channels, channel_axis), _spans(segments)
        with Workers(self.jobs) as encoders:
            return self.follower(channels).of_stream(file, blocks, encoders, spans)

    def timelines(
        self,
        paths: PathLike | Iterable[PathLike],
        *,
        channels: bool = False,
        segments: PathLike | Sequence[Span] | None = None,
    ) -> Iterator[Timeline]:
        """The same for files and folders, on every core. Results come lazily and in order."""
        files, spans, follower = expand_paths(paths), _spans(segments), self.follower(channels)
        by_file = {} if spans is None else spans_by_file(spans, files)
        items, sizes = [(file, by_file.get(file)) for file in files], sizes_of(files)
        work = partial(_follow, follower, some_of(dict.fromkeys(span.file for span in spans or ())))
        with meter("Scoring", sum(sizes)) as advance:
            yield from spread(work, items, sizes, self.jobs, self.encoder.portable, _report_failure, advance)

    def stream(self, chunks: Iterable[ArrayLike], sample_rate: int, *, channels: bool = False) -> Iterator[Segment]:
        """Score audio as it arrives, in chunks of any length shaped [samples] or [samples, channels].

        Each turn is yielded about two seconds after it ends, without waiting for further chunks.
        """
        blocks = decode_chunks(chunks, sample_rate, channels)
        with Workers(1) as encoders:  # more would read ahead, and hold a finished turn back
            yield from self.follower(channels).turns(None, blocks, encoders, live=True)

    def follower(self, channels: bool) -> Follower:
        return Follower(self.stored, self._extractor(), channels)

    def intervals(self, scored: Scores) -> dict[str, float | None]:
        """The range that should hold listeners' mean rating nine times in ten: `arousal_low`, `arousal_high`, …"""
        names = self.interval_columns()
        if None in scored.values.values():
            return dict.fromkeys(names)
        ends = self.stored.intervals(np.array([scored[name] for name in self.attributes]))
        return dict(zip(names, ends.ravel().tolist(), strict=True))

    def interval_columns(self) -> list[str]:
        if "errors" not in self.stored.head.tensors:
            raise UsageError(f"{self.name} has no intervals. A model gets them when it is trained on a rating scale.")
        return [f"{name}_{end}" for name in self.attributes for end in ("low", "high")]

    def get_emotion_columns(self) -> list[str]:
        """`emotion`, `p_angry`, `p_happy` and so on. Raises `UsageError` if the model has no emotion head."""
        if not self.emotions:
            raise UsageError(
                f"The model {Path(self.name).name} has no emotion head, so it cannot name emotions. "
                "Use the model fast, default or accurate, or train one with --emotion-column."
            )
        return [EMOTION_COLUMN, *get_probability_columns(self.emotions)]

    def attribute(self, name: str) -> str:
        """The model's spelling of an attribute, or an error that lists those it has."""
        return check_choice("attribute", name, self.attributes)

    def _extractor(self) -> Extractor:
        cuts = cutting(self.stored.guarded, self.stored.encoder.pipeline)
        return Extractor(self.encoder.encode, cuts, self.jobs, self.encoder.portable)

    def _hear(self, audio: Audio, sample_rate: int | None, channel_axis: int | None) -> Features:
        if (file := _file_name(audio)) is not None:
            return self._extractor().extract_file(Path(file))
        return self._extractor().of_stream(_decoded(audio, sample_rate, False, channel_axis))

    def _score(self, file: str | None, features: Features) -> Score:
        values, emotions = self.stored.predict_scores(features.vector, features.speech_s)
        return Score(file, features.duration_s, values, features.status, features.reason, emotions)


def load(
    model: PathLike | None = None,
    *,
    jobs: int | None = None,
    precision: str | None = None,
    device: str = "cpu",
    guarded: bool = True,
) -> Model:
    """Open a built-in model by name, a model folder, or a model on the hub.

    Args:
        jobs: The cores to use; all by default. It never changes a score.
        precision: `fp32` or `int8`, in place of the one that the model was trained with.
        device: `cuda` runs the unquantised encoder on a GPU in half precision, and needs the `train` extra.
        guarded: False scores any sound and leaves scores unbounded, as other people's code does with their models.
    """
    if (device := check_choice("device", device, ("cpu", "cuda"))) == "cuda":
        precision, jobs = check_choice("precision on CUDA", precision or "fp32", ["fp32"]), jobs or GPU_JOBS
    source = find_model(None if model is None else os.fspath(model))
    stored = source.read(precision)
    if licence := stored.record.get("licence"):
        log.warning("%s: %s", source.name, printable(str(licence)))
    return Model(replace(stored, guarded=stored.guarded and guarded), source, jobs, device)


def _follow(
    follower: Follower, named: str, item: tuple[str, list[Span] | None], encoders: Workers, advance: Advance | None
) -> Timeline:
    file, spans = item
    if spans == []:
        return Timeline(file, None, [], Status.UNREADABLE, f"the segments given are for other recordings: {named}")
    return follower.of_file(file, encoders, spans, advance)


def _report_failure(item: tuple[str, list[Span] | None], reason: str) -> Timeline:
    return Timeline(item[0], None, [], Status.UNREADABLE, reason)


def _decoded(audio: Audio, sample_rate: int | None, apart: bool, channel_axis: int | None) -> Iterator[Floats]:
    if (file := _file_name(audio)) is not None:
        return decode_file(Path(file), apart)
    if sample_rate is None:
        raise UsageError("An array needs its sample_rate, as in model.score(samples, sample_rate=44100).")
    return decode_array(audio, sample_rate, apart, channel_axis)


def _spans(segments: PathLike | Sequence[Span] | None) -> Sequence[Span] | None:
    return read_spans(segments) if isinstance(segments, str | os.PathLike) else segments


def _file_name(audio: Audio) -> str | None:
    return str(os.fspath(audio)) if isinstance(audio, str | os.PathLike) else None
