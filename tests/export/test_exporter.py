"""The score check, the file, and loading it."""

import json
import os
import pickle
import subprocess
import sys
from importlib.metadata import version

import gymnasium as gym
import numpy as np
import pytest
import torch as th
from gymnasium import spaces
from stable_baselines3 import DQN
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.monitor import Monitor

from sb3_lunar import DuelingDQN, ObservationHistory, StateFilter, VanillaDQN, export_policy, load_export
from sb3_lunar.files import write_whole


class FaintSignal(gym.Env):
    """One step. It pays to name the sign of the second entry, which is too small for int8 beside the first."""

    observation_space = spaces.Box(-1000, 1000, (2,), np.float32)
    action_space = spaces.Discrete(2)

    def __init__(self, loud=1000):
        self.loud = loud

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.answer = self.np_random.integers(2)
        return np.array([self.loud, 2 * self.answer - 1], np.float32), {}

    def step(self, action):
        return np.zeros(2, np.float32), float(action == self.answer), True, False, {}


def perfect_model(env, net_arch=(2,)):
    model = DQN("MlpPolicy", env, buffer_size=1, policy_kwargs={"net_arch": list(net_arch)})
    for layer, weights in zip(model.q_net.q_net[::2], ([[0, -1], [0, 1]], [[1, 0], [0, 1]]), strict=False):
        layer.weight.data, layer.bias.data = th.tensor(weights).float(), th.zeros(2)
    return model


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    path = tmp_path_factory.mktemp("export") / "policy.onnx"
    return path, export_policy(perfect_model(FaintSignal()), path)


def test_the_sensitive_layer_alone_stays_in_float(exported):
    path, report = exported
    assert (report["float_layers"], report["int8_layers"]) == (["q_net.q_net.0"], ["q_net.q_net.2"])
    assert (report["float_score"], report["int8_score"], report["action_agreement"]) == (1, 1, 1)
    assert evaluate_policy(load_export(path), Monitor(FaintSignal()), 50) == (1, 0)


def test_the_file_records_what_was_measured(exported):
    path, report = exported
    metadata = load_export(path).metadata
    assert metadata.items() <= report.items()
    assert (metadata["env"], metadata["versions"]["torch"]) == ("FaintSignal", version("torch"))
    assert report["bytes"] == path.stat().st_size > metadata["int8_bytes"]


def test_every_layer_is_int8_where_the_score_holds(tmp_path):
    assert export_policy(perfect_model(FaintSignal(loud=1)), tmp_path / "policy.onnx")["float_layers"] == []


def test_a_forced_fall_is_not_silent(tmp_path):
    with pytest.warns(UserWarning, match="THE SCORE FELL"):
        report = export_policy(perfect_model(FaintSignal()), tmp_path / "policy.onnx", all_int8=True)
    assert report["int8_score"] == pytest.approx(0.5, abs=0.15)
    assert load_export(tmp_path / "policy.onnx").metadata["score_held"] is False


def test_it_says_when_nothing_could_be_quantized(tmp_path):
    with pytest.warns(UserWarning, match="nothing is quantized"):
        assert export_policy(perfect_model(FaintSignal(), net_arch=()), tmp_path / "policy.onnx")["int8_score"] == 1


def test_it_runs_without_torch_or_this_package(exported):
    program = f"""
import sys
sys.modules.update(dict.fromkeys(["torch", "sb3_lunar", "stable_baselines3", "gymnasium", "onnx"]))
import numpy as np, onnxruntime
session = onnxruntime.InferenceSession({str(exported[0])!r})
print(session.run(["action"], {{"obs": np.array([[1000, 1], [1000, -1]], np.float32)}})[0].tolist())
"""
    assert json.loads(subprocess.check_output([sys.executable, "-c", program])) == [1, 0]


def test_the_loader_needs_no_torch(exported):
    program = f"import sys, sb3_lunar; sb3_lunar.load_export({str(exported[0])!r}); print('torch' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "False\n"


def test_predict_keeps_sb3s_shapes_and_survives_pickling(exported):
    policy = pickle.loads(pickle.dumps(load_export(exported[0])))
    action, state = policy.predict([1000, 1])
    assert (type(action), action.shape, action, state) == (np.ndarray, (), 1, None)
    assert policy.predict(np.zeros((3, 2)))[0].shape == (3,)
    with pytest.raises(ValueError, match=r"shape \(2,\), not \(3,\)"):
        policy.predict(np.zeros(3))


def test_a_cut_file_is_refused(exported, tmp_path):
    (tmp_path / "cut.onnx").write_bytes(exported[0].read_bytes()[:300])
    with pytest.raises(ValueError, match="not a whole export"):
        load_export(tmp_path / "cut.onnx")


def test_the_export_can_rebuild_its_wrappers(tmp_path):
    def behind_wrappers():
        return ObservationHistory(StateFilter(gym.make("LunarLanderNoiseHigh-v0")), length=3)

    model = VanillaDQN("MlpPolicy", behind_wrappers(), buffer_size=1, seed=0)
    export_policy(model, tmp_path / "policy.onnx", n_eval_episodes=2, tolerance=1e6)
    policy = load_export(tmp_path / "policy.onnx")
    envs = [policy.wrap(gym.make(policy.metadata["env"])), behind_wrappers()]
    np.testing.assert_array_equal(*((env.reset(seed=0), env.step(2))[1][0] for env in envs))
    with pytest.raises(ValueError, match="trained behind StateFilter, ObservationHistory"):
        policy.predict(np.zeros(8))


@pytest.mark.parametrize("algorithm", [VanillaDQN, DuelingDQN])
def test_the_course_studys_networks_shrink_3_8_times(algorithm, tmp_path):
    network = {"net_arch": [512], "stream_arch": [256]}
    model = algorithm("MlpPolicy", "LunarLander-v3", buffer_size=1, policy_kwargs=network, seed=0)
    report = export_policy(model, tmp_path / "policy.onnx", n_eval_episodes=2, tolerance=1e6)
    assert 4 * sum(weights.numel() for weights in model.q_net.parameters()) / report["bytes"] >= 3.8


def test_a_failed_write_leaves_the_previous_file(tmp_path, monkeypatch):
    def full_disk(_):
        raise OSError("No space left on device")

    write_whole(tmp_path / "file", b"first")
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(OSError, match="No space"):
        write_whole(tmp_path / "file", b"second")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"first"]
