"""From scores and ratings to figures."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from emorank.arrays import Floats, Mask, Texts
from emorank.errors import InputError
from emorank.evaluation.bootstrap import RESAMPLES, Bootstrap, Estimate, Metric
from emorank.evaluation.human import human_reference
from emorank.evaluation.metrics import ccc, precision_at_top, tau
from emorank.evaluation.result import Evaluation, Figures
from emorank.preferences.rule import find_pairs
from emorank.ratings.splits import groups_of
from emorank.ratings.table import Ratings
from emorank.scale import Scale

_FEW_SPEAKERS = 8
_MOST_GROUPS = 1000


@dataclass(frozen=True)
class Scored:
    """A model's scores: for each attribute, one value for every clip of the ratings."""

    name: str
    scale: Scale | None
    values: Mapping[str, Floats]

    def on(self, scale: Scale | None, attribute: str) -> Floats:
        return self.scale.convert(self.values[attribute], scale) if self.scale and scale else self.values[attribute]


@dataclass(frozen=True)
class Trial:
    """The clips to measure on, and what is to be said about them."""

    ratings: Ratings
    clips: Mask
    left_out: dict[str, int] = field(default_factory=dict)
    warnings: Sequence[str] = ()
    notes: Sequence[str] = ()


def resampling_units(ratings: Ratings, by: str = "speaker") -> Texts:
    """[clips] what a bootstrap draws: the speaker, or the clip itself where none is known."""
    groups = ratings.clips if by == "speaker" and by not in ratings.facts else groups_of(ratings, by)
    return np.where(groups != "", groups, ratings.clips)


def measure(
    trial: Trial,
    model: Scored,
    rival: Scored | None = None,
    by: Sequence[str] = (),
    unit: str = "speaker",
    seed: int = 0,
) -> Evaluation:
    """Figures for each attribute that the ratings and the model share, overall and by the columns in `by`."""
    ratings, units = trial.ratings, resampling_units(trial.ratings, unit)
    attributes = [name for name in ratings.attributes if name in model.values]

    def figures(clips: Mask, in_full: bool) -> dict[str, Figures]:
        if ratings.judgements is not None:
            return {name: _on_judgements(ratings, name, clips, model, rival, seed) for name in attributes}
        return {name: _on_ratings(ratings, name, clips, model, rival, units, seed, in_full) for name in attributes}

    groups = {}
    for column in by:
        values = ratings.fact(column)
        if len(present := sorted(set(values[trial.clips]))) > _MOST_GROUPS:
            raise InputError(f"--by {column} has {len(present):,} values; the limit is {_MOST_GROUPS:,}.")
        groups[column] = {v or "unknown": figures(trial.clips & (values == v), False) for v in present}
    points = {
        name: np.stack([ratings.consensus[:, ratings.column(name)], model.on(ratings.scale, name)], 1)[trial.clips]
        for name in attributes
    }
    return Evaluation(
        model=model.name,
        ratings=ratings.source,
        scale=[ratings.scale.low, ratings.scale.high] if ratings.scale else None,
        clips=int(trial.clips.sum()),
        attributes=figures(trial.clips, True),
        groups=groups,
        left_out={reason: count for reason, count in trial.left_out.items() if count},
        warnings=list(dict.fromkeys(trial.warnings)),
        notes=[*trial.notes, *_notes(trial, [model, rival] if rival else [model], units, unit)],
        against=rival.name if rival else None,
        points={name: both[np.isfinite(both[:, 0])] for name, both in points.items()},
    )


def _on_ratings(
    ratings: Ratings,
    name: str,
    clips: Mask,
    model: Scored,
    rival: Scored | None,
    units: Texts,
    seed: int,
    in_full: bool,
) -> Figures:
    column = ratings.column(name)
    rated = clips & (ratings.counts[:, column] > 0)
    figures: Figures = {"clips": int(rated.sum()), "ccc": None, "tau": None}
    if rated.sum() < 2:
        return figures
    truth, scores = ratings.consensus[rated, column], model.on(ratings.scale, name)
    bootstrap = Bootstrap(units[rated], seed)
    metrics: dict[str, Metric] = {"ccc": ccc, "tau": tau} if model.scale else {"tau": tau}
    for label, metric in metrics.items():
        ours = bootstrap.estimate(metric, scores[rated], truth)
        figures |= {label: ours.value, f"{label}_interval": ours.interval}
        if rival and name in rival.values and (rival.scale or label == "tau"):
            theirs = bootstrap.estimate(metric, rival.on(ratings.scale, name)[rated], truth)
            figures.setdefault("against", {})[label] = _difference(ours, theirs)
    if in_full:
        figures["precision_top"] = precision_at_top(scores[rated], truth)
        figures["precision_bottom"] = precision_at_top(-scores[rated], -truth)
        figures["one_rater"] = human_reference(ratings, column, rated, scores, seed)
        if figures["one_rater"] and not model.scale:
            figures["one_rater"]["model_ccc"] = None
    return figures


def _on_judgements(ratings: Ratings, name: str, clips: Mask, model: Scored, rival: Scored | None, seed: int) -> Figures:
    """Tau on the judged pairs. A pair has two speakers, so the bootstrap draws pairs."""
    found = find_pairs(ratings, name, "judged", clips)
    figures: Figures = {"clips": found.covered, "pairs": found.count, "ccc": None, "tau": None}
    if not found.count:
        return figures
    pairs, bootstrap = found.at(np.arange(found.count)), Bootstrap(np.arange(found.count, dtype=object), seed)

    def estimate(scores: Floats) -> Estimate:
        agrees = np.sign(scores[pairs.winner] - scores[pairs.loser])
        return bootstrap.estimate(lambda x, _, w: np.asarray(x.mean() if w is None else w @ x / len(x)), agrees, agrees)

    ours = estimate(model.values[name])
    figures |= {"tau": ours.value, "tau_interval": ours.interval}
    if rival and name in rival.values:
        figures["against"] = {"tau": _difference(ours, estimate(rival.values[name]))}
    return figures


def _difference(ours: Estimate, theirs: Estimate) -> Figures:
    gain = ours - theirs
    return {"other": theirs.value, "difference": gain.value, "interval": gain.interval, "p": gain.p}


def _notes(trial: Trial, models: list[Scored], units: Texts, unit: str) -> list[str]:
    ratings = trial.ratings
    notes = [ratings.note] if ratings.note else []
    if ratings.scale is None:
        return [*notes, f"Tau is on the judged pairs, with 95% intervals from {RESAMPLES:,} resamples of pairs."]
    for model in models:
        if model.scale is None:
            notes.append(f"{model.name} gives percentiles, so it has no CCC.")
        elif model.scale != ratings.scale:
            notes.append(f"The scores of {model.name} were mapped end to end from {model.scale} to {ratings.scale}.")
    count = len(set(units[trial.clips]))
    drawn = "clips, which ignores that clips share voices" if count == trial.clips.sum() else f"the {count} {unit}s"
    if count < 2:
        return [*notes, f"There are no intervals, since the clips have one {unit}."]
    few = " So few leave much uncertain; train --folds tests on every speaker." if count < _FEW_SPEAKERS else ""
    return [*notes, f"Intervals are 95%, from {RESAMPLES:,} resamples of {drawn}.{few}"]
