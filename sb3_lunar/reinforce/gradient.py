"""The policy gradient of a batch of episodes."""

from collections.abc import Sequence
from typing import NamedTuple

import torch as th
from stable_baselines3.common.type_aliases import PyTorchObs
from torch import Tensor

from sb3_lunar.common.optim import gradients
from sb3_lunar.reinforce.policies import ReinforcePolicy


class Trajectory(NamedTuple):
    observations: PyTorchObs
    actions: Tensor
    returns: Tensor  # rewards-to-go


class Estimate(NamedTuple):
    """The mean of the episodes' gradients of the loss, and what was seen on the way."""

    grads: list[Tensor | None]
    norm: float
    variance: float  # between episodes, summed over the parameters
    loss: float
    entropy: float


@th.no_grad()
def advantages(policy: ReinforcePolicy, batch: Sequence[Trajectory], baseline: str | None) -> list[Tensor]:
    """Rewards-to-go less a baseline. No baseline depends on the episode's own actions, so none adds bias."""
    if baseline == "value":
        return [each.returns - policy.value_net(policy.value_features(each.observations)) for each in batch]
    if baseline == "mean" and len(batch) > 1:
        total, count = sum(each.returns.sum() for each in batch), sum(len(each.returns) for each in batch)
        return [each.returns - (total - each.returns.sum()) / (count - len(each.returns)) for each in batch]
    return [each.returns for each in batch]


def standardised(weights: list[Tensor]) -> list[Tensor]:
    """Divided by their sd, unless they are all equal. This biases the gradient a little."""
    joined = th.cat(weights)
    sd = joined.std(correction=0)
    return [each / sd for each in weights] if sd > 1e-6 * joined.abs().max() else weights


def policy_gradient(
    policy: ReinforcePolicy, params: list[Tensor], batch: Sequence[Trajectory], weights: list[Tensor], ent_coef: float
) -> Estimate:
    """Each episode has its own backward pass, which gives the variance for free and bounds the memory."""
    means = [th.zeros_like(param) for param in params]
    squared_norms = total_loss = total_entropy = 0.0
    for trajectory, weight in zip(batch, weights, strict=True):
        distribution = policy.distribution(trajectory.observations)
        entropy = distribution.entropy().sum()
        loss = -distribution.log_prob(trajectory.actions).dot(weight) - ent_coef * entropy
        grads, norm = gradients(loss, params)
        for mean, grad in zip(means, grads, strict=True):
            if grad is not None:
                mean.add_(grad, alpha=1 / len(batch))
        squared_norms += norm.item() ** 2
        total_loss += loss.item()
        total_entropy += entropy.item()
    mean_norm = th.nn.utils.get_total_norm(means).item()
    return Estimate(
        grads=[None if grad is None else mean for mean, grad in zip(means, grads, strict=True)],
        norm=mean_norm,
        variance=max(squared_norms - len(batch) * mean_norm**2, 0) / max(len(batch) - 1, 1),
        loss=total_loss / len(batch),
        entropy=total_entropy / sum(map(len, weights)),
    )
