"""Unrated ordinary speech, such as routine calls. Training holds its turns near neutral."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from emorank.arrays import Floats, Ints, Mask
from emorank.audio.decode import SAMPLE_RATE, UnreadableAudio, decode_file
from emorank.audio.gate import get_vad_version
from emorank.audio.tracks import Track, cut_tracks, peek_channels
from emorank.audio.turns import TurnCutter
from emorank.encoders.encoder import Encoder
from emorank.errors import InputError
from emorank.parallel import Workers
from emorank.progress import track
from emorank.training.augmentation.random_copy import RandomCopy, change_conditions

_MIN_SHIFT_SPEECH_S = 1.0  # the features of a single word differ far more than those of two sentences


@dataclass(frozen=True)
class TurnFeatures:
    """One row for each turn of some recordings.

    Attributes:
        features: [turns, 1 + copies, size] the turn itself, then its augmented copies.
        recording_indices: [turns] positions in the list of paths.
        channels: [turns] counted from 0.
    """

    features: Floats
    speech_s: Floats
    recording_indices: Ints
    channels: Ints

    def select_turns(self, turns: Mask) -> TurnFeatures:
        return TurnFeatures(*(column[turns] for column in vars(self).values()))

    def flatten_copies(self) -> Floats:
        """[turns × (1 + copies), size]."""
        return self.features.reshape(-1, self.features.shape[-1])

    def compute_shifts(self) -> Floats:
        """[shifts, size] how the features move when one voice says other words. Each channel counts as one voice."""
        turns = self.select_turns(self.speech_s >= _MIN_SHIFT_SPEECH_S)
        voices = np.stack([turns.recording_indices, turns.channels], axis=1)
        return subtract_group_means(turns.features[:, 0], np.unique(voices, axis=0, return_inverse=True)[1])


def subtract_group_means(features: Floats, groups: Ints) -> Floats:
    """Each row less the mean of its group, without the rows that are alone in theirs."""
    counts = np.bincount(groups)
    sums = np.zeros((len(counts), features.shape[1]), np.float32)
    np.add.at(sums, groups, features)
    sizes: Ints = counts[groups]
    offsets: Floats = features - sums[groups] / sizes[:, None]
    return offsets[sizes > 1].astype(np.float32)


def extract_turns(paths: Sequence[Path], encoder: Encoder, copy_count: int, jobs: int | None) -> TurnFeatures:
    """Encode every turn of each channel of `paths`, and `copy_count` augmented copies of it."""
    make_cutter = partial(TurnCutter, vad_version=get_vad_version(encoder.spec.pipeline))

    def iterate_turns() -> Iterator[tuple[Floats, int, int]]:
        for index, path in enumerate(track(paths, "Neutral speech", len(paths), "file")):
            try:
                channels, blocks = peek_channels(decode_file(path, True))
                for channel, window in cut_tracks(blocks, [Track(channel=each) for each in channels], make_cutter):
                    yield window.samples, index, channel
            except UnreadableAudio as error:
                raise InputError(f"Cannot read the neutral speech {path}: {error}. Remove or replace it.") from error

    def encode_turn(turn: tuple[Floats, int, int]) -> tuple[Floats, float, int, int]:
        samples, index, channel = turn
        copies = (change_conditions(samples, RandomCopy(each).seed_generator(samples)) for each in range(copy_count))
        return np.array([*map(encoder.encode, [samples, *copies])]), len(samples) / SAMPLE_RATE, index, channel

    with Workers(jobs) as workers:
        rows = list(workers.map(encode_turn, iterate_turns(), ahead=8))
    if not rows:
        raise InputError(f"No speech was found in the {len(paths):,} files of neutral speech. Give other recordings.")
    return TurnFeatures(*map(np.array, zip(*rows, strict=True)))
