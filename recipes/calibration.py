"""Fitting a built-in model's intervals and probabilities on corpora that were held out, in equal shares."""

from dataclasses import replace

import numpy as np
from scipy.optimize import minimize_scalar

from emorank.model.head import Head
from emorank.training.calibration import held_out_errors, held_out_sigma
from emorank.training.emotions import NEUTRAL, compute_cross_entropy, fit_inverse_temperature
from recipes.corpora import EMOTIONS
from recipes.dataset import TRAINING_CORPORA
from recipes.measures import sample_leads

_IS_NEUTRAL = np.float32(np.array(EMOTIONS) == NEUTRAL)


def calibrate_attribute_head(head, results, labels):
    """An interval is wide enough for the worst of the corpora, since users' speech is unlike them all."""
    random, sigma, errors = np.random.default_rng(0), [], []
    pairs = [np.array([r.scores, labels[r.clips]])[:, random.integers(len(r.scores), size=5000)] for r in results]
    for column in range(head.output_count):
        sigma.append(held_out_sigma(np.concatenate([sample_leads(*pair[..., column], random) for pair in pairs])))
        errors.append(max((held_out_errors(*pair[..., column]) for pair in pairs), key=np.ptp))
    return Head({**head.tensors, "sigma": np.float32(sigma), "errors": np.array(errors)})


def fit_emotion_calibration(results, dataset):
    """An offset for the neutral logit, which is too high on unseen speech, and then a factor for all of them.

    Only the clips of emotions that the other training corpora have are counted.
    """
    sets = []
    for corpus, result in results.items():
        acted = dataset.acted[result.clips]
        known = np.isin(acted, dataset.acted[np.isin(dataset.corpora, list(set(TRAINING_CORPORA) - {corpus}))])
        sets.append((result.logits[known], acted[known, None] == np.array(EMOTIONS)))

    def offset_sets(offset):
        return [(logits + offset * _IS_NEUTRAL, shares) for logits, shares in sets]

    def compute_loss(offset):
        return compute_cross_entropy(fit_inverse_temperature(offset_sets(offset)), offset_sets(offset))

    offset = minimize_scalar(compute_loss, bounds=(-4, 4), method="bounded").x
    return float(offset), fit_inverse_temperature(offset_sets(offset))


def calibrate_emotion_head(emotion_head, trainer, neutral_offset, inverse_temperature):
    shifted = replace(emotion_head, head=emotion_head.head.rescaled(1, neutral_offset * _IS_NEUTRAL[:, None]))
    return trainer.build_emotion_fitter().calibrate_head(shifted, inverse_temperature)
