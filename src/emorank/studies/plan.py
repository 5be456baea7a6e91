"""Arranging clips into the sequences that raters share."""

import math
from collections.abc import Sequence

import numpy as np

from emorank.arrays import Floats, Ints
from emorank.studies.options import StudyOptions


def plan_sequences(splits: Sequence[str], options: StudyOptions, scores: Floats | None = None) -> list[Ints]:
    """Sequences [items, 1 or 2] of positions in `splits`, in the order that they are given out.

    None crosses a split. The splits take turns in proportion to their size, so that a study that is stopped early
    has some of each. `scores` [clips, attributes] are a model's, NaN where it has none.
    """
    random, placed = np.random.default_rng(options.seed), []
    for split in sorted(set(splits)):
        clips = np.flatnonzero(np.array(splits) == split)
        items = clips[:, None]
        if options.task == "choose":
            # Pairs that a model finds hard would make development and test results look worse than they are.
            guide = scores[clips] if scores is not None and split in ("train", "") else None
            items = clips[_pairs(len(clips), options.pairs_per_clip, guide, random)]
        count = math.ceil(len(items) / options.sequence_length)
        parts = np.array_split(random.permutation(items), count) if count else []
        placed += [(at / count, -len(items), part) for at, part in enumerate(parts)]
    return [part for *_, part in sorted(placed, key=lambda entry: entry[:2])]


def repeat_count(length: int, share: float) -> int:
    """How many of a sequence's items come again. They are from its first half, and so never the latest heard."""
    return min(math.ceil(round(length * share, 9)), length // 2) if length >= 4 else 0


def _pairs(clips: int, rounds: int, scores: Floats | None, random: np.random.Generator) -> Ints:
    """[pairs, 2]. Each round lines the clips up and pairs each with the next that it has not met.

    A model lines them up by each attribute in turn. Neighbours are then the pairs whose order it is least sure of,
    whose answers have the highest entropy, and every clip is still heard about as often as any other.
    """
    pairs: set[tuple[int, int]] = set()
    for number in range(min(rounds, clips)):
        line = random.permutation(clips)
        if scores is not None:
            line = line[np.argsort(scores[line, number % scores.shape[1]], kind="stable")]
        order = line.tolist()
        for at, clip in enumerate(order):
            later = ((min(clip, order[other]), max(clip, order[other])) for other in range(at + 1, clips))
            if fresh := next((pair for pair in later if pair not in pairs), None):
                pairs.add(fresh)
    return random.permuted(np.array(sorted(pairs), int).reshape(-1, 2), axis=1)
