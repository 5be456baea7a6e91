"""Scores over time: the turns of a recording, or the user's own segments."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from emorank.arrays import Floats
from emorank.audio.decode import SAMPLE_RATE, InaccessibleAudio, UnreadableAudio, decode_file
from emorank.audio.gate import get_vad_version
from emorank.audio.tracks import Track, cut_tracks, peek_channels
from emorank.audio.turns import TurnCutter
from emorank.encoders.features import CUTTERS, Extractor, Pool, status_of
from emorank.model.emotions import Probabilities
from emorank.model.scores import Segment
from emorank.model.stored import Prediction, StoredModel
from emorank.parallel import Workers
from emorank.progress import Advance, log
from emorank.spans import Span
from emorank.status import Status

_OVERRUN_S = 0.5
_SETTLED = 300 * SAMPLE_RATE  # longer than any block, so a track that ended this long ago has given all its windows


@dataclass(frozen=True)
class Timeline:
    """One recording's segments, in the order of their starts. Iterating gives them.

    Attributes:
        reason: Why the recording is unreadable. With any other status, that it was cut short.
        accessible: False if the fault lay with the disk or the network, and not in the recording.
        overall: What `score` gives the whole recording, where that follows from its turns; otherwise None.
        overall_emotions: The same for the probabilities of named emotions.
    """

    file: str | None
    duration_s: float | None
    segments: Sequence[Segment]
    status: Status
    reason: str = ""
    accessible: bool = True
    overall: Mapping[str, float | None] | None = None
    overall_emotions: Probabilities | None = None

    def __iter__(self) -> Iterator[Segment]:
        return iter(self.segments)


@dataclass(frozen=True)
class Follower:
    """Scores streams turn by turn. With `apart`, their blocks are [samples, channels]."""

    stored: StoredModel
    extractor: Extractor
    apart: bool = False

    def of_file(
        self, file: str, encoders: Workers, spans: Sequence[Span] | None = None, advance: Advance | None = None
    ) -> Timeline:
        reasons: list[str] = []
        return self.of_stream(
            file, decode_file(Path(file), self.apart, reasons.append, advance), encoders, spans, reasons
        )

    def of_stream(
        self,
        file: str | None,
        blocks: Iterable[Floats],
        encoders: Workers,
        spans: Sequence[Span] | None = None,
        reasons: Sequence[str] = (),
    ) -> Timeline:
        """`reasons` may be added to while the blocks are read."""
        lengths, pool = [0], Pool()

        def counted() -> Iterator[Floats]:
            for block in blocks:
                lengths[0] += len(block)
                yield block

        try:
            if spans is None:
                segments = list(self.turns(file, counted(), encoders, pool=pool))
            else:
                segments = self._spans(file, counted(), spans, encoders, lengths)
        except UnreadableAudio as error:
            return Timeline(file, None, [], Status.UNREADABLE, str(error), not isinstance(error, InaccessibleAudio))
        segments.sort(key=lambda segment: (segment.start_s, segment.channel or 0))
        status = status_of(lengths[0], any(segment.status == Status.OK for segment in segments))
        as_scored = spans is None and not self.apart and self.extractor.cutting.startswith("turns")
        overall = self._predict_scores(pool) if as_scored else (None, None)
        return Timeline(file, lengths[0] / SAMPLE_RATE, segments, status, "".join(reasons), True, *overall)

    def turns(
        self,
        file: str | None,
        blocks: Iterable[Floats],
        encoders: Workers,
        live: bool = False,
        pool: Pool | None = None,
    ) -> Iterator[Segment]:
        channels, blocks = self._channels(blocks)
        make_cutter = partial(TurnCutter, live, get_vad_version(self.stored.encoder.pipeline))
        windows = cut_tracks(blocks, [Track(channel=channel) for channel in channels], make_cutter)
        for heard in self.extractor.encoded(windows, encoders):
            if pool:
                pool.add(heard)
            track, start, end, vector = heard
            channel = track + 1 if self.apart else None
            values, emotions = self.stored.predict_scores(vector, (end - start) / SAMPLE_RATE)
            yield Segment(file, start / SAMPLE_RATE, end / SAMPLE_RATE, values, channel, emotions=emotions)

    def _predict_scores(self, pool: Pool) -> Prediction:
        return self.stored.predict_scores(pool.mean(), pool.speech_s)

    def _spans(
        self, file: str | None, blocks: Iterable[Floats], spans: Sequence[Span], encoders: Workers, length: list[int]
    ) -> list[Segment]:
        """Each is scored as a clip of its own would be. Only its scores are held once the stream has passed it."""
        channels, blocks = self._channels(blocks)
        if self.apart and (most := max((span.channel or 1 for span in spans), default=1)) > len(channels):
            raise UnreadableAudio(f"its segments name channel {most}, and it has only {len(channels)}")
        pairs = [(s, c) for s in spans for c in channels if c is None or s.channel in (None, c + 1)]
        tracks = [Track(round(s.start_s * SAMPLE_RATE), round(s.end_s * SAMPLE_RATE), c) for s, c in pairs]
        pools: dict[int, Pool] = defaultdict(Pool)
        scored = {}
        for heard in self.extractor.encoded(cut_tracks(blocks, tracks, CUTTERS[self.extractor.cutting]), encoders):
            pools[heard.track].add(heard)
            for passed in [number for number in pools if tracks[number].end < heard.start - _SETTLED]:
                scored[passed] = self._predict_scores(pools.pop(passed))
        scored |= {number: self._predict_scores(pool) for number, pool in pools.items()}
        unscored = self._predict_scores(Pool())

        if late := sum(span.end_s > length[0] / SAMPLE_RATE + _OVERRUN_S for span in spans):
            log.warning("%s ends at %.1f s, before %d of its segments do.", file, length[0] / SAMPLE_RATE, late)
        return [
            Segment(
                file,
                span.start_s,
                span.end_s,
                scored.get(number, unscored).values,
                None if channel is None else channel + 1,
                status_of(min(track.end, length[0]) - track.start, number in scored),
                span.labels,
                scored.get(number, unscored).emotions,
            )
            for number, ((span, channel), track) in enumerate(zip(pairs, tracks, strict=True))
        ]

    def _channels(self, blocks: Iterable[Floats]) -> tuple[Sequence[int | None], Iterable[Floats]]:
        return peek_channels(blocks) if self.apart else ([None], blocks)
