import gymnasium as gym
import numpy as np
import pytest

from sb3_lunar import Discretize


def test_each_cell_has_its_own_number():
    env = Discretize(gym.make("Pendulum-v1"), [[-0.5, 0.5], [], [0]])
    states = [env.observation(np.array([x, 7, speed])) for x in (-9, 0, 9) for speed in (-1, 1)]
    assert states == list(range(env.observation_space.n)) == list(range(6))


@pytest.mark.parametrize("edges", [[[0]], [[1, 0], [], []], [["0"], [], []]])
def test_bad_edges_are_refused(edges):
    with pytest.raises(ValueError, match="edges"):
        Discretize(gym.make("Pendulum-v1"), edges)
