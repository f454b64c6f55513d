import pytest
import torch as th
from stable_baselines3 import DQN, PPO

from sb3_lunar import OverestimationCallback, Rainbow, VanillaDQN, measure_overestimation
from tests.toys import Chain, Endless, same_weights


def predicting(cls, env, values, gamma):
    model = cls("MlpPolicy", env, gamma=gamma, policy_kwargs={"net_arch": []}, device="cpu")
    weight, bias = model.q_net.parameters()
    weight.data.zero_()
    bias.data = th.tensor(values)
    return model


@pytest.mark.parametrize("cls", [VanillaDQN, DQN])
def test_bias_is_the_prediction_less_the_discounted_return(cls):
    result = measure_overestimation(predicting(cls, Chain(), [0.0, 5.0], 0.5), Chain(), n_episodes=2)
    returns = (1.75 + 1.5 + 1) / 3
    assert result == pytest.approx((5, returns, 5 - returns, 6))


def test_true_values_show_no_bias_under_a_time_limit():
    result = measure_overestimation(predicting(VanillaDQN, Endless(1), [2.0], 0.5), Endless(1), n_episodes=1)
    assert result == pytest.approx((2, 2, 0, 6))


def test_the_callback_measures_on_time_and_changes_nothing():
    callback = OverestimationCallback(Chain(), eval_freq=100, n_episodes=1)
    assert same_weights(*(Rainbow("MlpPolicy", Chain(), seed=0).learn(250, each) for each in (None, callback)))
    assert [(step, result.n_steps) for step, result in callback.history] == [(100, 3), (200, 3)]


def test_a_model_without_action_values_is_refused():
    with pytest.raises(ValueError, match="PPO has no action values"):
        PPO("MlpPolicy", Chain()).learn(1, OverestimationCallback(Chain()))
