"""The training loop of every head, for attributes and for named emotions."""

from collections.abc import Callable, Iterator

import torch
from torch import Tensor

from emorank.training.batches import Batch
from emorank.training.network import Heads
from emorank.training.sampler import FeatureSampler

# From a batch, the outputs [members, columns, clips] for its clips, and those for the neutral turns drawn with it.
type LossFunction = Callable[[Batch, Tensor, Tensor], Tensor]


def run_epochs(
    heads: Heads,
    sampler: FeatureSampler,
    batches: Iterator[Batch],
    steps_per_epoch: int,
    compute_loss: LossFunction,
    seed: int,
) -> Iterator[Heads]:
    """Train for as long as the caller iterates, yielding the weights to evaluate after each epoch."""
    shadow, optimizer = heads.shadow(), heads.optimizer()
    noise = torch.Generator(heads.mean.device).manual_seed(seed)
    for step, batch in enumerate(batches):
        outputs = heads(sampler.draw_inputs(batch.clips), noise)
        optimizer.zero_grad()
        compute_loss(batch, outputs[..., : len(batch.clips)], outputs[..., len(batch.clips) :]).backward()
        optimizer.step()
        shadow.follow(heads, step)
        if (step + 1) % steps_per_epoch == 0:
            yield shadow
