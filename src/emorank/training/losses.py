"""The paper's losses, and a penalty on neutral speech. Leading axes are kept, so networks can learn side by side."""

import torch
from torch import Tensor
from torch.nn.functional import softplus

from emorank.training.batches import Batch

EPSILON = 1e-8


def ccc_loss(scores: Tensor, truth: Tensor) -> Tensor:
    """1 − CCC over the last axis, with population variances; 0 to 2."""
    mean_score, mean_truth = scores.mean(-1, keepdim=True), truth.mean(-1, keepdim=True)
    x, y = scores - mean_score, truth - mean_truth
    spread = (x * x).mean(-1) + (y * y).mean(-1) + (mean_score - mean_truth).squeeze(-1) ** 2
    return 1 - 2 * (x * y).mean(-1) / (spread + EPSILON)


def ranknet_loss(scores: Tensor, winner: Tensor, loser: Tensor, sigma: Tensor) -> Tensor:
    """The mean over pairs of −log sigmoid(σ (winner's score − loser's)); 0 with no pairs. Burges et al., 2005."""
    lead = scores.index_select(-1, winner) - scores.index_select(-1, loser)
    return softplus(-sigma[..., None] * lead).sum(-1) / max(len(winner), 1)


def multitask_loss(
    scores: Tensor, truth: Tensor | None, pairs: tuple[Tensor, Tensor], alpha: Tensor, sigma: Tensor, sides: int = 1
) -> Tensor:
    """α · RankNet + (1 − α) · the mean of 1 − CCC over the sides.

    A batch of sampled pairs has two sides, its halves. Where every pair within a batch counts, each clip is
    on both sides, and the two terms are one.

    Args:
        scores: [..., clips].
        truth: [clips], or None where there are only preferences.
        pairs: The winners' and the losers' positions in the batch.
    """
    ranking = alpha * ranknet_loss(scores, *pairs, sigma)
    if truth is None:
        return ranking
    regression = ccc_loss(torch.unflatten(scores, -1, (sides, -1)), truth.view(sides, -1)).mean(-1)
    return ranking + (1 - alpha) * regression


def compute_neutral_penalty(offsets: Tensor, tolerance: float) -> Tensor:
    """The squared hinge of unrated turns' `offsets` [..., turns] from neutral: the mean over turns, then the sum."""
    return (offsets.abs() - tolerance).relu().square().mean(-1).sum()


def batch_loss(scores: Tensor, truth: Tensor | None, batch: Batch, alpha: Tensor, sigma: Tensor) -> Tensor:
    """The multitask loss summed over attributes, each on the clips that are rated on it.

    Args:
        scores: [..., attributes, clips].
        truth: [attributes, clips], or None where there are only preferences.
        alpha, sigma: [..., attributes].
    """
    total: Tensor = 0 * (scores.sum() + sigma.sum())  # so that every parameter has a gradient, whatever is rated
    for column, part in enumerate(batch.parts):
        if len(part.rated) > 1:
            rated, winner, loser = (
                torch.as_tensor(x, device=scores.device) for x in (part.rated, part.winner, part.loser)
            )
            own, target = scores[..., column, rated], None if truth is None else truth[column, rated]
            loss = multitask_loss(own, target, (winner, loser), alpha[..., column], sigma[..., column], batch.sides)
            total = total + loss.sum()
    return total
