"""Choosing the reader for a file of segments."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

from emorank.errors import InputError
from emorank.files import PathLike
from emorank.ratings.sheet import text_errors
from emorank.spans import annotations, subtitles, tabular
from emorank.spans.span import Span

_READERS: dict[str, Callable[[Path], Iterator[Span]]] = {
    ".rttm": annotations.read_rttm,
    ".ctm": annotations.read_ctm,
    ".stm": annotations.read_stm,
    ".textgrid": annotations.read_textgrid,
    ".srt": subtitles.read_subtitles,
    ".vtt": subtitles.read_subtitles,
    ".json": tabular.read_json,
}


def read_spans(path: PathLike) -> list[Span]:
    """Read segments in any of the formats that docs/segments.md lists. All get the same label keys."""
    path = Path(path)
    with text_errors(path):
        spans = list(_choose_reader(path)(path))
    if not spans:
        raise InputError(f"{path} holds no segments. Check that its ending names its format.")
    blank_labels = dict.fromkeys((key for span in spans for key in span.labels), "")
    return [
        span if len(span.labels) == len(blank_labels) else replace(span, labels={**blank_labels, **span.labels})
        for span in spans
    ]


def _choose_reader(path: Path) -> Callable[[Path], Iterator[Span]]:
    if path.name == "segments":
        return annotations.read_kaldi_segments
    if path.suffix.lower() == ".txt" and annotations.is_audacity(path):
        return annotations.read_audacity
    return _READERS.get(path.suffix.lower(), tabular.read_table)
