"""The callback and the command, in plain SB3 and in the zoo."""

import subprocess
import sys
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from sb3_contrib import RecurrentPPO
from stable_baselines3 import A2C, DQN
from stable_baselines3.common.callbacks import EvalCallback
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import SubprocVecEnv, VecNormalize
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from sb3_lunar import QuantizedExportCallback, Rainbow, cli, load_export
from tests.toys import same_weights

ENV = "CartPole-v1"
QUICK = {"n_eval_episodes": 4, "tolerance": 1e6}


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def command(monkeypatch):
    def run(*arguments):
        monkeypatch.setattr(sys, "path", list(sys.path))
        monkeypatch.setattr(sys, "argv", ["sb3-lunar", "export", "--episodes", "4", "--tolerance", "1e6", *arguments])
        cli.main()

    return run


def exports(folder="."):
    return sorted(path.name for path in Path(folder).glob("*.onnx"))


def test_it_exports_and_logs_on_schedule_and_leaves_training_unchanged():
    def train(callback, name):
        envs = VecNormalize(make_vec_env(ENV, 3, seed=0, monitor_dir=name))
        return Rainbow("MlpPolicy", envs, learning_starts=30, seed=0, tensorboard_log=name).learn(360, callback)

    assert same_weights(train(QuantizedExportCallback(export_freq=200, **QUICK), "with"), train(None, "without"))
    assert len({len(Path(name, "0.monitor.csv").read_text().splitlines()) for name in ("with", "without")}) == 1
    (folder,) = Path("with").glob("*_1")
    assert exports(folder) == ["policy.onnx", "policy_201_steps.onnx"]
    events = EventAccumulator(str(folder)).Reload()
    for tag in ("float_score", "int8_score", "action_agreement", "bytes", "latency_us"):
        assert [event.step for event in events.Scalars(f"export/{tag}")] == [201, 360]
    assert events.Scalars("export/bytes")[-1].value == (folder / "policy.onnx").stat().st_size


def test_it_serves_as_an_eval_callbacks_new_best_callback():
    export = QuantizedExportCallback(**QUICK)
    evaluator = EvalCallback(make_vec_env(ENV), export, eval_freq=10, best_model_save_path="run")
    A2C("MlpPolicy", ENV, seed=0).learn(10, evaluator)
    assert exports("run") == ["best_policy.onnx"]


def test_it_plays_on_a_copy_of_an_env_in_another_process():
    envs = make_vec_env("sb3_lunar:LunarLanderHarsh-v0", 1, monitor_dir="run", vec_env_cls=SubprocVecEnv)
    A2C("MlpPolicy", envs, seed=0).learn(5, QuantizedExportCallback("run", **QUICK))
    envs.close()
    assert load_export("run/policy.onnx").metadata["env"] == "LunarLanderHarsh-v0"


@pytest.mark.parametrize("failure", [OSError("disk full"), KeyboardInterrupt()])
def test_a_failed_export_costs_no_model(failure, capsys):
    model = A2C("MlpPolicy", ENV, seed=0)

    def make_env():
        if model.num_timesteps:
            raise failure
        return gym.make(ENV)

    assert model.learn(10, QuantizedExportCallback(env=make_env)).num_timesteps == 10
    assert "The model is unharmed" in capsys.readouterr().err
    assert list(Path().iterdir()) == []


def test_refusals_come_before_training():
    for model, callback, cause in [
        (RecurrentPPO("MlpLstmPolicy", ENV), QuantizedExportCallback(), "Recurrent"),
        (A2C("MlpPolicy", ENV), QuantizedExportCallback(export_best=True), "EvalCallback"),
    ]:
        with pytest.raises(ValueError, match=cause):
            model.learn(10, callback)
        assert model.num_timesteps == 0


def test_stock_zoo_dqn_and_the_command_write_the_same_policy(command):
    Path("conf.yml").write_text("""
LunarLanderNoiseLow-v0:
  {policy: MlpPolicy, n_timesteps: 200, normalize: true, env_wrapper: sb3_lunar.StateFilter, callback: [
    sb3_lunar.QuantizedExportCallback: {export_best: true, n_eval_episodes: 4, tolerance: 1000000}]}
""")
    run = ["--algo", "dqn", "--env", "LunarLanderNoiseLow-v0", "-f", "logs"]
    options = ["--gym-packages", "sb3_lunar", "-conf", "conf.yml", "--eval-freq", "150", "--eval-episodes", "1"]
    output = subprocess.check_output([sys.executable, "-m", "rl_zoo3.train", *run, *options, "--seed", "1"], text=True)
    folder = Path("logs/dqn/LunarLanderNoiseLow-v0_1")
    assert exports(folder) == ["best_policy.onnx", "policy.onnx"]
    assert output.count(f"{folder}/policy.onnx") == 1

    command(*run, "--output", "again.onnx")
    assert Path("again.onnx").read_bytes() == (folder / "policy.onnx").read_bytes()
    assert load_export("again.onnx").metadata["wrappers"] == [{"name": "StateFilter", "kwargs": {}}]


def test_the_command_insists_on_the_statistics_that_a_model_needs(command):
    envs = VecNormalize(make_vec_env(ENV, seed=0))
    model = Rainbow("MlpPolicy", envs, learning_starts=30, seed=0).learn(100)
    model.save("model")
    envs.save("statistics.pkl")
    with pytest.raises(SystemExit, match="--vec-normalize"):
        command("model.zip", "--env", ENV)
    command("model", "--env", ENV, "--vec-normalize", "statistics.pkl")
    obs = np.random.default_rng(0).normal(0, 0.1, (200, 4))
    expected = model.predict(envs.normalize_obs(obs), deterministic=True)[0]
    assert (load_export("model.onnx").predict(obs)[0] == expected).mean() > 0.9


def test_the_command_says_when_a_model_plays_far_worse_than_it_trained(command, capsys):
    model = DQN("MlpPolicy", ENV, buffer_size=100, seed=0).learn(20)
    model.ep_info_buffer.extend([{"r": 500.0}] * 100)
    model.save("model")
    command("model.zip", "--env", ENV)
    assert exports() == ["model.onnx"]
    assert "scored 500 in training" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["missing.zip", "--env", ENV], "no model at missing.zip"),
        (["notes.txt", "--env", ENV], "is not a saved model"),
        (["model.zip"], "Give --env"),
        (["model.zip", "--env", "CartPol-v1"], "Did you mean: `CartPole`"),
        (["model.zip", "--env", "Acrobot-v1"], "right env"),
        (["model.zip", "--env", ENV, "--output", "model.zip"], "ends in .onnx"),
        (["--algo", "a2c", "--env", ENV], "folder was not found"),
    ],
)
def test_the_command_names_the_cause(arguments, cause, command):
    A2C("MlpPolicy", ENV).save("model")
    Path("notes.txt").write_text("notes")
    with pytest.raises(SystemExit, match=cause):
        command(*arguments)
