"""Train for ten times the usual length, and report memory and scores along the way."""

import argparse
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
from runs import make_parser, measure_all, score, train

from sb3_lunar import zoo

PARTS = 10


def measure(job: tuple[int, str, str], root: Path, args: argparse.Namespace) -> list[dict]:
    seed, env_id, algo = job
    usual = int(zoo.default_entry(algo, env_id)["n_timesteps"])
    times, sizes = [], []
    with ThreadPoolExecutor(1) as thread:
        training = thread.submit(train, algo, env_id, seed, root, ["-n", PARTS * usual, "--save-freq", usual])
        while not training.done():
            times.append(time.time())
            sizes.append(sum(child.memory_info().rss for child in psutil.Process().children()) / 1e6)
            time.sleep(1)
    paths = sorted(training.result().folder.glob("rl_model_*_steps.zip"), key=lambda path: path.stat().st_mtime)
    whole = {"algo": algo, "env": env_id, "seed": seed}
    # The last sample before each checkpoint
    megabytes = [sizes[np.searchsorted(times, path.stat().st_mtime) - 1] for path in paths]
    return [
        {**whole, "part": part + 1, "MB": megabytes[part], "score": score(path, env_id, 100)}
        for part, path in enumerate(paths)
    ]


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("--algos", nargs="+", default=["fast_dqn"])
    args = parser.parse_args()
    rows = pd.DataFrame(measure_all(measure, product(args.seeds, args.envs, args.algos), args))
    print(rows.round(1).to_string(index=False))


if __name__ == "__main__":
    main()
