"""Train through `sb3-lunar train`, on one thread, and report scores and the time to 200.

docs/benchmarks.md defines the figures. Arguments after `--` go to the train command.
"""

import argparse
import contextlib
import signal
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import product
from multiprocessing import get_context
from pathlib import Path

import gymnasium as gym
import numpy as np
import pandas as pd
import torch as th
from scipy.stats import trim_mean
from stable_baselines3.common.monitor import load_results

from sb3_lunar import zoo
from sb3_lunar.saved import SavedAgent
from sb3_lunar.scoring import episode_seeds, play

GOAL = 200
CHECKPOINTS = 50


def train(algo: str, env_id: str, seed: int, folder: Path, args: argparse.Namespace) -> tuple[float, bool]:
    """Returns when the process started, and whether it had to be stopped."""
    command = [Path(sys.executable).with_name("sb3-lunar"), "train", "--algo", algo, "--env", env_id, "-f", folder]
    command += ["--seed", seed, "--num-threads", 1, "--eval-freq", -1, "--verbose", 0, *args.train_args]
    if args.time_to_200:
        command += ["--save-freq", int(zoo.default_entry(algo, env_id)["n_timesteps"]) // CHECKPOINTS]
    started, stopped = time.time(), False
    # A shell's background jobs ignore Ctrl-C, and so would the run.
    heed_ctrl_c = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    process = subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL, preexec_fn=heed_ctrl_c)
    try:
        process.wait(args.max_seconds)
    except subprocess.TimeoutExpired:
        process.send_signal(signal.SIGINT)  # The zoo saves the model and exits.
        stopped = True
    if process.wait():
        raise RuntimeError(f"Training {algo} on {env_id} with seed {seed} failed")
    return started, stopped


def score(model_path: Path, env_id: str, episodes: int) -> float:
    agent = SavedAgent(model_path).on(partial(gym.make, env_id))
    return play(agent, agent.make_env, episode_seeds(episodes)).returns.mean()


def seconds_to_goal(run: Path, env_id: str, started: float) -> float:
    """To the first of three checkpoints in a row at the goal, or failing that to the first one at it."""
    passes, streak = [], 0
    for path in sorted(run.glob("rl_model_*_steps.zip"), key=lambda path: int(path.stem.split("_")[2])):
        streak = streak + 1 if score(path, env_id, 20) >= GOAL else 0
        if streak:
            passes.append(path.stat().st_mtime - started)
        if streak == 3:
            return passes[-3]
    return passes[0] if passes else np.inf


def episodes_to_goal(run: Path) -> float:
    reached = np.flatnonzero(load_results(str(run))["r"].rolling(100).mean() >= GOAL)
    return reached[0] + 1 if len(reached) else np.inf


def measure(job: tuple[int, str, str], root: Path, args: argparse.Namespace) -> list[dict]:
    seed, env_id, algo = job
    zoo.register()
    th.set_num_threads(1)
    folder = root / f"seed_{seed}"
    started, stopped = train(algo, env_id, seed, folder, args)
    seconds = time.time() - started
    run = max((folder / algo).glob(f"{env_id}_*"), key=lambda path: path.stat().st_mtime)
    row = {"algo": algo, "env": env_id, "seed": seed, "seconds": seconds, "stopped": stopped}
    row["episodes_to_200"] = episodes_to_goal(run)
    if args.time_to_200:
        row["seconds_to_200"] = seconds_to_goal(run, env_id, started)
    rows = [
        {**row, "scored_on": scored_on, "score": score(run / f"{env_id}.zip", scored_on, 100)}
        for scored_on in args.score_on or [env_id]
    ]
    print(pd.DataFrame(rows).round(1).to_string(index=False, header=False), file=sys.stderr, flush=True)
    return rows


def summarise(runs: pd.DataFrame) -> pd.DataFrame:
    medians = [column for column in ("seconds", "seconds_to_200", "episodes_to_200") if column in runs]
    return runs.groupby(["algo", "env", "scored_on"], sort=False).agg(
        iqm=("score", lambda scores: trim_mean(scores, 0.25)),
        scores=("score", lambda scores: ", ".join(f"{each:.0f}" for each in scores)),
        **{column: (column, "median") for column in medians},
        stopped=("stopped", "sum"),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--algos", nargs="+", default=["fast_dqn", "ppo", "dqn", "qrdqn"])
    parser.add_argument("--envs", nargs="+", default=["LunarLander-v3"])
    parser.add_argument("--score-on", nargs="+", help="envs to score on (default: the one trained on)")
    parser.add_argument("--seeds", nargs="+", type=int, default=[10_000, 20_000, 30_000, 40_000, 50_000])
    parser.add_argument("--time-to-200", action="store_true", help="save and score 50 checkpoints per run")
    parser.add_argument("--max-seconds", type=float, help="stop each run after this long")
    parser.add_argument("--jobs", type=int, default=1, help="runs at a time; each needs a core")
    parser.add_argument("--keep", type=Path, help="a folder to keep the runs in")
    parser.add_argument("train_args", nargs="*")
    args = parser.parse_args()
    keep = contextlib.nullcontext(args.keep) if args.keep else tempfile.TemporaryDirectory()
    with keep as root, ProcessPoolExecutor(args.jobs, get_context("spawn")) as pool:
        results = pool.map(partial(measure, root=Path(root), args=args), product(args.seeds, args.envs, args.algos))
        runs = pd.DataFrame([row for rows in results for row in rows])
    print(summarise(runs).round(1).to_string())


if __name__ == "__main__":
    main()
