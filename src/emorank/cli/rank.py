"""emorank rank"""

from argparse import ArgumentParser, Namespace

import emorank
from emorank.cli import options, output, score


def define(parser: ArgumentParser) -> None:
    parser.add_argument("--by", required=True, metavar="ATTR", help="arousal, valence, dominance, or the model's own")
    parser.add_argument("--top", type=options.positive, metavar="N", help="keep only the first N")
    parser.add_argument("--lowest", action="store_true", help="put the lowest first")
    score.add_paths(parser)
    output.add_output(parser)


def run(arguments: Namespace) -> int:
    model = options.load_model(arguments, arguments.model)
    by = model.attribute(arguments.by)
    return score.write_scores(
        arguments, model, lambda found: emorank.rank_scores(found, by, arguments.top, arguments.lowest)
    )
