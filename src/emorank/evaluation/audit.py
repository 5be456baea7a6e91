"""What is worth knowing about ratings before training on them."""

from collections import defaultdict
from dataclasses import asdict, dataclass

import numpy as np

from emorank.arrays import Floats, Ints
from emorank.corpus import Corpus, hear
from emorank.errors import InputError, some_of
from emorank.evaluation.human import raters_against_rest
from emorank.evaluation.metrics import tau
from emorank.evaluation.result import Figures, plain_json
from emorank.files import PathLike
from emorank.preferences.rule import Rule, find_pairs, poster_rules
from emorank.ratings.locate import locate_audio
from emorank.ratings.read import as_ratings
from emorank.ratings.splits import find_leaks
from emorank.ratings.table import Ratings
from emorank.tables import Table, figure


@dataclass(frozen=True)
class Audit:
    """docs/evaluation.md defines each figure.

    Attributes:
        attributes: For each attribute, its counts, `alpha`, and the `pairs` and `coverage` under each rule.
        raters: For each rater and attribute, `ratings`, `bias`, `tau` and `repeat_error`.
        audio: The clips that cannot be used, by reason; None if no audio was given.
        duplicates: Groups of clips with the same audio.
        set_aside: Counts of the rows and values that are not used, by reason.
    """

    clips: int
    speakers: int
    attributes: dict[str, Figures]
    raters: dict[str, dict[str, Figures]]
    audio: dict[str, list[str]] | None
    duplicates: list[list[str]]
    warnings: list[str]
    notes: list[str]
    set_aside: dict[str, int]

    def to_dict(self) -> Figures:
        return dict(plain_json(asdict(self)))

    def tables(self) -> list[Table]:
        agreement = [
            [name, f"{found['ratings']:,}", f"{found['clips']:,}", *(figure(found[k]) for k in ("mean", "alpha"))]
            for name, found in self.attributes.items()
            if found["ratings"]
        ]
        pairs = [
            [name, rule, f"{counted['pairs']:,}", f"{counted['coverage']:.1%}"]
            for name, found in self.attributes.items()
            for rule, counted in found["rules"].items()
        ]
        measures = (("bias", "+.2f"), ("tau", ".2f"), ("repeat_error", ".2f"))
        raters = [
            [rater, name, f"{found['ratings']:,}", *(figure(found.get(key), form=form) for key, form in measures)]
            for rater, by_attribute in self.raters.items()
            for name, found in by_attribute.items()
        ]
        tables = [
            Table(
                "Raters, against the mean of the others",
                ["rater", "attribute", "ratings", "bias", "tau", "repeat error"],
                raters,
            ),
            Table("Agreement", ["attribute", "ratings", "clips", "mean", "Krippendorff's alpha"], agreement),
            Table("Preferences", ["attribute", "rule", "pairs", "coverage"], pairs),
        ]
        return [table for table in tables if table.rows]

    def remarks(self) -> list[str]:
        found = [
            f"{reason.replace('_', ' ').capitalize()} ({len(clips):,}): {some_of(clips)}."
            for reason, clips in (self.audio or {}).items()
        ]
        if self.duplicates:
            found.append(f"Same audio ({len(self.duplicates):,}): {some_of(map(' = '.join, self.duplicates))}.")
        clean = (
            "The audio was not checked; give --audio."
            if self.audio is None
            else "All the audio is usable and distinct."
        )
        return [*(f"Warning: {warning}" for warning in self.warnings), *(found or [clean]), *self.notes]


def audit(
    ratings: Ratings | PathLike, audio: PathLike | None = None, margin: float | None = None, jobs: int | None = None
) -> Audit:
    """Check agreement, raters, pairs under each rule, and leakage; with `audio`, the files too."""
    ratings = as_ratings(ratings)
    corpus = None if audio is None else hear(ratings, locate_audio(ratings, audio), None, True, jobs)
    notes = list(filter(None, [ratings.note, ratings.describe_set_aside()]))
    attributes = {name: _attribute(ratings, name, margin, notes) for name in ratings.attributes}
    return Audit(
        clips=len(ratings.clips),
        speakers=len(set(ratings.facts.get("speaker", ())) - {""}),
        attributes=attributes,
        raters=_raters(ratings),
        audio=_unusable(corpus) if corpus else None,
        duplicates=_duplicates(corpus) if corpus else [],
        warnings=_leaks(ratings, corpus),
        notes=list(dict.fromkeys(notes)),
        set_aside=dict(ratings.set_aside),
    )


def krippendorff_alpha(unit: Ints, values: Floats) -> float:
    """Krippendorff's alpha for interval data, 1 − observed / expected disagreement; 1 at most, 0 by chance.

    `unit` and `values` hold one entry for each rating. Units with one rating do not count.
    """
    pairable = np.bincount(unit)[unit] > 1
    _, unit, sizes = np.unique(unit[pairable], return_inverse=True, return_counts=True)
    values = values[pairable]
    if not len(values) or values.min() == values.max():
        return np.nan
    within = np.bincount(unit, (values - (np.bincount(unit, values) / sizes)[unit]) ** 2)
    return float(1 - (within * sizes / (sizes - 1)).sum() / len(values) / values.var(ddof=1))


def _attribute(ratings: Ratings, name: str, margin: float | None, notes: list[str]) -> Figures:
    rules = {}
    for label, rule in (poster_rules(margin) if ratings.scale else {"judged": Rule("judged")}).items():
        try:
            pairs = find_pairs(ratings, name, rule)
            rules[label] = {"pairs": pairs.count, "coverage": pairs.coverage}
        except InputError as error:
            notes.append(str(error))
    values = ratings.values[:, ratings.column(name)]
    rated = np.isfinite(values)
    return {
        "ratings": int(rated.sum()),
        "clips": len(np.unique(ratings.clip[rated])),
        "mean": float(values[rated].mean()) if rated.any() else None,
        "alpha": krippendorff_alpha(ratings.clip[rated], values[rated]),
        "rules": rules,
    }


def _raters(ratings: Ratings) -> dict[str, dict[str, Figures]]:
    found: dict[str, dict[str, Figures]] = defaultdict(dict)
    for column, name in enumerate(ratings.attributes if len(ratings.raters) else ()):
        counts = np.bincount(ratings.rater[np.isfinite(ratings.values[:, column])])
        for rater in np.flatnonzero(counts).tolist():
            found[ratings.raters[rater]][name] = {"ratings": int(counts[rater]), "bias": None, "tau": None}
        for one in raters_against_rest(ratings, column, np.ones(len(ratings.clips), bool)):
            compared = {"bias": float((one.own - one.rest).mean()), "tau": float(tau(one.own, one.rest))}
            found[ratings.raters[one.rater]][name] |= compared
        for rater, errors in _repeat_errors(ratings, column).items():
            found[ratings.raters[rater]][name]["repeat_error"] = float(np.mean(errors))
    return dict(found)


def _repeat_errors(ratings: Ratings, column: int) -> dict[int, list[float]]:
    """For each rater, how far each repeat lies from their first rating of that clip."""
    errors: dict[int, list[float]] = defaultdict(list)
    if ratings.repeats is not None:
        pairing = ratings.clip * len(ratings.raters) + ratings.rater
        rated, repeats = np.isfinite(ratings.values[:, column]), ratings.repeats[:, column]
        first = dict(zip(pairing[rated].tolist(), ratings.values[rated, column].tolist(), strict=True))
        for row in np.flatnonzero(np.isfinite(repeats)):
            if pairing[row] in first:
                errors[ratings.rater[row]].append(abs(repeats[row] - first[pairing[row]]))
    return errors


def _unusable(corpus: Corpus) -> dict[str, list[str]]:
    reasons = sorted(set(corpus.status[~corpus.usable]))
    return {reason: list(corpus.ratings.clips[corpus.status == reason]) for reason in reasons}


def _duplicates(corpus: Corpus) -> list[list[str]]:
    by_sound = defaultdict(list)
    for sound, name in zip(corpus.sounds[corpus.usable], corpus.ratings.clips[corpus.usable], strict=True):
        by_sound[sound].append(name)
    return [clips for clips in by_sound.values() if len(clips) > 1]


def _leaks(ratings: Ratings, corpus: Corpus | None) -> list[str]:
    if "split" not in ratings.facts:
        return []
    given, sounds = ratings.facts["split"], corpus.sounds if corpus else None
    train, dev = given == "train", given == "dev"
    test = (given != "") & ~train & ~dev
    return find_leaks(ratings, train | dev, test, sounds) + find_leaks(ratings, train, dev, sounds, "development")
