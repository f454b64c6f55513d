"""Whole studies, on real processes and a real Dask cluster."""

import json
import shutil
import signal
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
import yaml
from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.vec_env import VecFrameStack, VecNormalize

from sb3_lunar import FastDQN, StateFilter, load_export, run_study
from sb3_lunar.envs.outcome import with_outcome
from sb3_lunar.scoring import episode_seeds, play
from sb3_lunar.study.folder import StudyFolder

BIN = Path(sys.executable).parent
NOISY, CLEAN = "LunarLanderNoiseHigh-v0", "LunarLander-v3"
HOSTILE = "=1+1 <script>alert(1)</script> $\\x$ ../up"
STUDY = {
    "algos": "fast_dqn",
    "variants": {
        HOSTILE: {"algo": "ppo", "envs": NOISY, "hyperparams": {"normalize": True, "frame_stack": 2, "n_steps": 64}}
    },
    "envs": [CLEAN, NOISY],
    "seeds": [1, 2],
    "n_timesteps": 1200,
    "hyperparams": {"n_envs": 2},
    "eval_episodes": 3,
    "sweep": {"wind": [0, 50]},
}
SCORES = ["algo", "train_env", "eval_env", "seed", "mean_return", "sd_return", "mean_length"]


def scores(folder):
    return pd.read_csv(folder / "results.csv")[SCORES]


def stamps(folder, pattern="**/*.zip"):
    return {path: path.stat().st_mtime_ns for path in folder.glob(pattern)}


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return result


def start(folder, *options):
    (folder / "study.yml").write_text(yaml.safe_dump(STUDY))
    command = [BIN / "sb3-lunar", "study", "study.yml", "--output", "out", *options]
    return subprocess.Popen(command, cwd=folder, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    result = run_study(STUDY, folder, jobs=1)
    assert result.failures == []
    return folder, result.table


def evaluated(model, envs):
    returns = []
    for seed in episode_seeds(3):
        envs.seed(seed)
        returns += evaluate_policy(model, envs, 1, return_episode_rewards=True)[0]
    return np.mean(returns)


def test_a_cell_is_what_evaluate_policy_gives(finished):
    folder, table = finished
    assert len(table) == 6 * 4
    cells = table.set_index(["algo", "train_env", "eval_env", "seed"])

    cell = cells.loc["fast_dqn", NOISY, "LunarLanderPerturbed-v0 wind=50", 2]
    model = FastDQN.load(folder / cell.folder / f"fast_dqn/{NOISY}_1/{NOISY}.zip")
    envs = make_vec_env("LunarLanderPerturbed-v0", wrapper_class=StateFilter, env_kwargs={"wind": 50})
    assert cell.mean_return == evaluated(model, envs)

    cell = cells.loc[HOSTILE, NOISY, CLEAN, 1]
    run = folder / cell.folder / f"ppo/{NOISY}_1"
    envs = VecNormalize.load(run / NOISY / "vecnormalize.pkl", make_vec_env(CLEAN))
    envs.training = False
    assert cell.mean_return == evaluated(PPO.load(run / f"{NOISY}.zip"), VecFrameStack(envs, 2))


def test_a_run_is_a_zoo_run(finished):
    run = finished[0] / finished[1]["folder"][0]
    command = [BIN / "sb3-lunar", "enjoy", "--algo", "fast_dqn", "--env", CLEAN, "-f", run, "--no-render", "-n", "1001"]
    assert "Episode Reward" in subprocess.check_output(command, text=True)
    assert len(list(run.glob("**/events.out.tfevents.*"))) == 1


def test_the_report_stands_alone_and_names_stay_text(finished):
    page = (finished[0] / "report.html").read_text(encoding="utf-8")
    assert "Too few seeds to rank" in page
    assert "<script" not in page
    assert "&lt;script&gt;alert(1)" in page
    # Two envs' learning curves, a scatter plot and a sweep; then a film for each agent of the first seed.
    assert (page.count('src="data:image/png'), page.count('src="data:image/gif'), page.count("src=")) == (4, 3, 7)
    assert set(scores(finished[0])["algo"]) == {"fast_dqn", f"'{HOSTILE}"}


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_study_goes_on_to_the_same_scores(stop, finished, tmp_path):
    process = start(tmp_path, "--jobs", "2")
    wait_for(lambda: stamps(tmp_path, "**/training.json"))
    with pytest.raises(ValueError, match="Another study is running"):
        run_study(STUDY, tmp_path / "out")
    process.send_signal(stop)
    assert process.wait() != 0
    kept = stamps(tmp_path, "**/training.json")
    assert len(kept) < 6

    run_study(STUDY, tmp_path / "out", jobs=2)
    assert kept.items() < stamps(tmp_path, "**/training.json").items()
    pd.testing.assert_frame_equal(scores(tmp_path / "out"), scores(finished[0]), check_exact=True)


def test_dask_survives_the_loss_of_a_worker(finished, tmp_path):
    with ExitStack() as stack:

        def dask(name, *arguments):
            # Each has a folder of its own, so a relative path would lead nowhere.
            (tmp_path / name).mkdir()
            options = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
            process = subprocess.Popen([BIN / "dask", *arguments, *options], cwd=tmp_path / name)
            stack.callback(process.wait)
            stack.callback(process.kill)
            return process

        file = tmp_path / "scheduler.json"
        dask("scheduler", "scheduler", "--port", "0", "--scheduler-file", file)
        address = json.loads(wait_for(lambda: file.exists() and file.read_text()))["address"]
        workers = [dask(name, "worker", address, "--nthreads", "1", "--no-nanny") for name in "ab"]
        study = start(tmp_path, "--scheduler", address)
        stack.callback(study.kill)
        wait_for(lambda: stamps(tmp_path / "out", "**/training.json"))
        workers[0].kill()
        assert study.wait(200) == 0
    pd.testing.assert_frame_equal(scores(tmp_path / "out"), scores(finished[0]), check_exact=True)


def test_additions_run_only_what_is_new(finished, tmp_path):
    shutil.copytree(finished[0], tmp_path, dirs_exist_ok=True)
    before = stamps(tmp_path) | stamps(tmp_path, "**/scores/*")
    more = {"variants": {}, "envs": NOISY, "seeds": [2, 3], "sweep": {}, "eval_envs": [CLEAN, "LunarLanderHarsh-v0"]}
    table = run_study(STUDY | more | {"int8": True}, tmp_path, jobs=2).table
    after = stamps(tmp_path) | stamps(tmp_path, "**/scores/*")
    assert before.items() < after.items()
    assert len(after) - len(before) == 1 + 3 + 4  # A model, its two scores and one more, and four in int8.

    cell = table.iloc[0]
    export = load_export(tmp_path / cell.folder / "policy.onnx")
    assert cell.int8_mean_return == evaluated(export, make_vec_env(CLEAN, wrapper_class=export.wrap))
    assert cell.int8_bytes == (tmp_path / cell.folder / "policy.onnx").stat().st_size

    # Other export settings get files of their own, and nothing is trained or scored in float again.
    unchecked = {"all_int8": True, "n_eval_episodes": 2}
    cell = run_study(STUDY | more | {"int8": unchecked}, tmp_path, jobs=2).table.iloc[0]
    latest = stamps(tmp_path) | stamps(tmp_path, "**/scores/*")
    assert after.items() < latest.items()
    assert len(latest) - len(after) == 4
    (path,) = (tmp_path / cell.folder).glob("policy-*.onnx")
    export = load_export(path)
    assert (export.metadata["episodes"], export.metadata["float_layers"]) == (2, [])
    assert cell.int8_mean_return == evaluated(export, make_vec_env(CLEAN, wrapper_class=export.wrap))


def test_landings_are_counted_and_measured_apart_from_other_endings(finished, tmp_path):
    shutil.copytree(finished[0], tmp_path, dirs_exist_ok=True)
    episodes = {"lengths": [100, 50, 200, 1000], "outcomes": ["landed", "crashed", "landed", None], "returns": [0] * 4}
    for path in tmp_path.glob("**/scores/*"):
        path.write_text(json.dumps(episodes))
    cell = run_study(STUDY, tmp_path).table.iloc[0]
    assert (cell.landing_rate, cell.crash_rate, cell.landing_length, cell.mean_length) == (0.5, 0.25, 150, 337.5)


def test_failed_runs_stop_no_others(tmp_path):
    shutil.copy(Path(__file__).with_name("brittle.py"), tmp_path)
    (tmp_path / "study.yml").write_text(
        "{algos: ppo_lstm, envs: [Raising-v0, Crashing-v0, CartPole-v1], eval_envs: CartPole-v1, gym_packages: brittle,"
        "seeds: 1, n_timesteps: 8, eval_episodes: 2, hyperparams: {policy: MlpLstmPolicy, n_envs: 1, n_steps: 8}}"
    )
    command = [BIN / "sb3-lunar", "study", "study.yml", "-o", "out", "-j", "1"]
    assert subprocess.run(command, cwd=tmp_path).returncode == 1
    table, page = pd.read_csv(tmp_path / "out/results.csv"), (tmp_path / "out/report.html").read_text(encoding="utf-8")
    assert table["mean_return"].notna().tolist() == [False, False, True]
    assert table["error"][0] == "RuntimeError: the <pole> snapped"
    assert "the &lt;pole&gt; snapped" in page
    assert "Its process was killed" in page


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [("results.csv", "mine", "no study wrote"), ("study.json", '{"format_version": 99}', "later sb3-lunar")],
)
def test_a_folder_that_is_not_ours_is_left_alone(name, content, cause, tmp_path):
    (tmp_path / name).write_text(content)
    with pytest.raises(ValueError, match=cause), StudyFolder(tmp_path):
        pass
    assert (tmp_path / name).read_text() == content


class Pilot:
    def __init__(self, choose):
        self.choose = choose

    def predict(self, observations, state, deterministic):
        return [self.choose(obs) for obs in observations], None


def test_outcomes():
    from gymnasium.envs.box2d.lunar_lander import heuristic

    def outcome(choose, limit=1000):
        played = play(Pilot(choose), lambda: with_outcome(gym.make(CLEAN, max_episode_steps=limit)), [1])
        return played.last_infos[0]["outcome"]

    assert outcome(lambda obs: heuristic(gym.make(CLEAN), obs)) == "landed"
    assert (outcome(lambda obs: 0), outcome(lambda obs: 0, limit=5)) == ("crashed", "timed out")
