"""Train through `sb3-lunar train`, on one thread, and report scores and episodes to 200.

docs/benchmarks.md defines the figures. Arguments after `--` go to the train command.
"""

import argparse
import sys
from itertools import product
from pathlib import Path

import pandas as pd
from runs import listed, make_parser, measure_all, score, train

from sb3_lunar.study.statistics import iqm


def measure(job: tuple[int, str, str], root: Path, args: argparse.Namespace) -> list[dict]:
    seed, env_id, algo = job
    run = train(algo, env_id, seed, root, args.train_args)
    row = {"algo": algo, "env": env_id, "seed": seed, "seconds": run.seconds, "episodes_to_200": run.episodes_to(200)}
    rows = [
        {**row, "scored_on": scored_on, "score": score(run.folder / f"{env_id}.zip", scored_on, 100)}
        for scored_on in args.score_on or [env_id]
    ]
    print(pd.DataFrame(rows).round(1).to_string(index=False, header=False), file=sys.stderr, flush=True)
    return rows


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("--algos", nargs="+", default=["fast_dqn"])
    parser.add_argument("--score-on", nargs="+", help="envs to score on (default: the one trained on)")
    parser.add_argument("train_args", nargs="*")
    args = parser.parse_args()
    runs = pd.DataFrame(measure_all(measure, product(args.seeds, args.envs, args.algos), args))
    summary = runs.groupby(["algo", "env", "scored_on"], sort=False).agg(
        iqm=("score", iqm),
        scores=("score", listed),
        seconds=("seconds", "median"),
        episodes_to_200=("episodes_to_200", "median"),
    )
    print(summary.round(1).to_string())


if __name__ == "__main__":
    main()
