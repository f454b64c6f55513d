"""Measure how far vanilla and double DQN overestimate on the lander, from checkpoints."""

import argparse
from pathlib import Path

import gymnasium as gym
import pandas as pd
import torch as th

from sb3_lunar import Rainbow, measure_overestimation


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="what learning.py --keep wrote, with -- --save-freq 35000")
    folder = parser.parse_args().folder
    th.set_num_threads(1)
    rows = []
    for algo in ("vanilla_dqn", "double_dqn"):
        for run in sorted(folder.glob(f"*/{algo}/LunarLander-v3_1")):
            checkpoints = sorted(run.glob("rl_model_*_steps.zip"), key=lambda path: int(path.stem.split("_")[2]))
            for percent in (20, 60, 100):
                model = Rainbow.load(checkpoints[len(checkpoints) * percent // 100 - 1], device="cpu")
                bias = measure_overestimation(model, gym.make("LunarLander-v3"), 30).bias
                rows.append({"algo": algo, "percent of the run": percent, "bias": bias})
    biases = pd.DataFrame(rows).groupby(["algo", "percent of the run"])["bias"]
    print(biases.agg(["mean", "sem", "count"]).round(1))


if __name__ == "__main__":
    main()
