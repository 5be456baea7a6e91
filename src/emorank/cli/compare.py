"""emorank compare"""

from argparse import ArgumentParser, Namespace

from emorank.cli import options, output


def define(parser: ArgumentParser) -> None:
    parser.add_argument("first", metavar="A", help="the recording whose probability of being higher is given")
    parser.add_argument("second", metavar="B")
    options.add_model(parser)
    output.add_output(parser)


def run(arguments: Namespace) -> int:
    with output.open_output(arguments) as file:
        found = options.load_model(arguments, arguments.model).compare(arguments.first, arguments.second)
        rows = [(attribute, round(probability, 4)) for attribute, probability in found.items()]
        output.write_rows(file, output.chosen_format(arguments), ["attribute", "p_a_higher"], rows, digits=3)
    return 0
