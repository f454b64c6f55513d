"""SARSA, Expected SARSA and Q-learning as SB3 algorithms."""

from functools import partialmethod
from typing import Any, ClassVar

import numpy as np
from gymnasium import spaces
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.policies import BasePolicy
from stable_baselines3.common.type_aliases import GymEnv, Schedule
from stable_baselines3.common.vec_env import VecEnv

from sb3_lunar.checks import check_integer, check_number, check_switches
from sb3_lunar.common.action_values import ActionValues, check_exploration
from sb3_lunar.common.observations import map_observations, split_rows
from sb3_lunar.common.on_policy import OnPolicyLearner
from sb3_lunar.common.returns import MAX_N_STEPS, ReturnWindow
from sb3_lunar.sarsa.policies import CnnPolicy, MultiInputPolicy, NetworkPolicy, Sample, TabularPolicy, UpdateSettings

# Env steps in one of SB3's iterations. Updates happen within it; logs and rollout callbacks come between.
STEPS_PER_ITERATION = 1000


class SARSA(ActionValues, OnPolicyLearner):
    """n-step SARSA with ε-greedy exploration. Each step is learned from as soon as its target is known, then dropped.

    Arguments not listed here are those of SB3's ``DQN``.

    :param learning_rate: By default 0.1 for a table, where it is the step size α, and 1e-3 for a network.
    :param n_steps: The number of rewards in each target.
    :param expected: End each target with the ε-greedy policy's expected value, not that of the action taken.
    :param target_epsilon: With ``expected``, the ε of that policy. By default the one that acts; 0 is Q-learning.
    :param batch_size: Fresh samples per update. By default 1 for a table and 64 for a network.
    :param gradient_steps: A network's steps on each batch.
    """

    family = "SARSA"
    policy_aliases: ClassVar[dict[str, type[BasePolicy]]] = {
        "MlpPolicy": NetworkPolicy,
        "CnnPolicy": CnnPolicy,
        "MultiInputPolicy": MultiInputPolicy,
        "TabularPolicy": TabularPolicy,
    }

    def __init__(
        self,
        policy: str | type[NetworkPolicy] | type[TabularPolicy],
        env: GymEnv | str,
        learning_rate: float | Schedule | None = None,
        *,
        n_steps: int = 1,
        gamma: float = 0.99,
        expected: bool = False,
        target_epsilon: float | None = None,
        batch_size: int | None = None,
        gradient_steps: int = 2,
        exploration_fraction: float = 0.1,
        exploration_initial_eps: float = 1.0,
        exploration_final_eps: float = 0.05,
        max_grad_norm: float = 10,
        **kwargs: Any,
    ) -> None:
        is_table = issubclass(self._get_policy_from_name(policy) if isinstance(policy, str) else policy, TabularPolicy)
        if is_table:
            kwargs["device"] = "cpu"
        default_rate, default_batch = (0.1, 1) if is_table else (1e-3, 64)
        self.expected = expected
        self.target_epsilon = target_epsilon
        self.batch_size = default_batch if batch_size is None else batch_size
        self.gradient_steps = gradient_steps
        self.exploration_fraction = exploration_fraction
        self.exploration_initial_eps = exploration_initial_eps
        self.exploration_final_eps = exploration_final_eps
        self.exploration_rate = exploration_initial_eps
        self.reward_scale = 1.0
        super().__init__(
            policy,
            env,
            default_rate if learning_rate is None else learning_rate,
            n_steps=n_steps,
            gamma=gamma,
            ent_coef=0.0,
            max_grad_norm=max_grad_norm,
            supported_action_spaces=(spaces.Discrete,),
            **kwargs,
        )

    def _setup_model(self) -> None:
        check_integer("n_steps", self.n_steps, 1, MAX_N_STEPS)
        check_integer("batch_size", self.batch_size, 1)
        check_integer("gradient_steps", self.gradient_steps, 1)
        check_switches(expected=self.expected)
        check_exploration(self)
        if self.target_epsilon is not None:
            check_number("target_epsilon", self.target_epsilon, 0, 1)
            if not self.expected:
                raise ValueError("target_epsilon needs expected=True")
        super()._setup_model()
        self._start_episodes()

    def _start_episodes(self) -> None:
        self._windows = [ReturnWindow(self.n_steps, self.gamma) for _ in range(self.n_envs)]
        self._samples: list[Sample] = []
        self._actions: list[int] | None = None

    def _setup_learn(
        self, total_timesteps: int, callback: Any = None, reset_num_timesteps: bool = True, *args: Any
    ) -> tuple[int, BaseCallback]:
        if reset_num_timesteps or self._last_obs is None:
            self._start_episodes()
        self.policy.set_training_mode(False)
        self.policy.start_learning()
        return super()._setup_learn(total_timesteps, callback, reset_num_timesteps, *args)

    def collect_rollouts(self, env: VecEnv, callback: BaseCallback, rollout_buffer: Any, n_rollout_steps: int) -> bool:
        callback.on_rollout_start()
        end = min(self.num_timesteps + STEPS_PER_ITERATION, self._total_timesteps)
        errors = []
        while self.num_timesteps < end:
            progress = self.num_timesteps / self._total_timesteps
            first, last = self.exploration_initial_eps, self.exploration_final_eps
            self.exploration_rate = first + (last - first) * min(progress / self.exploration_fraction, 1)
            if not self._take_step(callback):
                return False
            if len(self._samples) >= self.batch_size:
                errors.append(self.policy.learn_from(self._samples, self._update_settings(1 - progress)))
                self._samples = []
        self._n_updates += len(errors)
        self._note_normalization()
        self.logger.record("rollout/exploration_rate", self.exploration_rate)
        self.logger.record("train/learning_rate", self.lr_schedule(1 - progress))
        self.logger.record("train/n_updates", self._n_updates, exclude="tensorboard")
        if errors:
            self.logger.record("train/td_error", self.reward_scale * sum(errors) / len(errors))
        callback.on_rollout_end()
        return True

    def train(self) -> None:
        """Nothing is left to do: updates come between steps."""

    def _update_settings(self, progress_remaining: float) -> UpdateSettings:
        epsilon = self.exploration_rate if self.expected and self.target_epsilon is None else self.target_epsilon
        return UpdateSettings(self.lr_schedule(progress_remaining), epsilon, self.gradient_steps, self.max_grad_norm)

    def _take_step(self, callback: BaseCallback) -> bool:
        actions = self._actions or self._choose(self._last_obs)
        result = self._step(np.array(actions), callback)
        if result is None:
            return False
        new_obs, rewards, dones, infos = result
        # SARSA commits to its next actions before it learns, since its targets use them. The expected form needs no
        # such thing, and chooses after learning, as Q-learning does.
        self._actions = None if self.expected else self._choose(new_obs)
        steps = zip(split_rows(self._last_obs), actions, strict=True)
        nexts = zip(split_rows(new_obs), self._actions or actions, strict=True)
        for window, step, following, reward, done, info in zip(
            self._windows, steps, nexts, rewards.tolist(), dones.tolist(), infos, strict=True
        ):
            truncated = done and info.get("TimeLimit.truncated", False)
            if truncated:
                last_obs = map_observations(lambda obs: np.array([obs]), info["terminal_observation"])
                following = (split_rows(last_obs)[0], self._choose(last_obs)[0])
            for (obs, action), total, discount in window.add(step, reward, done and not truncated, truncated):
                self._samples.append((obs, action, total, discount, *following))
        self._last_obs = new_obs
        return True

    def _choose(self, obs: Any) -> list[int]:
        return self._explore(self.policy.greedy_actions(obs))

    def _excluded_save_params(self) -> list[str]:
        return [*super()._excluded_save_params(), "_windows", "_samples", "_actions"]

    def _get_torch_save_params(self) -> tuple[list[str], list[str]]:
        return ["policy"] if self.policy.optimizer is None else ["policy", "policy.optimizer"], []


class ExpectedSARSA(SARSA):
    """``SARSA`` with ``expected=True``."""

    __init__: Any = partialmethod(SARSA.__init__, expected=True)


class QLearning(SARSA):
    """``SARSA`` whose targets end with the greedy policy's value."""

    __init__: Any = partialmethod(SARSA.__init__, expected=True, target_epsilon=0.0)
