"""A built-in model's two heads, fitted by the product's trainer on some of the corpora and callers."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import torch

import emorank
from emorank.model.head import Head
from emorank.ratings.header import EMOTIONAL
from emorank.training.emotions import EmotionFitter, EmotionLabels
from emorank.training.fit import Fitter
from emorank.training.recipes import DEFAULT, HeadSettings
from emorank.training.robustness import NeutralAnchor, Robustness, add_shrinkage
from emorank.training.task import Task
from recipes.corpora import EMOTIONS, NEUTRAL

# BanglaSER helps to name emotions, but costs the attributes about 0.1 of tau in valence on EmoDB.
ATTRIBUTE_CORPORA = ("crema-d", "emodb")
_CLIP_REPEATS = {"crema-d": 2, "emodb": 8, "bangla-ser": 4}  # so that a small corpus has a say
_HAPPY_WEIGHT = 2  # it is the only positive category
_MAX_OFFSET = np.float32([3.0, 2.8, 3.0])  # or strongly acted speech would score further out than listeners rate it
_MAX_TRAINING_DEVIATION = np.array([1.7, 1.6, 1.6])  # of the training clips' scores, before they saturate
_CALL_MEAN = np.array([3.9, 4.1, 3.95])  # conversation is a little livelier than sentences acted as neutral
_EMOTION_EPOCHS = 4
_CPU = torch.device("cpu")
_SETTINGS = replace(
    DEFAULT.head,
    hidden=(128,),
    input_dropout=0.5,
    learning_rate=1e-3,
    weight_decay=60,
    least_steps=60,
    epochs=6,
    shift_scale=0.5,
    neutral_tolerance=0.3,
    neutral_weight=0.25,
    neutral_emotion_weight=0.1,
)


@dataclass(frozen=True)
class HeadRecipe:
    """How one size's heads are trained.

    Attributes:
        call_deviation: Regularised heads give too narrow a range on unseen speech, so each attribute is stretched
            until unseen callers' turns have this standard deviation. Beyond it, routine turns raise false alarms.
    """

    settings: HeadSettings = _SETTINGS
    alpha: float = 0.8
    member_count: int = 3
    call_deviation: tuple = (0.37, 0.32, 0.35)
    seed: int = 0

    def replace_settings(self, **changes):
        return replace(self, settings=replace(self.settings, **changes))


@dataclass(frozen=True)
class HeadTrainer:
    """Trains on the clips of `corpora`, and on the calls' turns of the speakers in `call_sets`."""

    dataset: object
    features: object
    recipe: HeadRecipe
    corpora: tuple
    call_sets: tuple

    @property
    def clips(self):
        return np.isin(self.dataset.corpora, self.corpora) & self.features.clips.usable

    @property
    def attribute_clips(self):
        return self.clips & np.isin(self.dataset.corpora, ATTRIBUTE_CORPORA)

    @cached_property
    def clip_repeats(self):
        weights = np.where(self.dataset.acted == "happy", _HAPPY_WEIGHT, 1)
        return np.int64(weights * [_CLIP_REPEATS.get(name, 0) for name in self.dataset.corpora])

    def build_robustness(self, neutral_clips=None):
        """The clips in the mask `neutral_clips`, and their copies, are held near neutral as the calls' turns are."""
        features, turns = self.features, select_call_turns(self.dataset, self.features, self.call_sets)
        shifts = [each for each in (turns.compute_shifts(), features.prompt_shifts) if each is not None]
        rows = [turns.flatten_copies()]
        if neutral_clips is not None:
            rows += [
                features.clips.features[neutral_clips],
                features.copies.features[neutral_clips[features.copies.clip_indices]],
            ]
        neutral = NeutralAnchor(np.concatenate(rows), dict(zip(EMOTIONAL, NEUTRAL, strict=True)))
        return Robustness(features.copies, shifts, neutral, self.clip_repeats)

    def fit_attribute_head(self):
        """Without its final scale; see `scale_attribute_head`."""
        recipe, clips = self.recipe, self.attribute_clips
        no_clips, features = np.zeros_like(clips), self.features.clips.features
        tasks = [Task(self.dataset.ratings, name, emorank.Rule(), features, clips, no_clips) for name in EMOTIONAL]
        robustness = self.build_robustness(clips & (self.dataset.acted == "neutral"))
        fitter = Fitter(tasks, recipe.settings, recipe.seed, _CPU, robustness=robustness)
        return fitter.fixed([recipe.alpha] * len(tasks), [recipe.settings.epochs] * len(tasks), recipe.member_count)

    def choose_gains(self, heads, serving_features):
        """The factor on each attribute, from the development callers, who must not be among `call_sets`."""
        head, clips = Head.join(heads), np.flatnonzero(self.attribute_clips)
        sample = np.random.default_rng(0).choice(np.repeat(clips, self.clip_repeats[clips]), 3000)
        max_gains = _MAX_TRAINING_DEVIATION / head.each(self.features.clips.features[sample]).std(axis=0)
        turns = select_call_turns(self.dataset, serving_features, ["dev"])
        call_scores = add_shrinkage(head, NEUTRAL).each(turns.features[:, 0], turns.speech_s)
        return np.minimum(self.recipe.call_deviation / call_scores.std(axis=0), max_gains)

    def scale_attribute_head(self, heads, gains, serving_features):
        """Join one head for each attribute, stretch it by `gains`, and centre it on the training calls."""
        turns = select_call_turns(self.dataset, serving_features, self.call_sets)
        offsets = _CALL_MEAN - gains * Head.join(heads).each(turns.features[:, 0]).mean(axis=0)
        scaled = Head.join(list(map(Head.rescaled, heads, gains.tolist(), offsets.tolist(), strict=True)))
        return add_shrinkage(Head({**scaled.tensors, "max_offset": _MAX_OFFSET}), NEUTRAL)

    def fit_emotion_head(self):
        return self.build_emotion_fitter().fit_head(self.clips)

    def build_emotion_fitter(self):
        shares = np.float32(self.dataset.acted[:, None] == np.array(EMOTIONS))
        labels, recipe = EmotionLabels(EMOTIONS, shares), self.recipe
        features = self.features.clips.features
        return EmotionFitter(
            labels,
            features,
            replace(recipe.settings, epochs=_EMOTION_EPOCHS),
            recipe.seed,
            _CPU,
            self.build_robustness(),
        )


def select_call_turns(dataset, features, call_sets):
    calls = features.calls
    return calls.select_turns(np.isin(dataset.call_sets[calls.recording_indices, calls.channels], call_sets))
