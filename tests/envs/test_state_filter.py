import gymnasium as gym
import numpy as np
import pytest
from gymnasium.envs.box2d.lunar_lander import heuristic

from sb3_lunar import StateFilter
from sb3_lunar.envs.state_filter import LanderEstimator


def errors(env, seed, steps=150):
    _, info = env.reset(seed=seed)
    found = []
    for _ in range(steps):
        obs, _, _, _, info = env.step(heuristic(env, info["true_state"]))
        found.append(obs - info["true_state"])
    return found


@pytest.mark.parametrize("sd", [0.05, 0.5])
def test_the_error_falls_like_that_of_an_average_in_every_episode(sd):
    env = StateFilter(gym.make("LunarLanderPerturbed-v0", sensor_noise=sd))
    found = np.array([errors(env, seed) for seed in range(60)])
    assert not found[:, :, [2, 3, 5, 6, 7]].any()
    for readings in (10, 100):
        error = np.sqrt(np.mean(found[:, readings - 2, [0, 1, 4]] ** 2))
        assert error == pytest.approx(sd / readings**0.5, rel=0.2)


def test_without_noise_it_follows_the_readings():
    assert np.abs(errors(StateFilter(gym.make("LunarLanderPerturbed-v0")), 0, 250)).max() < 0.01


def test_it_needs_nothing_but_the_observations():
    plain, filtered = gym.make("LunarLanderHarsh-v0"), StateFilter(gym.make("LunarLanderHarsh-v0"))
    readings, estimates = ([env.reset(seed=0)[0], *(env.step(2)[0] for _ in range(30))] for env in (plain, filtered))
    assert np.array_equal(list(map(LanderEstimator(), readings)), estimates)


def test_another_env_is_refused():
    with pytest.raises(ValueError, match="lander"):
        StateFilter(gym.make("CartPole-v1"))
