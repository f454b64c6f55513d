"""The one update of every DQN variant."""

from collections.abc import Callable
from typing import NamedTuple

import torch as th
from stable_baselines3.common.type_aliases import PyTorchObs
from torch import Tensor

from sb3_lunar.common.optim import descend, gradients
from sb3_lunar.common.replay import Batch
from sb3_lunar.common.tape import Tape
from sb3_lunar.common.targets import action_gap, td_target, weighted_mean
from sb3_lunar.rainbow.heads import AtomHead
from sb3_lunar.rainbow.policies import RainbowPolicy
from sb3_lunar.rainbow.value_range import widen_if_left

# Advantage learning counts a gap up to this share of the spread between states' values. Larger gaps need no help, and
# widening them would spend the network's precision on actions that are never taken.
MAX_GAP = 0.04


class Targets(NamedTuple):
    values: Tensor  # (samples, 1): the TD targets, whatever the head
    encoded: Tensor  # (samples, head.size): what the head's loss takes
    reach: tuple[Tensor, Tensor] | None  # the lowest and highest return that an adaptive head must hold


class Outcome(NamedTuple):
    """What an update saw. Each sample counts as it was before its own gradient step."""

    priorities: Tensor
    target_values: Tensor
    grad_norm: float
    loss: float
    mean_q: float
    td_error: float
    noise_scale: float


class Updater:
    """Takes gradient steps on replayed samples. Per-sample numbers are shaped (samples, 1)."""

    def __init__(
        self, policy: RainbowPolicy, double_q: bool, advantage_learning: bool, can_tape: Callable[[], bool]
    ) -> None:
        self.policy = policy
        self.online, self.target, self.head = policy.learner, policy.q_net_target, policy.q_net.head
        self.double_q = double_q
        self.advantage_learning = advantage_learning
        self._params = list(self.online.parameters())
        self._gap_share = th.zeros((), device=policy.device)
        self._taped_targets = Tape(self._targets, [*policy.parameters(), *policy.buffers()], can_tape)
        self._taped_gradients = Tape(self._gradients, self._params, can_tape)
        self._taped_summary = Tape(self._summary, [*self._params, *policy.buffers()], can_tape)

    def update(self, samples: Batch, batch_size: int, gap_share: float, max_grad_norm: float) -> Outcome:
        """Take one gradient step per ``batch_size`` samples.

        What needs no gradient is done once for all the samples: a tensor call costs little more for a few batches
        than for one.
        """
        self._gap_share.fill_(gap_share)
        targets = self._taped_targets(*samples[:6])
        if targets.reach is not None and widen_if_left(self.policy, *map(float, targets.reach)):
            targets = self._taped_targets(*samples[:6])

        weights = th.ones_like(samples.rewards) if samples.weights is None else samples.weights
        parts = (samples.observations, samples.actions, targets.encoded, weights)
        seen, norms = [], []
        for batch in zip(*(_split(part, batch_size) for part in parts), strict=True):
            grads, norm, outputs, losses = self._taped_gradients(*batch)
            norms.append(norm.item())
            descend(self.policy.optimizer, self._params, grads, norms[-1], max_grad_norm)
            seen.append(th.cat((outputs, losses), 1))

        priorities, means = self._taped_summary(th.cat(seen), targets.values, targets.encoded, weights)
        return Outcome(priorities, targets.values, sum(norms) / len(norms), *means.tolist())

    @th.no_grad()
    def _targets(
        self, obs: PyTorchObs, actions: Tensor, next_obs: PyTorchObs, dones: Tensor, rewards: Tensor, discounts: Tensor
    ) -> Targets:
        discounts = th.addcmul(discounts, discounts, dones, value=-1)  # 0 after a terminal
        if self.advantage_learning:
            q_values = self.target(obs)
            gaps = action_gap(q_values, actions.long()).minimum(MAX_GAP * q_values.amax(1).std(correction=0))
            rewards = rewards - self._gap_share * gaps
        outputs = self.target.outputs(next_obs, noisy=True)
        next_q_values = self.online(next_obs, noisy=True) if self.double_q else self.target.values(outputs)
        next_outputs = self.target.select(outputs, next_q_values.argmax(1, keepdim=True))
        values = td_target(rewards, discounts, self.head.mean(next_outputs).unsqueeze(1))
        reach = None
        if isinstance(self.head, AtomHead) and self.head.adaptive:
            reach = self.head.reach(values, discounts, next_outputs)
        return Targets(values, self.head.targets(rewards, discounts, next_outputs), reach)

    def _gradients(
        self, obs: PyTorchObs, actions: Tensor, targets: Tensor, weights: Tensor
    ) -> tuple[list[Tensor | None], Tensor, Tensor, Tensor]:
        """The gradients of the weighted mean loss, their norm, and each sample's outputs and loss."""
        outputs = self.online.select(self.online.outputs(obs, noisy=True), actions)  # (batch, head.size)
        losses = self.head.losses(outputs, targets)
        grads, norm = gradients(weighted_mean(losses, weights), self._params)
        return grads, norm, outputs.detach(), losses.detach().view(-1, 1)

    @th.no_grad()
    def _summary(self, seen: Tensor, values: Tensor, encoded: Tensor, weights: Tensor) -> tuple[Tensor, Tensor]:
        """New priorities, and the last four fields of ``Outcome``."""
        q_values, losses = self.head.mean(seen[:, :-1]).unsqueeze(1), seen[:, -1:]
        td_errors = (values - q_values).abs_()
        sigmas = [layer.weight_sigma.view(-1) for layer in self.policy.noisy_layers]
        noise = th.cat(sigmas).abs_() if sigmas else losses.new_zeros(1)
        means = th.stack([figure.mean() for figure in (weights * losses, q_values, td_errors, noise)])
        return self.head.priorities(td_errors, losses, encoded), means


def _split(part: PyTorchObs, size: int) -> list[PyTorchObs]:
    if isinstance(part, dict):
        columns = [tensor.split(size) for tensor in part.values()]
        return [dict(zip(part, batch, strict=True)) for batch in zip(*columns, strict=True)]
    return list(part.chunk(part.size(0) // size))
