"""The consecutive rule (CL in the poster): a rater's step up or down between two clips heard back to back."""

import numpy as np

from emorank.errors import InputError
from emorank.ratings.table import Ratings, Votes


def consecutive_votes(ratings: Ratings, column: int, least: float) -> Votes:
    """Every step of at least `least`. Neighbours come from the whole table, so no later filter bridges a gap."""
    if isinstance(ratings.previous, str):
        raise InputError(f"The consecutive rule cannot be used: {ratings.previous}")
    later = np.flatnonzero(ratings.previous >= 0)
    earlier = ratings.previous[later]
    step = ratings.values[later, column] - ratings.values[earlier, column]
    voted = np.abs(step) >= least  # false where either rating is missing
    higher, lower = np.where(step > 0, later, earlier)[voted], np.where(step > 0, earlier, later)[voted]
    return Votes(ratings.clip[higher], ratings.clip[lower], ratings.rater[higher])
