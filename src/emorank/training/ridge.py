"""Ridge regression, which the default recipe blends with its networks."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch

from emorank.arrays import Floats, Mask
from emorank.model.head import Head
from emorank.training.task import Task

# For each clip, on standardised features. The best for a small corpus is first, since few development clips seldom
# overrule the order.
PENALTIES = (10.0, 3.0, 30.0, 1.0, 0.3, 0.1, 0.03)
_MOST_STRETCH = 3


@dataclass(frozen=True)
class Line:
    """Scores are features · weight + offset, with `centre` for the training clips' mean."""

    weight: Floats
    offset: float
    centre: float

    def __call__(self, features: Floats) -> Floats:
        return np.asarray(features @ self.weight + self.offset, np.float64)

    def stretched(self, factor: float) -> Line:
        return Line(self.weight * factor, self.centre + (self.offset - self.centre) * factor, self.centre)


@dataclass(frozen=True)
class Choice:
    """Ridge shrinks scores towards the mean, which costs CCC; `stretch` gives them the ratings' spread again."""

    penalty: float
    stretch: float


def fit_lines(features: Floats, truth: Floats, clips: Mask, penalties: Sequence[float]) -> list[list[Line]]:
    """For each penalty and each column of `truth` [clips, columns], which must be finite on `clips`."""
    x, y = torch.tensor(features[clips]), torch.tensor(truth[clips], dtype=torch.float32)
    mean, deviation, centre = x.mean(0), x.std(0).clamp(min=1e-5), y.mean(0)
    x, y, dual = x.sub_(mean).div_(deviation), y - centre, len(x) < x.shape[1]
    gram, lines = x @ x.T if dual else x.T @ x, []
    for penalty in penalties:
        ridged = gram.clone()
        ridged.diagonal().add_(penalty * len(x))
        solved = torch.cholesky_solve(y if dual else x.T @ y, torch.linalg.cholesky(ridged))
        weights = (x.T @ solved if dual else solved).T / deviation
        lines.append([Line(w.numpy(), float(c - w @ mean), float(c)) for w, c in zip(weights, centre, strict=True)])
    return lines


def choose_lines(tasks: Sequence[Task]) -> list[tuple[Choice, Line]]:
    """For each task, the line from its training clips that correlates best with the development ratings."""
    chosen = []
    for task, lines in zip(tasks, _by_task(tasks, PENALTIES), strict=True):
        features, truth = task.features[task.dev_clips], np.asarray(task.truth)[task.dev_clips]
        scores = np.array([line(features) for line in lines])
        spreads = np.maximum(scores.std(axis=1), 1e-12)
        best = task.choose((scores @ (truth - truth.mean()) / (spreads * truth.std() * len(truth))).tolist())
        stretch = float(np.clip(truth.std() / spreads[best], 1, _MOST_STRETCH))
        chosen.append((Choice(PENALTIES[best], stretch), lines[best].stretched(stretch)))
    return chosen


def refit_lines(tasks: Sequence[Task], choices: Sequence[Choice]) -> list[Line]:
    penalties = sorted({choice.penalty for choice in choices})
    fitted = zip(_by_task(tasks, penalties), choices, strict=True)
    return [lines[penalties.index(choice.penalty)].stretched(choice.stretch) for lines, choice in fitted]


def blended(head: Head, line: Line, share: float) -> Head:
    """One attribute's head, with `share` of its score taken from a line."""
    mean, deviation = (head.tensors[name][0] for name in ("mean", "deviation"))
    scaled = head.rescaled(1 - share, share * float(line(mean)))
    return Head({**scaled.tensors, "linear": (share * line.weight * deviation).astype(np.float32)[None]})


def _by_task(tasks: Sequence[Task], penalties: Sequence[float]) -> list[list[Line]]:
    """[tasks][penalties]. Attributes that are rated on the same clips share the costly part."""
    truth = np.array([task.truth for task in tasks]).T
    rated = np.isfinite(truth) & tasks[0].train[:, None]
    lines: dict[int, list[Line]] = {}
    for pattern in np.unique(rated, axis=1).T:
        columns = np.flatnonzero((rated == pattern[:, None]).all(axis=0))
        found = fit_lines(tasks[0].features, truth[:, columns], pattern, penalties)
        lines |= dict(zip(columns.tolist(), map(list, zip(*found, strict=True)), strict=True))
    return [lines[column] for column in range(len(tasks))]
