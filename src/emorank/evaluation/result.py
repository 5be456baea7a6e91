"""The result of an evaluation, as data and as tables."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from emorank.arrays import Floats
from emorank.tables import Table, figure

Figures = dict[str, Any]


@dataclass(frozen=True)
class Evaluation:
    """What was measured. docs/evaluation.md defines each figure.

    Attributes:
        attributes: For each attribute, its `ccc`, `tau`, their intervals, and the other figures.
        groups: For each column asked for and each of its values, the figures of each attribute.
        left_out: The test clips that were not used, counted by reason.
        warnings: Reasons to distrust the figures.
        notes: What a reader needs in order to interpret them.
        points: For each attribute, the consensus and the score of each clip, [clips, 2].
    """

    model: str
    ratings: str
    scale: list[float] | None
    clips: int
    attributes: dict[str, Figures]
    groups: dict[str, dict[str, dict[str, Figures]]]
    left_out: dict[str, int]
    warnings: list[str]
    notes: list[str]
    against: str | None = None
    points: dict[str, Floats] = field(default_factory=dict, repr=False)

    def to_dict(self) -> Figures:
        """Plain JSON, with null for figures that are undefined."""
        return dict(plain_json({name: value for name, value in vars(self).items() if name != "points"}))

    def tables(self) -> list[Table]:
        tables = [_overall(self), _human(self), _paired(self), *(_by(self, column) for column in self.groups)]
        return [table for table in tables if table.rows]

    def remarks(self) -> list[str]:
        return remarks(self.warnings, self.left_out, self.notes)

    def footnotes(self) -> list[str]:
        """The remarks other than warnings."""
        return remarks((), self.left_out, self.notes)


def remarks(warnings: Sequence[str], left_out: Mapping[str, int], notes: Sequence[str]) -> list[str]:
    """What goes with any result: warnings first, then the clips left out, then the notes."""
    counts = ", ".join(f"{count:,} {reason.replace('_', ' ')}" for reason, count in left_out.items() if count)
    return [*(f"Warning: {text}" for text in warnings), *([f"Clips left out: {counts}."] if counts else []), *notes]


def plain_json(value: Any) -> Any:
    """The same data with None in place of NaN, which JSON lacks."""
    if isinstance(value, dict):
        return {key: plain_json(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain_json(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _columns(result: Evaluation) -> list[str]:
    """A/B judgements have pairs in place of a CCC."""
    return ["clips", "CCC" if result.scale else "pairs", "tau"]


def _cells(figures: Figures) -> list[str]:
    ccc, tau = (figure(figures[metric], figures.get(f"{metric}_interval")) for metric in ("ccc", "tau"))
    return [f"{figures['clips']:,}", f"{figures['pairs']:,}" if "pairs" in figures else ccc, tau]


def _overall(result: Evaluation) -> Table:
    ends = ("top", "bottom") if result.scale else ()
    rows = [
        [name, *_cells(found), *(figure(found.get(f"precision_{end}"), form=".2f") for end in ends)]
        for name, found in result.attributes.items()
    ]
    return Table("Agreement with the ratings", ["attribute", *_columns(result), *(f"{end} 10%" for end in ends)], rows)


def _human(result: Evaluation) -> Table:
    rows = [
        [name, *(figure(human[key]) for key in ("ccc", "model_ccc", "tau", "model_tau"))]
        for name, found in result.attributes.items()
        if (human := found.get("one_rater"))
    ]
    header = ["attribute", "rater CCC", "model CCC", "rater tau", "model tau"]
    return Table("One rater, and the model, against the other raters' mean", header, rows)


def _paired(result: Evaluation) -> Table:
    rows = [
        [
            name,
            "CCC" if metric == "ccc" else metric,
            figure(found[metric]),
            figure(gain["other"]),
            figure(gain["difference"], gain["interval"], "+.3f"),
            figure(gain["p"]).replace("0.000", "<0.001"),
        ]
        for name, found in result.attributes.items()
        for metric, gain in found.get("against", {}).items()
    ]
    header = ["attribute", "metric", "model", "other", "difference", "p"]
    return Table(f"{result.model} against {result.against}, paired", header, rows)


def _by(result: Evaluation, column: str) -> Table:
    groups = result.groups[column]
    rows = [[name, value, *_cells(groups[value][name])] for name in result.attributes for value in groups]
    return Table(f"By {column}", ["attribute", column, *_columns(result)], rows)
