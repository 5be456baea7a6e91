"""How sure a model may be, judged on clips that it has not learned from."""

import math

import numpy as np
from scipy.optimize import minimize_scalar

from emorank.arrays import Floats
from emorank.model.head import COVERAGE


def held_out_sigma(leads: Floats) -> float:
    """The σ that best predicts preferences from their winners' leads; the one from training is overconfident."""
    unit = max(float(np.sqrt(np.square(leads).mean() / 2)), 1e-12)
    fit = minimize_scalar(lambda x: np.logaddexp(0, -x * leads / unit).mean(), bounds=(0.01, 10), method="bounded")
    return float(fit.x / unit)


def held_out_errors(scores: Floats, truth: Floats) -> Floats:
    """[2] what to add to a score for the ends of its interval, by split conformal prediction.

    The interval is symmetric, since the lean of a few speakers' errors says nothing about others'.
    """
    misses = np.sort(np.abs(truth - scores))
    reach = misses[min(math.ceil((len(misses) + 1) * COVERAGE), len(misses)) - 1]
    return np.array([-reach, reach], np.float32)
