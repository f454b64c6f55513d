"""The envs behind the registered IDs."""

from typing import Any

import gymnasium as gym
from gymnasium.envs.registration import EnvSpec
from gymnasium.wrappers import HumanRendering

from sb3_lunar.checks import check_choice, check_integer, check_number
from sb3_lunar.envs import registration
from sb3_lunar.envs.overlay import Overlay
from sb3_lunar.envs.perturbations import (
    MAX_DELAY,
    ActionDelay,
    ActionFailure,
    RandomWrapper,
    Reset,
    SensorDropout,
    SensorNoise,
    Step,
)
from sb3_lunar.envs.physics import make_lander
from sb3_lunar.envs.stack import layers
from sb3_lunar.envs.wind import MAX_WIND, Wind

NOISY_ENTRIES = (0, 1, 4)  # x, y, angle


class PerturbedLander(gym.Wrapper):
    """Gymnasium's lander inside the perturbations whose level is above zero. docs/envs.md defines the levels.

    Other arguments, such as ``continuous``, go to Gymnasium's lander.
    """

    # A class attribute, because gym.make reads it before it builds the env.
    metadata = {"render_modes": ["human", "rgb_array"], "render_fps": 50}  # noqa: RUF012

    def __init__(
        self,
        wind: float = 0.0,
        wind_hold: int = 1,
        sensor_noise: float = 0.0,
        engine_failure: float = 0.0,
        action_delay: int = 0,
        sensor_dropout: float = 0.0,
        gravity: float = -10.0,
        render_mode: str | None = None,
        **kwargs: Any,
    ) -> None:
        check_number("wind", wind, 0, MAX_WIND)
        check_integer("wind_hold", wind_hold, 1)
        check_number("sensor_noise", sensor_noise, 0)
        check_number("engine_failure", engine_failure, 0, 1)
        check_integer("action_delay", action_delay, 0, MAX_DELAY)
        check_number("sensor_dropout", sensor_dropout, 0, 1)
        check_number("gravity", gravity, -11.999, -0.001)
        check_choice("render_mode", render_mode, (None, "human", "rgb_array"))
        env: gym.Env = make_lander(gravity=gravity, render_mode=render_mode and "rgb_array", **kwargs)
        if wind:
            env = Wind(env, wind, wind_hold)
        if engine_failure:
            env = ActionFailure(env, engine_failure)
        if action_delay:
            env = ActionDelay(env, action_delay)
        if sensor_noise:
            env = SensorNoise(env, sensor_noise, NOISY_ENTRIES)
        if sensor_dropout:
            env = SensorDropout(env, sensor_dropout)
        if render_mode:
            env = Overlay(env)
        super().__init__(HumanRendering(env) if render_mode == "human" else env)

    @property
    def spec(self) -> EnvSpec | None:  # type: ignore[override]
        """The ID's own arguments rebuild the wrappers inside, so the spec lists none of them."""
        return self.unwrapped.spec

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> Reset:
        obs, info = self.env.reset(seed=seed, options=options)
        return obs, {"true_state": obs.copy(), "wind": 0.0, **info}

    def step(self, action: Any) -> Step:
        result = self.env.step(action)
        info = result[4]
        if "true_state" not in info:
            info["true_state"] = result[0].copy()
        info.setdefault("executed_action", action)
        info.setdefault("wind", 0.0)
        return result


class RandomizedLander(PerturbedLander):
    """Each episode draws its levels. ``reset`` gives them in ``info["levels"]``."""

    def __init__(self, **kwargs: Any) -> None:
        if drawn := sorted(kwargs.keys() & {"wind", "wind_hold", "sensor_noise", "engine_failure"}):
            raise ValueError(f"{drawn[0]} is drawn anew for each episode. To set it, use LunarLanderPerturbed-v0.")
        super().__init__(wind=1, sensor_noise=1, engine_failure=1, **kwargs)
        self.env = _RandomLevels(self.env)


class _RandomLevels(RandomWrapper):
    def __init__(self, env: gym.Env) -> None:
        super().__init__(env)
        self._wrappers = {type(layer): layer for layer in layers(env)}
        self._levels: dict[str, float] = {}

    def start_episode(self) -> None:
        # A storm's strength held for a gust's second would be far past any named condition, so it is one or the other.
        weather = registration.STORM if self.rng.random() < 0.5 else registration.GUSTS
        highest = {"wind": weather["wind"], **registration.HIGH_NOISE, **registration.ENGINE_FAILURE}
        levels = {name: self.rng.uniform(0, level) for name, level in highest.items()}
        self._levels = {**levels, "wind_hold": weather["wind_hold"]}
        self._wrappers[Wind].sd, self._wrappers[Wind].hold = levels["wind"], weather["wind_hold"]
        self._wrappers[SensorNoise].sd = levels["sensor_noise"]
        self._wrappers[ActionFailure].probability = levels["engine_failure"]

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> Reset:
        obs, info = super().reset(seed=seed, options=options)
        return obs, {**info, "levels": self._levels}
