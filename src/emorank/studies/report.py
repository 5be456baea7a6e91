"""What the organiser sees: progress, agreement, the raters, and the pairs under each rule."""

import json
import sqlite3
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict, dataclass

import numpy as np

from emorank.errors import InputError
from emorank.evaluation.audit import Audit, audit, krippendorff_alpha
from emorank.evaluation.result import Figures, plain_json
from emorank.ratings.assemble import assemble
from emorank.ratings.formats.study import as_rows, read_answers
from emorank.ratings.options import ReadOptions
from emorank.ratings.study_file import PRACTICE, StudyFile, rater_name
from emorank.studies.turns import Schedule

_FOR_THE_FIRST = {"A": 1, "tie": 0, "B": -1}


@dataclass(frozen=True)
class RaterReport:
    """Means over the attributes, None where there is nothing to compare yet.

    Attributes:
        answered: Trials, with repeats and without practice; as are `skipped` and `total`.
        tau: Against the mean of the other raters.
        repeat_error: How far a repeat lies from the first answer: in rating units, or the share of changed choices.
    """

    name: str
    label: str
    excluded: bool
    answered: int
    skipped: int
    total: int
    seen_at: float
    tau: float | None
    repeat_error: float | None


@dataclass(frozen=True)
class StudyReport:
    """Excluded raters are listed, and are in none of the other figures.

    Attributes:
        items: The clips, or pairs, to be judged.
        complete: How many of them have all the raters that they need.
        answers: Without practice and repeats.
        progress: The share that has been given of the answers needed.
        attributes: For each, Krippendorff's `alpha` and, under `rules`, the `pairs` and `coverage` of each rule.
    """

    items: int
    complete: int
    answers: int
    progress: float
    attributes: dict[str, Figures]
    raters: list[RaterReport]

    def to_dict(self) -> Figures:
        return dict(plain_json(asdict(self)))


def make_report(file: StudyFile, schedule: Schedule) -> StudyReport:
    options, audited = schedule.options, _audit(file)
    with file.transaction() as database:
        query = f"SELECT trials.* FROM trials JOIN items ON id = item WHERE sequence != {PRACTICE} AND ended_at NOTNULL"
        trials = database.execute(query).fetchall()
        raters = [(row, schedule.total(database, row["id"])) for row in database.execute("SELECT * FROM raters")]
    excluded = {row["id"] for row, _ in raters if row["excluded"]}
    counted = [t for t in trials if t["answer"] and not t["repeat"] and t["rater"] not in excluded]
    item = np.array([trial["item"] for trial in counted], int)
    values = np.array([_numbers(trial) for trial in counted], float).reshape(-1, len(options.attributes))
    per_item = np.minimum(np.bincount(item), options.raters_per_clip)
    items = sum(length for sequence, length in schedule.lengths.items() if sequence != PRACTICE)
    by_rater = defaultdict(list)
    for trial in trials:
        by_rater[trial["rater"]].append(trial)
    return StudyReport(
        items=items,
        complete=int((per_item == options.raters_per_clip).sum()),
        answers=len(counted),
        progress=float(per_item.sum() / (items * options.raters_per_clip)),
        attributes={
            name: {
                "alpha": krippendorff_alpha(item, column),
                "rules": audited.attributes[name]["rules"] if audited else {},
            }
            for name, column in zip(options.attributes, values.T, strict=True)
        },
        raters=[_rater(row, total, by_rater[row["id"]], audited, options.task) for row, total in raters],
    )


def _audit(file: StudyFile) -> Audit | None:
    answers = read_answers(file)
    try:
        return audit(assemble(as_rows(answers), [], ReadOptions()))
    except InputError:  # no answers yet, or none but ties
        return None


def _numbers(trial: sqlite3.Row) -> list[int]:
    """Ratings as they are; choices as 1 for the item's first clip, -1 for its second and 0 for neither."""
    sign = -1 if trial["swapped"] else 1
    return [sign * _FOR_THE_FIRST.get(value, value) for value in json.loads(trial["answer"]).values()]


def _rater(
    row: sqlite3.Row, total: int, trials: Sequence[sqlite3.Row], audited: Audit | None, task: str
) -> RaterReport:
    name, answered = rater_name(row["id"]), [trial for trial in trials if trial["answer"]]
    first = {trial["item"]: trial for trial in answered if not trial["repeat"]}
    repeats = [trial for trial in answered if trial["repeat"] and trial["item"] in first]
    errors = np.abs([np.subtract(_numbers(trial), _numbers(first[trial["item"]])) for trial in repeats])
    taus = np.array([found["tau"] for found in audited.raters.get(name, {}).values()] if audited else [], float)
    return RaterReport(
        name=name,
        label=row["label"],
        excluded=bool(row["excluded"]),
        answered=len(answered),
        skipped=len(trials) - len(answered),
        total=total,
        seen_at=row["seen_at"],
        tau=float(np.nanmean(taus)) if np.isfinite(taus).any() else None,
        repeat_error=float(np.mean(errors if task == "rate" else errors > 0)) if repeats else None,
    )
