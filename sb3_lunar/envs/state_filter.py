"""Recovering the lander's position and angle from noisy readings. It needs nothing but the observations."""

from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.utils import RecordConstructorArgs

from sb3_lunar.envs.perturbations import Reset

# (an entry, the entry with its velocity, the entry's change in one step per unit of velocity)
MOTION = ((0, 2, 0.01), (1, 3, 0.0225), (4, 5, 0.05))
# The variance of one step's motion about that rule.
MOTION_VARIANCE = 2e-4**2


class LanderEstimator:
    """A Kalman filter for x, y and angle, which trusts the velocities and measures the noise as it goes.

    With no noise it follows the readings, so one agent can meet any level. Use a new one for each episode.
    """

    def __init__(self) -> None:
        self._readings: list[float] = []
        self._estimates: list[float] = []
        self._squared_jumps = 0.0
        self._steps = 0
        self._gain = 1.0  # Also the estimate's variance, in units of the noise's.

    def __call__(self, obs: np.ndarray) -> np.ndarray:
        readings = obs.tolist()
        estimates = readings.copy()
        if self._readings:
            for entry, velocity, scale in MOTION:
                self._squared_jumps += (readings[entry] - self._readings[entry] - scale * readings[velocity]) ** 2
            self._steps += 1
            # A jump between two readings holds the noise of both.
            noise_variance = self._squared_jumps / (2 * len(MOTION) * self._steps)
            variance = self._gain * noise_variance + MOTION_VARIANCE
            self._gain = variance / (variance + noise_variance)
            for entry, velocity, scale in MOTION:
                predicted = self._estimates[entry] + scale * readings[velocity]
                estimates[entry] = predicted + self._gain * (readings[entry] - predicted)
        self._readings, self._estimates = readings, estimates
        return np.array(estimates, dtype=np.float32)


class StateFilter(gym.ObservationWrapper, RecordConstructorArgs):
    """Replaces the lander's x, y and angle by ``LanderEstimator``'s estimates."""

    def __init__(self, env: gym.Env) -> None:
        if env.observation_space.shape != (8,):
            raise ValueError(f"StateFilter needs the lander's 8 observed numbers, not {env.observation_space}")
        RecordConstructorArgs.__init__(self)
        super().__init__(env)
        self._estimator = LanderEstimator()

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> Reset:
        self._estimator = LanderEstimator()
        return super().reset(seed=seed, options=options)

    def observation(self, observation: np.ndarray) -> np.ndarray:
        return self._estimator(observation)
