"""Training the head that names emotions, on the features that the attributes use."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np
import torch
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax
from torch import Tensor

from emorank.arrays import Floats, Ints, Mask
from emorank.errors import InputError
from emorank.model.emotions import EmotionHead
from emorank.model.head import Head
from emorank.progress import track
from emorank.ratings.formats.anchors import category_name
from emorank.ratings.table import Ratings
from emorank.training.batches import Batch, make_clip_batches
from emorank.training.loop import run_epochs
from emorank.training.network import Heads, averaged
from emorank.training.recipes import HeadSettings
from emorank.training.robustness import Robustness, add_shrinkage
from emorank.training.sampler import FeatureSampler

NEUTRAL = "neutral"
MAX_EMOTION_COUNT = 50


@dataclass(frozen=True)
class EmotionLabels:
    """`shares` is [clips, emotions]. A row sums to 1, or to 0 for a clip without a label."""

    names: tuple[str, ...]
    shares: Floats

    @property
    def labelled(self) -> Mask:
        return np.asarray(self.shares.any(axis=1))


def read_emotion_labels(ratings: Ratings, column: str, training_clips: Mask) -> EmotionLabels:
    """The emotions that `column` names for `training_clips`. `Anger`, `ang` and `angry` are the same one."""
    labels = np.array([category_name(text) for text in ratings.fact(column)], object)
    names = sorted(set(labels[training_clips]) - {""})
    if not 2 <= len(names) <= MAX_EMOTION_COUNT:
        raise InputError(
            f"{ratings.source}: the column {column!r} has {len(names):,} different values among the training clips. "
            f"--emotion-column needs a column that names from 2 to {MAX_EMOTION_COUNT} emotions."
        )
    return EmotionLabels(tuple(names), np.asarray(labels[:, None] == np.array(names, object), np.float32))


@dataclass(frozen=True)
class EmotionFitter:
    """Minimises cross-entropy. Neutral turns count as `neutral`, where that is one of the emotions."""

    labels: EmotionLabels
    features: Floats
    settings: HeadSettings
    seed: int
    device: torch.device
    robustness: Robustness

    def fit_head(self, clips: Mask, member_count: int = 1) -> EmotionHead:
        """The mean logits of `member_count` networks that train on `clips` for all of `settings.epochs`."""
        names, settings, clips = self.labels.names, self.settings, clips & self.labels.labelled
        robustness = self.robustness if NEUTRAL in names else replace(self.robustness, neutral=None)
        sampler = FeatureSampler(self.features, clips, robustness, settings, self.seed, self.device)
        seeds = [self.seed + 1000 * member for member in range(member_count)]
        heads = Heads(settings, sampler.training_features, np.tile([-1.0, 1.0], (len(names), 1)), seeds).to(self.device)
        shares = torch.as_tensor(self.labels.shares, dtype=torch.float32, device=self.device)

        def compute_loss(batch: Batch, logits: Tensor, neutral_logits: Tensor) -> Tensor:
            loss = -(logits.log_softmax(1) * shares[batch.clips].T).sum((0, 1)).mean()
            if robustness.neutral:
                log_probabilities = neutral_logits.log_softmax(1)[:, names.index(NEUTRAL)]
                loss = loss - settings.neutral_emotion_weight * log_probabilities.sum(0).mean()
            return loss

        batches = make_clip_batches(np.flatnonzero(clips), robustness.clip_repeats, settings, self.seed)
        epochs = islice(run_epochs(heads, sampler, *batches, compute_loss, self.seed), settings.epochs)
        *_, trained = track(epochs, "Training the emotions", settings.epochs, "epoch")
        members = range(member_count)
        head = Head.join([averaged([trained.export(m, column) for m in members]) for column in range(len(names))])
        return EmotionHead(names, Head({name: tensor for name, tensor in head.tensors.items() if name != "sigma"}))

    def calibrate_head(self, emotion_head: EmotionHead, inverse_temperature: float) -> EmotionHead:
        """Scale the logits. With neutral turns, those of a short turn are shrunk towards theirs."""
        head = emotion_head.head.rescaled(inverse_temperature, 0)
        if neutral := self.robustness.neutral:
            head = add_shrinkage(head, head.each(neutral.features).mean(axis=0))
        return replace(emotion_head, head=head)


def compute_cross_entropy(factor: float, sets: Sequence[tuple[Floats, Floats]]) -> float:
    """The mean cross-entropy of some (logits, shares) sets, with the logits multiplied by `factor`."""
    entropies = [float(-np.sum(log_softmax(factor * logits, axis=1) * shares)) / len(shares) for logits, shares in sets]
    return sum(entropies) / len(entropies)


def fit_inverse_temperature(held_out: Sequence[tuple[Floats, Floats]]) -> float:
    """The factor that minimises `compute_cross_entropy`: temperature scaling (Guo et al., 2017)."""
    return float(minimize_scalar(compute_cross_entropy, args=(held_out,), bounds=(0.02, 4), method="bounded").x)


def learn_emotion_head(fitter: EmotionFitter, train: Mask, dev: Mask, refit_count: int) -> tuple[EmotionHead, float]:
    """A head calibrated on `dev`, and its unweighted recall there. With `refit_count`, it then trains on both sets."""
    dev = dev & fitter.labels.labelled
    if not dev.any():
        raise InputError("No development clip has a named emotion to calibrate on. Label more speakers' clips.")
    head = fitter.fit_head(train)
    logits, shares = head.head.each(fitter.features[dev]), fitter.labels.shares[dev]
    final = fitter.fit_head(train | dev, refit_count) if refit_count else head
    recall = compute_unweighted_recall(logits.argmax(axis=1), shares.argmax(axis=1))
    return fitter.calibrate_head(final, fit_inverse_temperature([(logits, shares)])), recall


def compute_unweighted_recall(predicted: Ints, expected: Ints) -> float:
    """The mean, over the classes in `expected`, of the share of their clips that are predicted correctly."""
    _, classes = np.unique(expected, return_inverse=True)
    correct_counts = np.bincount(classes, predicted == expected)
    return float(np.mean(correct_counts / np.bincount(classes)))
