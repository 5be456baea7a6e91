"""emorank simulate"""

from argparse import ArgumentParser, Namespace

import emorank
from emorank.cli import options, output
from emorank.tables import spreadsheet_path, spreadsheet_text

_SETTINGS = {
    "raters_per_clip": (options.positive, "default: 5"),
    "session_clips": (options.positive, "clips in a session (default: 50)"),
    "noise": (float, "deviation of a single rating (default: 0.6)"),
    "bias": (float, "deviation of a rater's lasting offset (default: 0.5)"),
    "drift": (float, "deviation of each step of a random walk within a session (default: 0.2)"),
    "anchoring": (float, "the pull towards the previous rating, from 0 to 1 (default: 0.2)"),
    "shared": (float, "the share of sessions that follow their clips' common order (default: 1)"),
}


def define(parser: ArgumentParser) -> None:
    options.add_ratings(parser)
    group = parser.add_argument_group("the raters", "Deviations are in sixths of the scale: rating units on 1:7.")
    for name, (kind, meaning) in _SETTINGS.items():
        group.add_argument(f"--{name.replace('_', '-')}", type=kind, metavar="X", help=meaning)
    options.add_split(parser)
    options.add_seed(parser)
    output.add_output(parser, ("csv", "jsonl"))


def run(arguments: Namespace) -> int:
    with output.open_output(arguments) as file:
        chosen = emorank.SimulationOptions(
            split=options.split_options(arguments), **options.given(arguments, "seed", *_SETTINGS)
        )
        columns = emorank.simulate_raters(options.read_ratings(arguments), chosen)
        form = output.chosen_format(arguments)
        if form == "csv":
            columns["file"] = list(map(spreadsheet_path, columns["file"]))
            columns["speaker"] = list(map(spreadsheet_text, columns["speaker"]))
        output.write_rows(file, form, list(columns), zip(*columns.values(), strict=True))
    return 0
