"""emorank audit"""

import json
from argparse import ArgumentParser, Namespace

import emorank
from emorank.cli import options, output


def define(parser: ArgumentParser) -> None:
    options.add_ratings(parser)
    options.add_audio(parser)
    parser.add_argument("--margin", type=float, metavar="X", help="for the agreement and consecutive rules")
    options.add_jobs(parser)
    output.add_output(parser, ("table", "json"))


def run(arguments: Namespace) -> int:
    with output.open_output(arguments) as file:
        ratings = options.read_ratings(arguments)
        found = emorank.audit(ratings, arguments.audio or ratings.audio, arguments.margin, arguments.jobs)
        if output.chosen_format(arguments) == "json":
            print(json.dumps(found.to_dict(), indent=2), file=file)
        else:
            output.write_sections(file, found.tables(), found.remarks())
    return int(output.lost_audio({reason: len(clips) for reason, clips in (found.audio or {}).items()}))
