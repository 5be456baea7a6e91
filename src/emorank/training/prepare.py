"""Getting from ratings and audio to features: the split's checks, any fine-tuning, and the encoder."""

import os
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from emorank.arrays import Floats, Ints
from emorank.audio.find import expand_paths
from emorank.corpus import Corpus, hear
from emorank.encoders.encoder import Encoder
from emorank.encoders.export import tuned_on
from emorank.errors import InputError, UsageError
from emorank.preferences.rule import Rule
from emorank.progress import log
from emorank.ratings.splits import Split, find_leaks
from emorank.ratings.table import Ratings
from emorank.training.augmentation.copies import AugmentedCopies, extract_copies
from emorank.training.emotions import NEUTRAL, EmotionLabels
from emorank.training.neutral_speech import TurnFeatures, extract_turns
from emorank.training.options import TrainOptions
from emorank.training.robustness import NeutralAnchor, Robustness
from emorank.training.task import Task


@dataclass(frozen=True)
class Prepared:
    """A corpus ready for fitting heads. `leaks` says what its training and test sets share.

    `copies` are those of the training and development clips. A head trains only on the copies of its own clips.
    """

    corpus: Corpus
    split: Split
    encoder: Encoder
    leaks: list[str]
    copies: AugmentedCopies | None = None
    neutral_turns: TurnFeatures | None = None

    @property
    def met(self) -> Ints:
        """Hashes of the audio that a model made from this is trained or selected on, inherited ones too."""
        return np.union1d(tuned_on(self.encoder.spec), self.corpus.hashes[self.split.learned & self.corpus.usable])

    def resplit(self, split: Split) -> Prepared:
        """The same features under another split, which is sound only if the encoder was not fine-tuned on this one."""
        _log_sizes(split)
        return replace(self, split=split, leaks=_logged_leaks(self.corpus, split))

    def build_robustness(self, emotion_labels: EmotionLabels | None) -> Robustness:
        """Neutral is the mean rating of the training clips labelled so, or else the middle of the scale."""
        ratings, turns = self.corpus.ratings, self.neutral_turns
        if turns is None or ratings.scale is None:
            return Robustness(self.copies)
        neutral_clips = np.zeros_like(self.split.train)
        if emotion_labels and NEUTRAL in emotion_labels.names:
            shares: Floats = emotion_labels.shares[:, emotion_labels.names.index(NEUTRAL)]
            neutral_clips = self.split.train & (shares > 0)
        point = dict.fromkeys(ratings.attributes, (ratings.scale.low + ratings.scale.high) / 2)
        for attribute, values in zip(ratings.attributes, ratings.consensus[neutral_clips].T, strict=True):
            if np.isfinite(values).any():
                point[attribute] = float(np.nanmean(values))
        return Robustness(self.copies, [turns.compute_shifts()], NeutralAnchor(turns.flatten_copies(), point))

    def task(self, attribute: str, rule: Rule) -> Task:
        corpus = self.corpus
        train, dev = self.split.train & corpus.usable, self.split.dev & corpus.usable
        return Task(corpus.ratings, attribute, rule, corpus.features, train, dev)


def prepare(ratings: Ratings, paths: list[Path | None], split: Split, options: TrainOptions, work: Path) -> Prepared:
    """Fine-tuning keeps its checkpoints and its result under `work`, and resumes from them."""
    recipe = options.resolve()
    if int(os.environ.get("WORLD_SIZE", 1)) > 1 and (options.folds or not recipe.finetune_epochs):
        raise UsageError("Several processes can share only a fine-tuning, without --folds. Start just one.")
    neutral_paths = _find_neutral_speech(options, ratings)
    _log_sizes(split)
    encoder = Encoder(recipe.encoder)
    corpus = hear(ratings, paths, None if recipe.finetune_epochs else encoder, recipe.guarded, options.jobs)
    leaks = _logged_leaks(corpus, split)
    if recipe.finetune_epochs:
        from emorank.training.finetune.loop import finetune  # transformers takes seconds to import

        encoder = Encoder(finetune(corpus, split, encoder, options, work))
        corpus = hear(ratings, paths, encoder, recipe.guarded, options.jobs)
    prepared = Prepared(corpus, split, encoder, leaks)
    if options.augment:
        copies = extract_copies(corpus, split.learned, options.augment, encoder, recipe.guarded, options.jobs)
        prepared = replace(prepared, copies=copies)
    if neutral_paths:
        prepared = replace(prepared, neutral_turns=extract_turns(neutral_paths, encoder, options.augment, options.jobs))
    return prepared


def _find_neutral_speech(options: TrainOptions, ratings: Ratings) -> list[Path]:
    if options.neutral is None:
        return []
    if ratings.scale is None:
        raise UsageError(f"--neutral needs ratings on a scale, and {ratings.source} holds A/B judgements.")
    if not Path(options.neutral).exists():
        raise InputError(f"--neutral {options.neutral} does not exist. Give a recording, or a directory of them.")
    return list(map(Path, expand_paths(options.neutral)))


def _log_sizes(split: Split) -> None:
    sizes = {"training": split.train, "development": split.dev, **split.tests}
    log.info("Clips: %s.", ", ".join(f"{np.count_nonzero(clips):,} {name}" for name, clips in sizes.items()))


def _logged_leaks(corpus: Corpus, split: Split) -> list[str]:
    leaks = find_leaks(corpus.ratings, split.learned, split.tested, corpus.sounds)
    for leak in leaks:
        log.warning(leak)
    return leaks
