"""Batches of clips with the preferences among them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from emorank.arrays import Ints
from emorank.preferences.pairs import DensePairs, Pairs
from emorank.training.recipes import HeadSettings


@dataclass(frozen=True)
class Part:
    """One attribute's share of a batch: the positions of the clips rated on it, and pairs as positions in those."""

    rated: Ints
    winner: Ints
    loser: Ints


@dataclass(frozen=True)
class Batch:
    """With two `sides`, pair k is clip k of either half."""

    clips: Ints
    parts: list[Part]
    sides: int


def uses_pair_batches(pairs: Pairs, settings: HeadSettings) -> bool:
    """A sparse rule leaves hardly a pair within a random batch, so its batches are built from its pairs."""
    return settings.sampled_pairs is not None or not isinstance(pairs, DensePairs)


def make_batches(
    pairs: Sequence[Pairs], settings: HeadSettings, ranking: bool, seed: int, clip_repeats: Ints | None = None
) -> tuple[Iterator[Batch], int]:
    """Endless batches for some attributes' pairs, and how many make an epoch.

    Without `ranking` they cover every clip and hold no pairs. Batches built from pairs serve one attribute.
    """
    if ranking and uses_pair_batches(pairs[0], settings):
        (only,) = pairs
        count = min(settings.sampled_pairs or only.count, only.count)
        batches = _of_pairs(only, count, settings.batch_clips // 2, np.random.default_rng(seed), seed)
        return batches, _count_steps(2 * count if settings.epoch_of_pairs else len(only.clips), settings)
    clips = np.unique(np.concatenate([each.clips for each in pairs]))
    batches, step_count = make_clip_batches(clips, clip_repeats, settings, seed)
    return (Batch(b.clips, [part_of(b.clips, each, ranking) for each in pairs], 1) for b in batches), step_count


def make_clip_batches(
    clips: Ints, clip_repeats: Ints | None, settings: HeadSettings, seed: int
) -> tuple[Iterator[Batch], int]:
    """Endless shuffled batches without pairs, and how many make an epoch. `clip_repeats` is indexed by clip."""
    clips = clips if clip_repeats is None else np.repeat(clips, clip_repeats[clips])
    parts = _shuffled(len(clips), settings.batch_clips, np.random.default_rng(seed))
    return (Batch(clips[part], [], 1) for part in parts), _count_steps(len(clips), settings)


def _count_steps(clip_count: int, settings: HeadSettings) -> int:
    return max(settings.least_steps, -(-clip_count // settings.batch_clips))


def part_of(batch: Ints, pairs: Pairs, ranking: bool) -> Part:
    """Every qualifying pair within a batch of clips."""
    rated = np.flatnonzero(np.isin(batch, pairs.clips, kind="table"))
    if ranking and isinstance(pairs, DensePairs):
        return Part(rated, *np.nonzero(pairs.among(batch[rated])))
    return Part(rated, rated[:0], rated[:0])


def _shuffled(count: int, size: int, random: np.random.Generator) -> Iterator[Ints]:
    """Pass after pass over `count` positions, in even parts of at most `size`."""
    while True:
        yield from np.array_split(random.permutation(count), -(-count // size))


def _of_pairs(pairs: Pairs, count: int, size: int, random: np.random.Generator, seed: int) -> Iterator[Batch]:
    sample = pairs.sample(count, seed)
    for part in _shuffled(count, size, random):
        # Were winners always on one side, each side's CCC would see only half of the scale.
        swapped, place = random.integers(2, size=len(part)), np.arange(len(part))
        winner, loser = place + len(part) * swapped, place + len(part) * (1 - swapped)
        clips = np.empty(2 * len(part), np.int64)
        clips[winner], clips[loser] = sample.winner[part], sample.loser[part]
        yield Batch(clips, [Part(np.arange(len(clips)), winner, loser)], sides=2)
