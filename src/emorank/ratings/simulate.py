"""Simulated raters over real clips, since public ratings do not record the order of listening."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from emorank.arrays import Floats, Ints, Texts
from emorank.errors import InputError, UsageError
from emorank.ratings.splits import SplitOptions, make_split
from emorank.ratings.table import Ratings
from emorank.scale import Scale

_POOL_PER_SEAT = 6


@dataclass(frozen=True)
class SimulationOptions:
    """How the raters behave. Deviations are in sixths of the scale, which are rating units on 1 to 7.

    Attributes:
        noise: The deviation of a single rating.
        bias: The deviation of a rater's lasting offset.
        drift: The deviation of each step of a random walk that starts afresh in every session.
        anchoring: How far a rating is pulled towards the previous one, from 0 to 1.
        shared: The share of sessions that follow their clips' common order; the others have their own.
    """

    raters_per_clip: int = 5
    session_clips: int = 50
    noise: float = 0.6
    bias: float = 0.5
    drift: float = 0.2
    anchoring: float = 0.2
    shared: float = 1.0
    split: SplitOptions = field(default_factory=SplitOptions)
    seed: int = 0

    def __post_init__(self) -> None:
        if min(self.raters_per_clip, self.session_clips) < 1:
            raise UsageError("--raters-per-clip and --session-clips must be 1 or more.")
        if not all(0 <= deviation < np.inf for deviation in (self.noise, self.bias, self.drift)):
            raise UsageError("--noise, --bias and --drift must be 0 or more.")
        if not (0 <= self.anchoring < 1 and 0 <= self.shared <= 1):
            raise UsageError("--anchoring must be at least 0 and under 1, and --shared from 0 to 1.")


def simulate_raters(ratings: Ratings, options: SimulationOptions | None = None) -> dict[str, list[Any]]:
    """The columns of a ratings table in which simulated raters hear the clips, whose consensus is the truth.

    A session stays within one split, or the split would cut its pairs. The column `simulated` marks the table,
    and through it every result; the columns `planted_...` hold the truth.
    """
    options, scale = options or SimulationOptions(), ratings.scale
    if scale is None:
        raise InputError(f"{ratings.source} holds A/B judgements; the simulation needs ratings to start from.")
    random, sets = np.random.default_rng(options.seed), _sets(ratings, options)
    bias = random.normal(0, options.bias, (options.raters_per_clip * _POOL_PER_SEAT, len(ratings.attributes)))
    parts = []
    for session, (rater, clips) in enumerate(_sessions(sets, len(bias), options, random)):
        values = _rate(ratings.consensus[clips], bias[rater], scale, options, random)
        parts.append((clips, np.full(len(clips), rater), np.full(len(clips), session), np.arange(len(clips)), values))
    clip, raters, sessions, order, values = map(np.concatenate, zip(*parts, strict=True))
    columns = {
        "file": ratings.clips[clip],
        "rater": np.char.mod("simulated-%02d", raters + 1),
        "session": sessions + 1,
        "order": order + 1,
        **dict(zip(ratings.attributes, values.T, strict=True)),
        "speaker": ratings.facts.get("speaker", np.full(len(sets), ""))[clip],
        "split": sets[clip],
        "simulated": np.full(len(clip), "yes"),
        **{
            f"planted_{name}": truth[clip].round(4)
            for name, truth in zip(ratings.attributes, ratings.consensus.T, strict=True)
        },
    }
    return {name: column.tolist() for name, column in columns.items()}


def _sets(ratings: Ratings, options: SimulationOptions) -> Texts:
    """[clips] each clip's split; "" for one that lacks a split or an attribute."""
    split = make_split(ratings, options.split, options.seed)
    sets = np.full(len(ratings.clips), "", object)
    for name, clips in split.sets.items():
        sets[clips & np.isfinite(ratings.consensus).all(axis=1)] = name
    if (sets == "").all():
        raise InputError(f"{ratings.source} has no clip rated on every attribute. Choose some with --attributes.")
    return sets


def _sessions(
    sets: Texts, pool: int, options: SimulationOptions, random: np.random.Generator
) -> Iterator[tuple[int, Ints]]:
    """Each session's rater, and its clips in the order heard."""
    for name in sorted(set(sets) - {""}):
        clips = random.permutation(np.flatnonzero(sets == name))
        for block in np.array_split(clips, -(-len(clips) // options.session_clips)):
            for rater in random.choice(pool, options.raters_per_clip, replace=False):
                yield int(rater), block if random.random() < options.shared else random.permutation(block)


def _rate(truth: Floats, bias: Floats, scale: Scale, options: SimulationOptions, random: np.random.Generator) -> Floats:
    """One session's ratings [clips, attributes], in steps of the scale's default margin."""
    drift = np.cumsum(random.normal(0, options.drift, truth.shape), axis=0)
    felt = truth + (bias + drift + random.normal(0, options.noise, truth.shape)) * scale.span / 6
    step, rated = scale.default_margin, np.empty_like(felt)
    for position, impression in enumerate(felt):
        pull = options.anchoring * (rated[position - 1] - impression) if position else 0
        rated[position] = np.clip(
            scale.low + np.rint((impression + pull - scale.low) / step) * step, scale.low, scale.high
        )
    return rated
