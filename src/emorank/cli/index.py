"""emorank index"""

from argparse import ArgumentParser, Namespace

import emorank
from emorank.cli import options
from emorank.progress import log
from emorank.tables import printable

_MOST_LISTED = 50


def define(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("paths", nargs="+", metavar="PATH", help="files, folders, s3:// URLs, or manifests: tables with a file column")
    add("--archive", required=True, metavar="DIR", help="a folder or s3:// URL; it is made if it is not there")
    add("--audio", metavar="DIR", help="the folder of a manifest's files (default: the manifest's own)")
    options.add_channels(add)
    add("--emotions", action="store_true", help="require named emotions, which are stored whenever the model has them")
    add("--prune", action="store_true", help="remove the files that are missing under these paths")
    add("--forget", action="store_true", help="remove these paths from the archive, whether or not they are there")
    add("--ray", metavar="ADDRESS", help="score on a Ray cluster, at HOST:PORT or auto")
    options.add_model(parser)


def run(arguments: Namespace) -> int:
    asked = options.given(arguments, "channels", "emotions", "audio", "prune", "forget", "ray", "jobs")
    chosen = emorank.IndexOptions(options.chosen_model(arguments), **asked)
    done = emorank.index(arguments.paths, arguments.archive, chosen)

    for file, reason in list(done.problems.items())[:_MOST_LISTED]:
        log.error("%s: %s.", printable(file), reason)
    if len(done.problems) > _MOST_LISTED:
        log.error("%d files have problems; emorank search --problems lists them all.", len(done.problems))
    counts = {"scored": done.scored, "unchanged": done.unchanged, "moved": done.moved}
    counts |= {"copied or touched": done.recognised, "missing": done.missing, "removed": done.pruned}
    print("Files:", ", ".join(f"{count:,} {what}" for what, count in counts.items() if count or what == "scored") + ".")
    print(f"The archive holds {done.segments:,} segments from {done.files:,} files, {done.hours:,.1f} hours.")
    if done.missing and not arguments.prune:
        log.warning("Missing files keep their segments, which searches leave out. --prune removes them.")
    return int(bool(done.problems))
