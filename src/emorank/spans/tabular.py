"""Reading segments from tables, and from the JSON of speech recognisers."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from emorank.arrays import Floats
from emorank.errors import InputError
from emorank.progress import log
from emorank.ratings.header import Header, is_summary, plain
from emorank.ratings.sheet import Sheet, build_sheet, open_text, read_sheet
from emorank.ratings.sheet.records import tabulate_records
from emorank.ratings.times import TimeColumns, find_time_columns, get_unit_s, parse_time_s, read_time_ranges
from emorank.spans.span import Span, locate_errors, parse_channel

_SPOKEN = ("text", "word", "token", "transcript", "label")  # in such a column, "total" may be what was said
_NEVER_NAMES = ("total", "totals", "grandtotal", "average")
_MIN_WHISPER_LENGTH_MS = 500


def read_table(path: Path) -> Iterator[Span]:
    def is_header(names: Sequence[str]) -> bool:
        return find_time_columns(Header(str(path), names)) is not None or _is_nemo(names)

    return _make_spans(path, read_sheet(path, is_header, "start and end columns"))


def read_json(path: Path) -> Iterator[Span]:
    """Read the document of Whisper, WhisperX, whisper.cpp or a transformers pipeline; or else a table."""
    try:
        document = json.load(open_text(path))
    except ValueError, RecursionError:
        document = None  # it may be JSON Lines
    keys = ("segments", "chunks", "transcription") if isinstance(document, dict) else ()
    entries = next((document[key] for key in keys if isinstance(document.get(key), list)), None)
    if entries is None:
        return read_table(path)
    records = [(number, _convert_entry(entry)) for number, entry in enumerate(entries, 1)]
    (_, header), *rows = tabulate_records(lambda: records)
    return _make_spans(path, build_sheet(str(path), header, rows)) if rows else iter(())


def _convert_entry(entry: Any) -> dict[str, Any]:
    """The times, speaker and text of a recogniser's segment, without its tokens and probabilities."""
    match entry:
        case {"offsets": {"from": start, "to": end}}:
            times = {"start_ms": start, "end_ms": end}
        case {"timestamp": [start, end]} | {"start": start, "end": end}:
            times = {"start": start, "end": end}
        case _:
            return {"start": "NA", "end": "NA"}  # reported with its number as a segment without times
    return times | {key: entry[key] for key in ("speaker", "text") if key in entry}


def _is_nemo(names: Sequence[str]) -> bool:
    return {"audio_filepath", "duration"} <= set(names)


def _make_spans(path: Path, sheet: Sheet) -> Iterator[Span]:
    header = Header(sheet.source, sheet.header)
    if (times := find_time_columns(header)) is None:  # a NeMo manifest in which no row has an offset
        zeros = sheet.columns[0].map(lambda _: "0")
        yield from _make_spans(path, replace(sheet, header=[*sheet.header, "offset"], columns=[*sheet.columns, zeros]))
        return
    file_index = header.find_any([*header.spellings("file"), "recordingid"])
    channel_index = header.find_any(["channel"])
    used = {*times, file_index, channel_index}
    labels = {
        name: sheet.columns[index] for index, name in enumerate(sheet.header) if plain(name) and index not in used
    }
    _refuse_summary_row(sheet, times)
    ranges_s = read_time_ranges(sheet, times)
    is_unit_assumed = get_unit_s(sheet, times.start) is None
    if _is_whisper_tsv(sheet, ranges_s):
        log.info("%s is read as Whisper's TSV, in milliseconds. For seconds, name the columns start_s and end_s.", path)
        ranges_s, is_unit_assumed = ranges_s / 1000, False
    is_lhotse = not sheet.separator and {"id", "start", "duration", "channel"} <= set(sheet.header)
    for row, (start_s, end_s) in enumerate(ranges_s.tolist()):
        with locate_errors(path, sheet.rows[row]):
            file, channel = (
                "" if index is None else sheet.columns[index][row] for index in (file_index, channel_index)
            )
            yield Span(
                start_s,
                end_s,
                file,
                _parse_lhotse_channel(channel) if is_lhotse else parse_channel(channel),
                {name: column[row] for name, column in labels.items()},
                is_unit_assumed=is_unit_assumed,
            )


def _is_whisper_tsv(sheet: Sheet, ranges_s: Floats) -> bool:
    if sheet.separator != "\t" or sheet.header != ["start", "end", "text"]:
        return False
    has_integers = all(text.isdecimal() for column in sheet.columns[:2] for text in column.texts)
    return has_integers and bool(np.median(np.diff(ranges_s)) >= _MIN_WHISPER_LENGTH_MS)


def _parse_lhotse_channel(text: str) -> int | None:
    """Lhotse counts channels from 0, and gives a list for a segment on several."""
    numbers = re.findall(r"\d{1,4}", text)
    return int(numbers[0]) + 1 if len(numbers) == 1 else parse_channel("" if numbers else text)


def _refuse_summary_row(sheet: Sheet, times: TimeColumns) -> None:
    """Initials such as SD may name a speaker, so such a row is a summary only if it holds a statistic of the others."""
    first_column, last = sheet.columns[0], len(sheet.rows) - 1
    if not last or plain(sheet.header[0]) in _SPOKEN or not is_summary(name := first_column[last]):
        return
    if np.count_nonzero(first_column.codes == first_column.codes[last]) > 1:
        return
    columns = [sheet.columns[index].cells() for index in times if index is not None]
    if plain(name) in _NEVER_NAMES or all(_ends_in_statistic(plain(name), cells.tolist()) for cells in columns):
        raise InputError(f"{sheet.where(last)}: {name!r} looks like a summary of the rows above. Delete the row.")


def _ends_in_statistic(name: str, cells: Sequence[str]) -> bool:
    """Whether the last cell is no time, or is the statistic `name` of the others."""
    try:
        *values, last = map(parse_time_s, cells)
    except InputError:
        return True
    if name == "sum":
        statistics = [np.sum(values)]
    elif name.startswith(("sd", "std")):
        statistics = [np.std(values, ddof=ddof) for ddof in range(min(len(values), 2))]
    else:
        statistics = [np.mean(values), np.median(values)]
    return bool(np.isnan(last) or np.isclose(last, statistics, rtol=0.01, atol=0.05).any())
