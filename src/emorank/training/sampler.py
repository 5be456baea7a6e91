"""Drawing a step's inputs: each clip or one of its augmented copies, with feature shifts, and neutral turns."""

import numpy as np
import torch
from torch import Tensor

from emorank.arrays import Floats, Ints, Mask
from emorank.training.recipes import HeadSettings
from emorank.training.robustness import Robustness


class FeatureSampler:
    """Holds the features on `device`. With an empty `Robustness`, it gives each clip's own features.

    Attributes:
        training_features: [rows, size] those of the `train` clips and of their copies, to standardise by.
    """

    def __init__(
        self,
        features: Floats,
        train: Mask,
        robustness: Robustness,
        settings: HeadSettings,
        seed: int,
        device: torch.device,
    ) -> None:
        self._settings, self._device, self._random = settings, device, np.random.default_rng([seed, 1])
        copies = robustness.copies
        originals = copies.clip_indices if copies else np.empty(0, np.int64)
        rows = np.concatenate([features, copies.features]) if copies else features
        self._rows, self.training_features = self._to_tensor(rows), rows[np.r_[train, train[originals]]]
        # The rows of clip k's copies are _copy_rows[_copy_starts[k]:][:_copy_counts[k]].
        self._copy_rows = len(features) + np.argsort(originals, kind="stable")
        self._copy_counts = np.bincount(originals, minlength=len(features))
        self._copy_starts = np.cumsum(self._copy_counts) - self._copy_counts
        self._shifts = [self._scale_shifts(offsets) for offsets in robustness.shifts if offsets.any()]
        self._neutral = self._to_tensor(robustness.neutral.features) if robustness.neutral else None

    def draw_inputs(self, clips: Ints) -> Tensor:
        """[clips + neutral turns, size]. The neutral turns are real speech already, so they get no shifts."""
        random, rows = self._random, clips.copy()
        copy_counts: Ints = self._copy_counts[clips]
        replaced: Mask = (copy_counts > 0) & (random.random(len(clips)) < self._settings.copy_share)
        copy_starts: Ints = self._copy_starts[clips]
        positions: Ints = copy_starts[replaced] + random.integers(copy_counts[replaced])
        rows[replaced] = self._copy_rows[positions]
        inputs = self._rows[rows]
        for shifts in self._shifts:
            inputs += shifts[random.integers(len(shifts), size=len(clips)).tolist()]
        if self._neutral is None:
            return inputs
        turns = random.integers(len(self._neutral), size=self._settings.neutral_batch_turns)
        return torch.cat([inputs, self._neutral[turns.tolist()]])

    def _scale_shifts(self, offsets: Floats) -> Tensor:
        """Each offset and its negative, with a root mean square of `shift_scale` standard deviations."""
        size = np.sqrt(np.square(offsets / np.maximum(self.training_features.std(axis=0), 1e-5)).mean())
        return self._to_tensor(np.concatenate([offsets, -offsets]) * (self._settings.shift_scale / size))

    def _to_tensor(self, values: Floats) -> Tensor:
        return torch.as_tensor(values, dtype=torch.float32, device=self._device)
