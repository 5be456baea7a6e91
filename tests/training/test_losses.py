from dataclasses import replace

import audmetric
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import emorank
from emorank.training.batches import make_batches
from emorank.training.losses import multitask_loss
from emorank.training.network import Heads, averaged
from emorank.training.recipes import DEFAULT, PAPER


@given(st.integers(0, 10**6), st.floats(0, 1), st.floats(0.2, 4))
def test_the_loss_is_the_papers_equation(seed, alpha, sigma):
    random = np.random.default_rng(seed)
    (e_i, e_j), (y_i, y_j), preferred = (
        random.normal(4, 1, (2, 9)),
        random.uniform(1, 7, (2, 9)),
        random.integers(2, size=9),
    )
    p = 1 / (1 + np.exp(-sigma * (e_i - e_j)))
    ranking = np.mean(-preferred * np.log(p) - (1 - preferred) * np.log(1 - p))
    regression = (1 - audmetric.concordance_cc(y_i, e_i)) / 2 + (1 - audmetric.concordance_cc(y_j, e_j)) / 2

    pairs = torch.tensor(np.arange(9) + 9 * (1 - preferred)), torch.tensor(np.arange(9) + 9 * preferred)
    scores, truth, weights = (
        torch.tensor(np.r_[e_i, e_j]),
        torch.tensor(np.r_[y_i, y_j]),
        torch.tensor(np.array([alpha, sigma])),
    )
    loss = multitask_loss(scores, truth, pairs, *weights, sides=2)
    assert loss.item() == pytest.approx(alpha * ranking + (1 - alpha) * regression, abs=1e-6)


def test_gradients_match_finite_differences():
    scores = torch.randn(2, 6, dtype=torch.float64, generator=torch.Generator().manual_seed(0), requires_grad=True)
    sigma, pairs = torch.ones(2, dtype=torch.float64, requires_grad=True), (torch.tensor([0, 2]), torch.tensor([1, 5]))
    assert torch.autograd.gradcheck(
        lambda e, s: multitask_loss(e, torch.arange(6.0), pairs, torch.tensor(0.4), s), (scores, sigma)
    )


def test_a_constant_batch_without_pairs_has_a_finite_gradient():
    scores, none = torch.ones(4, requires_grad=True), torch.zeros(0, dtype=torch.long)
    multitask_loss(scores, torch.ones(4), (none, none), torch.tensor(0.5), torch.tensor(1.0)).backward()
    assert scores.grad.isfinite().all()


@pytest.mark.parametrize("recipe", [DEFAULT, PAPER])
def test_the_served_head_is_the_trained_one(recipe):
    random = np.random.default_rng(0)
    features = random.normal(3, 2, (20, 12)).astype(np.float32)
    heads = Heads(recipe.head, features, random.uniform(1, 7, (3, 20)), [0, 1])
    with torch.no_grad():
        for parameter in heads.parameters():
            parameter += torch.tensor(random.normal(0, 0.1, parameter.shape))
        np.testing.assert_allclose(
            heads.export(1, 2).each(features)[:, 0], heads(torch.tensor(features))[1, 2], atol=1e-4
        )


def test_an_epoch_of_sampled_pairs_holds_each_once_with_sides_randomised(planted):
    ratings = planted.ratings()
    pairs = emorank.find_pairs(ratings, "arousal", "agreement")
    batches, steps = make_batches([pairs], PAPER.head, ranking=True, seed=0)
    epoch = [next(batches) for _ in range(steps)]
    seen = [pair for b in epoch for pair in zip(b.clips[b.parts[0].winner], b.clips[b.parts[0].loser], strict=True)]
    everything = pairs.sample(pairs.count)
    assert sorted(seen) == sorted(zip(everything.winner, everything.loser, strict=True))
    assert np.mean(np.concatenate([b.parts[0].winner < b.parts[0].loser for b in epoch])) == pytest.approx(
        0.5, abs=0.03
    )


def test_an_averaged_head_scores_the_mean_of_its_members():
    random = np.random.default_rng(0)
    features = random.normal(0, 30, (20, 12)).astype(np.float32)
    heads = Heads(replace(DEFAULT.head, init_gain=1.5), features, random.uniform(1, 7, (1, 20)), [0, 1, 2])
    members = [heads.export(member, 0) for member in range(3)]
    scores = [member.each(features) for member in members]
    np.testing.assert_allclose(averaged(members).each(features), np.mean(scores, axis=0), atol=1e-4)
    assert np.std(scores, axis=0).mean() > 0.1
