import copy

import gymnasium as gym
import numpy as np
import pytest
import torch as th
from stable_baselines3.common.env_util import make_vec_env

from sb3_lunar import FastDQN, Rainbow, VanillaDQN
from tests.toys import Chain, same_weights


@pytest.mark.parametrize("mode", ["proportional", "rank"])
def test_a_saved_run_goes_on_exactly_as_the_unsaved_one(mode, tmp_path):
    # 132 steps end an episode and a rollout, but not a target interval.
    model = Rainbow("MlpPolicy", Chain(), priority_mode=mode, target_update_interval=25, buffer_size=150, seed=0)
    model.learn(132)
    model.save(tmp_path / "model")
    model.save_replay_buffer(tmp_path / "buffer")
    loaded = Rainbow.load(tmp_path / "model", Chain())
    loaded.load_replay_buffer(tmp_path / "buffer")
    assert loaded.replay_buffer.beta == model.replay_buffer.beta
    for each in (model, loaded):
        each.set_random_seed(1)
        each.learn(60, reset_num_timesteps=False)
    assert same_weights(model, loaded)
    assert np.array_equal(model.replay_buffer.priorities, loaded.replay_buffer.priorities)
    assert len(np.unique(loaded.replay_buffer.priorities)) > 10


def test_a_loaded_buffer_takes_the_models_n_and_gamma(tmp_path):
    Rainbow("MlpPolicy", Chain(1, 1), buffer_size=9).learn(9).save_replay_buffer(tmp_path / "buffer")
    model = Rainbow("MlpPolicy", Chain(1, 1), n_steps=2, gamma=0.5)
    model.load_replay_buffer(tmp_path / "buffer")
    assert model.replay_buffer.sample(100).rewards.max() == 1.5


@pytest.mark.parametrize("mode", ["proportional", "rank"])
def test_a_loaded_buffer_takes_the_models_priority_settings(mode, tmp_path):
    first = Rainbow("MlpPolicy", Chain(), buffer_size=4, priority_beta=lambda _: 0.1).learn(4)
    first.replay_buffer.update_priorities([0, 1, 2, 3], [4, 3, 2, 1])
    first.save_replay_buffer(tmp_path / "buffer")
    model = Rainbow("MlpPolicy", Chain(), priority_alpha=1, priority_mode=mode, priority_beta=lambda _: 0.7)
    model.load_replay_buffer(tmp_path / "buffer")
    model.replay_buffer.anneal(0.5)
    assert model.replay_buffer.beta == 0.7
    expected = [4, 3, 2, 1] if mode == "proportional" else [1, 1 / 2, 1 / 3, 1 / 4]
    assert model.replay_buffer.tree.weights.tolist() == pytest.approx(expected)


@pytest.mark.parametrize(("cls", "n_envs", "named"), [(VanillaDQN, 1, "MultiStep"), (Rainbow, 2, "n_envs=2")])
def test_a_buffer_that_does_not_fit_is_refused_and_the_old_one_kept(cls, n_envs, named, tmp_path):
    cls("MlpPolicy", make_vec_env(Chain, n_envs), buffer_size=9).save_replay_buffer(tmp_path / "buffer")
    model = Rainbow("MlpPolicy", Chain())
    own = model.replay_buffer
    with pytest.raises(ValueError, match=named):
        model.load_replay_buffer(tmp_path / "buffer")
    assert model.replay_buffer is own


@pytest.mark.parametrize("cls", [VanillaDQN, FastDQN, Rainbow])
def test_any_class_loads_any_presets_file(cls, tmp_path):
    model = cls("MlpPolicy", Chain()).learn(120)
    model.save(tmp_path / "model")
    for loader in (VanillaDQN, FastDQN, Rainbow):
        assert same_weights(loader.load(tmp_path / "model"), model)


@pytest.mark.parametrize("cls", [VanillaDQN, Rainbow])
def test_a_policy_or_its_network_saves_alone(cls, tmp_path):
    model, states = cls("MlpPolicy", Chain()).learn(120), th.as_tensor(Chain.states)
    model.policy.save(tmp_path / "policy")
    model.q_net.save(tmp_path / "network")
    assert th.equal(type(model.policy).load(tmp_path / "policy", "cpu").q_net(states), model.q_net.cpu()(states))
    assert th.equal(type(model.q_net).load(tmp_path / "network", "cpu")(states), model.q_net(states))


def test_a_fitted_input_scale_follows_the_observations_and_is_saved(tmp_path):
    def make(taped):
        env = gym.wrappers.TransformObservation(Chain(), lambda obs: obs * np.float32([0.1, 1, 0.001]), None)
        return FastDQN("MlpPolicy", env, policy_kwargs={"input_scale": "auto"}, taped=taped, seed=0).learn(300)

    model = make(True)
    assert same_weights(model, make(False))
    model.save(tmp_path / "model")
    for network in (model.q_net, model.q_net_target, FastDQN.load(tmp_path / "model").q_net):
        assert network.scale.factors.tolist() == pytest.approx([10, 1, 1000], rel=1e-4)


def test_a_copy_trains_by_itself():
    model = Rainbow("MlpPolicy", Chain(), buffer_size=200).learn(120)
    twin, spare = copy.deepcopy(model), copy.deepcopy(model)
    twin.train(2, 8)
    assert same_weights(model, spare)
    assert not same_weights(model, twin)
