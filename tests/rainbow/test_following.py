"""Predicting from a moving average of the weights."""

import numpy as np
import pytest
import torch as th
from stable_baselines3 import DQN

from sb3_lunar import SARSA, DuelingDQNPolicy, Rainbow, VanillaDQN
from sb3_lunar.rainbow.following import averaging_share
from tests.toys import HEADS, Chain

SMALL = {"learning_starts": 8, "buffer_size": 200, "batch_size": 8, "train_freq": 1, "seed": 0, "device": "cpu"}


@pytest.mark.parametrize(("new", "total", "share"), [(2, 2, 1), (2, 100, 0.2), (2, 500, 0.04), (2, 10**6, 0.04)])
def test_the_average_spans_its_length_or_a_tenth_of_the_updates(new, total, share):
    assert averaging_share(50, new, total) == pytest.approx(share)


def test_predictions_come_from_the_average():
    model = VanillaDQN("MlpPolicy", Chain(), 0, policy_kwargs={"net_arch": [], "average_over": 4}, **SMALL).learn(60)
    for network, biases in ((model.q_net, [16.0, 0.0]), (model.policy.learner, [0.0, 16.0])):
        weight, bias = network.parameters()
        weight.data.zero_()
        bias.data.copy_(th.tensor(biases))
    model.train(1, 8)
    assert model.q_values(Chain.states[0]).tolist() == [12, 4]
    assert model.predict(Chain.states[0], deterministic=True)[0] == 0
    model.train(2, 8)
    assert model.q_values(Chain.states[0]).tolist() == [6, 10]
    assert model.predict(Chain.states[0], deterministic=True)[0] == 1


@pytest.mark.parametrize("head", HEADS)
@pytest.mark.parametrize("hold_margin", [0, 1])
def test_averaging_leaves_training_as_it_was(head, hold_margin):
    def trained(average_over):
        policy_kwargs = {"head": head, "input_scale": "auto", "average_over": average_over}
        return Rainbow("MlpPolicy", Chain(), policy_kwargs=policy_kwargs, hold_margin=hold_margin, **SMALL).learn(150)

    plain, averaged = trained(0), trained(10)
    th.testing.assert_close(averaged.policy.learner.state_dict(), plain.q_net.state_dict(), rtol=0, atol=0)
    assert not np.array_equal(averaged.q_values(Chain.states), plain.q_values(Chain.states))


def test_the_average_keeps_its_values_when_the_range_widens_and_when_it_is_saved(tmp_path):
    policy_kwargs = {"head": "histogram", "noisy": False, "average_over": 100}
    model = Rainbow("MlpPolicy", Chain(), policy_kwargs=policy_kwargs, gamma=0.5, n_steps=1, **SMALL).learn(1200)
    model.save(tmp_path / "model")
    loaded = Rainbow.load(tmp_path / "model", Chain(good=3), device="cpu", learning_starts=0).learn(2)
    assert loaded.q_net.head.value_range[1] > 3 > model.q_net.head.value_range[1]
    np.testing.assert_allclose(loaded.q_values(Chain.states)[:, 1], [1.75, 1.5, 1], atol=0.1)


@pytest.mark.parametrize(("algorithm", "policy"), [(DQN, DuelingDQNPolicy), (SARSA, "MlpPolicy")])
def test_algorithms_that_would_not_move_the_average_refuse_it(algorithm, policy):
    with pytest.raises(ValueError, match="needs average_over=0"):
        algorithm(policy, Chain(), policy_kwargs={"average_over": 10})
