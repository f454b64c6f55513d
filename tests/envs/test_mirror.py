import gymnasium as gym
import numpy as np
import pytest
from gymnasium.envs.box2d.lunar_lander import heuristic

from sb3_lunar.envs.mirror import mirror


def test_mirror_of_one_transition():
    obs = np.array([[1, 2, 3, 4, 5, 6, 1, 0]], np.float32)
    mirrored, actions, next_mirrored = mirror(obs, np.arange(4), 2 * obs)
    assert mirrored.tolist() == [[-1, 2, -3, 4, -5, -6, 0, 1]]
    assert actions.tolist() == [0, 3, 2, 1]
    assert np.array_equal(next_mirrored, 2 * mirrored)


def test_gymnasiums_pilot_acts_as_its_own_mirror_image():
    env = gym.make("LunarLander-v3")
    obs = np.random.default_rng(0).normal(0, 0.3, (200, 8)).astype(np.float32)
    obs[:, 6:] = 0
    mirrored, actions, _ = mirror(obs, np.array([heuristic(env, each) for each in obs]), obs)
    assert actions.tolist() == [heuristic(env, each) for each in mirrored]
    assert set(actions) == {0, 1, 2, 3}


def test_another_envs_observations_are_refused():
    with pytest.raises(ValueError, match="lander"):
        mirror(np.zeros((2, 4)), np.zeros(2, int), np.zeros((2, 4)))
