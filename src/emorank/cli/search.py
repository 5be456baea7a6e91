"""emorank search"""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from dataclasses import replace
from pathlib import Path
from typing import TextIO

import emorank
from emorank.cli import options, output
from emorank.progress import log
from emorank.tables import printable, spreadsheet_text

_ASKED = ("by", "lowest", "near", "like", "spread", "where", "top", "within", "relative_to", "per_file", "missing")


def define(parser: ArgumentParser) -> None:
    parser.add_argument("archive", metavar="DIR", help="an archive's folder or s3:// URL")
    add = parser.add_argument_group("order").add_argument
    add("--by", metavar="ATTR", help="the highest in arousal, valence, dominance, p_angry, or the model's own")
    add("--lowest", action="store_true", help="the lowest instead")
    add("--relative-to", metavar="COLUMN", help="high or low for that speaker, file or other group")
    add("--near", type=_point, metavar="ATTR=X,...", help="the nearest to a point, as in arousal=6,valence=2")
    add("--like", metavar="CLIP", help="the nearest to a recording's scores")
    add("--spread", action="store_true", help="a sample spread evenly over the range of --by, or of all attributes")
    options.add_seed(parser)
    add = parser.add_argument_group("which segments").add_argument
    add("--where", action="append", metavar="CONDITION", help="'arousal>5', 'valence<p10', duration_s=2:8, speaker=ann")
    add("--top", type=options.positive, metavar="N", help="how many (default: 20)")
    add("--all", action="store_true", help="every segment that meets the conditions")
    add("--within", metavar="COLUMN", help="the top N of each speaker, file or other group")
    add("--per-file", type=options.positive, metavar="K", help="at most K from one file")
    add("--missing", action="store_true", help="include files that were missing when last indexed")
    parser.add_argument("--emotions", action="store_true", help="add the named emotion, and each one's probability")
    parser.add_argument("--export", type=Path, metavar="DIR", help="also write the hits as WAV clips with a manifest")
    parser.add_argument("--problems", action="store_true", help="list the unreadable, truncated and missing files")
    options.add_jobs(parser)
    output.add_output(parser)


def run(arguments: Namespace) -> int:
    if arguments.all and arguments.top:
        raise emorank.UsageError("Give --top or --all, not both.")
    query = emorank.Query(**options.given(arguments, "seed", "emotions", *_ASKED))
    query = replace(query, top=None) if arguments.all else query
    archive, form = emorank.open_archive(arguments.archive, jobs=arguments.jobs), output.chosen_format(arguments)
    if arguments.export and arguments.output and arguments.output.resolve().parent == arguments.export.resolve():
        raise emorank.UsageError(f"-o {arguments.output} lies among the clips of --export. Write it elsewhere.")
    with output.open_output(arguments) as file:
        if arguments.problems:
            return _list_problems(archive, file, form)
        hits = archive.search(query)
        failed = archive.export(hits, arguments.export) if arguments.export else {}
        extra = archive.extra_columns(hits, query)
        output.write_rows(file, form, *emorank.segment_rows(hits, archive.attributes, extra, form == "csv"))
    if not hits:
        log.warning("No segments match.")
    if not query.missing and (missing := sum(entry.missing for entry in archive.files(troubled=True))):
        log.warning("Left out %d files that were missing when last indexed; --missing includes them.", missing)
    for name, reason in failed.items():
        log.error("Cannot export from %s: %s.", printable(name), reason)
    return int(bool(failed))


def _list_problems(archive: emorank.Archive, file: TextIO, form: str) -> int:
    text = spreadsheet_text if form == "csv" else str
    entries = archive.files(troubled=True)
    rows = [[text(entry.file), "missing" if entry.missing else entry.status, text(entry.reason)] for entry in entries]
    output.write_rows(file, form, ["file", "status", "reason"], rows)
    return 0


def _point(text: str) -> dict[str, float]:
    try:
        return emorank.Query.point(text)
    except emorank.UsageError as error:
        raise ArgumentTypeError(str(error)) from None
