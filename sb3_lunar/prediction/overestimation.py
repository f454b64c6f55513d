"""Predicted values against the returns that the greedy policy really gets."""

import math
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np
import torch as th
from stable_baselines3.common.callbacks import BaseCallback

from sb3_lunar.checks import check_integer
from sb3_lunar.common.returns import rewards_to_go
from sb3_lunar.prediction.episodes import as_seen_by, record_episodes
from sb3_lunar.scoring import FIRST_EPISODE_SEED

# Near a time limit, a return is mostly the model's own prediction. Steps where that weighs more than this are left out.
MAX_PREDICTED_SHARE = 0.05


class Overestimation(NamedTuple):
    """Means over the ``n_steps`` steps that count, in the env's reward units. They are NaN if none does."""

    predicted: float
    realised: float
    bias: float
    n_steps: int


def measure_overestimation(
    model: Any, env: gym.Env, n_episodes: int = 20, seed: int | None = FIRST_EPISODE_SEED
) -> Overestimation:
    """Play greedily, and compare each chosen action's value with the discounted return that followed.

    ``model`` is one of our value learners, or SB3's ``DQN``.
    """
    _check_has_values(model)
    predicted, realised = [], []
    for observations, rewards, terminated in record_episodes(model, env, n_episodes, seed, deterministic=True):
        *values, last_value = (_best_value(model, obs) for obs in observations)
        returns = rewards_to_go([*rewards, 0.0 if terminated else last_value], model.gamma)
        for step, value in enumerate(values):
            if terminated or model.gamma ** (len(rewards) - step) <= MAX_PREDICTED_SHARE:
                predicted.append(value)
                realised.append(returns[step])
    if not predicted:
        return Overestimation(math.nan, math.nan, math.nan, 0)
    mean_predicted, mean_realised = float(np.mean(predicted)), float(np.mean(realised))
    return Overestimation(mean_predicted, mean_realised, mean_predicted - mean_realised, len(predicted))


def _check_has_values(model: Any) -> None:
    if not hasattr(model.policy, "q_net"):
        raise ValueError(f"{type(model).__name__} has no action values to compare with returns")
    normalizer = model.get_vec_normalize_env()
    if not hasattr(model, "q_values") and normalizer is not None and normalizer.norm_reward:
        raise ValueError(f"{type(model).__name__} learned normalised rewards, so its values are not in the env's units")


@th.no_grad()
def _best_value(model: Any, obs: Any) -> float:
    obs = as_seen_by(model, obs)
    values = model.q_values(obs) if hasattr(model, "q_values") else model.q_net(model.policy.obs_to_tensor(obs)[0])
    return float(values.max())


class OverestimationCallback(BaseCallback):
    """Logs ``measure_overestimation`` every ``eval_freq`` env steps. It does not change what is learned.

    :param eval_env: An env of its own, or the ID of one, as a zoo YAML file would give.
    """

    def __init__(self, eval_env: gym.Env | str, eval_freq: int = 10_000, n_episodes: int = 10) -> None:
        check_integer("eval_freq", eval_freq, 1)
        check_integer("n_episodes", n_episodes, 1)
        super().__init__()
        self.eval_env = gym.make(eval_env) if isinstance(eval_env, str) else eval_env
        self.eval_freq = eval_freq
        self.n_episodes = n_episodes
        self.history: list[tuple[int, Overestimation]] = []

    def _init_callback(self) -> None:
        _check_has_values(self.model)

    def _on_step(self) -> bool:
        if self.num_timesteps % self.eval_freq < self.model.n_envs:
            result = measure_overestimation(self.model, self.eval_env, self.n_episodes)
            self.history.append((self.num_timesteps, result))
            for name in ("predicted", "realised", "bias"):
                self.logger.record(f"overestimation/{name}", getattr(result, name))
            self.logger.dump(self.num_timesteps)
        return True
