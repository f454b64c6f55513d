"""Learned values against exact ones."""

import numpy as np
import pytest
import torch as th
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import VecNormalize

from sb3_lunar import FastDQN, Rainbow
from sb3_lunar.rainbow.value_range import widen_if_left
from tests.toys import HEADS, Chain, Endless


@pytest.mark.parametrize("head", ["categorical", "histogram"])
@pytest.mark.parametrize(("good", "bad"), [(0.04, 0.02), (4000, 2000), (-10, -20)])
def test_defaults_learn_returns_of_any_size(head, good, bad):
    env = Chain(good, bad)
    model = Rainbow("MlpPolicy", env, policy_kwargs={"head": head}, seed=0).learn(5000)
    expected, learned = env.optimal_q(0.99), model.q_values(env.states)
    assert learned.argmax(1).tolist() == [1, 1, 1]
    assert learned[:, 1] == pytest.approx(expected[:, 1], abs=0.06 * np.abs(expected).max())


@pytest.mark.parametrize("head", HEADS)
def test_one_step_targets_learn_the_value_of_every_action(head):
    env = Chain()
    settings = {
        "n_steps": 1,
        "gamma": 0.5,
        "exploration_final_eps": 0.5,
        "policy_kwargs": {"head": head, "noisy": False},
    }
    model = Rainbow("MlpPolicy", env, lambda remaining: 2e-3 * remaining, seed=0, **settings).learn(4000)
    assert model.q_values(env.states) == pytest.approx(env.optimal_q(0.5), abs=0.05)


@pytest.mark.parametrize("cls", [Rainbow, FastDQN])
@pytest.mark.parametrize(("mean", "sd"), [(500, 0), (-0.005, 0), (1, 1)])
def test_the_range_follows_values_beyond_any_episodes_return(cls, mean, sd):
    model = cls("MlpPolicy", Endless(mean, sd), gamma=0.95, seed=0).learn(8000)
    assert model.q_values(np.ones(1)) == pytest.approx([20 * mean], rel=0.08)


@pytest.mark.parametrize("head", ["categorical", "histogram"])
@pytest.mark.parametrize("dueling", [False, True])
def test_widening_the_range_keeps_the_values(head, dueling):
    model = Rainbow("MlpPolicy", Chain(), policy_kwargs={"head": head, "dueling": dueling}, seed=0).learn(3000)
    states = th.as_tensor(Chain.states)
    before = [network(states) for network in (model.q_net, model.q_net_target)]
    assert widen_if_left(model.policy, -4, 7)
    low, high = model.q_net.head.value_range
    assert low < -4 and high > 7
    th.testing.assert_close(
        [network(states) for network in (model.q_net, model.q_net_target)], before, atol=0.04 * (high - low), rtol=0
    )


@pytest.mark.parametrize("head", ["categorical", "histogram"])
def test_leaving_a_given_range_is_logged(head):
    policy_kwargs = {"head": head, "v_min": 0, "v_max": 200}
    model = Rainbow("MlpPolicy", Chain(-100, -100), policy_kwargs=policy_kwargs, seed=0)
    with pytest.warns(UserWarning, match="v_min=.*v_max=200") as caught:
        model.learn(200, log_interval=None)
    assert len(caught) == 1
    assert model.logger.name_to_value["train/out_of_range"] > 0.5


@pytest.mark.filterwarnings("error::UserWarning")
def test_a_range_that_holds_the_returns_is_not_reported():
    model = Rainbow("MlpPolicy", Chain(), policy_kwargs={"v_min": 0, "v_max": 10}, seed=0).learn(500, log_interval=None)
    assert model.logger.name_to_value["train/out_of_range"] == 0


def test_q_values_are_in_the_envs_units_under_vec_normalize_and_after_loading(tmp_path):
    env = VecNormalize(make_vec_env(lambda: Chain(100, 50), 2))
    model = Rainbow("MlpPolicy", env, seed=0).learn(10_000)
    model.save(tmp_path / "model")
    for each in (model, Rainbow.load(tmp_path / "model")):
        values = each.q_values(env.normalize_obs(Chain.states)).max(1)
        assert values == pytest.approx([297, 199, 100], abs=20)
