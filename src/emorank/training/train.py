"""Training a model from ratings and audio."""

import shutil
from dataclasses import dataclass, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from emorank.corpus import find_audio
from emorank.encoders.checkpoint import Checkpoint
from emorank.encoders.export import tuned_on, write_checkpoint
from emorank.evaluation.evaluate import make_trial, score_corpus
from emorank.evaluation.measure import Scored, Trial, measure
from emorank.evaluation.result import Evaluation, plain_json
from emorank.files import PathLike
from emorank.model.head import Head
from emorank.model.scorer import Model, load
from emorank.model.stored import StoredModel, check_target, write_model
from emorank.preferences.rule import Rule, find_pairs
from emorank.progress import log
from emorank.ratings.bias import without_rater_bias
from emorank.ratings.read import as_ratings
from emorank.ratings.splits import Split, make_folds, make_split
from emorank.ratings.table import Ratings
from emorank.tables import Table
from emorank.training.card import model_card, selection_table
from emorank.training.emotions import EmotionFitter, learn_emotion_head, read_emotion_labels
from emorank.training.fit import Fitter, pick_device, torch_threads
from emorank.training.learn import learn_heads
from emorank.training.options import TrainOptions
from emorank.training.prepare import Prepared, prepare
from emorank.training.robustness import add_shrinkage

_CHOSEN = ("alpha", "epoch", "ridge", "ccc", "tau")


@dataclass(frozen=True)
class Training:
    """A saved model, and its results on each test set and under `cross-validation` if there were folds."""

    model: Model
    results: dict[str, Evaluation]
    left_out: dict[str, int]

    def selection(self) -> Table:
        """The α and epoch that were chosen, with their development results."""
        return selection_table(self.model.stored)


def train(
    ratings: Ratings | PathLike, audio: PathLike, output: PathLike, options: TrainOptions | None = None
) -> Training:
    """Train a model, measure it on the test clips, and save it in the folder `output`."""
    ratings, options, folder = as_ratings(ratings), options or TrainOptions(), Path(output).resolve()
    check_target(folder)
    pick_device(options.device)
    # Folds test on every speaker in turn, so none is held out unless the table or the options name some.
    split = make_split(ratings, replace(options.split, test_share=0) if options.folds else options.split, options.seed)
    folds = (
        []
        if options.folds is None
        else make_folds(ratings, options.split.by, split.learned, options.folds, options.seed)
    )
    find_pairs(ratings, ratings.attributes[0], options.rule_for(ratings), split.dev)  # refuse a rule early
    if options.emotion_column:
        read_emotion_labels(ratings, options.emotion_column, split.train)  # and a column
    wanted = split.learned | split.tested
    paths = find_audio(ratings, audio, wanted)
    work = folder.with_name(f"{folder.name}.finetuning")
    folder.parent.mkdir(parents=True, exist_ok=True)

    with torch_threads(options.jobs):
        prepared = prepare(ratings, paths, split, options, work)
        stored = _learn(prepared, options)
        results = {"cross-validation": _cross_validate(prepared, folds, options, work, folder.name)} if folds else {}
    for name, clips in split.tests.items():
        trial = make_trial([prepared.corpus], [stored], clips)
        if not trial.clips.any():
            log.warning("The set %s has no usable clips that the model has not met, and so no results.", name)
        else:
            scored = score_corpus(stored, folder.name, prepared.corpus, trial.clips)
            results[name] = measure(trial, scored, unit=options.split.by, seed=options.seed)

    def write_encoder(target: Path) -> None:
        source, layers = Checkpoint(stored.encoder), stored.encoder.layers or 0
        write_checkpoint(source, layers, target, source.tensors(layers), tuned_on(stored.encoder))

    measured = {name: result.to_dict()["attributes"] for name, result in results.items()}
    stored = replace(stored, record={**stored.record, "results": measured})
    write_model(stored, folder, model_card(folder.name, stored, results, options.card), write_encoder)
    if options.resolve().finetune_epochs:
        shutil.rmtree(work, ignore_errors=True)
    return Training(load(folder, jobs=options.jobs), results, prepared.corpus.left_out(wanted))


def _learn(prepared: Prepared, options: TrainOptions) -> StoredModel:
    corpus, split, ratings = prepared.corpus, prepared.split, prepared.corpus.ratings
    recipe, rule, device = options.resolve(), options.rule_for(ratings), pick_device(options.device)
    refit, base = bool(recipe.refit and split.dev_carved), options.base
    tasks = [prepared.task(name, rule) for name in ratings.attributes]
    if recipe.unbias and rule == Rule("consensus"):  # margins and votes are about the ratings as they were given
        corrected = without_rater_bias(ratings, tasks[0].train)
        tasks = [replace(task, ratings=corrected) for task in tasks]
    train_clips, dev_clips = tasks[0].train, tasks[0].dev
    labels = read_emotion_labels(ratings, options.emotion_column, train_clips) if options.emotion_column else None
    robustness = prepared.build_robustness(labels)
    fitter = Fitter(tasks, recipe.head, options.seed, device, base.stored.head if base else None, robustness)
    chosen = dict(zip(ratings.attributes, learn_heads(fitter, recipe, options.priority, refit), strict=True))
    record: dict[str, Any] = {
        "emorank": version("emorank"),
        "ratings": Path(ratings.source).name,
        "note": ratings.note,
        "recipe": recipe.name,
        "finetune_epochs": recipe.finetune_epochs,
        "rule": str(rule),
        "priority": options.priority,
        "seed": options.seed,
        "clips": {name: int((getattr(split, name) & corpus.usable).sum()) for name in ("train", "dev")},
        "refitted": refit,
        "left_out": corpus.left_out(split.learned),
        "dev": {name: {key: getattr(c, key) for key in _CHOSEN} for name, c in chosen.items()},
        "warnings": prepared.leaks,
        "augmented_copies": options.augment,
        "neutral_turns": len(prepared.neutral_turns.features) if prepared.neutral_turns else 0,
    }
    emotion_head = None
    if labels:
        emotion_fitter = EmotionFitter(labels, corpus.features, recipe.head, options.seed, device, robustness)
        emotion_head, recall = learn_emotion_head(emotion_fitter, train_clips, dev_clips, recipe.refit * refit)
        record["dev_emotion_recall"] = recall
    if base:
        record |= {"base": f"{Path(base.name).name} ({base.stored.fingerprint})"}
        record |= {key: base.stored.record[key] for key in base.stored.record.keys() & {"licence"}}
    met = np.union1d(prepared.met, base.stored.met) if base else prepared.met
    head = Head.join([candidate.head for candidate in chosen.values()])
    if robustness.neutral:
        head = add_shrinkage(head, np.array(list(robustness.neutral.point.values())))
    spec = prepared.encoder.spec
    return StoredModel(
        ratings.attributes, ratings.scale, spec, head, recipe.guarded, met, plain_json(record), emotion_head
    )


def _cross_validate(whole: Prepared, folds: list[Split], options: TrainOptions, work: Path, name: str) -> Evaluation:
    """Each clip's score from the model that did not see its speaker, measured together and fold by fold."""
    ratings, tuned, leaks = whole.corpus.ratings, options.resolve().finetune_epochs > 0, []
    scores = {attribute: np.full(len(ratings.clips), np.nan) for attribute in ratings.attributes}
    fold_of, left_out = np.full(len(ratings.clips), "", object), dict[str, int]()
    for number, fold in enumerate(folds, 1):
        log.info("Fold %d of %d.", number, len(folds))
        prepared = prepare(ratings, whole.corpus.paths, fold, options, work) if tuned else whole.resplit(fold)
        stored = _learn(prepared, options)
        trial = make_trial([prepared.corpus], [stored], fold.tested)
        for attribute, values in score_corpus(stored, name, prepared.corpus, trial.clips).values.items():
            scores[attribute][trial.clips] = values[trial.clips]
        fold_of[trial.clips] = str(number)
        left_out |= {reason: left_out.get(reason, 0) + count for reason, count in trial.left_out.items()}
        leaks += prepared.leaks
    note = f"Each clip was scored by one of {len(folds)} models, trained without its {options.split.by}."
    trial = Trial(replace(ratings, facts={**ratings.facts, "fold": fold_of}), fold_of != "", left_out, leaks, [note])
    return measure(trial, Scored(name, ratings.scale, scores), by=["fold"], unit=options.split.by, seed=options.seed)
