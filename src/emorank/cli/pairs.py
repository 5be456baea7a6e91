"""emorank pairs"""

import json
from argparse import ArgumentParser, Namespace
from itertools import chain

import numpy as np

import emorank
from emorank.cli import options, output
from emorank.errors import check_choice
from emorank.tables import spreadsheet_path

_MOST_IN_A_TABLE = 1_000_000


def define(parser: ArgumentParser) -> None:
    options.add_ratings(parser)
    parser.add_argument("--attribute", required=True, metavar="ATTR", help="the attribute to compare clips on")
    parser.add_argument("--count", action="store_true", help="print only the pairs, clips and coverage, as JSON")
    parser.add_argument("--limit", type=options.positive, metavar="N", help="list a random sample of N pairs")
    parser.add_argument("--split", metavar="NAME", help="use only the clips of one split, such as train")
    options.add_rule(parser, "consensus, or judged for A/B judgements")
    options.add_seed(parser)
    output.add_output(parser, ("csv", "table", "jsonl"))


def run(arguments: Namespace) -> int:
    arguments.attributes = arguments.attributes or [arguments.attribute]
    if arguments.count:
        arguments.format = "jsonl"
    with output.open_output(arguments) as file:
        ratings, within = options.read_ratings(arguments), None
        if arguments.split:
            splits = ratings.fact("split")
            within = splits == check_choice("split", arguments.split, sorted(set(splits) - {""}))
        rule = options.make_rule(arguments, "consensus" if ratings.scale else "judged")
        pairs = emorank.find_pairs(ratings, arguments.attribute, rule, within)
        if arguments.count:
            print(json.dumps({"pairs": pairs.count, "clips": len(pairs.clips), "coverage": pairs.coverage}), file=file)
            return 0

        form = output.chosen_format(arguments)
        if form == "table" and min(pairs.count, arguments.limit or pairs.count) > _MOST_IN_A_TABLE:
            raise emorank.UsageError(f"{pairs.count:,} pairs are too many for a table. Use --limit or --format csv.")
        names = np.array([spreadsheet_path(name) for name in ratings.clips], object) if form == "csv" else ratings.clips
        parts = [pairs.sample(arguments.limit, arguments.seed)] if arguments.limit else pairs
        rows = (zip(names[p.winner], names[p.loser], p.strength.round(4).tolist(), strict=True) for p in parts)
        output.write_rows(file, form, ["winner", "loser", "strength"], chain.from_iterable(rows))
    return 0
