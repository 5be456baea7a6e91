"""From tasks to finished heads: choose α and the blend, refit, and calibrate."""

from dataclasses import replace

import numpy as np

from emorank.model.head import LEVELS, Head
from emorank.training import ridge
from emorank.training.calibration import held_out_errors, held_out_sigma
from emorank.training.fit import Candidate, Fitter, merit
from emorank.training.recipes import Recipe
from emorank.training.task import Task

# Ridge's share of a score, in the order of preference.
_SHARES = (0.5, 0.25, 0.75, 0.0, 1.0)


def learn_heads(fitter: Fitter, recipe: Recipe, priority: str, refit: bool) -> list[Candidate]:
    """Each task's best candidate. Its development results are from before any refit on the development clips."""
    alphas = [1.0] if fitter.tasks[0].truth is None else recipe.alphas
    learned: list[Candidate] = []
    for part in fitter.divided():
        best = [max(found, key=lambda one: one.merit(priority)) for (found,) in part.sweep(alphas, [priority])]
        whole = [replace(task, train=task.train | task.dev) for task in part.tasks]
        finals = [one.head for one in best]
        if refit:
            finals = replace(part, tasks=whole).fixed([b.alpha for b in best], [b.epoch for b in best], recipe.refit)
        best = [
            replace(one, head=_on_scale(one.head, task, one.alpha)) for one, task in zip(best, part.tasks, strict=True)
        ]
        finals = [_on_scale(head, task, one.alpha) for head, task, one in zip(finals, part.tasks, best, strict=True)]
        if recipe.blend and min(alphas) < 1:  # α = 1 asks for the preferences alone
            choices, lines = zip(*ridge.choose_lines(part.tasks), strict=True)
            best = [_blended(*given, priority) for given in zip(best, lines, part.tasks, strict=True)]
            final_lines = ridge.refit_lines(whole, choices) if refit else lines
            finals = list(map(ridge.blended, finals, final_lines, (one.ridge for one in best), strict=True))
        learned += map(_calibrated, part.tasks, best, finals, strict=True)
    return learned


def _blended(network: Candidate, line: ridge.Line, task: Task, priority: str) -> Candidate:
    features = task.features[task.dev_clips]
    own, linear = network.head.each(features)[:, 0], line(features)
    merits = [merit(0, *task.judge((1 - share) * own + share * linear), priority) for share in _SHARES]
    chosen = _SHARES[task.choose(merits)]
    return replace(network, head=ridge.blended(network.head, line, chosen), ridge=chosen)


def _calibrated(task: Task, chosen: Candidate, final: Head) -> Candidate:
    dev_scores = chosen.head.each(task.features[task.dev_clips])[:, 0]
    scores, pairs = task.spread(dev_scores), task.dev_pairs
    sigma = held_out_sigma(scores[pairs.winner] - scores[pairs.loser])
    tensors = {**final.tensors, "sigma": np.array([sigma], np.float32)}
    if task.truth is None or task.ratings.scale is None:
        learned = final.each(task.features[task.train | task.dev])
        tensors["quantiles"] = np.ascontiguousarray(np.percentile(learned, LEVELS[1:-1], axis=0).T)
    else:
        tensors["errors"] = held_out_errors(task.ratings.scale.bound(dev_scores), task.truth[task.dev_clips])[None]
    tau, ccc = task.judge(dev_scores)
    return replace(chosen, head=Head(tensors), tau=tau, ccc=ccc)


def _on_scale(head: Head, task: Task, alpha: float) -> Head:
    """Give a head that learned only to rank the development ratings' mean and deviation. Its order is kept."""
    if alpha < 1:
        return head
    scores = head.each(task.features[task.dev_clips])
    truth = np.array([-1.0, 1.0]) if task.truth is None else task.truth[task.dev_clips]
    factor = float(truth.std() / max(float(scores.std()), 1e-12))
    return head.rescaled(factor, float(truth.mean() - factor * scores.mean()))
