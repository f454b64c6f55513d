import itertools

import gymnasium as gym
import numpy as np
import pytest
import torch as th
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import DummyVecEnv

from sb3_lunar import REINFORCE
from sb3_lunar.common.optim import parameters_of
from sb3_lunar.common.returns import rewards_to_go
from sb3_lunar.reinforce.gradient import Trajectory, advantages, policy_gradient
from tests.toys import VECTOR, Chain, Endless, same_weights

BASELINES = [None, "mean", "value"]


class Countdown(gym.Env):
    """Pays 1, 2, 3... for ``length`` steps."""

    observation_space, action_space = VECTOR, gym.spaces.Discrete(2)

    def __init__(self, length):
        self.length = length

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.steps = 0
        return np.zeros(1, np.float32), {}

    def step(self, action):
        self.steps += 1
        return np.full(1, self.steps, np.float32), self.steps, self.steps == self.length, False, {}


class Aim(Countdown):
    action_space = gym.spaces.Box(-1, 1, (1, 2))

    def step(self, action):
        assert action in self.action_space
        return np.zeros(1, np.float32), -np.square(action - [0.5, -0.25]).sum(), True, False, {}


@pytest.mark.parametrize("baseline", BASELINES)
def test_the_expected_gradient_is_the_exact_one(baseline):
    # In state 0, action 0 ends with 1 and action 1 pays 2 and leads on. In state 1, the actions end with 5 and -3.
    paths = [([0], [1.0]), ([1, 0], [2.0, 5.0]), ([1, 1], [2.0, -3.0])]
    policy = REINFORCE("MlpPolicy", Chain(), seed=0, device="cpu").policy
    policy.value_net.unit.fill_(4)
    params, states = parameters_of(policy.optimizer), th.as_tensor(Chain.states)
    params[-1].data = th.tensor([0.3, -0.4])
    probs = policy(states).softmax(1)
    chances = [probs[0, 0], probs[0, 1] * probs[1, 0], probs[0, 1] * probs[1, 1]]
    exact = th.autograd.grad(-sum(p * sum(rewards) for p, (_, rewards) in zip(chances, paths, strict=True)), params)

    episodes = [Trajectory(states[: len(a)], th.tensor(a), th.tensor(rewards_to_go(r, 1))) for a, r in paths]
    expected = [th.zeros_like(param) for param in params]
    for first, second in itertools.product(range(3), repeat=2):
        batch = [episodes[first], episodes[second]]
        estimate = policy_gradient(policy, params, batch, advantages(policy, batch, baseline), ent_coef=0)
        for total, grad in zip(expected, estimate.grads, strict=True):
            total += (chances[first] * chances[second]).detach() * grad
    th.testing.assert_close(expected, list(exact))


def test_variance_is_that_of_the_episodes_gradients():
    policy = REINFORCE("MlpPolicy", Chain(), policy_kwargs={"net_arch": []}, device="cpu").policy
    # With no input and equal logits, only the biases have gradients: (-1, 1) and (2, -2).
    batch = [Trajectory(th.zeros(1, 3), th.tensor([action]), th.tensor([2.0 + 2 * action])) for action in (0, 1)]
    estimate = policy_gradient(policy, parameters_of(policy.optimizer), batch, advantages(policy, batch, None), 0)
    assert estimate.variance == pytest.approx(9)


def test_baselines_lower_the_logged_variance():
    def variance(baseline):
        model = REINFORCE("MlpPolicy", Chain(11, 10), 0, n_episodes=50, baseline=baseline, seed=0).learn(1500)
        return model.logger.name_to_value["train/grad_variance"]

    none, mean, value = map(variance, BASELINES)
    assert none > 2 * mean > 20 * value > 0


def test_every_env_gives_as_many_whole_episodes_however_short_they_are():
    model = REINFORCE("MlpPolicy", DummyVecEnv([lambda: Countdown(2), lambda: Countdown(3)]), n_episodes=4, gamma=0.5)
    for steps in (1, 13):
        model.learn(steps)
        assert sorted(each.returns.tolist() for each in model._batch) == [[2, 2]] * 2 + [[2.75, 3.5, 3]] * 2
    model = REINFORCE("MlpPolicy", DummyVecEnv([lambda: Countdown(2), lambda: Countdown(9)]), n_episodes=2).learn(30)
    assert [each.observations.flatten().tolist() for each in model._batch] == [[0, 1], list(range(9))]


@pytest.mark.parametrize("baseline", BASELINES)
@pytest.mark.parametrize("n_episodes", [1, 3])
def test_equal_returns_and_single_steps_give_no_nan(baseline, n_episodes):
    settings = {"baseline": baseline, "n_episodes": n_episodes, "normalize_advantage": True}
    assert np.isfinite(REINFORCE("MlpPolicy", Countdown(1), **settings).learn(12).policy.parameters_to_vector()).all()


@pytest.mark.parametrize("baseline", BASELINES)
def test_it_learns_the_better_action(baseline):
    model = REINFORCE("MlpPolicy", make_vec_env(Chain, 2), baseline=baseline, seed=0).learn(1000)
    assert model.predict(np.tile(Chain.states, (100, 1)))[0].mean() > 0.9


def test_it_learns_continuous_actions():
    # With a wide Gaussian, clipping would move the best mean outwards.
    settings = {"n_episodes": 8, "baseline": "mean", "policy_kwargs": {"log_std_init": -1.5}, "seed": 0}
    model = REINFORCE("MlpPolicy", Aim(1), lambda left: 1e-3 * left, **settings).learn(2000)
    assert model.predict(np.zeros(1), deterministic=True)[0] == pytest.approx(np.array([[0.5, -0.25]]), abs=0.15)


def test_the_entropy_bonus_leads_to_the_softmax_of_the_rewards():
    model = REINFORCE("MlpPolicy", Chain(), lambda left: 3e-3 * left, gamma=0, ent_coef=1, seed=0).learn(6000)
    assert model.predict(np.tile(Chain.states, (2000, 1)))[0].mean() == pytest.approx(np.e / (1 + np.e), abs=0.03)


def test_an_endless_episode_is_an_error():
    with pytest.raises(RuntimeError, match="TimeLimit"):
        REINFORCE("MlpPolicy", Countdown(-1), max_episode_steps=50).learn(10)


def test_a_time_limit_ends_an_episode():
    assert REINFORCE("MlpPolicy", Endless(1), gamma=1, n_episodes=1).learn(1)._batch[0].returns[0] == 10


def test_a_tape_changes_no_bit():
    class Hook(BaseCallback):
        def _on_training_start(self):
            self.model.policy.action_net.register_forward_hook(lambda *_: None)

        def _on_step(self):
            return True

    assert same_weights(*(REINFORCE("MlpPolicy", Chain(), seed=0).learn(100, each) for each in (None, Hook())))


@pytest.mark.parametrize("setting", [{"baseline": "critic"}, {"n_episodes": 0}, {"ent_coef": -1}, {"gamma": 2}])
def test_an_impossible_setting_is_refused_by_name(setting):
    with pytest.raises(ValueError, match=next(iter(setting))):
        REINFORCE("MlpPolicy", Chain(), **setting)
