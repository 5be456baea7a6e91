"""Fitting heads on frozen features."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import islice, product

import numpy as np
import torch

from emorank.arrays import Floats
from emorank.errors import InputError, UsageError
from emorank.model.head import Head
from emorank.progress import track
from emorank.training.batches import Batch, make_batches, uses_pair_batches
from emorank.training.loop import run_epochs
from emorank.training.losses import batch_loss, compute_neutral_penalty
from emorank.training.network import Heads, averaged
from emorank.training.recipes import HeadSettings
from emorank.training.robustness import Robustness
from emorank.training.sampler import FeatureSampler
from emorank.training.task import Task

_SCORED_AT_ONCE = 4096


@dataclass(frozen=True)
class Candidate:
    """A head for one attribute, with its development results. `ridge` is ridge regression's share of its score."""

    head: Head
    alpha: float
    epoch: int
    tau: float
    ccc: float
    ridge: float = 0.0

    def merit(self, priority: str) -> float:
        return merit(self.alpha, self.tau, self.ccc, priority)


def merit(alpha: float, tau: float, ccc: float, priority: str) -> float:
    """What a priority seeks in development results."""
    if priority == "ranking" or alpha == 1:  # RankNet alone has no scale, so its CCC means nothing
        return tau
    return ccc if priority == "scores" else (tau + ccc) / 2


def pick_device(name: str) -> torch.device:
    if name == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    kind, _, index = name.lower().partition(":")
    if not re.fullmatch(r"(cpu|cuda)(:(0|[1-9][0-9]?))?", name.lower()):
        raise UsageError(f"Unknown device {name!r}. Choose from: auto, cpu, cuda, cuda:N.")
    if kind == "cuda" and int(index or 0) >= torch.cuda.device_count():
        raise UsageError(f"--device {name}: PyTorch sees no such GPU. Install its CUDA build, or use --device cpu.")
    return torch.device(name.lower())


@contextmanager
def torch_threads(jobs: int | None) -> Iterator[None]:
    """Hold PyTorch to `jobs` cores for a while."""
    before = torch.get_num_threads()
    torch.set_num_threads(max(jobs or before, 1))
    try:
        yield
    finally:
        torch.set_num_threads(before)


@dataclass(frozen=True)
class Fitter:
    """Trains one network for some attributes of a corpus. A seed gives the same heads on the same machine."""

    tasks: Sequence[Task]
    settings: HeadSettings
    seed: int
    device: torch.device
    base: Head | None = None  # another model's head on the same features, to start from
    robustness: Robustness = field(default_factory=Robustness)

    def divided(self) -> list[Fitter]:
        """Attributes learn better from one network, but batches built from pairs can serve only one each."""
        if uses_pair_batches(self.tasks[0].pairs, self.settings):
            return [replace(self, tasks=[task]) for task in self.tasks]
        return [self]

    def sweep(self, alphas: Sequence[float], priorities: Sequence[str]) -> list[list[list[Candidate]]]:
        """For each task, priority and α, the head at its best epoch on the development set."""
        runs = [list(alphas)]
        for task in self.tasks:
            task.check(ranking=max(alphas) > 0)
        if uses_pair_batches(self.tasks[0].pairs, self.settings):  # the regression baseline sees all clips instead
            runs = [[alpha for alpha in alphas if alpha == 0], [alpha for alpha in alphas if alpha > 0]]
        best = {key: found for run in runs if run for key, found in self._best_epochs(run, priorities).items()}
        return [[[best[column, p, alpha] for alpha in alphas] for p in priorities] for column in range(len(self.tasks))]

    def fixed(self, alphas: Sequence[float], epochs: Sequence[int], members: int = 1) -> list[Head]:
        """Train each task with a known α for a known number of epochs, and average `members` such networks."""
        kept = {}
        for epoch, heads in self._tracked(
            self.epochs(np.array([alphas] * members), apart=True), max(epochs), "Refitting"
        ):
            for column in (column for column, last in enumerate(epochs) if last == epoch):
                kept[column] = averaged([heads.export(member, column) for member in range(members)])
        return [kept[column] for column in range(len(epochs))]

    def epochs(self, alphas: Floats, apart: bool = False) -> Iterator[Heads]:
        """Train without end, with α [members, tasks], yielding after each epoch. Members start alike unless `apart`."""
        first, pairs = self.tasks[0], [task.pairs for task in self.tasks]
        truth = None if first.truth is None else np.array([task.truth for task in self.tasks])
        start = np.tile([-1.0, 1.0], (len(pairs), 1)) if truth is None else truth[:, first.train]
        seeds = [self.seed + 1000 * member * apart for member in range(len(alphas))]
        settings, neutral, alpha = self.settings, self.robustness.neutral, self._tensor(alphas)
        sampler = FeatureSampler(first.features, first.train, self.robustness, settings, self.seed, self.device)
        heads = Heads(settings, sampler.training_features, start, seeds, self.base).to(self.device)
        neutral_point = self._tensor(
            np.array([[neutral.point[task.attribute] if neutral else 0] for task in self.tasks])
        )
        rating_deviation = self._tensor(np.nanstd(start, axis=1, keepdims=True))

        def compute_loss(batch: Batch, scores: torch.Tensor, neutral_scores: torch.Tensor) -> torch.Tensor:
            rated = None if truth is None else self._tensor(truth[:, batch.clips])
            loss = batch_loss(scores, rated, batch, alpha, heads.sigma)
            if neutral:
                offsets = (neutral_scores - neutral_point) / rating_deviation
                loss = loss + settings.neutral_weight * compute_neutral_penalty(offsets, settings.neutral_tolerance)
            return loss

        batches = make_batches(pairs, settings, bool(alphas.any()), self.seed, self.robustness.clip_repeats)
        return run_epochs(heads, sampler, *batches, compute_loss, self.seed)

    @torch.no_grad()
    def dev_results(self, heads: Heads) -> list[list[tuple[float, float]]]:
        """For each member and task, tau and CCC."""
        clips = np.unique(np.concatenate([task.dev_clips for task in self.tasks]))
        parts = self._tensor(self.tasks[0].features[clips]).split(_SCORED_AT_ONCE)
        scores = torch.cat([heads(part) for part in parts], dim=-1).double().cpu().numpy()
        if not np.isfinite(scores).all():
            raise InputError("Training diverged. Try another --seed or --encoder.")
        return [
            [
                task.judge(own[np.searchsorted(clips, task.dev_clips)])
                for task, own in zip(self.tasks, member, strict=True)
            ]
            for member in scores
        ]

    def _best_epochs(self, alphas: list[float], priorities: Sequence[str]) -> dict[tuple[int, str, float], Candidate]:
        best: dict[tuple[int, str, float], Candidate] = {}
        peaks: dict[tuple[int, str, float], float] = {}
        most, patience = self.settings.epochs, self.settings.patience or self.settings.epochs
        for epoch, heads in self._tracked(self.epochs(np.outer(alphas, np.ones(len(self.tasks)))), most, "Training"):
            results = self.dev_results(heads)
            for (member, alpha), column, priority in product(enumerate(alphas), range(len(self.tasks)), priorities):
                key, (tau, ccc) = (column, priority, alpha), results[member][column]
                # What has run out of patience stays stopped, however long the others go on.
                if key in best and epoch - best[key].epoch > patience:
                    continue
                reached = merit(alpha, tau, ccc, priority)
                if key not in best or reached > peaks[key] - self.settings.tolerance:
                    best[key] = Candidate(heads.export(member, column), alpha, epoch, tau, ccc)
                    peaks[key] = max(reached, peaks.get(key, reached))
            if all(epoch - held.epoch >= patience for held in best.values()):
                break
        return best

    def _tracked(self, run: Iterator[Heads], epochs: int, verb: str) -> Iterator[tuple[int, Heads]]:
        label = f"{verb} {', '.join(task.attribute for task in self.tasks)}"
        return enumerate(track(islice(run, epochs), label, epochs, "epoch"), 1)

    def _tensor(self, values: Floats) -> torch.Tensor:
        return torch.as_tensor(values, dtype=torch.float32, device=self.device)
