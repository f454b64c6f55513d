"""A memory for agents that have none: their last few observations and actions."""

from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces
from gymnasium.utils import RecordConstructorArgs

from sb3_lunar.checks import check_integer
from sb3_lunar.envs.perturbations import Reset, Step

MAX_LENGTH = 1000


class ObservationHistory(gym.Wrapper, RecordConstructorArgs):
    """Observes the last ``length`` steps, oldest first, as an array shaped (length, numbers per step).

    A step is the flattened observation, then the action that the agent chose before it (one-hot if discrete). An
    episode opens with copies of its first observation, and zeros for actions. For images, use the zoo's
    ``frame_stack``, which keeps them images.
    """

    def __init__(self, env: gym.Env, length: int = 4) -> None:
        check_integer("length", length, 1, MAX_LENGTH)
        RecordConstructorArgs.__init__(self, length=length)
        super().__init__(env)
        self._seen, self._done = env.observation_space, env.action_space
        seen, done = spaces.flatten_space(self._seen), spaces.flatten_space(self._done)
        if not (isinstance(seen, spaces.Box) and isinstance(done, spaces.Box)):
            raise ValueError(f"ObservationHistory needs spaces of a fixed size, not {self._seen} and {self._done}")
        low = np.concatenate([seen.low, np.minimum(done.low, 0)], dtype=np.float32)
        high = np.concatenate([seen.high, np.maximum(done.high, 0)], dtype=np.float32)
        self.observation_space = spaces.Box(np.tile(low, (length, 1)), np.tile(high, (length, 1)))
        self._n_seen = seen.low.size
        self._steps: Any = np.zeros((length, len(low)), dtype=np.float32)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> Reset:
        obs, info = self.env.reset(seed=seed, options=options)
        self._steps[:, : self._n_seen] = spaces.flatten(self._seen, obs)
        self._steps[:, self._n_seen :] = 0
        return self._steps.copy(), info

    def step(self, action: Any) -> Step:
        obs, reward, terminated, truncated, info = self.env.step(action)
        self._steps[:-1] = self._steps[1:]
        self._steps[-1, : self._n_seen] = spaces.flatten(self._seen, obs)
        self._steps[-1, self._n_seen :] = spaces.flatten(self._done, action)
        return self._steps.copy(), reward, terminated, truncated, info
