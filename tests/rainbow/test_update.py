import itertools

import gymnasium as gym
import numpy as np
import pytest
import torch as th
from gymnasium import spaces
from sb3_contrib.common.utils import quantile_huber_loss
from stable_baselines3 import DQN
from stable_baselines3.common.logger import Logger

from sb3_lunar import DoubleDQN, Rainbow, VanillaDQN
from sb3_lunar.common.replay import Batch
from sb3_lunar.rainbow.heads import QuantileHead
from tests.toys import HEADS, Chain, Endless, Noise, add_step, same_weights


def set_outputs(network, values):
    """Make a network without hidden layers give ``values`` for every observation."""
    (layer,) = network.output_layers()
    layer.weight.data.zero_()
    layer.bias.data.copy_(th.as_tensor(values))


def two_action_model(cls=VanillaDQN, head="scalar", **kwargs):
    policy_kwargs = {"net_arch": [], "head": head, "v_min": -20, "v_max": 20, "n_atoms": 41, "n_quantiles": 4}
    model = cls("MlpPolicy", Endless(0, n_actions=2), policy_kwargs=policy_kwargs, **kwargs)
    model.set_logger(Logger(None, []))
    return model


def batch_of(rewards, weights=None):
    rewards = th.tensor(rewards).view(-1, 1)
    zeros = th.zeros_like(rewards)
    return Batch(zeros, zeros.long(), zeros, zeros, rewards, zeros + 1, weights)


@pytest.mark.parametrize(("cls", "expected"), [(DoubleDQN, 3), (VanillaDQN, 5)])
def test_double_target(cls, expected):
    model = two_action_model(cls)
    set_outputs(model.q_net, [1, 2])
    set_outputs(model.q_net_target, [5, 3])
    assert model._updater.update(batch_of([0.0]), 1, 0, 10).target_values == expected


@pytest.mark.parametrize(("state_sd", "gap"), [(500, 4), (50, 2)])
def test_advantage_learning_takes_a_share_of_the_target_networks_gap_up_to_a_cap(state_sd, gap):
    model = two_action_model(advantage_learning=0.5)
    set_outputs(model.q_net_target, [1, 5])
    model.q_net_target.output_layers()[0].weight.data.fill_(state_sd)
    batch = batch_of([0.0, 0.0])._replace(observations=th.tensor([[-1.0], [1.0]]))
    assert model._updater.update(batch, 2, 0.5, 10).target_values.view(-1).tolist() == [5 - 0.5 * gap] * 2


def test_importance_weights_reach_the_loss_and_the_gradient_but_not_the_priorities():
    model = two_action_model()
    for network in (model.q_net, model.q_net_target):
        set_outputs(network, [0, 0])
    # Errors of 2.5 and 4.5 have Huber losses of 2 and 4, and slopes of 1.
    outcome = model._updater.update(batch_of([2.5, 4.5], th.tensor([[1.0], [0.5]])), 2, 0, 10)
    assert (outcome.loss, outcome.grad_norm, outcome.td_error) == (2.0, 0.75, 3.5)
    assert outcome.priorities.flatten().tolist() == [2.5, 4.5]


@pytest.mark.parametrize("head", HEADS)
def test_prioritized_three_step_target_discounts_by_an_eighth(head):
    model = two_action_model(head=head, prioritized=True, n_steps=3, gamma=0.5)
    value_head = model.q_net.head
    on_atoms = head in ("categorical", "histogram")
    worth_ten = -100 * (value_head.atoms - 10).abs() if on_atoms else th.full((value_head.size,), 10.0)
    set_outputs(model.q_net_target, worth_ten.repeat(2))
    next_value = model.q_net_target(th.zeros(1, 1)).max().item()
    for step, reward in enumerate([1, 2, 3]):
        add_step(model.replay_buffer, step, reward)
    batch = model.replay_buffer.sample(30)
    encoded = model._updater._targets(*batch[:6]).encoded[batch.indices == 0][0]
    mean = encoded @ value_head.atoms if on_atoms else encoded.mean()
    assert next_value == pytest.approx(10, abs=0.6)
    assert mean == pytest.approx(2.75 + 0.125 * next_value, abs=1e-3)


def test_quantile_losses_are_sb3_contribs_sample_by_sample():
    outputs, targets = th.randn(5, 7), th.randn(5, 7)
    expected = [quantile_huber_loss(outputs[[row]], targets[[row]]) for row in range(5)]
    th.testing.assert_close(QuantileHead(7).losses(outputs, targets), th.stack(expected))


@pytest.mark.parametrize(("width", "max_grad_norm"), [(64, 10), (256, 0.01)])
def test_with_every_switch_off_the_update_is_sb3s(width, max_grad_norm):
    shared = {"batch_size": 128, "learning_rate": 1e-3, "max_grad_norm": max_grad_norm, "learning_starts": 500}
    env, net_arch = gym.make("LunarLander-v3"), [width, width]
    off = {"dueling": False, "noisy": False, "head": "scalar", "net_arch": net_arch}
    ours = Rainbow("MlpPolicy", env, double_q=False, prioritized=False, n_steps=1, policy_kwargs=off, seed=0, **shared)
    sb3s = DQN("MlpPolicy", env, policy_kwargs={"net_arch": net_arch}, **shared)
    ours.learn(400)
    sb3s.set_logger(Logger(None, []))
    sb3s.policy.load_state_dict(ours.policy.state_dict())
    for name in ("observations", "next_observations", "actions", "rewards", "dones", "timeouts", "pos"):
        setattr(sb3s.replay_buffer, name, getattr(ours.replay_buffer, name))

    for seed, steps in enumerate([1, 1, 4]):
        for model in (ours, sb3s):
            np.random.seed(seed)
            model.train(steps, 128)
        assert ours.logger.name_to_value["train/loss"] == pytest.approx(sb3s.logger.name_to_value["train/loss"], 1e-4)
        for mine, theirs in zip(ours.q_net.parameters(), sb3s.q_net.parameters(), strict=True):
            th.testing.assert_close(mine.grad, theirs.grad, atol=1e-4 * max_grad_norm, rtol=1e-3)
            th.testing.assert_close(mine, theirs, atol=1e-4, rtol=0)


@pytest.mark.parametrize("head", HEADS)
@pytest.mark.parametrize("switches", list(itertools.product([False, True], repeat=5)), ids=lambda on: bytes(on).hex())
def test_every_mix_trains_and_a_tape_changes_no_bit(head, switches):
    double_q, prioritized, multi_step, dueling, noisy = switches

    def make(taped):
        return Rainbow(
            "MlpPolicy",
            Chain(),
            double_q=double_q,
            prioritized=prioritized,
            n_steps=3 if multi_step else 1,
            advantage_learning=0.5 if double_q else 0,
            hold_margin=2 if double_q else 0,
            warmup_updates=10 if double_q else 0,
            policy_kwargs={"head": head, "dueling": dueling, "noisy": noisy, "layer_norm": multi_step},
            **{"learning_starts": 8, "gradient_steps": 2, "target_update_interval": 8, "buffer_size": 30},
            taped=taped,
            seed=0,
        )

    taped = make(True).learn(40)
    assert taped._updater._taped_gradients._recordings and not taped._updater._taped_gradients._is_off
    assert same_weights(taped, make(False).learn(40))
    for before, after in zip(make(True).q_net.parameters(), taped.q_net.parameters(), strict=True):
        assert not th.equal(before, after)


def test_a_tape_changes_no_bit_with_dict_observations():
    space = spaces.Dict({"speed": spaces.Box(-1, 1, (2,)), "place": spaces.Box(-1, 1, (2,))})
    taped, plain = (
        Rainbow("MultiInputPolicy", Noise(space), buffer_size=200, gradient_steps=2, taped=each, seed=0).learn(140)
        for each in (True, False)
    )
    assert taped._updater._taped_gradients._recordings and not taped._updater._taped_gradients._is_off
    assert same_weights(taped, plain)


def test_the_target_network_draws_fresh_noise_of_its_own():
    model = VanillaDQN("MlpPolicy", Endless(0), learning_rate=0, policy_kwargs={"noisy": True}, seed=0)
    outcomes = []
    for _ in range(3):
        outcome = model._updater.update(batch_of([0.0]), 1, 0, 10)
        outcomes.append(outcome.target_values.item())
        # Equal weights and observations: only different noise can separate the two networks.
        assert outcome.td_error > 1e-4
    assert len(set(outcomes)) == 3
