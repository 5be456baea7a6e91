"""Segments as WebVTT cues and as Audacity's labels."""

import html
from collections.abc import Iterable, Iterator

from emorank.model.scores import Segment
from emorank.tables import printable


def webvtt(segments: Iterable[Segment]) -> Iterator[str]:
    """The text of a subtitle file, a cue at a time."""
    yield "WEBVTT\n\n"
    for segment in segments:
        yield f"{_clock(segment.start_s)} --> {_clock(segment.end_s)}\n{html.escape(_text(segment), False)}\n\n"


def audacity_labels(segments: Iterable[Segment]) -> Iterator[str]:
    """The lines of a file for File > Import > Labels."""
    return (f"{segment.start_s:.6f}\t{segment.end_s:.6f}\t{_text(segment)}\n" for segment in segments)


def _text(segment: Segment) -> str:
    who = [f"channel {segment.channel}"] * bool(segment.channel) + [str(x) for x in segment.labels.values() if x]
    scores = ", ".join(f"{name} {value:.1f}" for name, value in segment.values.items() if value is not None)
    return printable(": ".join([*who, scores or segment.status]))


def _clock(seconds: float) -> str:
    minutes, milliseconds = divmod(round(seconds * 1000), 60_000)
    return f"{minutes // 60:02}:{minutes % 60:02}:{milliseconds / 1000:06.3f}"
