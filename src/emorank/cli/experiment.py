"""emorank experiment"""

import sys
from argparse import ArgumentParser, Namespace

import emorank
from emorank.cli import options, output
from emorank.progress import log


def define(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("name", choices=("multitask", "labels"), help="the paper's sweep over alpha, or the poster's five rules")
    options.add_ratings(parser)
    options.add_audio(parser)
    add("-o", "--output", required=True, metavar="DIR", help="for the results; a rerun resumes from it")
    add("--seeds", type=options.positive, default=3, metavar="N", help="train each system N times (default: 3)")
    options.add_rule(parser, "the recipe's; labels tries each")
    options.add_training(parser)


def run(arguments: Namespace) -> int:
    if arguments.name == "labels" and (arguments.rule or arguments.min_votes):
        raise emorank.UsageError("The labels experiment tries every rule. Leave out --rule and --min-votes.")
    ratings = options.read_ratings(arguments)
    if arguments.name == "labels":
        arguments.rule = "consecutive"  # carries --margin and --raw-votes
    chosen = options.train_options(arguments, ratings)
    experiment = emorank.multitask_experiment if arguments.name == "multitask" else emorank.labels_experiment
    outcome = experiment(ratings, options.audio_folder(arguments, ratings), arguments.output, chosen, arguments.seeds)
    output.write_sections(sys.stdout, outcome.tables, outcome.remarks)
    log.info("\nWrote JSON, Markdown, LaTeX and plots to %s.", arguments.output)
    return int(output.lost_audio(outcome.data["left_out"]))
