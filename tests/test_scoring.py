from functools import partial

import gymnasium as gym
import pytest
from stable_baselines3 import DQN
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.evaluation import evaluate_policy

from sb3_lunar.scoring import episode_seeds, play


def test_each_episode_scores_what_sb3_gives_for_its_seed():
    model, seeds = DQN("MlpPolicy", "CartPole-v1", seed=3), episode_seeds(12)
    episodes = play(model, partial(gym.make, "CartPole-v1"), seeds, n_envs=5)
    assert len(set(episodes.lengths)) > 1
    for seed, ours in zip(seeds, zip(episodes.returns, episodes.lengths, strict=True), strict=True):
        (reward,), (length,) = evaluate_policy(
            model, make_vec_env("CartPole-v1", seed=seed), 1, return_episode_rewards=True
        )
        assert ours == pytest.approx((reward, length))
