"""Reading SubRip and WebVTT cues."""

import html
import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path

from emorank.errors import InputError
from emorank.ratings.sheet import open_text
from emorank.spans.span import Span, locate_errors, parse_range_s

_TIMESTAMP = r"(?:\d{1,4}:)?\d{1,2}:\d\d[.,]\d{1,6}"
_TIMING = re.compile(rf"\s*{_TIMESTAMP}\s*-->\s*{_TIMESTAMP}(\s.*)?")
_TIMING_LIKE = re.compile(r"\s*[^\s:]{0,12}\d:\d.*[-–—] ?>")
_VTT_BLOCK = re.compile(r"(WEBVTT|NOTE|STYLE|REGION)\b")
_VOICE = re.compile(r"<v(?:\.[^\s<>]*)?\s([^<>]*)>")
# Text such as <laughs> is not a tag of either format, and stays. SubRip files also hold SSA overrides: {\an8}.
_MARKUP = re.compile(
    rf"<rt>[^<]*|</?(?:[bcisuv]|font|lang|ruby|rt|span)(?:[.\s][^<>]*)?>|<{_TIMESTAMP}>|\{{\\[^{{}}]*\}}", re.IGNORECASE
)


def read_subtitles(path: Path) -> Iterator[Span]:
    is_vtt = path.suffix.lower() == ".vtt"
    lines = [line.rstrip("\r\n") for line in open_text(path)]
    for index, next_index in pairwise([*_find_timings(lines, is_vtt), None]):
        assert index is not None
        start, arrow, rest = lines[index].partition("-->")
        payload = " ".join(_trim_payload(lines[index + 1 : next_index], is_vtt, next_index is None))
        voices = dict.fromkeys(html.unescape(voice).strip() for voice in _VOICE.findall(payload))
        text = " ".join(html.unescape(_MARKUP.sub("", re.sub(r"<br ?/?>", " ", payload))).split())
        with locate_errors(path, index + 1):
            if not arrow:
                raise InputError(f"cannot read {lines[index][:200]!r}. Write --> between the two times")
            labels = {"text": text} | ({"speaker": ", ".join(voices)} if voices else {})
            yield Span(*parse_range_s(start, next(iter(rest.split()), "")), labels=labels)


def _find_timings(lines: Sequence[str], is_vtt: bool) -> Iterator[int]:
    """Indices of the timing lines: well-formed ones anywhere, and malformed ones where a cue must have its own."""
    block_start, has_timing = 0, False
    for index, line in enumerate(lines):
        if not (line if is_vtt else line.strip()):  # in WebVTT, a line of spaces is part of its cue
            block_start, has_timing = index + 1, False
            continue
        is_cue_start = index - block_start < 2 and not has_timing and not _VTT_BLOCK.match(lines[block_start])
        follows_number = index > block_start and lines[block_start].strip().isdecimal()
        if _TIMING.fullmatch(line) or (
            is_cue_start and (_TIMING_LIKE.match(line) or (follows_number and "-->" in line))
        ):
            has_timing = True
            yield index


def _trim_payload(lines: list[str], is_vtt: bool, is_last: bool) -> list[str]:
    """A cue's text, from all the lines between its timing and the next cue's."""
    if is_vtt and "" in lines:
        return lines[: lines.index("")]
    if is_last or not lines:
        return lines
    has_identifier = len(lines) > 1 and not lines[-2].strip()
    return lines[:-1] if (lines[-1].strip().isdecimal() and not is_vtt) or has_identifier else lines
