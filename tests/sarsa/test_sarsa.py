import gymnasium as gym
import numpy as np
import pytest
import torch as th
from stable_baselines3.common.env_util import make_vec_env

from sb3_lunar import SARSA, ExpectedSARSA, QLearning
from sb3_lunar.scoring import play
from tests.toys import Chain, Endless

STEADY = {"exploration_initial_eps": 0.1, "exploration_final_eps": 0.1}
COIN = {"exploration_initial_eps": 0.5, "exploration_final_eps": 0.5}


class Corridor(gym.Env):
    """State t leads to t + 1 and pays t + 1, whatever the action."""

    observation_space, action_space = gym.spaces.Discrete(50), gym.spaces.Discrete(2)

    def __init__(self, length=49, ending="terminated"):
        self.length, self.ending = length, ending

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.actions = []
        return 0, {}

    def step(self, action):
        self.actions.append(int(action))
        state = len(self.actions)
        ends = [state == self.length and self.ending == kind for kind in ("terminated", "truncated")]
        return state, state, *ends, {}


def table_model(cls, env, values, **kwargs):
    model = cls("TabularPolicy", env, learning_rate=1, gamma=0.5, seed=0, **kwargs)
    model.policy.table[1:] = th.tensor(values)
    return model


@pytest.mark.parametrize(("cls", "expected"), [(ExpectedSARSA, 2.5), (QLearning, 3.0)])
def test_expected_targets(cls, expected):
    assert table_model(cls, Corridor(), [0, 4], **COIN).learn(1).q_values(0).max() == expected


def test_the_target_uses_the_action_that_was_then_taken():
    env = Corridor()
    model = table_model(SARSA, env, [0, 4], **COIN).learn(40)
    assert set(env.actions) == {0, 1}
    for state in range(39):
        assert model.q_values(state)[env.actions[state]] == state + 1 + 0.5 * 4 * env.actions[state + 1]


@pytest.mark.parametrize(
    ("length", "ending", "steps", "expected"), [(9, None, 3, 4.0), (2, "truncated", 2, 4.5), (2, "terminated", 2, 2.0)]
)
@pytest.mark.parametrize("cls", [SARSA, ExpectedSARSA])
def test_three_step_targets(cls, length, ending, steps, expected):
    assert table_model(cls, Corridor(length, ending), [10, 10], n_steps=3).learn(steps).q_values(0).max() == expected


def test_no_return_runs_into_a_second_learn():
    assert not table_model(SARSA, Corridor(), [10, 10], n_steps=3).learn(2).learn(2).q_values(0).any()


def test_on_the_cliff_q_learning_finds_the_edge_and_sarsa_earns_more():
    def cliff():
        return gym.make("CliffWalking-v1", max_episode_steps=200)

    q_learning, sarsa = (
        cls("TabularPolicy", cliff(), lambda left: left / 2, gamma=1, seed=0, **STEADY).learn(30_000)
        for cls in (QLearning, SARSA)
    )
    assert play(q_learning, cliff, [0]).returns[0] == -13
    assert play(sarsa, cliff, [0]).returns[0] in (-15, -17)
    earned = [np.mean([episode["r"] for episode in model.ep_info_buffer]) for model in (q_learning, sarsa)]
    assert earned[1] > earned[0] + 10


@pytest.mark.parametrize(("env_id", "solved"), [("FrozenLake-v1", 0.5), ("Taxi-v4", 6)])
def test_a_table_solves_the_classics(env_id, solved):
    envs = make_vec_env(lambda: gym.make(env_id), 4, seed=0)
    model = QLearning("TabularPolicy", envs, lambda left: 0.5 * left, exploration_fraction=0.5, seed=0).learn(150_000)
    assert play(model, lambda: gym.make(env_id), range(100)).returns.mean() > solved


@pytest.mark.parametrize(("cls", "later_reward"), [(SARSA, 0.75), (ExpectedSARSA, 0.75), (QLearning, 1)])
def test_a_network_learns_the_values_of_its_target_policy(cls, later_reward):
    model = cls("MlpPolicy", make_vec_env(Chain, 4), lambda left: 3e-3 * left, gamma=1, seed=0, **COIN).learn(20_000)
    expected = later_reward * np.array([[2], [1], [0]]) + [0, 1]
    assert model.q_values(Chain.states) == pytest.approx(expected, abs=0.08)


def test_a_network_looks_past_a_time_limit():
    model = SARSA("MlpPolicy", make_vec_env(lambda: Endless(1), 4), 1e-2, gamma=0.9, n_steps=4, seed=0).learn(10_000)
    assert model.q_values(np.ones(1)) == pytest.approx([10], abs=0.2)


@pytest.mark.parametrize(
    ("policy", "setting", "named"),
    [
        ("TabularPolicy", {}, "Discretize"),
        ("MlpPolicy", {"n_steps": 0}, "n_steps"),
        ("MlpPolicy", {"target_epsilon": 0}, "expected=True"),
        ("MlpPolicy", {"policy_kwargs": {"head": "histogram"}}, "scalar"),
    ],
)
def test_an_impossible_setting_is_refused_by_name(policy, setting, named):
    with pytest.raises(ValueError, match=named):
        SARSA(policy, Chain(), **setting)
