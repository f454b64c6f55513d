"""Rainbow as SB3 users drive it."""

from typing import ClassVar

import gymnasium as gym
import numpy as np
import pytest
import torch as th
from stable_baselines3 import DQN
from stable_baselines3.common.buffers import ReplayBuffer
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from torch import nn

import sb3_lunar
from sb3_lunar import DuelingDQNPolicy, Rainbow, VanillaDQN
from tests.toys import HEADS, OBSERVATIONS, Chain, Endless, Noise, same_weights

SMALL = {"learning_starts": 8, "buffer_size": 200, "batch_size": 8, "seed": 0}
DEVICES = ["cpu", pytest.param("cuda", marks=pytest.mark.skipif(not th.cuda.is_available(), reason="needs CUDA"))]


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("head", HEADS)
@pytest.mark.parametrize("kind", OBSERVATIONS)
def test_each_kind_of_observation_trains_saves_and_predicts(kind, head, device, tmp_path):
    policy, space = OBSERVATIONS[kind]
    env = make_vec_env(lambda: Noise(space), 2)
    settings = {"learning_rate": 3e-3, "train_freq": 1, "gradient_steps": 2, "gamma": 0.1, "device": device, **SMALL}
    model = Rainbow(policy, env, policy_kwargs={"head": head}, **settings).learn(100)
    model.save(tmp_path / "model")
    loaded = Rainbow.load(tmp_path / "model", device=device)
    one, batch = space.sample(), env.reset()
    assert model.q_values(one).shape == (3,)
    assert model.q_values(batch).shape == (2, 3)
    assert np.array_equal(loaded.q_values(batch), model.q_values(batch))
    assert loaded.predict(one)[0].shape == ()
    assert loaded.predict(batch, deterministic=True)[0].tolist() == [2, 2]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("VanillaDQN", set()),
        ("DoubleDQN", {"double"}),
        ("DuelingDQN", {"dueling"}),
        ("PERDQN", {"dueling", "prioritized"}),
        ("Rainbow", {"double", "dueling", "prioritized", "multi-step", "noisy", "atoms"}),
    ],
)
def test_a_name_keeps_its_meaning_under_other_policy_kwargs(name, expected):
    policy_kwargs = {"net_arch": [8]}
    model = getattr(sb3_lunar, name)("MlpPolicy", Chain(), policy_kwargs=policy_kwargs)
    keys = " ".join(model.q_net.state_dict())
    parts = {
        "double": model.double_q,
        "dueling": "advantages" in keys,
        "prioritized": isinstance(model.replay_buffer, sb3_lunar.PrioritizedReplayBuffer),
        "multi-step": model.replay_buffer.n_steps > 1,
        "noisy": "sigma" in keys,
        "atoms": "atoms" in keys,
    }
    assert {part for part, is_on in parts.items() if is_on} == expected
    assert policy_kwargs == {"net_arch": [8]}


def test_noise_explores_in_rollouts_but_not_in_deterministic_predictions():
    no_epsilon = {"exploration_initial_eps": 0, "exploration_final_eps": 0, "learning_starts": 0, "learning_rate": 0}
    model = Rainbow("MlpPolicy", Endless(0, n_actions=3), seed=0, **no_epsilon).learn(200)
    assert len(np.unique(model.replay_buffer.actions[:200])) == 3
    assert len({int(model.predict(np.ones(1), deterministic=True)[0]) for _ in range(50)}) == 1


def test_each_env_has_its_own_epsilon_coin():
    model = VanillaDQN("MlpPolicy", Endless(0, n_actions=4), seed=0)
    model.exploration_rate = 0.4
    actions = model.predict(np.ones((10_000, 1)))[0]
    assert sorted(np.bincount(actions) / 10_000) == pytest.approx([0.1, 0.1, 0.1, 0.7], abs=0.02)


def test_rollouts_use_a_subclasss_predict():
    class AlwaysOne(VanillaDQN):
        def predict(self, observation, state=None, episode_start=None, deterministic=False):
            return np.ones(len(observation), int), state

    assert AlwaysOne("MlpPolicy", Chain(), learning_starts=0).learn(20).replay_buffer.actions[:20].all()


def test_no_return_runs_into_a_second_learn():
    model = Rainbow("MlpPolicy", Endless(1), gamma=0.5, prioritized=False, seed=0).learn(4).learn(4)
    batch = model.replay_buffer.sample(200)
    assert set(batch.rewards[batch.indices == 3].flatten().tolist()) == {1}
    assert set(batch.rewards[batch.indices == 4].flatten().tolist()) == {1.75}


def test_the_target_network_moves_by_tau_at_each_interval():
    model = VanillaDQN("MlpPolicy", make_vec_env(Chain, 2), tau=0.25, target_update_interval=8, learning_rate=0)
    for network, value in ((model.q_net, 1), (model.q_net_target, 0)):
        nn.init.constant_(network.q_net[0].bias, value)
    model.learn(16)
    assert model.q_net_target.q_net[0].bias[0] == 1 - 0.75**2


class Normalised(BaseFeaturesExtractor):
    def __init__(self, observation_space, width):
        super().__init__(observation_space, width)
        self.layers = nn.Sequential(nn.Linear(3, width), nn.BatchNorm1d(width), nn.Dropout(0.5))
        self.modes_seen = []

    def forward(self, obs):
        self.modes_seen.append((len(obs), self.training))
        return self.layers(obs)


def test_a_users_features_extractor_runs_each_time_in_the_right_mode():
    policy_kwargs = {"features_extractor_class": Normalised, "features_extractor_kwargs": {"width": 5}}
    model = VanillaDQN("MlpPolicy", Chain(), policy_kwargs=policy_kwargs, target_update_interval=1, **SMALL).learn(40)
    seen = model.q_net.features_extractor.modes_seen
    assert (seen.count((1, False)), seen.count((8, True)), len(seen)) == (32, 8, 40)
    assert model.q_net_target.features_extractor.layers[1].running_mean.any()


def test_hooks_run_at_every_step():
    model, calls = VanillaDQN("MlpPolicy", Chain(), **SMALL), []
    model.q_net.q_net[0].register_forward_hook(lambda *_: calls.append(1))
    model.learn(40)
    assert len(calls) == 40


def test_activation_fn():
    model = Rainbow("MlpPolicy", Chain(), policy_kwargs={"activation_fn": nn.Tanh}, **SMALL).learn(20)
    kinds = [type(module) for module in model.q_net.modules()]
    assert (kinds.count(nn.Tanh), kinds.count(nn.ReLU)) == (2, 0)


def test_optimizer_class():
    policy_kwargs = {"optimizer_class": th.optim.SGD, "optimizer_kwargs": {"weight_decay": 0.5}}
    model = VanillaDQN("MlpPolicy", Chain(), learning_rate=0.1, policy_kwargs=policy_kwargs, **SMALL).learn(20)
    weight = model.q_net.q_net[0].weight
    before = weight.detach().clone()
    model.train(1, 8)
    th.testing.assert_close(weight, before - 0.1 * (weight.grad + 0.5 * before))


def test_schedules_are_followed_and_never_see_negative_progress():
    settings = {"learning_rate": lambda remaining: remaining, "priority_beta": lambda remaining: remaining / 2, **SMALL}
    model, seen = Rainbow("MlpPolicy", Chain(), **settings), []

    def watch(*_):
        seen.append((model.policy.optimizer.param_groups[0]["lr"], model.replay_buffer.beta))
        return True

    model.learn(30, watch)
    assert seen[12] == pytest.approx((0.6, 0.3))
    assert model.policy.optimizer.param_groups[0]["lr"] == 0


@pytest.mark.parametrize("route", ["set_parameters", "load_from_vector"])
def test_weights_set_between_updates_are_the_ones_that_train(route, tmp_path):
    def trained(taped):
        model = VanillaDQN("MlpPolicy", Chain(), taped=taped, **SMALL).learn(40)
        if route == "set_parameters":
            model.set_parameters(tmp_path / "donor.zip")
        else:
            model.policy.load_from_vector(donor.policy.parameters_to_vector())
        assert same_weights(model, donor)
        model.train(3, 8)
        model.train(1, 8)
        return model

    donor = VanillaDQN("MlpPolicy", Chain(5), learning_starts=0).learn(40)
    donor.save(tmp_path / "donor")
    model = trained(True)
    assert same_weights(model, trained(False))
    assert not same_weights(model, donor)


def test_callbacks_see_every_step_with_sb3s_locals_and_can_stop():
    class Watch(BaseCallback):
        names: ClassVar = []

        def _on_step(self):
            self.names.append(set(self.locals))
            assert self.locals["rewards"].tolist() == self.locals["actions"].tolist()
            return self.n_calls < 15

    for cls in (DQN, Rainbow):
        assert cls("MlpPolicy", make_vec_env(Chain, 2), **SMALL).learn(100, Watch()).num_timesteps == 30
    assert Watch.names[:15] == Watch.names[15:]


def test_sb3s_own_buffer_can_be_given():
    buffer = {"replay_buffer_class": ReplayBuffer, "replay_buffer_kwargs": {"handle_timeout_termination": False}}
    model = VanillaDQN("MlpPolicy", Chain(), gamma=0.5, optimize_memory_usage=True, seed=0, **buffer).learn(3000)
    assert model.q_values(Chain.states)[:, 1] == pytest.approx([1.75, 1.5, 1], abs=0.05)


def test_tensorboard_gets_every_documented_tag(tmp_path, request):
    Rainbow("MlpPolicy", Chain(), tensorboard_log=str(tmp_path), **SMALL).learn(50)
    tags = set(EventAccumulator(str(tmp_path / "Rainbow_1")).Reload().Tags()["scalars"])
    docs = (request.config.rootpath / "docs/tensorboard.md").read_text()
    assert {"rollout/ep_rew_mean", "train/loss", "train/mean_q", "train/td_error", "train/grad_norm"} <= tags
    assert {"replay/beta", "replay/mean_priority", "replay/max_priority", "train/noise_scale"} <= tags
    assert [tag for tag in tags if f"`{tag}`" not in docs] == []


@pytest.mark.parametrize(
    ("settings", "named"),
    [
        ({"n_steps": 0}, "n_steps"),
        ({"gamma": 1.5}, "gamma"),
        ({"tau": float("nan")}, "tau"),
        ({"batch_size": 0}, "batch_size"),
        ({"train_freq": 0}, "train_freq"),
        ({"learning_rate": -1}, "learning_rate"),
        ({"exploration_fraction": 0}, "exploration_fraction"),
        ({"double_q": "False"}, "double_q"),
        ({"priority_alpha": -1}, "alpha"),
        ({"priority_beta": 2}, "beta"),
        ({"priority_mode": "ranked"}, "'rank'"),
        ({"advantage_learning": 1}, "advantage_learning"),
        ({"augment": "sb3_lunar.envs.nothing"}, "augment"),
        ({"optimize_memory_usage": True}, "optimize_memory_usage"),
        ({"replay_buffer_class": ReplayBuffer}, "prioritized=False"),
        ({"replay_buffer_class": ReplayBuffer, "prioritized": False}, "n_steps=1"),
        ({"policy_kwargs": {"head": "c51"}}, "'categorical'"),
        ({"policy_kwargs": {"n_atoms": 1}}, "n_atoms"),
        ({"policy_kwargs": {"v_min": 1, "v_max": 1}}, "v_min must be below"),
        ({"policy_kwargs": {"v_min": 0}}, "both v_min and v_max"),
        ({"policy_kwargs": {"net_arch": [0]}}, "net_arch"),
        ({"policy": DuelingDQNPolicy, "policy_kwargs": {"noisy": True}}, "MlpPolicy"),
        ({"policy": DQN.policy_aliases["MlpPolicy"]}, "RainbowPolicy"),
    ],
)
def test_an_impossible_setting_is_refused_by_name(settings, named):
    with pytest.raises(ValueError, match=named):
        Rainbow(**{"policy": "MlpPolicy", "env": Chain(), **settings})


def test_continuous_actions_are_refused():
    with pytest.raises(AssertionError, match=r"only supports.*Discrete"):
        Rainbow("MlpPolicy", gym.make("Pendulum-v1"))
