"""emorank score"""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterable

import emorank
from emorank.cli import options, output, timeline
from emorank.status import TRUNCATED
from emorank.tables import Cell, spreadsheet_path


def define(parser: ArgumentParser) -> None:
    add_paths(parser)
    timeline.define(parser)
    output.add_output(parser, ("table", "csv", "jsonl", *timeline.FORMATS))


def add_paths(parser: ArgumentParser) -> None:
    parser.add_argument("paths", nargs="+", metavar="PATH", help="audio or video files, or folders of them")
    parser.add_argument("--intervals", action="store_true", help="add each score's 90%% interval")
    parser.add_argument("--emotions", action="store_true", help="add the named emotion, and each one's probability")
    options.add_model(parser)


def run(arguments: Namespace) -> int:
    model = options.load_model(arguments, arguments.model)
    if timeline.is_wanted(arguments):
        return timeline.run(arguments, model)
    return write_scores(arguments, model, lambda scores: scores)


def write_scores(
    arguments: Namespace,
    model: emorank.Model,
    arrange: Callable[[Iterable[emorank.Score]], Iterable[emorank.Score]],
) -> int:
    """Score the paths and write the rows that `arrange` keeps. The exit code is 1 if any file was unreadable."""
    unreadable: list[emorank.Score] = []

    def row(score: emorank.Score) -> list[Cell]:
        name = spreadsheet_path(str(score.file)) if form == "csv" else score.file
        ends = model.intervals(score).values() if arguments.intervals else ()
        emotions = score.get_emotion_cells().values() if arguments.emotions else ()
        status = TRUNCATED if score.reason and score.status == emorank.Status.OK else score.status.value
        cells = (name, score.duration_s, *score.values.values(), status, *ends, *emotions)
        return [round(cell, 4) if isinstance(cell, float) else cell for cell in cells]

    form, extra = output.chosen_format(arguments), model.interval_columns() if arguments.intervals else []
    extra += model.get_emotion_columns() if arguments.emotions else []
    with output.open_output(arguments) as file:
        model.encoder  # noqa: B018 (fail before the header is written)
        scores = arrange(output.reporting(model.score_files(arguments.paths), unreadable, arguments))
        output.write_rows(file, form, ["file", "duration_s", *model.attributes, "status", *extra], map(row, scores))
    return int(bool(unreadable))
