"""What holds for each zoo name: repeatable runs, interruptions, and envs that go wrong."""

import signal
import subprocess
import sys
import time
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
import torch as th
from stable_baselines3.common.env_util import make_vec_env

from sb3_lunar import zoo
from tests.toys import Chain, same_weights

FAMILIES = ["rainbow", "sarsa", "reinforce"]


def make(name, env, **settings):
    if issubclass(zoo.ALGORITHMS[name], zoo.Rainbow):
        settings = {"buffer_size": 1000, **settings}
    return zoo.ALGORITHMS[name]("MlpPolicy", env, device="cpu", **settings)


def optimizer_steps(model):
    return {int(state["step"]) for state in model.policy.optimizer.state.values()}


@pytest.mark.parametrize("name", zoo.ALGORITHMS)
def test_the_same_seed_gives_the_same_weights_and_another_does_not(name):
    first, second, other = (
        make(name, make_vec_env(lambda: gym.make("LunarLanderHarsh-v0"), 2), seed=seed).learn(500) for seed in (1, 1, 2)
    )
    assert same_weights(first, second)
    assert not same_weights(first, other)


@pytest.mark.parametrize("name", zoo.ALGORITHMS)
def test_a_loaded_model_goes_on_with_its_optimizer_steps_and_schedule(name, tmp_path):
    model = make(name, Chain(), learning_rate=lambda left: 1e-3 * left).learn(300)
    model.save(tmp_path / "model")
    loaded, rates = type(model).load(tmp_path / "model", Chain()), []
    th.testing.assert_close(loaded.policy.optimizer.state_dict()["state"], model.policy.optimizer.state_dict()["state"])

    def note_rate(*_):
        rates.append(loaded.policy.optimizer.param_groups[0]["lr"])
        return True

    loaded.learn(300, note_rate, reset_num_timesteps=False)
    assert loaded.num_timesteps == 600
    assert min(optimizer_steps(loaded)) > max(optimizer_steps(model)) > 0
    assert 3e-4 < max(rates) <= 5e-4


@pytest.mark.parametrize("name", FAMILIES)
def test_gamma_and_the_number_of_envs_can_change_on_load(name, tmp_path):
    make(name, Chain(), seed=0).learn(120).save(tmp_path / "model")
    changes = {"gamma": 0.5, "learning_rate": 5e-3} | ({} if name == "reinforce" else {"n_steps": 2})
    model = zoo.ALGORITHMS[name].load(tmp_path / "model", make_vec_env(lambda: Chain(1, 1), 3), **changes).learn(6000)
    if name == "reinforce":
        values = model.policy.value_net(th.as_tensor(Chain.states, device=model.device)).detach().cpu()
    else:
        values = model.q_values(Chain.states).max(1)
    np.testing.assert_allclose(values, [1.75, 1.5, 1], atol=0.12)


@pytest.mark.parametrize("name", FAMILIES)
@pytest.mark.parametrize(("changes", "cause"), [({"gama": 0.5}, "Did you mean 'gamma'"), ({"gamma": 2}, "gamma must")])
def test_a_bad_change_on_load_is_refused_by_name(name, changes, cause, tmp_path):
    make(name, Chain()).save(tmp_path / "model")
    with pytest.raises(ValueError, match=cause):
        zoo.ALGORITHMS[name].load(tmp_path / "model", **changes)


@pytest.mark.parametrize(
    ("name", "scale", "cause"),
    [
        ("sarsa", "auto", "for the DQN family"),
        ("reinforce", "auto", "for the DQN family"),
        ("rainbow", "Auto", "'Auto'"),
    ],
)
def test_an_input_scale_that_would_not_be_fitted_is_refused(name, scale, cause):
    with pytest.raises(ValueError, match=f"input_scale.*{cause}"):
        make(name, Chain(), policy_kwargs={"input_scale": scale})


def test_training_saving_and_loading_do_not_import_torchs_compiler(tmp_path):
    script = (
        "import sys, sb3_lunar.zoo\n"
        "for algorithm in sb3_lunar.zoo.ALGORITHMS.values():\n"
        "    algorithm('MlpPolicy', 'CartPole-v1', device='cpu').learn(200).save('model')\n"
        "    algorithm.load('model', device='cpu')\n"
        "assert 'torch._dynamo' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)


class GoesWrong(gym.Wrapper):
    def __init__(self, part, value):
        super().__init__(Chain())
        self.part, self.value, self.steps = part, value, 0

    def step(self, action):
        obs, reward, *rest = super().step(action)
        self.steps += 1
        if self.steps == 200:
            obs, reward = (obs + self.value, reward) if self.part == "observation" else (obs, self.value)
        return obs, reward, *rest


@pytest.mark.parametrize("name", zoo.ALGORITHMS)
@pytest.mark.parametrize("part", ["reward", "observation"])
@pytest.mark.parametrize("value", [np.nan, -np.inf])
def test_a_number_that_is_not_finite_stops_training_at_once(name, part, value):
    model = make(name, GoesWrong(part, value))
    with pytest.raises(FloatingPointError, match=f"step 200: the env gave an? {part}"):
        model.learn(300)
    assert all(weights.isfinite().all() for weights in model.policy.state_dict().values())


@pytest.mark.parametrize("name", FAMILIES)
def test_a_loss_that_blows_up_stops_training_before_the_weights_do(name):
    model = make(name, Chain(), learning_rate=1e30)
    with pytest.raises(FloatingPointError, match="learning rate"):
        model.learn(1000)
    assert all(weights.isfinite().all() for weights in model.policy.parameters())


@pytest.mark.skipif(sys.platform == "win32", reason="It sends a POSIX signal")
@pytest.mark.parametrize("name", FAMILIES)
def test_ctrl_c_leaves_a_model_that_loads(name, tmp_path):
    command = [Path(sys.executable).with_name("sb3-lunar"), "train", "--algo", name, "--env", "LunarLander-v3"]
    command += ["-f", tmp_path, "--num-threads", "1", "--save-freq", "2000", "--verbose", "0"]
    run = tmp_path / name / "LunarLander-v3_1"
    # A shell's background jobs ignore Ctrl-C, and so would the command.
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        signal.signal(signal.SIGINT, previous)
        while process.poll() is None and not any(run.glob("rl_model_*.zip")):
            time.sleep(0.05)
        process.send_signal(signal.SIGINT)
        assert "Traceback" not in process.communicate()[1]
    model = zoo.ALGORITHMS[name].load(run / "LunarLander-v3.zip")
    assert model._n_updates > 0
    assert model.num_timesteps < zoo.default_entry(name, "LunarLander-v3")["n_timesteps"]
