"""emorank train"""

import sys
from argparse import ArgumentParser, Namespace
from dataclasses import replace
from pathlib import Path

import emorank
from emorank.cli import options, output
from emorank.progress import log


def define(parser: ArgumentParser) -> None:
    options.add_ratings(parser)
    options.add_audio(parser)
    add = parser.add_argument
    add("-o", "--output", required=True, metavar="MODEL", help="the folder to save the model in")
    add("--priority", metavar="both|ranking|scores", help="what alpha is chosen for (default: both)")
    add("--alpha", type=float, metavar="X", help="fix the weight of the ranking loss, from 0 to 1")
    add("--from", dest="base", metavar="NAME|DIR", help="start from a model, such as accurate, with its encoder")
    add("--folds", type=options.positive, metavar="K", help="also cross-validate on K groups of speakers")
    add("--report", type=Path, metavar="FILE.html", help="write the results as one page with plots")
    add("--augment", type=options.whole, metavar="N", help="also train on N copies of each clip, in other conditions")
    add("--neutral", metavar="PATH", help="unrated ordinary speech, such as routine calls, to hold near neutral")
    add("--emotion-column", metavar="COLUMN", help="also learn the emotions that this column names, for --emotions")
    options.add_rule(parser, "the recipe's")
    options.add_training(parser)


def run(arguments: Namespace) -> int:
    output.check_second_output(arguments.report, arguments)
    ratings = options.read_ratings(arguments)
    chosen = options.train_options(arguments, ratings)
    chosen = replace(chosen, **options.given(arguments, "augment", "neutral", "emotion_column"))
    if arguments.report and not chosen.has_tests(ratings):
        raise emorank.UsageError("--report has nothing to show without test clips. Add --folds 5, or leave it out.")
    chosen = replace(chosen, base=emorank.load(arguments.base)) if arguments.base else chosen
    training = emorank.train(ratings, options.audio_folder(arguments, ratings), arguments.output, chosen)
    log.info("Saved the model in %s.\n", arguments.output)
    sys.stdout.write(training.selection().text())
    for name, result in training.results.items():
        print()
        tables = [replace(table, title=f"{name.capitalize()}: {table.title}") for table in result.tables()]
        output.write_sections(sys.stdout, tables, result.remarks())
    if arguments.report and not training.results:
        raise emorank.UsageError("The model is saved, but none of the test clips was usable, so there is no report.")
    if arguments.report:
        emorank.write_report(next(iter(training.results.values())), arguments.report)
    return int(output.lost_audio(training.left_out))
