"""emorank evaluate"""

import json
from argparse import ArgumentParser, Namespace
from pathlib import Path

import emorank
from emorank.cli import options, output
from emorank.progress import log
from emorank.tables import Cell, spreadsheet_text

_FLAT = ("clips", "ccc", "tau", "precision_top", "precision_bottom")


def define(parser: ArgumentParser) -> None:
    options.add_ratings(parser)
    options.add_audio(parser)
    add = parser.add_argument
    add("--against", metavar="NAME|DIR", help="a second model, for a paired comparison")
    add("--by", type=options.listed, action="extend", default=[], metavar="COLUMN", help="also give results by it")
    add("--report", type=Path, metavar="FILE.html", help="write one page with plots")
    options.add_split(parser, makes_sets=False)
    options.add_model(parser)
    options.add_seed(parser)
    output.add_output(parser, ("table", "csv", "jsonl", "json"))


def run(arguments: Namespace) -> int:
    output.check_second_output(arguments.report, arguments)
    write_report = emorank.write_report if arguments.report else None  # a missing extra fails before the work
    with output.open_output(arguments) as file:
        model = options.load_model(arguments, arguments.model)
        rival = options.load_model(arguments, arguments.against) if arguments.against else None
        chosen = emorank.EvaluateOptions(rival, arguments.by, options.split_options(arguments), arguments.seed)
        ratings = options.read_ratings(arguments)
        result = emorank.evaluate(ratings, options.audio_folder(arguments, ratings), model, chosen)
        form = output.chosen_format(arguments)
        if form == "table":
            output.write_sections(file, result.tables(), result.remarks())
        elif form == "json":
            print(json.dumps(result.to_dict(), indent=2), file=file)
        else:
            header, rows = _flat(result, form)
            output.write_rows(file, form, header, rows)
            for note in result.footnotes():  # the warnings were logged already
                log.info(note)
    if write_report:
        write_report(result, arguments.report)
    return int(output.lost_audio(result.left_out))


def _flat(result: emorank.Evaluation, form: str) -> tuple[list[str], list[list[Cell]]]:
    """A row for each attribute, and one for each attribute in each group."""
    data, text = result.to_dict(), spreadsheet_text if form == "csv" else str
    sections = {"all": data["attributes"]}
    sections |= {
        f"{column}={value}": found for column, groups in data["groups"].items() for value, found in groups.items()
    }
    ends = [(metric, end) for metric in ("ccc", "tau") for end in ("low", "high")]
    rows = [
        [text(attribute), text(group), *map(found.get, _FLAT)]
        + [(found.get(f"{metric}_interval") or [None, None])[end == "high"] for metric, end in ends]
        for group, section in sections.items()
        for attribute, found in section.items()
    ]
    return ["attribute", "group", *_FLAT, *map("_".join, ends)], rows
