"""Reading the annotation formats of speech tools: NIST's RTTM, CTM and STM, Kaldi's, Audacity's and Praat's."""

import re
from collections.abc import Iterator
from pathlib import Path

from emorank.errors import InputError
from emorank.progress import log
from emorank.ratings.sheet import open_text
from emorank.spans.span import Span, locate_errors, parse_channel, parse_range_s

# The fields around the times show where a file's name ends, so that it and the speaker's may hold spaces.
_RTTM_FIELD = r"(?:<NA>|-?[\d.]+)"
_RTTM = re.compile(rf"SPEAKER (.+?) (\S+) (\S+) (\S+) <NA> <NA> (.+?)(?: {_RTTM_FIELD}){{0,2}}")
_RTTM_BY_POSITION = re.compile(r"SPEAKER (\S+) (\S+) (\S+) (\S+)(?: \S+ \S+ (\S+))?(?: \S+){0,2}")
_TIMES = r"(\d[\d.]*) (\d[\d.]*)"
_CTM = re.compile(rf"(.+?) (\d{{1,2}}|[A-Z]) {_TIMES} (\S+)(?: .*)?")
_STM = re.compile(rf"(.+?) (\d{{1,2}}|[A-Z]) (\S+) {_TIMES}(?: <\S*>)?(?: (.*))?")
_KALDI = re.compile(rf"(\S+) (\S+) {_TIMES}(?: (\d+))?")
# Praat reads only strings, flags and free-standing numbers, which makes its long and short text formats the same.
_PRAAT_TOKEN = re.compile(r'"((?:[^"]|"")*+)"|(?<!\S)(-?\d[\d.]*+(?:e[-+]?\d+)?|<\w+>)(?!\S)|!.*')


def _read_records(path: Path) -> Iterator[tuple[int, str]]:
    """Numbered lines with single spaces between their fields, without blank lines and `;;` comments."""
    lines = (" ".join(line.split()) for line in open_text(path))
    return ((number, line) for number, line in enumerate(lines, 1) if line and not line.startswith(";;"))


def _split_fields(line: str, example: str, *patterns: re.Pattern[str]) -> tuple[str, ...]:
    for pattern in patterns:
        if match := pattern.fullmatch(line):
            return match.groups("")
    raise InputError(f"cannot read {line[:200]!r}. It should read like {example!r}")


def _parse_nist_channel(text: str) -> int | None:
    return parse_channel(text.lstrip("0"))  # some tools write 0 where they mean no channel in particular


def read_rttm(path: Path) -> Iterator[Span]:
    example = "SPEAKER call 1 0.5 3.5 <NA> <NA> ann <NA> <NA>"
    for number, line in _read_records(path):
        if line.startswith("SPEAKER"):
            with locate_errors(path, number):
                file, channel, start, duration, speaker = _split_fields(line, example, _RTTM, _RTTM_BY_POSITION)
                yield Span(
                    *parse_range_s(start, None, duration), file, _parse_nist_channel(channel), {"speaker": speaker}
                )


def read_ctm(path: Path) -> Iterator[Span]:
    for number, line in _read_records(path):
        with locate_errors(path, number):
            file, channel, start, duration, word = _split_fields(line, "call 1 0.5 0.3 hello", _CTM)
            yield Span(*parse_range_s(start, None, duration), file, _parse_nist_channel(channel), {"text": word})


def read_stm(path: Path) -> Iterator[Span]:
    for number, line in _read_records(path):
        with locate_errors(path, number):
            file, channel, speaker, start, end, text = _split_fields(line, "call 1 ann 0.5 4.0 hello there", _STM)
            yield Span(
                *parse_range_s(start, end), file, _parse_nist_channel(channel), {"speaker": speaker, "text": text}
            )


def read_kaldi_segments(path: Path) -> Iterator[Span]:
    for number, line in _read_records(path):
        with locate_errors(path, number):
            utterance, file, start, end, channel = _split_fields(line, "utterance-1 call 0.5 4.0", _KALDI)
            yield Span(*parse_range_s(start, end), file, int(channel[:4]) + 1 if channel else None, {"id": utterance})


def is_audacity(path: Path) -> bool:
    first_line = next((line for line in open_text(path) if line.strip()), "")
    return bool(re.match(r"[\d.,]+\t[\d.,]+\s", first_line + "\n"))


def read_audacity(path: Path) -> Iterator[Span]:
    for number, line in enumerate(open_text(path), 1):
        if line.strip() and not line.startswith("\\"):  # such a line gives the label above a range of frequencies
            start, end, label, *_ = line.rstrip("\r\n").split("\t") + [""] * 2
            with locate_errors(path, number):
                yield Span(*parse_range_s(start, end), labels={"label": label})


def read_textgrid(path: Path) -> Iterator[Span]:
    """The labelled intervals of every interval tier. Praat fills the gaps between them with unlabelled ones."""
    text = open_text(path).read()
    tokens = (match[2] or match[1].replace('""', '"') for match in _PRAAT_TOKEN.finditer(text) if match.lastindex)

    def take(count: int) -> list[str]:
        return [next(tokens) for _ in range(count)]

    intervals: list[tuple[str, int, list[str]]] = []
    try:
        _, object_class, _, _, has_tiers = take(5)
        if object_class != "TextGrid":
            raise ValueError(object_class)
        for _ in range(int(next(tokens)) if has_tiers == "<exists>" else 0):
            tier_class, tier, _, _, size = take(5)
            entries = [take(3 if tier_class == "IntervalTier" else 2) for _ in range(int(size))]
            if tier_class == "IntervalTier":
                intervals += [(tier, number, entry) for number, entry in enumerate(entries, 1) if entry[2].strip()]
            else:
                log.warning("%s: the tier %r is left out, since its points have no length.", path, tier)
        if next(tokens, None) is not None:
            raise ValueError("more entries than the declared sizes")
    except (StopIteration, ValueError) as error:
        raise InputError(f"{path} is not a complete TextGrid. In Praat, use Save as text file.") from error
    for tier, number, (start, end, label) in intervals:
        try:
            yield Span(*parse_range_s(start, end), labels={"tier": tier, "text": label.strip()})
        except InputError as error:
            raise InputError(f"{path}, tier {tier!r}, interval {number}: {error}.") from error
