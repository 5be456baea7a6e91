"""Writing results to stdout, or atomically to a file."""

import csv
import json
import os
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

from emorank.errors import UsageError
from emorank.files import find_descriptor, replacing
from emorank.outputs import check_input, check_replaceable, guard_inputs
from emorank.progress import log
from emorank.status import Status
from emorank.tables import Cell, Table, printable, spreadsheet_text

if TYPE_CHECKING:
    from emorank import Score, Timeline

_INPUTS = ("ratings", "anchors", "info", "first", "second", "segments", "like")


def add_output(parser: ArgumentParser, formats: Sequence[str] = ("table", "csv", "jsonl")) -> None:
    """The first format is the default."""
    add = parser.add_argument_group("output").add_argument
    add("--format", type=str.lower, choices=formats, help=f"default: by the ending of -o, or {formats[0]}")
    add("-o", "--output", type=Path, metavar="FILE", help="write to a file instead of stdout")
    parser.set_defaults(formats=formats)


def chosen_format(arguments: Namespace) -> str:
    ending = arguments.output.suffix[1:].lower() if arguments.output else ""
    if (
        not arguments.format
        and ending in ("xlsx", "parquet", "tsv", "json", "srt", "rttm")
        and ending not in arguments.formats
    ):
        raise UsageError(f"Cannot write {ending}. Give --format, or end -o in one of: {', '.join(arguments.formats)}.")
    return str(arguments.format or (ending if ending in arguments.formats else arguments.formats[0]))


def check_second_output(target: Path | None, arguments: Namespace, kind: str = "report") -> None:
    """A plot or a report needs a name that -o does not have."""
    check_writable(target, arguments, kind)
    if target and arguments.output and target.resolve() == Path(arguments.output).resolve():
        raise UsageError(f"{target} is also the output of -o. Give each a name of its own.")


def check_writable(target: Path | None, arguments: Namespace, kind: str = "table") -> None:
    """Refuse to write over one of the command's inputs, or over anything but an earlier output of this `kind`."""
    if target is None:
        return
    with guard_inputs(target):
        for path in filter(
            None, [*(getattr(arguments, name, None) for name in _INPUTS), *getattr(arguments, "paths", [])]
        ):
            check_input(path)
    check_replaceable(target, kind)


@contextmanager
def open_output(arguments: Namespace, in_place: bool = False) -> Iterator[TextIO]:
    """Open it before the work starts, so that a place that cannot be written fails at once.

    The scores of live audio cannot be made again, so they are written `in_place` and survive an interruption.
    """
    target: Path | None = arguments.output
    chosen_format(arguments)
    check_writable(target, arguments)
    if target is None:
        yield sys.stdout
        sys.stdout.flush()
        return
    descriptor = find_descriptor(target)
    with (
        guard_inputs(target),
        nullcontext(target) if in_place or descriptor is not None else replacing(target) as scratch,
        open(  # noqa: PTH123 (it may be a descriptor)
            scratch if descriptor is None else os.dup(descriptor),
            "w",
            encoding="utf-8",
            errors="surrogateescape",
            newline="",
        ) as file,
    ):
        yield file


def keep_earlier_output(arguments: Namespace) -> None:
    """Exit with 1 from within `open_output`, so that a run that could read nothing replaces no earlier results."""
    target: Path | None = arguments.output
    if target and target.is_file() and find_descriptor(target) is None:
        log.error("No input could be read, so %s is left as it was.", target)
        raise SystemExit(1)


def write_rows(file: TextIO, form: str, header: Sequence[str], rows: Iterable[Sequence[Cell]], digits: int = 2) -> None:
    """CSV and JSON Lines are written as the rows arrive. A table shows `digits` decimals."""
    if form == "csv":
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(map(spreadsheet_text, header))
        writer.writerows(rows)
    elif form == "jsonl":
        file.writelines(json.dumps(dict(zip(header, row, strict=True))) + "\n" for row in rows)
    else:
        texts = [
            [f"{c:.{digits}f}" if isinstance(c, float) else "-" if c is None else str(c) for c in row] for row in rows
        ]
        file.write(Table("", header, texts).text())


def write_sections(file: TextIO, tables: Iterable[Table], remarks: Sequence[str]) -> None:
    file.write("\n".join([*(table.text() for table in tables), *(["\n".join(remarks) + "\n"] if remarks else [])]))


def reporting[Heard: (Score, Timeline)](
    results: Iterable[Heard], unreadable: list[Heard], arguments: Namespace
) -> Iterator[Heard]:
    """Pass results on. Those of unreadable files are also reported, and added to the list.

    If every file is unreadable, an earlier output is kept.
    """
    result_count = 0
    for result in results:
        result_count += 1
        if result.status == Status.UNREADABLE:
            unreadable.append(result)
            log.error("Cannot read %s: %s.", printable(str(result.file)), result.reason)
        yield result
    if len(unreadable) == result_count:
        keep_earlier_output(arguments)


def lost_audio(left_out: Mapping[str, int]) -> bool:
    """Whether any clip was left out for a fault in the input, which makes the exit code 1."""
    return any(left_out.get(reason) for reason in ("missing_audio", "unreadable"))
