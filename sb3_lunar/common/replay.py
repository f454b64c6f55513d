"""Uniform replay with n-step returns, on SB3's storage."""

from collections.abc import Callable
from typing import Any, NamedTuple, Self

import numpy as np
import torch as th
from gymnasium import spaces
from stable_baselines3.common.buffers import DictReplayBuffer, ReplayBuffer
from stable_baselines3.common.type_aliases import PyTorchObs
from stable_baselines3.common.vec_env import VecNormalize

from sb3_lunar.checks import check_format, check_integer, check_number
from sb3_lunar.common.observations import Observations, map_observations, select_rows, to_tensors

FORMAT_VERSION = 1

# (observations, actions, next observations) -> the same three, for transitions that are just as valid.
type Augmentation = Callable[[Any, np.ndarray, Any], tuple[Any, np.ndarray, Any]]


class Batch(NamedTuple):
    """SB3's replay samples, plus what prioritized replay needs. Per-sample numbers are shaped (batch, 1)."""

    observations: PyTorchObs
    actions: th.Tensor
    next_observations: PyTorchObs
    dones: th.Tensor
    rewards: th.Tensor
    discounts: th.Tensor
    weights: th.Tensor | None = None
    indices: np.ndarray | None = None


class MultiStepReplayBuffer(ReplayBuffer):
    """Uniform replay with n-step returns, for plain and Dict observations.

    A transition's index is ``row * n_envs + env``. Returns are summed when sampled, so ``n_steps`` and ``gamma`` may
    change at any time.
    """

    def __init__(
        self,
        buffer_size: int,
        observation_space: spaces.Space,
        action_space: spaces.Space,
        device: th.device | str = "auto",
        n_envs: int = 1,
        optimize_memory_usage: bool = False,
        handle_timeout_termination: bool = True,
        n_steps: int = 1,
        gamma: float = 0.99,
    ) -> None:
        check_integer("n_steps", n_steps, 1)
        check_number("gamma", gamma, 0, 1)
        if optimize_memory_usage:
            raise ValueError(
                "optimize_memory_usage=True overwrites the last observation of each episode, which n-step and "
                "prioritized replay need. It works with replay_buffer_class=ReplayBuffer, n_steps=1 and "
                "prioritized=False."
            )
        self._storage = _sb3_storage(observation_space)
        self._storage.__init__(
            self, buffer_size, observation_space, action_space, device, n_envs, False, handle_timeout_termination
        )
        self.format_version = FORMAT_VERSION
        self.n_steps = n_steps
        self.gamma = gamma
        # Whether the next row holds the next step of the same episode. Never true of the newest row.
        self.continues = np.zeros((self.buffer_size, n_envs), dtype=bool)
        self._in_episode = np.zeros(n_envs, dtype=bool)

    @property
    def n_transitions(self) -> int:
        return self.size() * self.n_envs

    def add(
        self,
        obs: Observations,
        next_obs: Observations,
        action: np.ndarray,
        reward: np.ndarray,
        done: np.ndarray,
        infos: list[dict[str, Any]],
    ) -> None:
        self.continues[self.pos - 1] = self._in_episode
        self.continues[self.pos] = False
        np.logical_not(done, out=self._in_episode)
        # SB3's Dict storage reshapes entries in place, and the caller still acts on them.
        obs = obs.copy() if isinstance(obs, dict) else obs
        self._storage.add(self, obs, next_obs, action, reward, done, infos)

    def cut_episodes(self) -> None:
        """Note that the envs were reset, so that no return runs from the stored steps into the coming ones."""
        self._in_episode[:] = False

    def take_settings(self, other: Self) -> None:
        """Sample as ``other`` does from now on."""
        self.n_steps, self.gamma = other.n_steps, other.gamma

    def reset(self) -> None:
        super().reset()
        self.cut_episodes()

    def sample(  # type: ignore[override]
        self, batch_size: int, env: VecNormalize | None = None, augment: Augmentation | None = None
    ) -> Batch:
        """Draw transitions. ``augment`` replaces every second one, before ``env`` normalises them."""
        if self.n_transitions == 0:
            raise ValueError("Cannot sample from an empty replay buffer")
        first, weights = self._draw(batch_size)
        last, rewards, discounts = self._returns(first, env)
        obs = map_observations(lambda stored: _take(stored, first), self.observations)
        next_obs = map_observations(lambda stored: _take(stored, last), self.next_observations)
        actions = _take(self.actions, first)
        if augment is not None:
            _augment_half(augment, obs, actions[:, 0], next_obs)
        dones = self.dones.take(last) * (1 - self.timeouts.take(last))
        return Batch(
            observations=self._tensor(self._normalize_obs(obs, env)),
            actions=self._tensor(actions),
            next_observations=self._tensor(self._normalize_obs(next_obs, env)),
            dones=self._tensor(dones[:, None]),
            rewards=self._tensor(rewards[:, None]),
            discounts=self._tensor(discounts[:, None]),
            weights=None if weights is None else self._tensor(weights[:, None]),
            indices=first,
        )

    def _draw(self, count: int) -> tuple[np.ndarray, np.ndarray | None]:
        """Indices, and their importance weights if they need any."""
        return np.random.randint(0, self.n_transitions, size=count), None

    def _returns(self, first: np.ndarray, env: VecNormalize | None) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For windows that start at ``first``: the last index, the discounted reward, and γ to the window's length."""
        last = first
        returns = self._normalize_reward(self.rewards.take(first), env)
        discounts = np.full(len(first), self.gamma, dtype=np.float32)
        for _ in range(self.n_steps - 1):
            goes_on = self.continues.take(last)  # A window that has ended stays on its last step.
            last = last + goes_on * self.n_envs
            last[last >= self.rewards.size] -= self.rewards.size
            returns += goes_on * discounts * self._normalize_reward(self.rewards.take(last), env)
            discounts = np.where(goes_on, discounts * self.gamma, discounts)
        return last, returns, discounts

    def _tensor(self, arrays: Observations) -> Any:
        return to_tensors(arrays, self.device)

    def __setstate__(self, state: dict[str, Any]) -> None:
        check_format("The replay buffer", state["format_version"], FORMAT_VERSION)
        self.__dict__.update(state)


def _sb3_storage(observation_space: spaces.Space) -> Any:
    """SB3 has one class for each kind of space. Borrowing the right one's methods lets ours serve both."""
    return DictReplayBuffer if isinstance(observation_space, spaces.Dict) else ReplayBuffer


def _take(stored: np.ndarray, indices: np.ndarray) -> np.ndarray:
    return stored.reshape(-1, *stored.shape[2:]).take(indices, axis=0)


def _augment_half(augment: Augmentation, *transitions: Any) -> None:
    half = slice(np.random.randint(2), None, 2)
    changed = augment(*(select_rows(part, half) for part in transitions))
    for part, new in zip(transitions, changed, strict=True):
        map_observations(lambda array, values: np.copyto(array[half], values), part, new)
