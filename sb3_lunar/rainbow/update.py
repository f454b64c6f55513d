"""The one update of every DQN variant."""

from typing import NamedTuple

import torch as th
from torch import Tensor

from sb3_lunar.common.observations import map_observations
from sb3_lunar.common.optim import descend
from sb3_lunar.common.replay import Batch
from sb3_lunar.common.targets import action_gap, td_target
from sb3_lunar.rainbow.heads import AtomHead
from sb3_lunar.rainbow.policies import RainbowPolicy
from sb3_lunar.rainbow.value_range import widen


class Targets(NamedTuple):
    values: Tensor  # (samples, 1): the TD targets, whatever the head
    encoded: Tensor  # (samples, head.size): what the head's loss takes


class Outcome(NamedTuple):
    """What an update saw. Tensors are shaped (samples, 1), and hold each sample's figure before its gradient step."""

    loss: float
    grad_norm: float
    q_values: Tensor
    td_errors: Tensor
    losses: Tensor
    targets: Targets


def update(
    policy: RainbowPolicy,
    samples: Batch,
    batch_size: int,
    double_q: bool,
    advantage_learning: float,
    max_grad_norm: float,
) -> Outcome:
    """Take one gradient step per ``batch_size`` samples.

    All that needs no gradient is done once for all the samples, because a tensor call costs much the same for one
    batch as for a few.
    """
    network, head, optimizer = policy.q_net, policy.q_net.head, policy.optimizer
    params = [param for group in optimizer.param_groups for param in group["params"]]
    targets = compute_targets(policy, samples, double_q, advantage_learning)
    columns = _columns(samples.actions, head.size)
    shares = th.full_like(samples.rewards, 1 / batch_size) if samples.weights is None else samples.weights / batch_size

    all_outputs, all_losses, grad_norm = [], [], 0.0
    for start in range(0, len(columns), batch_size):
        rows = slice(start, start + batch_size)
        obs = map_observations(lambda tensor, rows=rows: tensor[rows], samples.observations)
        outputs = network.outputs(obs, noisy=True).gather(1, columns[rows])  # (batch, head.size)
        losses = head.losses(outputs, targets.encoded[rows])
        grad_norm += descend(optimizer, params, losses, shares[rows], max_grad_norm)
        all_outputs.append(outputs)
        all_losses.append(losses)

    with th.no_grad():
        steps = len(all_losses)
        q_values = head.mean(th.cat(all_outputs)).unsqueeze(1)
        losses = th.cat(all_losses).view(-1, 1)
        loss = (shares * losses).sum().item()
        return Outcome(loss / steps, grad_norm / steps, q_values, (targets.values - q_values).abs_(), losses, targets)


@th.no_grad()
def compute_targets(policy: RainbowPolicy, samples: Batch, double_q: bool, advantage_learning: float = 0.0) -> Targets:
    online, target, head = policy.q_net, policy.q_net_target, policy.q_net.head
    rewards, discounts = samples.rewards, samples.discounts * (1 - samples.dones)
    if advantage_learning:
        rewards = rewards - advantage_learning * action_gap(target(samples.observations), samples.actions.long())

    def evaluate_next_action() -> Tensor:
        outputs = target.outputs(samples.next_observations, noisy=True)
        q_values = online(samples.next_observations, noisy=True) if double_q else target.values(outputs)
        return outputs.gather(1, _columns(q_values.argmax(1, keepdim=True), head.size))

    next_outputs = evaluate_next_action()
    values = td_target(rewards, discounts, head.mean(next_outputs).unsqueeze(1))
    if isinstance(head, AtomHead) and head.adaptive:
        spread = discounts * head.spread(next_outputs)
        lowest, highest = (values - spread).min().item(), (values + spread).max().item()
        low, high = head.value_range
        if (lowest < low or highest > high) and values.isfinite().all():
            widen(head, (online, target), lowest, highest)
            next_outputs = evaluate_next_action()
    return Targets(values, head.targets(rewards, discounts, next_outputs))


def _columns(actions: Tensor, size: int) -> Tensor:
    """Where a network's outputs for each sample's action lie. (samples, 1) -> (samples, size)."""
    return th.arange(size, device=actions.device).add(actions, alpha=size)
