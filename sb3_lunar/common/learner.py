"""What all our algorithms add to SB3's base classes."""

import math

from sb3_lunar.checks import check_number, check_schedule
from sb3_lunar.common.memory import trim_now_and_then
from sb3_lunar.common.stored import Stored


class Learner(Stored):
    gamma: float
    max_grad_norm: float

    def _check_shared_settings(self) -> None:
        check_number("gamma", self.gamma, 0, 1)
        check_schedule("learning_rate", self.learning_rate, 0)
        if self.max_grad_norm != math.inf:
            check_number("max_grad_norm", self.max_grad_norm, 1e-6)
        if getattr(self.action_space, "start", 0) != 0:
            raise ValueError(f"Actions must be numbered from 0, but the action space is {self.action_space}")

    def _update_current_progress_remaining(self, num_timesteps: int, total_timesteps: int) -> None:
        # The last rollout can overshoot, which would turn a falling learning rate negative.
        super()._update_current_progress_remaining(min(num_timesteps, total_timesteps), total_timesteps)
        trim_now_and_then()
