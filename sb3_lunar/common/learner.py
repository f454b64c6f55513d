"""What all our algorithms add to SB3's training loops."""

from sb3_lunar.common.memory import trim_now_and_then
from sb3_lunar.common.stored import Stored


class Learner(Stored):
    def _update_current_progress_remaining(self, num_timesteps: int, total_timesteps: int) -> None:
        # The last rollout can overshoot, which would turn a falling learning rate negative.
        super()._update_current_progress_remaining(min(num_timesteps, total_timesteps), total_timesteps)
        trim_now_and_then()
