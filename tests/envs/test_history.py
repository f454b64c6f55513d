import gymnasium as gym
import numpy as np
import pytest

from sb3_lunar import ActionFailure, ObservationHistory
from sb3_lunar.envs.mirror import mirror
from tests.toys import OBSERVATIONS, Chain, Noise


def test_history_holds_observations_and_chosen_actions_of_this_episode_only():
    env = ObservationHistory(ActionFailure(Chain(), 1), 2)
    for _ in range(2):
        seen = [env.reset()[0], env.step(1)[0], env.step(0)[0]]
        assert [each.tolist() for each in seen] == [
            [[1, 0, 0, 0, 0], [1, 0, 0, 0, 0]],
            [[1, 0, 0, 0, 0], [0, 1, 0, 0, 1]],
            [[0, 1, 0, 0, 1], [0, 0, 1, 1, 0]],
        ]


@pytest.mark.parametrize("kind", [*OBSERVATIONS, "continuous actions"])
def test_it_works_on_any_env(kind):
    env = ObservationHistory(Noise(OBSERVATIONS[kind][1]) if kind in OBSERVATIONS else gym.make("Pendulum-v1"), 3)
    assert env.reset(seed=0)[0] in env.observation_space
    assert env.step(env.action_space.sample())[0] in env.observation_space


def test_the_mirror_turns_a_landers_history():
    env = ObservationHistory(gym.make("LunarLander-v3"), 2)
    env.reset(seed=0)
    obs = env.step(1)[0]
    (mirrored,), _, _ = mirror(obs[None], np.zeros(1, int), obs[None])
    assert mirrored[:, 0].tolist() == (-obs[:, 0]).tolist()
    assert mirrored[-1, 8:].tolist() == [0, 0, 0, 1]
