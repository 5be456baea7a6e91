"""The folder of a listening test, as `emorank collect` writes it."""

import json
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path

from emorank.errors import InputError, UsageError, check_choice
from emorank.ratings.formats import judgements, numeric
from emorank.ratings.header import Header
from emorank.ratings.rows import Rows
from emorank.ratings.sheet import build_sheet
from emorank.ratings.study_file import AUDIO_FOLDER, FILE_NAME, PRACTICE, StudyFile, rater_name
from emorank.scale import Scale

_ANSWERS = f"""
SELECT rater, session, number, ended_at, repeat, sequence, answer, a.split,
    a.name AS file_a, b.name AS file_b, a.speaker AS speaker_a, b.speaker AS speaker_b
FROM trials JOIN raters ON raters.id = rater JOIN items ON items.id = item
    JOIN clips a ON a.id = CASE WHEN swapped THEN second ELSE first END
    LEFT JOIN clips b ON b.id = CASE WHEN swapped THEN first ELSE second END
WHERE answer IS NOT NULL AND sequence != {PRACTICE} AND NOT excluded
    AND NOT (repeat AND second IS NOT NULL)  -- a table of judgements has no place for repeats
ORDER BY rater, number
"""


@dataclass(frozen=True)
class Answers:
    """The answers that count, as a ratings table; with no scale, as a table of A/B judgements."""

    folder: Path
    attributes: list[str]
    scale: Scale | None
    header: list[str]
    rows: list[list[str]]


def matches(path: Path) -> bool:
    return path.name == FILE_NAME or (path / FILE_NAME).is_file()


def read(path: Path, attributes: Sequence[str], scale: Scale | None) -> Rows:
    with closing(StudyFile(path if path.is_dir() else path.parent)) as file:
        answers = read_answers(file)
    if scale not in (None, answers.scale):
        holds = f"ratings on {answers.scale}" if answers.scale else "A/B judgements"
        raise UsageError(f"{path} holds {holds}. Leave out --scale.")
    return as_rows(answers, attributes)


def read_answers(file: StudyFile) -> Answers:
    with file.transaction() as database:
        options = json.loads(database.execute("SELECT options FROM study").fetchone()[0])
        attributes = [question["attribute"] for question in options["questions"]]
        scale = Scale(**options["scale"]) if options["task"] == "rate" else None
        marks = {"simulated": "yes"} if options["simulated"] else {}
        records = [record | marks for record in _records(database, attributes)]
    files, others = (["file"], ["repeat", "sequence", "speaker"])
    if scale is None:
        files, others = (["file_a", "file_b"], ["speaker_a", "speaker_b"])
    header = [*files, "rater", *attributes, "session", "order", "time", *others, "split", *marks]
    return Answers(file.path.parent, attributes, scale, header, [[r[name] for name in header] for r in records])


def as_rows(answers: Answers, attributes: Sequence[str] = ()) -> Rows:
    if not answers.rows:
        raise InputError(f"{answers.folder} has no answers yet, other than practice and those of excluded raters.")
    attributes = [check_choice("attribute", name, answers.attributes) for name in attributes] or answers.attributes
    sheet = build_sheet(str(answers.folder), answers.header, enumerate(answers.rows, 2))  # as in the export
    header = Header(sheet.source, sheet.header)
    if sides := judgements.sides(header):
        rows = judgements.read(sheet, header, sides, attributes)
    else:
        rows = numeric.read(sheet, header, attributes)
    return replace(rows, scale=answers.scale, audio=answers.folder / AUDIO_FOLDER)


def _records(database: sqlite3.Connection, attributes: Sequence[str]) -> Iterator[dict[str, str]]:
    for row in database.execute(_ANSWERS):
        answer = json.loads(row["answer"])
        cells = {
            **dict(row),
            **{name: answer[name] for name in attributes},
            "file": row["file_a"],
            "speaker": row["speaker_a"],
            "rater": rater_name(row["rater"]),
            "order": row["number"],
            "time": datetime.fromtimestamp(row["ended_at"], UTC).isoformat(timespec="milliseconds"),
            "repeat": "yes" if row["repeat"] else "no",
        }
        yield {name: str(cell) for name, cell in cells.items()}
