"""Training in a process of its own, on one core, and scoring what it saved."""

import argparse
import contextlib
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from typing import Any, NamedTuple

import gymnasium as gym
import torch as th
from stable_baselines3.common.monitor import load_results

from sb3_lunar import zoo
from sb3_lunar.saved import SavedAgent
from sb3_lunar.scoring import episode_seeds, play
from sb3_lunar.study.statistics import episodes_to_reach

TRAIN = (Path(sys.executable).with_name("sb3-lunar"), "train")


class Run(NamedTuple):
    folder: Path
    started: float
    seconds: float
    stopped: bool

    def episodes_to(self, goal: float) -> float:
        return episodes_to_reach(load_results(str(self.folder))["r"], goal) or float("inf")


def train(
    algo: str,
    env_id: str,
    seed: int,
    root: Path,
    arguments: Sequence[Any] = (),
    launcher: Sequence[Any] = TRAIN,
    max_seconds: float | None = None,
    environment: dict[str, str] | None = None,
) -> Run:
    folder = tempfile.mkdtemp(prefix=f"seed_{seed}_", dir=root)
    command = [*launcher, "--algo", algo, "--env", env_id, "-f", folder, "--seed", seed]
    command += ["--num-threads", 1, "--eval-freq", -1, "--verbose", 0, *arguments]
    started, stopped = time.time(), False
    process = subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL, env=environment)
    try:
        process.wait(max_seconds)
    except subprocess.TimeoutExpired:
        process.send_signal(signal.SIGINT)  # The zoo saves the model and exits.
        stopped = True
    run = Path(folder, algo, f"{env_id}_1")
    # Ctrl-C can also come just after the model is saved.
    if process.wait() and not (stopped and (run / f"{env_id}.zip").exists()):
        raise RuntimeError(f"Training {algo} on {env_id} with seed {seed} failed")
    return Run(run, started, time.time() - started, stopped)


def score(model_path: Path, env_id: str, episodes: int) -> float:
    agent = SavedAgent(model_path).on(partial(gym.make, env_id))
    return play(agent, agent.make_env, episode_seeds(episodes)).returns.mean()


def make_parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--envs", nargs="+", default=["LunarLander-v3"])
    parser.add_argument("--seeds", nargs="+", type=int, default=range(110_000, 160_000, 10_000))
    parser.add_argument("--jobs", type=int, default=1, help="runs at a time; each needs a core")
    parser.add_argument("--keep", type=Path, help="a folder to keep the runs in")
    return parser


def measure_all(measure: Callable[..., list[dict]], jobs: Iterable[Any], args: argparse.Namespace) -> list[dict]:
    """The rows that ``measure(job, root, args)`` gives for each job."""
    keep = contextlib.nullcontext(args.keep) if args.keep else tempfile.TemporaryDirectory()
    with keep as root, ProcessPoolExecutor(args.jobs, get_context("spawn"), _start_worker) as pool:
        os.makedirs(root, exist_ok=True)
        return [row for rows in pool.map(partial(measure, root=Path(root), args=args), jobs) for row in rows]


def listed(values: Iterable[float], digits: int = 0) -> str:
    return ", ".join(f"{each:.{digits}f}" for each in values)


def _start_worker() -> None:
    # A shell's background jobs ignore Ctrl-C, and so would the runs.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    zoo.register()
    th.set_num_threads(1)
