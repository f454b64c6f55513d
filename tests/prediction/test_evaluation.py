import math

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sb3_lunar import Episode, QLearning, estimate_values
from tests.toys import Chain, Endless

EIGHT_EPISODES = [("AB", [0, 0])] * 2 + [("B", [1])] * 4 + [("B", [0])] * 2


class RandomWalk(gym.Env):
    observation_space, action_space = gym.spaces.Discrete(7), gym.spaces.Discrete(1)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.state = 3
        return self.state, {}

    def step(self, action):
        self.state += 1 if self.np_random.random() < 0.5 else -1
        return self.state, float(self.state == 6), self.state in (0, 6), False, {}


@pytest.mark.parametrize(("n_steps", "expected"), [(math.inf, {"A": 0, "B": 0.5}), (1, {"A": 0.5, "B": 0.5})])
def test_batch_monte_carlo_and_td_disagree_as_in_the_textbook(n_steps, expected):
    assert estimate_values(episodes=EIGHT_EPISODES, n_steps=n_steps, batch=True).table == pytest.approx(expected)


def test_online_td_by_hand():
    values = estimate_values(episodes=[("AB", [1, 4])] * 2, n_steps=1, gamma=0.5, alpha=0.5)
    assert values.table == {"A": 1.25, "B": 3}


@given(st.lists(st.lists(st.tuples(st.integers(0, 2), st.integers(-5, 5)), min_size=1, max_size=6), min_size=1))
def test_a_long_window_is_every_visit_monte_carlo(episodes):
    expected = {}
    for steps in episodes:
        for start, (state, _) in enumerate(steps):
            total = sum(0.5**k * reward for k, (_, reward) in enumerate(steps[start:]))
            expected[state] = 0.75 * expected.get(state, 0) + 0.25 * total
    recorded = [tuple(zip(*steps, strict=True)) for steps in episodes]
    for n_steps in (6, math.inf):
        assert estimate_values(episodes=recorded, n_steps=n_steps, gamma=0.5, alpha=0.25).table == pytest.approx(
            expected
        )


@pytest.mark.parametrize("n_steps", [1, 3, math.inf])
@pytest.mark.parametrize("batch", [False, True])
@pytest.mark.parametrize(("approximator", "alpha"), [("table", 0.005), ("network", 1e-4)])
def test_the_random_walk(approximator, alpha, batch, n_steps):
    settings = {"n_steps": n_steps, "batch": batch, "approximator": approximator, "batch_steps": 500}
    alpha = None if batch else alpha
    values = estimate_values(
        lambda _: 0, RandomWalk(), n_episodes=2500, alpha=alpha, initial_value=0.5, seed=0, **settings
    )
    assert [values(state) for state in range(1, 6)] == pytest.approx(np.arange(1, 6) / 6, abs=0.04 if batch else 0.1)


@pytest.mark.parametrize("approximator", ["table", "network"])
@pytest.mark.parametrize("n_steps", [1, math.inf])
def test_a_time_limit_is_not_the_end(approximator, n_steps):
    settings = {"n_steps": n_steps, "gamma": 0.9, "batch": True, "approximator": approximator, "seed": 0}
    values = estimate_values(lambda _: 0, Endless(1000), n_episodes=3, **settings)
    assert values(np.ones(1, np.float32)) == pytest.approx(10_000, rel=0.02)


def test_an_sb3_model_is_a_policy():
    env = gym.make("CliffWalking-v1", max_episode_steps=200)
    model = QLearning("TabularPolicy", env, 0.5, gamma=1, seed=0).learn(10_000)
    assert estimate_values(model, env, n_episodes=1, batch=True, deterministic=True)(36) == -13


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        ({}, "either"),
        ({"policy": int, "env": Chain(), "episodes": EIGHT_EPISODES}, "either"),
        ({"episodes": []}, "no episodes"),
        ({"episodes": [Episode("A", [1], terminated=False)]}, "Episode 0 has 1 observations"),
        ({"episodes": [("A", [1]), ("A", [math.nan])]}, "Episode 1 has a NaN"),
        ({"episodes": EIGHT_EPISODES, "n_steps": 0}, "n_steps"),
        ({"episodes": EIGHT_EPISODES, "approximator": "network"}, "observation_space"),
        ({"episodes": [Episode("AA", [1], terminated=False)], "batch": True}, "converge"),
    ],
)
def test_bad_input_is_refused_with_its_cause(arguments, named):
    with pytest.raises(ValueError, match=named):
        estimate_values(**arguments)
