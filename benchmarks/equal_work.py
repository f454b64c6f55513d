"""Time a step of ours beside SB3's DQN on equal work: the zoo's LunarLander settings, on one thread."""

import argparse
import resource
import statistics
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import gymnasium as gym
import numpy as np
import torch as th
from stable_baselines3 import DQN

from sb3_lunar import VanillaDQN

ZOO_SETTINGS = {
    "learning_rate": 6.3e-4,
    "batch_size": 128,
    "buffer_size": 50_000,
    "learning_starts": 0,
    "target_update_interval": 250,
    "train_freq": 4,
    "gradient_steps": -1,
    "exploration_fraction": 0.12,
    "exploration_final_eps": 0.1,
}
MILLION = {"buffer_size": 1_000_000}
# name -> (class, settings, the case that it is compared with). A buffer of a million is full from the start.
CASES = {
    "SB3 DQN": (DQN, {}, "SB3 DQN"),
    "VanillaDQN": (VanillaDQN, {}, "SB3 DQN"),
    "  taped=False": (VanillaDQN, {"taped": False}, "SB3 DQN"),
    "  prioritized": (VanillaDQN, {"prioritized": True}, "VanillaDQN"),
    "SB3 DQN, 1M stored": (DQN, MILLION, "SB3 DQN, 1M stored"),
    "VanillaDQN, 1M stored": (VanillaDQN, MILLION, "SB3 DQN, 1M stored"),
    "  prioritized, 1M": (VanillaDQN, {**MILLION, "prioritized": True}, "VanillaDQN, 1M stored"),
    "  rank-based, 1M": (
        VanillaDQN,
        {**MILLION, "prioritized": True, "priority_mode": "rank"},
        "VanillaDQN, 1M stored",
    ),
}


def fill(model: DQN) -> None:
    """Fill the buffer with copies of the steps that it holds."""
    buffer = model.replay_buffer
    for name in ("observations", "next_observations", "actions", "rewards", "dones"):
        stored = getattr(buffer, name)
        stored[:] = np.resize(stored[: buffer.pos], stored.shape)
    buffer.full = True
    if hasattr(buffer, "update_priorities"):
        for indices in np.array_split(np.arange(buffer.buffer_size), 100):
            buffer.update_priorities(indices, np.random.exponential(size=len(indices)))


def measure(case: str, width: int, steps: int) -> tuple[float, float]:
    """Microseconds per step, and the process's peak memory in MB."""
    th.set_num_threads(1)
    cls, changes, _ = CASES[case]
    settings = {**ZOO_SETTINGS, **changes, "policy_kwargs": {"net_arch": [width, width]}}
    model = cls("MlpPolicy", gym.make("LunarLander-v3"), seed=0, device="cpu", **settings).learn(200)
    if model.buffer_size == MILLION["buffer_size"]:
        fill(model)
    started = time.perf_counter()
    model.learn(steps)
    return (time.perf_counter() - started) / steps * 1e6, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--widths", nargs="+", type=int, default=[256, 64])
    parser.add_argument("--steps", type=int, default=3000)
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args()
    # A new process for each run keeps their memory apart.
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        for width in args.widths:
            runs = {case: [] for case in CASES}
            for case in [*CASES] * args.repeats:
                runs[case].append(pool.submit(measure, case, width, args.steps).result())
            micros = {case: statistics.median(each for each, _ in runs[case]) for case in CASES}
            print(f"\n{width}x{width}".ljust(25), "us/step  peak MB  speed beside")
            for case, (_, _, other) in CASES.items():
                memory = max(each for _, each in runs[case])
                print(f"{case:24}{micros[case]:8.0f}{memory:9.0f}  {micros[other] / micros[case]:.2f}x {other}")


if __name__ == "__main__":
    main()
