"""Assigning segments to the recordings that they name."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from difflib import get_close_matches
from functools import cache
from pathlib import Path
from statistics import median

from emorank.audio.decode import SAMPLE_RATE, UnreadableAudio, decode_file
from emorank.errors import InputError, some_of
from emorank.progress import log
from emorank.ratings.names import endings, is_web_url, name_key, strip_url_query
from emorank.spans.span import Span

_MAX_OVERRUN_RATIO = 5
_SUSPICIOUS_LENGTH_S = 50  # a long segment in seconds, and a very short one in milliseconds


def spans_by_file(spans: Sequence[Span], files: Sequence[str]) -> dict[str, list[Span]]:
    """Each recording's segments. Segments that name none of `files` are counted in a warning."""
    by_ending = defaultdict(list)
    for file in files:
        for ending in endings(name_key(str(Path(file).absolute()))):
            by_ending[ending].append(file)
    # RTTM and the like cannot hold spaces, so their writers put underscores.
    by_escaped_ending = {ending.replace(" ", "_"): matches for ending, matches in by_ending.items() if " " in ending}

    @cache
    def find_files(name: str) -> Sequence[str]:
        key = name_key(strip_url_query(name).rpartition("/")[2] if is_web_url(name) else name)
        whole = by_ending.get(name_key(str(Path(name).absolute())))
        matches = (whole or by_ending.get(key) or by_escaped_ending.get(key, [])) if name else files
        if len(matches) > 1:
            raise InputError(
                f"The segments of {name or 'no named recording'} could belong to {some_of(matches)}. "
                "Score one recording at a time, or give each segment's path in a file column."
            )
        return matches

    assigned: dict[str, list[Span]] = {file: [] for file in files}
    for span in spans:
        for file in find_files(span.file):
            assigned[file].append(span)
    if any(assigned.values()):  # otherwise each recording is reported as having no segments
        _warn_of_unmatched(Counter(span.file for span in spans if not find_files(span.file)), files)
    _refuse_milliseconds(assigned)
    return assigned


def _warn_of_unmatched(counts: Counter[str], files: Sequence[str]) -> None:
    if not counts:
        return
    # A name that resembles a given recording's is likely a misspelling, so it is listed first.
    names = {Path(name_key(name)).name: name for name in counts}
    similar = [names[key] for file in files[:5] for key in get_close_matches(Path(name_key(file)).name, names, 1)]
    log.warning(
        "Not scoring %d of the segments, which name none of the given recordings: %s. Check their spelling.",
        counts.total(),
        some_of(dict.fromkeys([*similar, *counts])),
    )


def _refuse_milliseconds(assigned: Mapping[str, Sequence[Span]]) -> None:
    """Check long segments without a unit against one recording's length, since one table has one unit."""
    for file, spans in assigned.items():
        if not (spans and spans[0].is_unit_assumed and Path(file).is_file()):
            continue
        if median(span.end_s - span.start_s for span in spans) < _SUSPICIOUS_LENGTH_S:
            return
        last_end_s, duration_s = max(span.end_s for span in spans), 0.0
        try:
            for block in decode_file(Path(file)):
                duration_s += len(block) / SAMPLE_RATE
                if duration_s > last_end_s / _MAX_OVERRUN_RATIO:
                    return
        except UnreadableAudio:
            continue  # scoring reports it
        raise InputError(
            f"The segments of {file} run to {last_end_s:g}, but it lasts {duration_s:.1f} s, so their times look like "
            "milliseconds or samples. Name the columns with their unit, as in start_ms and end_ms."
        )
