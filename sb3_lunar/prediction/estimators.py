"""State values as a table or as a network. Call either with an observation to get its value."""

import math
from collections.abc import Hashable, Sequence
from typing import Any

import gymnasium as gym
import numpy as np
import torch as th
from torch import nn

from sb3_lunar.common.optim import LeanAdam, minimise
from sb3_lunar.common.state_values import StateValueNetwork
from sb3_lunar.common.targets import td_target

# (observation, n-step return, discount, the observation n steps later)
type Sample = tuple[Any, float, float, Any]

MAX_SWEEPS = 100_000
NETWORK_BATCH_SIZE = 32


class ValueTable:
    """``table`` maps each state seen to its value. Arrays and dicts are keyed as tuples."""

    def __init__(self, alpha: float, initial_value: float) -> None:
        self.alpha = alpha
        self.initial_value = initial_value
        self.table: dict[Hashable, float] = {}

    def __call__(self, obs: Any) -> float:
        return self.table.get(_key(obs), self.initial_value)

    def update(self, samples: Sequence[Sample]) -> None:
        """The constant-α update, one sample after another."""
        for obs, total, discount, next_obs in samples:
            value = self(obs)
            self.table[_key(obs)] = value + self.alpha * (total + discount * self(next_obs) - value)

    def fit(self, samples: Sequence[Sample]) -> None:
        """Where batch updates converge, whatever their α: each value equals the mean of its own targets."""
        observations, totals, discounts, next_observations = zip(*samples, strict=True)
        numbers: dict[Hashable, int] = {}
        states = np.array([numbers.setdefault(_key(obs), len(numbers)) for obs in observations])
        # The last slot stands for states that start no sample, and keeps the initial value.
        nexts = np.array([numbers.get(_key(obs), -1) for obs in next_observations])
        visits, returns, weights = np.bincount(states), np.array(totals), np.array(discounts)
        values = np.full(len(numbers) + 1, float(self.initial_value))
        for _ in range(MAX_SWEEPS):
            means = np.bincount(states, returns + weights * values[nexts]) / visits
            change, values[:-1] = np.abs(means - values[:-1]).max(), means
            if change <= 1e-12 * np.abs(means).max():
                self.table = dict(zip(numbers, means.tolist(), strict=True))
                return
        raise ValueError("The values do not converge: with gamma at or near 1, episodes must terminate")


def _key(obs: Any) -> Hashable:
    if isinstance(obs, np.ndarray | np.generic):
        return _key(obs.tolist())
    if isinstance(obs, dict):
        return tuple((name, _key(part)) for name, part in sorted(obs.items()))
    return tuple(map(_key, obs)) if isinstance(obs, list | tuple) else obs


class ValueNetwork:
    """An MLP on the flattened observation, trained by gradient Monte Carlo or semi-gradient TD."""

    def __init__(
        self, space: gym.Space, returns: Sequence[float], alpha: float, net_arch: Sequence[int], batch_steps: int
    ) -> None:
        self.space = space
        self.alpha = alpha
        self.batch_steps = batch_steps
        self.network = StateValueNetwork(int(gym.spaces.flatdim(space)), net_arch, nn.ReLU, layer_norm=True)
        self.network.calibrate(th.tensor(returns, dtype=th.float32))
        self._optimizer = LeanAdam(self.network.parameters(), lr=alpha)

    @th.no_grad()
    def __call__(self, obs: Any) -> float:
        return self.network(self._features([obs])).item()

    def update(self, samples: Sequence[Sample]) -> None:
        """One gradient step for each run of consecutive samples."""
        for batch in zip(*(part.split(NETWORK_BATCH_SIZE) for part in self._tensors(samples)), strict=True):
            self._step(*batch)

    def fit(self, samples: Sequence[Sample]) -> None:
        """Gradient steps on samples drawn from all of them, with a learning rate that falls to 0."""
        parts = self._tensors(samples)
        for step in range(self.batch_steps):
            self._optimizer.param_groups[0]["lr"] = self.alpha * math.cos(math.pi / 2 * step / self.batch_steps) ** 2
            rows = th.randint(len(samples), (4 * NETWORK_BATCH_SIZE,))
            self._step(*(part[rows] for part in parts))

    def _step(self, features: th.Tensor, totals: th.Tensor, discounts: th.Tensor, next_features: th.Tensor) -> None:
        with th.no_grad():
            targets = td_target(totals, discounts, self.network(next_features))
        minimise(self._optimizer, self.network.loss(features, targets))

    def _tensors(self, samples: Sequence[Sample]) -> list[th.Tensor]:
        observations, totals, discounts, next_observations = zip(*samples, strict=True)
        numbers = th.tensor([totals, discounts], dtype=th.float32)
        return [self._features(observations), *numbers, self._features(next_observations)]

    def _features(self, observations: Sequence[Any]) -> th.Tensor:
        return th.from_numpy(np.array([gym.spaces.flatten(self.space, obs) for obs in observations], dtype=np.float32))
