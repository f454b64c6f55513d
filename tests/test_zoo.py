"""The three routes into the real zoo, each in a process of its own."""

import subprocess
import sys
from importlib.resources import files
from pathlib import Path

import pandas as pd
import pytest
import yaml
from rl_zoo3 import ALGOS
from rl_zoo3.hyperparams_opt import HYPERPARAMS_CONVERTER, HYPERPARAMS_SAMPLER
from stable_baselines3 import DQN, PPO

from sb3_lunar import DuelingDQNPolicy, FastDQN, Rainbow, cli, zoo
from sb3_lunar.envs.registration import ENV_IDS

COMMAND = [Path(sys.executable).with_name("sb3-lunar")]
STOCK = [sys.executable, "-m", "rl_zoo3.train"]
QUICK = ["-f", "logs", "--seed", "1", "--num-threads", "1"]


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(*command):
    done = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture
def train_here(monkeypatch):
    """`sb3-lunar train` without the cost of a new process. Returns the saved model's path."""

    def train(algo, env_id, *arguments):
        monkeypatch.setattr(sys, "path", list(sys.path))
        monkeypatch.setattr(sys, "argv", ["sb3-lunar", "train", "--algo", algo, "--env", env_id, *QUICK, *arguments])
        cli.main()
        return f"logs/{algo}/{env_id}_1/{env_id}.zip"

    return train


def test_train_continue_enjoy_and_record():
    env = ["--algo", "rainbow", "--env", "LunarLanderHarsh-v0"]
    changes = ["--hyperparams", "n_envs:2", "learning_starts:50", "gamma:0.9", "priority_mode:'rank'"]
    run(*COMMAND, "train", *env, *QUICK, "-n", "200", "--vec-env", "subproc", "--save-replay-buffer", *changes)
    first = "logs/rainbow/LunarLanderHarsh-v0_1/LunarLanderHarsh-v0.zip"
    run(*COMMAND, "train", *env, *QUICK, "-n", "100", "-i", first, "--save-replay-buffer", *changes)

    before, after = Rainbow.load(first), Rainbow.load(first.replace("_1", "_2"))
    after.load_replay_buffer("logs/rainbow/LunarLanderHarsh-v0_2/replay_buffer.pkl")
    assert (after.gamma, after.replay_buffer.mode, after.replay_buffer.n_transitions) == (0.9, "rank", 300)
    assert after._n_updates > before._n_updates > 0

    assert "Episode Reward" in run(*COMMAND, "enjoy", *env, "-f", "logs", "--no-render", "-n", "1001")
    run(*COMMAND, "record-video", *env, "-f", "logs", "-n", "10", "-o", "videos")
    assert [video.stat().st_size > 1000 for video in Path("videos").glob("*.mp4")] == [True]


@pytest.mark.parametrize("algo", zoo.ALGORITHMS)
@pytest.mark.parametrize("env_id", ["LunarLander-v3", "LunarLanderNoiseHigh-v0", "CartPole-v1"])
def test_each_name_trains_from_its_packaged_file(algo, env_id, train_here):
    model = zoo.ALGORITHMS[algo].load(train_here(algo, env_id, "-n", "1500"))
    assert model._n_updates > 0


@pytest.mark.parametrize("algo", zoo.ALGORITHMS)
def test_each_file_lists_every_id(algo):
    entries = yaml.safe_load((files("sb3_lunar.hyperparams") / f"{algo}.yml").read_text())
    assert set(entries) >= {"default", "LunarLander-v3", *ENV_IDS}


@pytest.mark.parametrize("algo", zoo.ALGORITHMS)
def test_tuning_finishes_its_trials_and_one_of_them_can_be_trained(algo, train_here):
    study = ["--storage", "trials.log", "--study-name", "study", "-n", "1200"]
    tuning = ["-optimize", "--n-trials", "2", "--n-evaluations", "1", "--eval-episodes", "1", "--no-optim-plots"]
    train_here(algo, "CartPole-v1", *study, *tuning)
    (report,) = Path("logs", algo).glob("report_*.csv")
    trials = pd.read_csv(report)
    assert trials["state"].tolist() == ["COMPLETE", "COMPLETE"]
    path = train_here(algo, "CartPole-v1", *study, "--trial-id", "1").replace("_1/", "_2/")
    assert zoo.ALGORITHMS[algo].load(path).gamma == pytest.approx(1 - trials["params_one_minus_gamma"][1])


def test_the_users_own_file_wins_and_can_name_their_function():
    Path("symmetry.py").write_text("def flip(obs, actions, next_obs):\n    return -obs, 1 - actions, -next_obs\n")
    entry = {"policy": "MlpPolicy", "n_timesteps": 200, "learning_starts": 10, "augment": "symmetry.flip"}
    Path("mine.yml").write_text(yaml.safe_dump({"CartPole-v1": entry}))
    output = run(*COMMAND, "train", "--algo", "fast_dqn", "--env", "CartPole-v1", *QUICK, "-conf", "mine.yml")
    assert "symmetry.flip" in output
    # A model opens for play without the module that it was trained with.
    assert FastDQN.load("logs/fast_dqn/CartPole-v1_1/CartPole-v1.zip").num_timesteps >= 200


def test_a_file_may_write_numbers_with_exponents(train_here):
    text = "default:\r\n  policy: MlpPolicy\r\n  n_timesteps: 1e1\r\n  learning_rate: 5e-3\r\n  buffer_size: 1e3\r\n"
    Path("mine.yml").write_bytes(text.encode("utf-8-sig"))
    model = Rainbow.load(train_here("rainbow", "CartPole-v1", "-conf", "mine.yml"))
    assert (model.lr_schedule(1), model.buffer_size) == (0.005, 1000)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--env", "CartPol-v1"], "you maybe meant CartPole-v1"),
        (["--env", "Pendulum-v1"], "only supports"),
        (["--hyperparams", "gama:0.9"], "'gama'"),
        (["--hyperparams", "gamma:2"], "gamma must be"),
        (["--hyperparams", "buffer_size:10**14"], "buffer_size=100,000,000,000,000 is too large"),
        (["--hyperparams", "priority_mode:rank"], "priority_mode:rank: .* quotes"),
        (["--hyperparams", "gamma=0.9"], "NAME:VALUE"),
        (["--hyperparams", "n_envs:0"], "n_envs must be"),
        (["--hyperparams", "learning_rate:'fast'"], "learning_rate must be"),
        (["--hyperparams", "policy_kwargs:dict(duelling=True)"], "Did you mean 'dueling'"),
        (["--hyperparams", "policy_kwargs:'dict(net_arch=[64]'"], "policy_kwargs is read as Python"),
        (["--hyperparams", "policy_kwargs:dict(net_arch=64)"], "net_arch must be a list"),
        (["--hyperparams", "policy_kwargs:dict(activation_fn='Tanh')"], "activation_fn must be a class"),
        (["--hyperparams", "env_wrapper:'sb3_lunar.StateFiltr'"], "StateFiltr"),
        (["--device", "gpu"], "gpu"),
        (["-conf", "short.yml"], "need n_timesteps"),
        (["-conf", "flat.yml"], "indented"),
        (["-conf", "missing.yml"], "missing.yml"),
        (["-i", "missing.zip"], "valid path"),
        (["-i", "cut.zip"], "cut short"),
        (["-i", "foreign.zip"], "from outside sb3-lunar"),
        (["-i", "lander.zip"], "spaces do not match"),
    ],
)
def test_bad_input_gets_one_line(arguments, cause, train_here):
    Path("short.yml").write_text("default:\n  policy: MlpPolicy\n")
    Path("flat.yml").write_text("default:\npolicy: MlpPolicy\n")
    PPO("MlpPolicy", "CartPole-v1").save("foreign")
    Rainbow("MlpPolicy", "LunarLander-v3", buffer_size=1).save("lander")
    Path("cut.zip").write_bytes(Path("lander.zip").read_bytes()[:2000])
    with pytest.raises(SystemExit, match=f"^sb3-lunar train: .*{cause}"):
        train_here("rainbow", "CartPole-v1", *arguments)


def test_an_error_in_the_users_code_keeps_its_traceback(train_here):
    Path("faulty.py").write_text("raise ValueError('mine')")
    with pytest.raises(ValueError, match="mine"):
        train_here("rainbow", "CartPole-v1", "--gym-packages", "faulty")


def test_a_bug_of_ours_keeps_its_traceback(train_here, monkeypatch):
    monkeypatch.delattr(zoo, "default_entry")
    with pytest.raises(AttributeError, match="default_entry"):
        train_here("rainbow", "CartPole-v1")


def test_a_stock_name_gets_the_zoos_lander_settings_on_our_ids(train_here):
    model = PPO.load(train_here("ppo", "LunarLanderWindLight-v0", "-n", "1", "--hyperparams", "n_steps:8"))
    assert (model.n_envs, model.gamma) == (16, 0.999)


def test_the_stock_command_gets_our_ids_and_the_dueling_policy():
    entry = {"policy": "sb3_lunar.DuelingDQNPolicy", "n_timesteps": 200}
    Path("mine.yml").write_text(yaml.safe_dump({"default": entry}))
    env = ["--env", "LunarLanderWindGusts-v0", "--gym-packages", "sb3_lunar"]
    run(*STOCK, "--algo", "dqn", *env, *QUICK, "-conf", "mine.yml")
    model = DQN.load("logs/dqn/LunarLanderWindGusts-v0_1/LunarLanderWindGusts-v0.zip")
    assert isinstance(model.policy, DuelingDQNPolicy)


def test_the_stock_command_gets_our_names_through_custom_envs():
    Path("custom_envs.py").write_text("import sb3_lunar.zoo\n\nsb3_lunar.zoo.register()\n")
    conf = files("sb3_lunar.hyperparams") / "fast_dqn.yml"
    run(*STOCK, "--algo", "fast_dqn", "--env", "LunarLander-v3", *QUICK, "-n", "1500", "-conf", conf)
    assert FastDQN.load("logs/fast_dqn/LunarLander-v3_1/LunarLander-v3.zip")._n_updates > 0


def test_register_replaces_no_entry(monkeypatch):
    monkeypatch.setitem(ALGOS, "rainbow", DQN)
    tables = (ALGOS, HYPERPARAMS_SAMPLER, HYPERPARAMS_CONVERTER)
    before = [dict(table) for table in tables]
    zoo.register()
    assert all(old.items() <= table.items() for old, table in zip(before, tables, strict=True))
    assert ALGOS["fast_dqn"] is FastDQN


def test_help_and_the_envs_need_no_torch():
    script = (
        "import sys, gymnasium, sb3_lunar.cli\n"
        "gymnasium.make('LunarLanderHarsh-v0').reset()\n"
        "try: sb3_lunar.cli.main()\n"
        "finally: assert 'torch' not in sys.modules"
    )
    assert "record-video" in run(sys.executable, "-c", script, "--help")
