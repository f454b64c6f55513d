"""How a lander's episode ended."""

from typing import Any

import gymnasium as gym

from sb3_lunar.envs.perturbations import Step
from sb3_lunar.envs.physics import is_lander


class Outcome(gym.Wrapper):
    """Sets the last step's ``info["outcome"]`` to "landed", "crashed" or "timed out". Flying away counts as a crash."""

    def step(self, action: Any) -> Step:
        result = self.env.step(action)
        _, reward, terminated, truncated, info = result
        if terminated or truncated:
            # The lander's last reward is +100 if it came to rest, and -100 if not.
            info["outcome"] = "timed out" if not terminated else "landed" if float(reward) > 0 else "crashed"
        return result


def with_outcome(env: gym.Env) -> gym.Env:
    return Outcome(env) if is_lander(env) else env
