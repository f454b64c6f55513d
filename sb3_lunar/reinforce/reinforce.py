"""REINFORCE as an SB3 algorithm."""

import math
from collections import deque
from functools import partial
from typing import Any, ClassVar

import numpy as np
import torch as th
from gymnasium import spaces
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.policies import BasePolicy
from stable_baselines3.common.preprocessing import get_flattened_obs_dim
from stable_baselines3.common.type_aliases import GymEnv, Schedule
from stable_baselines3.common.utils import update_learning_rate
from stable_baselines3.common.vec_env import VecEnv

from sb3_lunar.checks import check_choice, check_integer, check_number, check_switches
from sb3_lunar.common.observations import map_observations, select_rows, stack_rows, to_tensors
from sb3_lunar.common.on_policy import OnPolicyLearner
from sb3_lunar.common.optim import descend, minimise, parameters_of
from sb3_lunar.common.returns import rewards_to_go
from sb3_lunar.common.tape import Tape, can_be_taped
from sb3_lunar.reinforce.gradient import Trajectory, advantages, policy_gradient, standardised
from sb3_lunar.reinforce.policies import CnnPolicy, MultiInputPolicy, ReinforcePolicy

# The baseline's minibatches: this many observations, or fewer if they are as large as images.
VALUE_BATCH_SIZE, MIN_VALUE_BATCH_SIZE, NUMBERS_PER_VALUE_BATCH = 256, 8, 2**19


class REINFORCE(OnPolicyLearner):
    """One step along the plain policy gradient for each batch of complete episodes (Williams, 1992).

    Arguments not listed here are SB3's usual ones.

    :param n_episodes: Episodes per batch, rounded up so that each env gives the same number.
    :param baseline: None, "mean" (the other episodes' mean reward-to-go) or "value" (a learned state value).
    :param normalize_advantage: Divide the advantages by their sd.
    :param ent_coef: The weight of the entropy bonus.
    :param value_steps: Gradient steps on the learned baseline after each batch.
    :param value_learning_rate: Their learning rate.
    :param value_episodes: How many recent episodes they draw from, if that is more than a batch. Fitted to one or two
        alone, the baseline learns their luck. The policy's own step uses the newest batch only.
    :param max_episode_steps: The length at which an episode is taken to be endless, which is an error.
    """

    family = "REINFORCE"
    policy_aliases: ClassVar[dict[str, type[BasePolicy]]] = {
        "MlpPolicy": ReinforcePolicy,
        "CnnPolicy": CnnPolicy,
        "MultiInputPolicy": MultiInputPolicy,
    }
    policy: ReinforcePolicy

    def __init__(
        self,
        policy: str | type[ReinforcePolicy],
        env: GymEnv | str,
        learning_rate: float | Schedule = 2e-3,
        *,
        n_episodes: int = 4,
        gamma: float = 0.99,
        baseline: str | None = "value",
        normalize_advantage: bool = False,
        ent_coef: float = 0.0,
        value_steps: int = 16,
        value_learning_rate: float = 2e-3,
        value_episodes: int = 20,
        max_grad_norm: float = math.inf,
        max_episode_steps: int = 100_000,
        **kwargs: Any,
    ) -> None:
        self.n_episodes = n_episodes
        self.baseline = baseline
        self.normalize_advantage = normalize_advantage
        self.value_steps = value_steps
        self.value_learning_rate = value_learning_rate
        self.value_episodes = value_episodes
        self.max_episode_steps = max_episode_steps
        super().__init__(
            policy,
            env,
            learning_rate,
            n_steps=0,
            gamma=gamma,
            ent_coef=ent_coef,
            max_grad_norm=max_grad_norm,
            supported_action_spaces=(spaces.Discrete, spaces.Box),
            **kwargs,
        )

    def _setup_model(self) -> None:
        check_choice("baseline", self.baseline, (None, "none", "mean", "value"))
        check_switches(normalize_advantage=self.normalize_advantage)
        for name in ("n_episodes", "value_steps", "value_episodes", "max_episode_steps"):
            check_integer(name, getattr(self, name), 1)
        for name in ("ent_coef", "value_learning_rate"):
            check_number(name, getattr(self, name), 0)
        super()._setup_model()
        self._batch: list[Trajectory] = []
        self._recent: deque[Trajectory] = deque()

    def _setup_learn(self, *args: Any, **kwargs: Any) -> tuple[int, BaseCallback]:
        state, allowed = parameters_of(self.policy.optimizer), partial(can_be_taped, self.policy)
        self._choose = Tape(self.policy._predict, state, allowed)
        return super()._setup_learn(*args, **kwargs)

    def collect_rollouts(self, env: VecEnv, callback: BaseCallback, rollout_buffer: Any, n_rollout_steps: int) -> bool:
        """Take the same number of episodes from each env: the first ones to end would favour short episodes."""
        self.policy.set_training_mode(False)
        callback.on_rollout_start()
        assert self._last_episode_starts is not None
        obs = self._last_obs if self._last_episode_starts.all() else env.reset()
        owed = [math.ceil(self.n_episodes / self.n_envs)] * self.n_envs
        episodes: list[list[tuple]] = [[] for _ in owed]
        self._batch = []
        while any(owed):
            actions = self._choose(to_tensors(obs, self.device)).cpu().numpy().copy()
            result = self._step(self._fit_to_space(actions), callback)
            if result is None:
                return False
            new_obs, rewards, dones, _ = result
            for index, steps in enumerate(episodes):
                if not owed[index]:
                    continue
                steps.append((select_rows(obs, index), actions[index], rewards[index]))
                if dones[index]:
                    self._batch.append(self._as_trajectory(steps))
                    episodes[index], owed[index] = [], owed[index] - 1
                elif len(steps) >= self.max_episode_steps:
                    raise RuntimeError(
                        f"An episode has not ended after {len(steps):,} steps, and REINFORCE learns from complete "
                        "ones. Wrap the env in gymnasium.wrappers.TimeLimit, or raise max_episode_steps."
                    )
            obs = new_obs
        self._last_obs, self._last_episode_starts = new_obs, dones
        callback.on_rollout_end()
        return True

    def _fit_to_space(self, actions: np.ndarray) -> np.ndarray:
        space = self.action_space
        if isinstance(space, spaces.Box):
            return actions.reshape(-1, *space.shape).clip(space.low, space.high)
        return actions

    def _as_trajectory(self, steps: list[tuple]) -> Trajectory:
        observations, actions, rewards = zip(*steps, strict=True)
        returns = np.array(rewards_to_go(np.array(rewards).tolist(), self.gamma), dtype=np.float32)
        stacked = stack_rows(observations)
        return Trajectory(*(to_tensors(part, self.device) for part in (stacked, np.array(actions), returns)))

    def train(self) -> None:
        policy, batch, record = self.policy, self._batch, self.logger.record
        self._update_learning_rate(policy.optimizer)
        # The policy stays in evaluation mode: the gradient must be that of the policy that acted.
        weights = advantages(policy, batch, self.baseline)
        weights = standardised(weights) if self.normalize_advantage else weights
        params = parameters_of(policy.optimizer)
        estimate = policy_gradient(policy, params, batch, weights, self.ent_coef)
        descend(policy.optimizer, params, estimate.grads, estimate.norm, self.max_grad_norm)
        if self.baseline == "value":
            record("train/value_loss", self._fit_baseline())
        self._n_updates += 1
        record("train/n_updates", self._n_updates, exclude="tensorboard")
        record("train/loss", estimate.loss)
        record("train/entropy", estimate.entropy)
        record("train/grad_norm", estimate.norm)
        if len(batch) > 1:
            record("train/grad_variance", estimate.variance)

    def _fit_baseline(self) -> float:
        """Fit it after the policy's step, so that it has not seen the episodes that it is a baseline for."""
        policy = self.policy
        self._recent.extend(self._batch)
        while len(self._recent) > max(self.value_episodes, len(self._batch)):
            self._recent.popleft()
        observations = map_observations(lambda *parts: th.cat(parts), *(each.observations for each in self._recent))
        returns = th.cat([each.returns for each in self._recent])
        policy.value_net.calibrate(returns)
        update_learning_rate(policy.value_optimizer, self.value_learning_rate)
        losses = []
        fitting = max(
            NUMBERS_PER_VALUE_BATCH // int(get_flattened_obs_dim(self.observation_space)), MIN_VALUE_BATCH_SIZE
        )
        for rows in th.randint(len(returns), (self.value_steps, min(len(returns), fitting, VALUE_BATCH_SIZE))):
            loss = policy.value_net.loss(policy.value_features(select_rows(observations, rows)), returns[rows])
            losses.append(minimise(policy.value_optimizer, loss))
        return losses[0] * policy.value_net.unit.item() ** 2

    def _excluded_save_params(self) -> list[str]:
        return [*super()._excluded_save_params(), "_batch", "_recent", "_choose"]

    def _get_torch_save_params(self) -> tuple[list[str], list[str]]:
        return ["policy", "policy.optimizer", "policy.value_optimizer"], []
