"""Random wind on the lander."""

from typing import Any

import gymnasium as gym

from sb3_lunar.checks import check_integer, check_number
from sb3_lunar.envs.perturbations import BLOCK, RandomWrapper, Step
from sb3_lunar.envs.physics import lander_of, push_if_airborne

# The main engine gives about 87 N, so this is far past any landing, and well short of upsetting the physics.
MAX_WIND = 10_000


class Wind(RandomWrapper):
    """A horizontal Gaussian force on the hull. ``info["wind"]`` is the force applied, in newtons, to the right.

    It stops while a leg touches the ground, or the lander would never come to rest.

    :param sd: The force's standard deviation, in newtons.
    :param hold: The number of steps for which each draw lasts. A step is 0.02 s.
    """

    def __init__(self, env: gym.Env, sd: float, hold: int = 1) -> None:
        check_number("sd", sd, 0, MAX_WIND)
        check_integer("hold", hold, 1)
        super().__init__(env, sd=sd, hold=hold)
        self.sd = sd
        self.hold = hold
        self._lander = lander_of(env)
        self._force = 0.0
        self._steps_left = 0

    def start_episode(self) -> None:
        self._steps_left = 0

    def draw_block(self) -> list[float]:
        return self.rng.normal(0, self.sd, BLOCK // 4).tolist()

    def step(self, action: Any) -> Step:
        if not self._steps_left:
            self._force, self._steps_left = self.draw(), self.hold
        self._steps_left -= 1
        force = push_if_airborne(self._lander, self._force)
        result = self.env.step(action)
        result[4]["wind"] = force + result[4].get("wind", 0.0)
        return result
