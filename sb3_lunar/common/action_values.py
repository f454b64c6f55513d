"""What every algorithm with action values offers: ε-greedy actions, and the values themselves."""

import math
from typing import Any

import numpy as np
import torch as th
from stable_baselines3.common.base_class import BaseAlgorithm

from sb3_lunar.checks import check_number
from sb3_lunar.common.observations import Observations
from sb3_lunar.common.taped_policy import TapedPolicy


class ActionValues(BaseAlgorithm):
    """A mixin for algorithms whose policy has a ``q_net``."""

    policy: Any
    action_space: Any
    exploration_rate: float
    # What VecNormalize did in training. It is saved, because a loaded model may have no env.
    reward_scale: float
    normalized_obs = False

    def predict(
        self,
        observation: Observations,
        state: tuple[np.ndarray, ...] | None = None,
        episode_start: np.ndarray | None = None,
        deterministic: bool = False,
    ) -> tuple[np.ndarray, tuple[np.ndarray, ...] | None]:
        """As SB3's, but each observation has its own ε coin. Unless ``deterministic``, noisy layers are noisy."""
        actions, state = self.policy.predict(observation, state, episode_start, deterministic)
        if not deterministic:
            actions = np.array(self._explore(actions.ravel().tolist())).reshape(actions.shape)
        return actions, state

    def q_values(self, observation: Observations | int) -> np.ndarray:
        """Action values in the env's reward units: (actions,) for one observation, (batch, actions) for a batch.

        Observations are those that ``predict`` takes, so under ``VecNormalize`` they are the normalised ones.
        """
        policy, network = self.policy, self.policy.q_net
        if isinstance(policy, TapedPolicy) and (taped := policy.run_on_tape(network, observation)) is not None:
            return taped * self.reward_scale
        policy.set_training_mode(False)
        obs, is_batch = policy.obs_to_tensor(observation)
        with th.no_grad():
            q_values = network(obs).cpu().numpy() * self.reward_scale
        return q_values if is_batch else q_values[0]

    def _explore(self, actions: list[int]) -> list[int]:
        """Replace each action by a random one with probability ε. For a few envs, lists are quicker than arrays."""
        epsilon, n_actions = self.exploration_rate, int(self.action_space.n)
        coins = np.random.random(len(actions)).tolist()
        # A coin below ε is uniform below ε, so it can pick the action too.
        pairs = zip(coins, actions, strict=True)
        return [int(coin / epsilon * n_actions) if coin < epsilon else action for coin, action in pairs]

    def _note_normalization(self) -> None:
        normalizer = self._vec_normalize_env
        self.normalized_obs = normalizer is not None and normalizer.norm_obs
        if normalizer is not None and normalizer.norm_reward:
            self.reward_scale = math.sqrt(normalizer.ret_rms.var + normalizer.epsilon)


def check_exploration(model: Any) -> None:
    check_number("exploration_initial_eps", model.exploration_initial_eps, 0, 1)
    check_number("exploration_final_eps", model.exploration_final_eps, 0, 1)
    check_number("exploration_fraction", model.exploration_fraction, 0)
    if model.exploration_fraction == 0:
        raise ValueError("exploration_fraction must be above 0. For a constant ε, set the initial and final one alike.")
