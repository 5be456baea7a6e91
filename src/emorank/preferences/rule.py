"""Naming a rule, and applying it to ratings."""

import math
from dataclasses import dataclass

import numpy as np

from emorank.arrays import Mask
from emorank.errors import InputError, UsageError, check_choice
from emorank.files import PathLike
from emorank.preferences.agreement import AgreementPairs
from emorank.preferences.consecutive import consecutive_votes
from emorank.preferences.consensus import ConsensusPairs
from emorank.preferences.pairs import Pairs, least_difference
from emorank.preferences.voted import VotedPairs
from emorank.ratings.read import as_ratings
from emorank.ratings.table import Ratings

RULES = ("consensus", "agreement", "consecutive", "judged")


@dataclass(frozen=True)
class Rule:
    """How ratings become preferences. `judged` takes A/B judgements as they are.

    Attributes:
        margin: In rating units. Left out: none for `consensus`, and the scale's default for the others.
        min_votes: For `consecutive` and `judged`, the raters that a pair needs.
        raw_votes: Count the raters for a pair without subtracting those against it.
    """

    name: str = "consensus"
    margin: float | None = None
    min_votes: int = 1
    raw_votes: bool = False

    def __post_init__(self) -> None:
        object.__setattr__(self, "name", check_choice("rule", self.name, RULES))
        if self.margin is not None and not 0 <= self.margin < math.inf:
            raise UsageError(f"--margin must be 0 or more, not {self.margin:g}.")
        if self.min_votes < 1:
            raise UsageError(f"--min-votes must be 1 or more, not {self.min_votes}.")
        if (self.min_votes > 1 or self.raw_votes) and self.name in ("consensus", "agreement"):
            raise UsageError(f"The {self.name} rule has no votes; --min-votes is for the consecutive rule.")

    def __str__(self) -> str:
        margin = "" if self.margin is None else f", margin {self.margin:g}"
        votes = f", {self.min_votes} votes" if self.min_votes > 1 else ""
        return self.name + margin + votes + ", raw votes" * self.raw_votes


def poster_rules(margin: float | None = None, raw_votes: bool = False) -> dict[str, Rule]:
    """The five rules that the poster compares, which it calls ABS, QA, CL1, CL2 and CL3."""
    consecutive = {f"CL{votes}": Rule("consecutive", margin, votes, raw_votes) for votes in (1, 2, 3)}
    return {"consensus": Rule("consensus"), "agreement": Rule("agreement", margin), **consecutive}


def find_pairs(
    ratings: Ratings | PathLike, attribute: str, rule: Rule | str = "consensus", within: Mask | None = None
) -> Pairs:
    """The preferences on one attribute, among all clips or those marked in `within` [clips]."""
    ratings, rule = as_ratings(ratings), Rule(rule) if isinstance(rule, str) else rule
    column = ratings.column(attribute)
    chosen = np.ones(len(ratings.clips), bool) if within is None else within
    if ratings.judgements is not None and rule.name == "judged":
        votes = ratings.judgements[ratings.attributes[column]]
        return VotedPairs(votes, np.flatnonzero(chosen), rule.min_votes, not rule.raw_votes)
    if ratings.scale is None or rule.name == "judged":
        holds, remedy = ("ratings", "another rule") if ratings.scale else ("A/B judgements", "--rule judged")
        raise InputError(f"The {rule.name} rule cannot be used: {ratings.source} holds {holds}. Use {remedy}.")

    clips = np.flatnonzero(chosen & (ratings.counts[:, column] > 0))
    default_margin = 0 if rule.name == "consensus" else ratings.scale.default_margin
    least = least_difference(default_margin if rule.margin is None else rule.margin, ratings.scale.span)
    if rule.name == "consensus":
        return ConsensusPairs(ratings.consensus[:, column], clips, least)
    if rule.name == "consecutive":
        return VotedPairs(consecutive_votes(ratings, column, least), clips, rule.min_votes, not rule.raw_votes)
    if ratings.means_only:
        raise InputError(
            f"The agreement rule cannot be used: it compares single ratings, and {ratings.source} has only "
            "means. Give each rater's ratings, or use --rule consensus."
        )
    rows = chosen[ratings.clip] & np.isfinite(ratings.values[:, column])
    return AgreementPairs(ratings.clip[rows], ratings.values[rows, column], least)
