"""The head in PyTorch: several members that learn side by side, one for each α or for each start."""

import copy
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Self

import numpy as np
import torch
from scipy.linalg import block_diag
from torch import Tensor, nn

from emorank.arrays import Floats
from emorank.model.head import Head
from emorank.training.recipes import HeadSettings


class Heads(nn.Module):
    """Maps features [clips, size] to scores [members, attributes, clips] on the rating scale.

    Members share their dropout masks, so those with the same seed differ by their loss alone. One matrix
    product serves the first layer of them all.
    """

    mean: Tensor
    deviation: Tensor
    centre: Tensor
    spread: Tensor
    inherited: Tensor

    def __init__(
        self, settings: HeadSettings, features: Floats, truth: Floats, seeds: Sequence[int], base: Head | None = None
    ) -> None:
        """`truth` [attributes, clips], NaN where missing, sets where the scores start.

        The first layer learns what to add to that of any `base`, so weight decay draws it back there.
        """
        super().__init__()
        self.settings = settings
        spread = np.nanstd(truth, axis=1) if settings.standardise else np.ones(len(truth))
        mean = features.mean(axis=0) if settings.standardise else np.zeros(features.shape[1])
        deviation = np.maximum(features.std(axis=0), 1e-5) if settings.standardise else np.ones(features.shape[1])
        buffers = {"mean": mean, "deviation": deviation, "centre": np.nanmean(truth, axis=1), "spread": spread}
        width = (*settings.hidden, len(truth))[0]
        buffers["inherited"], start_bias = _first_layer(base, mean, deviation, width)
        for name, values in buffers.items():
            self.register_buffer(name, torch.tensor(values, dtype=torch.float32))

        members, widths = len(seeds), (features.shape[1], *settings.hidden, len(truth))

        def start(seed: int) -> list[Tensor]:
            random, gain = torch.Generator().manual_seed(seed), settings.init_gain
            return [torch.randn(out, size, generator=random) * gain / size**0.5 for size, out in pairwise(widths)]

        normed = settings.hidden if settings.layer_norm else ()
        self.weights = nn.ParameterList(map(torch.stack, zip(*map(start, seeds), strict=True)))
        self.biases = nn.ParameterList(torch.zeros(members, width) for width in widths[1:])
        self.biases[0].data += torch.tensor(start_bias, dtype=torch.float32)
        self.gains = nn.ParameterList(torch.ones(members, width) for width in normed)
        self.shifts = nn.ParameterList(torch.zeros(members, width) for width in normed)
        self.log_sigma = nn.Parameter(
            torch.full((members, len(truth)), float(settings.learn_sigma)), settings.learn_sigma
        )

    @property
    def sigma(self) -> Tensor:
        return self.log_sigma.exp() / self.spread

    def forward(self, features: Tensor, noise: torch.Generator | None = None) -> Tensor:
        """Dropout is applied only if there is a source of `noise`."""
        x = _drop((features - self.mean) / self.deviation, self.settings.input_dropout, noise)
        first = self._first()
        x = nn.functional.linear(x, first.flatten(0, 1)).unflatten(1, first.shape[:2]).transpose(0, 1)
        x = x + self.biases[0][:, None]
        for layer in range(1, len(self.weights)):
            if self.gains:
                x = nn.functional.layer_norm(x, x.shape[-1:])
                x = x * self.gains[layer - 1][:, None] + self.shifts[layer - 1][:, None]
            x = _drop(x.relu(), self.settings.dropout, noise)
            x = torch.baddbmm(self.biases[layer][:, None], x, self.weights[layer].mT)
        return (x * self.spread + self.centre).mT

    def _first(self) -> Tensor:
        own: Tensor = self.weights[0]
        return own + self.inherited if self.inherited.ndim else own

    def optimizer(self) -> torch.optim.Optimizer:
        settings, (first, *later) = self.settings, self.weights
        groups = [
            {"params": [first], "lr": settings.learning_rate, "weight_decay": settings.weight_decay},
            {"params": [*later, *self.biases, *self.gains, *self.shifts], "lr": settings.later_learning_rate},
            {"params": [self.log_sigma], "lr": 1e-2},
        ]
        return torch.optim.AdamW(groups, weight_decay=0.0, fused=True)

    def shadow(self) -> Self:
        """The weights that are evaluated and kept: a copy for `follow` to average into, or these."""
        return copy.deepcopy(self) if self.settings.averaged else self

    @torch.no_grad()
    def follow(self, learner: Self, step: int) -> None:
        """Average over about the last quarter of the steps, and the last hundred at most."""
        if learner is not self:
            for own, theirs in zip(self.parameters(), learner.parameters(), strict=True):
                own.lerp_(theirs, max(0.01, 4 / (step + 5)))

    def export(self, member: int, column: int) -> Head:
        """One member's network for one attribute, in the form that scoring uses."""
        tensors = {"mean": self.mean, "deviation": self.deviation, "sigma": self.sigma[member, column]}
        kinds: dict[str, Iterable[Tensor]] = {
            "weight": [self._first(), *self.weights[1:]],
            "bias": self.biases,
            "gain": self.gains,
            "shift": self.shifts,
        }
        for kind, layers in kinds.items():
            tensors |= {f"{kind}.{layer}": tensor[member] for layer, tensor in enumerate(layers)}
        for name in (f"{kind}.{len(self.weights) - 1}" for kind in ("weight", "bias")):
            tensors[name] = tensors[name][column : column + 1]
        head = Head({name: tensor.detach().cpu().numpy()[None].copy() for name, tensor in tensors.items()})
        return head.rescaled(self.spread[column].item(), self.centre[column].item())


def averaged(heads: Sequence[Head]) -> Head:
    """One wider head that scores the mean of several, which have one attribute, hidden layers and no layer norm."""
    tensors, last = dict(heads[0].tensors), heads[0].depth - 1
    for layer in range(last + 1):
        weights, biases = ([head.tensors[f"{kind}.{layer}"][0] for head in heads] for kind in ("weight", "bias"))
        if layer == last:
            weight, bias = np.hstack(weights) / len(heads), np.mean(biases, axis=0)
        else:
            weight, bias = block_diag(*weights) if layer else np.vstack(weights), np.hstack(biases)
        tensors |= {f"weight.{layer}": weight[None], f"bias.{layer}": bias[None]}
    return Head(tensors)


def _first_layer(base: Head | None, mean: Floats, deviation: Floats, width: int) -> tuple[Floats, Floats]:
    """The weight and bias of a head's first `width` units, for features that are standardised another way."""
    if base is None:
        return np.zeros(()), np.zeros(width)
    weight, bias = base.tensors["weight.0"][0, :width] / base.tensors["deviation"][0], base.tensors["bias.0"][0, :width]
    bias, lacking = bias + weight @ (mean - base.tensors["mean"][0]), width - len(bias)
    return np.pad(weight * deviation, [(0, lacking), (0, 0)]), np.pad(bias, (0, lacking))


def _drop(x: Tensor, share: float, noise: torch.Generator | None) -> Tensor:
    if noise is None or not share:
        return x
    return x * torch.rand(x.shape[-2:], generator=noise, device=x.device).ge_(share).div_(1 - share)
