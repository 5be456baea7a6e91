"""emorank score --timeline"""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TextIO

import emorank
from emorank.cli import options, output, pcm
from emorank.errors import UsageError
from emorank.progress import log
from emorank.tables import printable

FORMATS = ("vtt", "audacity")
_OWN_OPTIONS = ("channels", "segments", "plot", "rate")
_PLOTS = (".png", ".svg", ".pdf")


def define(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("scores over time").add_argument
    add("--timeline", action="store_true", help="a row for each turn of speech; the options below imply it")
    options.add_channels(add)
    add("--segments", metavar="FILE", help="score your own segments: a table, RTTM, SRT, WebVTT or Audacity labels")
    add("--plot", type=Path, metavar="FILE.png", help="also draw one recording's timeline, as PNG, SVG or PDF")
    pcm.define(parser)


def is_wanted(arguments: Namespace) -> bool:
    implied = any(getattr(arguments, name) for name in _OWN_OPTIONS) or output.chosen_format(arguments) in FORMATS
    return bool(arguments.timeline or implied or "-" in arguments.paths)


def run(arguments: Namespace, model: emorank.Model) -> int:
    live, form = "-" in arguments.paths, output.chosen_format(arguments)
    if live != bool(arguments.rate) or (live and (len(arguments.paths) > 1 or arguments.segments or arguments.plot)):
        raise UsageError("Give raw PCM on stdin as: emorank score - --rate HZ, without files, --segments or --plot.")
    if (arguments.plot or form in FORMATS) and (len(arguments.paths) > 1 or Path(arguments.paths[0]).is_dir()):
        raise UsageError("A plot, subtitles and labels each belong to one recording. Give a single file.")
    output.check_second_output(arguments.plot, arguments, "plot")
    if arguments.plot and arguments.plot.suffix.lower() not in _PLOTS:
        raise UsageError(f"--plot needs a file ending in one of: {', '.join(_PLOTS)}.")
    plot = emorank.plot_timeline if arguments.plot else None  # a missing extra fails before the work
    emotion_columns = model.get_emotion_columns() if arguments.emotions else []
    spans = _own_spans(arguments.segments, [*model.attributes, *emotion_columns]) if arguments.segments else None
    unreadable: list[emorank.Timeline] = []
    drawn: list[emorank.Timeline] = []

    def stored() -> Iterator[emorank.Segment]:
        timelines = model.timelines(arguments.paths, channels=arguments.channels, segments=spans)
        for timeline in output.reporting(timelines, unreadable, arguments):
            if timeline.status == emorank.Status.UNREADABLE:
                if arguments.paths == [timeline.file]:  # there is nothing to write, so any earlier output stays
                    raise SystemExit(1)
                continue
            if timeline.reason or not timeline.segments:
                log.warning("%s: %s.", printable(str(timeline.file)), timeline.reason or "no speech was found")
            drawn[:] = [timeline]
            yield from timeline

    with output.open_output(arguments, in_place=live) as file:
        model.encoder  # noqa: B018 (fail before the header is written)
        segments = (
            model.stream(pcm.chunks(arguments), arguments.rate, channels=arguments.channels) if live else stored()
        )
        extra = ["channel"] * arguments.channels
        extra += ["status", *spans[0].labels] if spans else []
        if arguments.intervals and form not in FORMATS:
            extra += model.interval_columns()
            segments = (replace(each, labels={**each.labels, **model.intervals(each)}) for each in segments)
        if emotion_columns:
            extra += emotion_columns
            segments = (each.add_emotion_labels(probabilities=form not in FORMATS) for each in segments)
        _write(file, form, _flushed(segments, file) if live else segments, model.attributes, extra, live)
    if plot and drawn:
        plot(drawn[0], model, arguments.plot)
    return int(bool(unreadable))


def _own_spans(path: str, attributes: Sequence[str]) -> list[emorank.Span]:
    """A column that has the name of one of ours gets a prefix."""
    taken = {"file", "start_s", "end_s", "channel", "status", *attributes}
    return [
        replace(span, labels={"segment_" * (key.casefold() in taken) + key: text for key, text in span.labels.items()})
        for span in emorank.read_spans(path)
    ]


def _write(
    file: TextIO,
    form: str,
    segments: Iterable[emorank.Segment],
    attributes: Sequence[str],
    extra: Sequence[str],
    live: bool,
) -> None:
    if form in FORMATS:
        file.writelines((emorank.webvtt if form == "vtt" else emorank.audacity_labels)(segments))
        return
    header, rows = emorank.segment_rows(segments, attributes, extra, spreadsheet=form == "csv")
    if form == "table" and live:  # its columns cannot wait to be measured
        print(*(f"{name:>9}" for name in header[1:]), file=file)
        for row in rows:
            print(*(f"{cell:>9.2f}" if isinstance(cell, float) else f"{cell:>9}" for cell in row[1:]), file=file)
    else:
        output.write_rows(file, form, header, rows)


def _flushed(segments: Iterable[emorank.Segment], file: TextIO) -> Iterator[emorank.Segment]:
    file.flush()
    for segment in segments:
        yield segment
        file.flush()
