"""What REINFORCE and SARSA share as SB3 algorithms."""

from typing import Any, Self

import numpy as np
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.on_policy_algorithm import OnPolicyAlgorithm
from stable_baselines3.common.type_aliases import MaybeCallback

from sb3_lunar.common.layers import FittedScale
from sb3_lunar.common.learner import Learner
from sb3_lunar.common.observations import check_finite_step


class OnPolicyLearner(Learner, OnPolicyAlgorithm):
    """SB3's on-policy loop, logging and saving, without its rollout buffer and critic."""

    policy: Any
    # Iterations between logs, if ``learn`` is not told.
    default_log_interval = 1

    def __init__(self, policy: Any, env: Any, learning_rate: Any, *, _init_setup_model: bool = True, **kwargs: Any):
        fixed: dict[str, Any] = {"gae_lambda": 1.0, "vf_coef": 0.0, "use_sde": False, "sde_sample_freq": -1}
        super().__init__(policy, env, learning_rate, _init_setup_model=_init_setup_model, **fixed, **kwargs)

    def _setup_model(self) -> None:
        self._check_shared_settings()
        self._setup_lr_schedule()
        self.set_random_seed(self.seed)
        self.rollout_buffer = None  # type: ignore[assignment]
        policy = self.policy_class(self.observation_space, self.action_space, self.lr_schedule, **self.policy_kwargs)
        if any(isinstance(module, FittedScale) for module in policy.modules()):
            raise ValueError('input_scale="auto" is for the DQN family. Give numbers, or use VecNormalize.')
        self.policy = policy.to(self.device)

    def learn(
        self,
        total_timesteps: int,
        callback: MaybeCallback = None,
        log_interval: int | None = -1,
        tb_log_name: str | None = None,
        reset_num_timesteps: bool = True,
        progress_bar: bool = False,
    ) -> Self:
        interval: Any = self.default_log_interval if log_interval == -1 else log_interval
        name = tb_log_name or type(self).__name__
        return super().learn(total_timesteps, callback, interval, name, reset_num_timesteps, progress_bar)

    def _step(self, actions: np.ndarray, callback: BaseCallback) -> tuple | None:
        """Step the envs and call back with SB3's ``locals``. Gives what the envs gave, or None to stop training."""
        env = self.env
        assert env is not None
        new_obs, rewards, dones, infos = env.step(actions)
        self.num_timesteps += self.n_envs
        check_finite_step(new_obs, rewards, self.num_timesteps)
        callback.update_locals(locals())
        if not callback.on_step():
            self._last_obs = None  # The step is lost, so the next ``learn`` starts new episodes.
            return None
        if np.count_nonzero(dones):
            self._update_info_buffer(infos, dones)
        return new_obs, rewards, dones, infos
