"""Evaluating a model on rated audio that it has not met."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from emorank.arrays import Mask
from emorank.corpus import Corpus, find_audio, hear
from emorank.errors import InputError
from emorank.evaluation.measure import Scored, Trial, measure
from emorank.evaluation.result import Evaluation
from emorank.files import PathLike
from emorank.model.scorer import Model, load
from emorank.model.stored import StoredModel
from emorank.progress import log
from emorank.ratings.read import as_ratings
from emorank.ratings.splits import SplitOptions, find_leaks, given_tests, only_test
from emorank.ratings.table import Ratings


@dataclass(frozen=True)
class EvaluateOptions:
    """What to measure beyond the usual.

    Attributes:
        against: A second model, for a paired comparison on the same clips.
        by: Columns, such as sex or language, to give results by.
        split: Which clips are the test set, and the column that the bootstrap draws.
    """

    against: Model | None = None
    by: Sequence[str] = ()
    split: SplitOptions = field(default_factory=SplitOptions)
    seed: int = 0


def evaluate(
    ratings: Ratings | PathLike, audio: PathLike, model: Model | None = None, options: EvaluateOptions | None = None
) -> Evaluation:
    """Measure a model, the built-in one by default, on the test rows, or on all rows where there is no split.

    Clips that either model was trained or selected on are left out and counted.
    """
    ratings, model, options = as_ratings(ratings), model or load(), options or EvaluateOptions()
    models = [model, options.against] if options.against else [model]
    for each in models:
        if not set(each.attributes) & set(ratings.attributes):
            raise InputError(
                f"{each.name} scores {', '.join(each.attributes)}, but {ratings.source} rates "
                f"{', '.join(ratings.attributes)}. Choose another --model or --attributes."
            )
    for column in options.by:
        ratings.fact(column)
    tests = given_tests(ratings, options.split)
    wanted = np.ones(len(ratings.clips), bool) if tests is None else only_test(tests, ratings.source)
    paths = find_audio(ratings, audio, wanted)
    corpora = [hear(ratings, paths, each.encoder, each.stored.guarded, each.jobs) for each in models]

    trial = make_trial(corpora, [each.stored for each in models], wanted)
    if not trial.clips.any():
        reasons = ", ".join(f"{count:,} {reason}" for reason, count in trial.left_out.items() if count)
        remedy = "that the model has not met" if trial.left_out["met_in_training"] else "of speech, with ratings"
        raise InputError(f"No clips are left to evaluate on ({reasons}). Use clips {remedy}.")
    for warning in trial.warnings:
        log.warning(warning)
    scored = [
        score_corpus(each.stored, each.name, corpus, trial.clips) for each, corpus in zip(models, corpora, strict=True)
    ]
    rival = scored[1] if options.against else None
    return measure(trial, scored[0], rival, options.by, options.split.by, options.seed)


def make_trial(corpora: Sequence[Corpus], models: Sequence[StoredModel], wanted: Mask) -> Trial:
    """Those of the wanted clips that every model can score and none has met."""
    ratings = corpora[0].ratings
    clips, left_out = wanted.copy(), Counter[str]()
    for corpus in corpora:
        left_out.update(corpus.left_out(clips))
        clips &= corpus.usable
    met = clips & np.isin(corpora[0].hashes, np.concatenate([model.met for model in models])).any(axis=1)
    unrated = clips & ~met & (ratings.counts.sum(axis=1) == 0) & (ratings.judgements is None)
    clips &= ~met & ~unrated
    left_out.update(met_in_training=int(met.sum()), unrated=int(unrated.sum()))

    given = ratings.facts.get("split", np.full(len(clips), ""))
    leaks = find_leaks(ratings, met | (~wanted & np.isin(given, ["train", "dev"])), clips)
    inherited = [warning for model in models for warning in model.record.get("warnings", [])]
    return Trial(ratings, clips, dict(left_out), [*inherited, *leaks])


def score_corpus(model: StoredModel, name: str, corpus: Corpus, clips: Mask) -> Scored:
    """The scores that users would get for some clips, and NaN for the others."""
    scores = np.full((len(clips), len(model.attributes)), np.nan)
    scores[clips] = model.shown(model.head.each(corpus.features[clips], corpus.speech_s[clips]))
    return Scored(name, model.scale, dict(zip(model.attributes, scores.T, strict=True)))
