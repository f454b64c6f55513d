"""Perturbations of sensors and actions, for any env.

Each adds to ``info`` only what no wrapper closer to the env has set, so in any stack ``true_state`` is the env's own
observation and ``executed_action`` the action that it got.
"""

import zlib
from collections import deque
from collections.abc import Iterator, Sequence
from copy import copy
from typing import Any, SupportsFloat

import gymnasium as gym
import numpy as np
from gymnasium import spaces
from gymnasium.utils import RecordConstructorArgs

from sb3_lunar.checks import check_integer, check_number
from sb3_lunar.envs.stack import layers

type Step = tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]
type Reset = tuple[Any, dict[str, Any]]

MAX_DELAY = 10_000
# A call to the generator costs as much as a hundred numbers from it, so they are drawn this many at a time.
BLOCK = 512


class RandomWrapper(gym.Wrapper, RecordConstructorArgs):
    """A wrapper with random numbers of its own, which follow the seed of ``reset`` and leave the env's alone."""

    def __init__(self, env: gym.Env, **arguments: Any) -> None:
        RecordConstructorArgs.__init__(self, **arguments)
        super().__init__(env)
        self.rng = np.random.default_rng()
        self._drawn: Iterator[Any] = iter(())
        # Its own stream, even on top of a wrapper of the same kind.
        twins = sum(type(layer) is type(self) for layer in layers(env))
        self._stream = (zlib.crc32(type(self).__name__.encode()), twins)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> Reset:
        if seed is not None:
            self.rng = np.random.default_rng(np.random.SeedSequence(seed, spawn_key=self._stream))
        self._drawn = iter(())
        self.start_episode()
        return self.env.reset(seed=seed, options=options)

    def start_episode(self) -> None:
        """Called by ``reset`` once the generator is seeded, before the env is reset."""

    def draw_block(self) -> Any:
        """The random values for several steps."""
        raise NotImplementedError

    def draw(self) -> Any:
        value = next(self._drawn, None)
        if value is None:
            self._drawn = iter(self.draw_block())
            value = next(self._drawn)
        return value


class _SensorFault(RandomWrapper):
    """Changes the chosen entries of a Box observation."""

    def __init__(self, env: gym.Env, entries: Sequence[int] | None, **arguments: Any) -> None:
        super().__init__(env, entries=entries, **arguments)
        space = env.observation_space
        if not isinstance(space, spaces.Box):
            raise ValueError(f"{type(self).__name__} needs Box observations, not {space}")
        for entry in () if entries is None else entries:
            check_integer("Each of entries", entry, 0, space.low.size - 1)
        self._space = space
        self._is_chosen = np.full(space.shape, entries is None)
        self._is_chosen.flat[[] if entries is None else list(entries)] = True
        self._block_shape = (max(BLOCK // space.low.size, 1), *space.shape)

    def observe(self, obs: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> Reset:
        obs, info = super().reset(seed=seed, options=options)
        info.setdefault("true_state", obs)
        return self.observe(obs), info

    def step(self, action: Any) -> Step:
        obs, reward, terminated, truncated, info = self.env.step(action)
        info.setdefault("true_state", obs)
        return self.observe(obs), reward, terminated, truncated, info


class SensorNoise(_SensorFault):
    """Adds Gaussian noise to an observation. Entries that get noise are clipped to the space.

    :param sd: The noise's standard deviation.
    :param entries: Indices into the flattened observation. By default, all.
    """

    def __init__(self, env: gym.Env, sd: float, entries: Sequence[int] | None = None) -> None:
        check_number("sd", sd, 0)
        super().__init__(env, entries, sd=sd)
        self.sd = sd
        self._is_whole = not np.issubdtype(self._space.dtype, np.floating)
        self._dtype = np.float64 if self._is_whole else self._space.dtype
        self._low = np.where(self._is_chosen, self._space.low, -np.inf).astype(self._dtype)
        self._high = np.where(self._is_chosen, self._space.high, np.inf).astype(self._dtype)

    def draw_block(self) -> np.ndarray:
        noise = np.zeros(self._block_shape, self._dtype)
        noise[:, self._is_chosen] = self.rng.normal(0, self.sd, (len(noise), np.count_nonzero(self._is_chosen)))
        return noise

    def observe(self, obs: np.ndarray) -> np.ndarray:
        if not self.sd:
            return obs.copy()
        noisy = np.minimum(np.maximum(obs + self.draw(), self._low), self._high)
        return noisy.round().astype(self._space.dtype) if self._is_whole else noisy


class SensorDropout(_SensorFault):
    """Each entry's reading is lost now and then, and the entry keeps the value that it last showed.

    :param probability: The chance, for each entry at each step. An episode's first observation is whole.
    :param entries: Indices into the flattened observation. By default, all.
    """

    def __init__(self, env: gym.Env, probability: float, entries: Sequence[int] | None = None) -> None:
        check_number("probability", probability, 0, 1)
        super().__init__(env, entries, probability=probability)
        self.probability = probability
        self._shown: np.ndarray | None = None

    def start_episode(self) -> None:
        self._shown = None

    def draw_block(self) -> np.ndarray:
        return (self.rng.random(self._block_shape) < self.probability) & self._is_chosen

    def observe(self, obs: np.ndarray) -> np.ndarray:
        self._shown = obs.copy() if self._shown is None else np.where(self.draw(), self._shown, obs)
        return self._shown.copy()


class ActionFailure(RandomWrapper):
    """Now and then the action is replaced by the idle one. ``info["action_failed"]`` says when.

    :param probability: The chance at each step.
    :param idle_action: By default the first action of a Discrete space, or zeros.
    """

    def __init__(self, env: gym.Env, probability: float, idle_action: Any = None) -> None:
        check_number("probability", probability, 0, 1)
        super().__init__(env, probability=probability, idle_action=idle_action)
        self.probability = probability
        self.idle_action = _idle_action(env.action_space, idle_action)

    def draw_block(self) -> list[bool]:
        return (self.rng.random(BLOCK // 4) < self.probability).tolist()

    def step(self, action: Any) -> Step:
        failed = self.draw()
        if failed:
            action = copy(self.idle_action)
        result = self.env.step(action)
        info = result[4]
        info.setdefault("executed_action", action)
        info["action_failed"] = failed or info.get("action_failed", False)
        return result


class ActionDelay(gym.Wrapper, RecordConstructorArgs):
    """Each action takes effect ``steps`` steps late. An episode opens with that many idle actions.

    :param idle_action: By default the first action of a Discrete space, or zeros.
    """

    def __init__(self, env: gym.Env, steps: int, idle_action: Any = None) -> None:
        check_integer("steps", steps, 0, MAX_DELAY)
        RecordConstructorArgs.__init__(self, steps=steps, idle_action=idle_action)
        super().__init__(env)
        self.steps = steps
        self.idle_action = _idle_action(env.action_space, idle_action)
        self._waiting: deque[Any] = deque()

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> Reset:
        self._waiting = deque(copy(self.idle_action) for _ in range(self.steps))
        return self.env.reset(seed=seed, options=options)

    def step(self, action: Any) -> Step:
        # The caller may reuse an array.
        self._waiting.append(action.copy() if isinstance(action, np.ndarray) else action)
        action = self._waiting.popleft()
        result = self.env.step(action)
        result[4].setdefault("executed_action", action)
        return result


def _idle_action(space: gym.Space, given: Any) -> Any:
    action = given
    if isinstance(space, spaces.Discrete):
        action = int(space.start) if given is None else given
    elif isinstance(space, spaces.Box | spaces.MultiDiscrete | spaces.MultiBinary):
        action = np.zeros(space.shape, space.dtype) if given is None else np.array(given, space.dtype)
    if action is None or not space.contains(action):
        raise ValueError(f"idle_action must be given as an action in {space}, which {action!r} is not")
    return action
