"""Race `fast_dqn` against the tuned peers, and draw score against wall time.

docs/benchmarks.md defines the figures. SBX comes with `pip install ".[peers]"`.
"""

import argparse
import os
import sys
import tempfile
from functools import partial
from itertools import product
from pathlib import Path
from typing import NamedTuple

import gymnasium as gym
import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from runs import TRAIN, Run, listed, make_parser, measure_all, score, train

from sb3_lunar import zoo
from sb3_lunar.files import write_whole
from sb3_lunar.scoring import episode_seeds, play
from sb3_lunar.study.plots import draw_band
from sb3_lunar.study.statistics import iqm

CHECKPOINTS = 50
# JAX has no switch for torch's --num-threads.
ONE_THREAD = {"XLA_FLAGS": "--xla_cpu_multi_thread_eigen=false", "PJRT_NPROC": "1", "OMP_NUM_THREADS": "1"}
UNAIDED = zoo.default_entry("fast_dqn", "LunarLander-v3")["policy_kwargs"] | {"input_scale": "auto"}


class Entrant(NamedTuple):
    label: str
    algo: str
    arguments: tuple[str, ...] = ()
    is_sbx: bool = False
    is_first_run: bool = False


ENTRANTS = {
    "fast_dqn": Entrant("fast_dqn", "fast_dqn"),
    "first_run": Entrant("fast_dqn, first run", "fast_dqn", is_first_run=True),
    "no_aids": Entrant("fast_dqn, no aids", "fast_dqn", ("--hyperparams", "augment:None", f"policy_kwargs:{UNAIDED}")),
    "ppo": Entrant("Zoo PPO", "ppo"),
    "dqn": Entrant("Zoo DQN", "dqn"),
    "qrdqn": Entrant("Zoo QR-DQN", "qrdqn"),
    "sbx_ppo": Entrant("SBX PPO", "ppo", is_sbx=True),
    "sbx_dqn": Entrant("SBX DQN", "dqn", is_sbx=True),
}


def measure(job: tuple[int, str, str], root: Path, args: argparse.Namespace) -> list[dict]:
    seed, env_id, name = job
    record = args.output / "runs" / f"{env_id}_{name}_{seed}.csv"
    if not (args.resume and record.exists()):
        os.environ.update(ONE_THREAD)
        run = race(ENTRANTS[name], env_id, seed, root, args.stop_after if name in args.stop else None)
        write_whole(record, assess(run, ENTRANTS[name], env_id, seed).to_csv(index=False).encode())
    return pd.read_csv(record).to_dict("records")


def race(entrant: Entrant, env_id: str, seed: int, root: Path, max_seconds: float | None) -> Run:
    environment = dict(os.environ)
    if entrant.is_first_run:  # No caches, and no compiler to be found
        home = tempfile.mkdtemp(dir=root)
        environment = {"HOME": home, "TMPDIR": home, "PATH": home, **ONE_THREAD}
    interval = int(zoo.default_entry(entrant.algo, env_id)["n_timesteps"]) // CHECKPOINTS
    return train(
        *(entrant.algo, env_id, seed, root, ["--save-freq", interval, *entrant.arguments]),
        launcher=(sys.executable, Path(__file__).with_name("sbx_train.py")) if entrant.is_sbx else TRAIN,
        max_seconds=max_seconds,
        environment=environment,
    )


def assess(run: Run, entrant: Entrant, env_id: str, seed: int) -> pd.DataFrame:
    """One row for each checkpoint, with the whole run's figures in each."""
    scorer = partial(score_sbx, entrant.algo) if entrant.is_sbx else score
    whole = {"entrant": entrant.label, "env": env_id, "seed": seed, "run_seconds": run.seconds, "stopped": run.stopped}
    final = run.folder / f"{env_id}.zip"
    whole |= {"final": scorer(final, env_id, 100), "episodes_to_200": run.episodes_to(200)}
    print(*whole.values(), file=sys.stderr, flush=True)
    paths = sorted(run.folder.glob("rl_model_*_steps.zip"), key=lambda path: path.stat().st_mtime)
    if run.stopped:  # The stop can cut a stock algorithm's last checkpoint short.
        paths[-1:] = [final]
    return pd.DataFrame(
        {**whole, "seconds": each.stat().st_mtime - run.started, "score": scorer(each, env_id, 20)} for each in paths
    )


def score_sbx(algo: str, model_path: Path, env_id: str, episodes: int) -> float:
    import sbx

    model = getattr(sbx, algo.upper()).load(model_path)
    return play(model, partial(gym.make, env_id), episode_seeds(episodes)).returns.mean()


def goal_of(checkpoints: pd.DataFrame) -> float:
    """The env's threshold; or, away from the lander, the zoo DQN's final score if that is lower."""
    env_id = checkpoints["env"].iloc[0]
    finals = checkpoints[checkpoints["entrant"] == "Zoo DQN"].groupby("seed")["final"].first()
    threshold = gym.spec(env_id).reward_threshold
    return threshold if "LunarLander" in env_id or finals.empty else min(threshold, iqm(finals))


def seconds_to(goal: float, run: pd.DataFrame) -> float:
    """To the first of three checkpoints in a row at the goal, or failing that to the first one at it."""
    passed = (run["score"] >= goal).to_numpy()
    held = np.flatnonzero(passed[:-2] & passed[1:-1] & passed[2:])
    return next(iter(run["seconds"].iloc[[*held, *np.flatnonzero(passed)]]), np.inf)


def summarise(checkpoints: pd.DataFrame, goal: float) -> pd.DataFrame:
    by_run = checkpoints.groupby(["entrant", "seed"], sort=False)
    runs = by_run.first().assign(to_goal=by_run.apply(partial(seconds_to, goal), include_groups=False))
    return runs.groupby("entrant", sort=False).agg(
        to_goal=("to_goal", "median"),
        each=("to_goal", partial(listed, digits=1)),
        run_seconds=("run_seconds", "median"),
        stopped=("stopped", "sum"),
        score=("final", iqm),
        scores=("final", listed),
        episodes_to_200=("episodes_to_200", "median"),
    )


def draw(checkpoints: pd.DataFrame, goal: float, path: Path) -> None:
    figure = Figure(figsize=(7.5, 3.3), layout="constrained")
    axes = figure.subplots()
    for label, rows in checkpoints[checkpoints["entrant"] != ENTRANTS["first_run"].label].groupby(
        "entrant", sort=False
    ):
        runs = [run for _, run in rows.groupby("seed")]
        first, last = (np.median([run["seconds"].iloc[end] for run in runs]) for end in (0, -1))
        seconds = np.geomspace(first, last, 60)
        scores = np.array([np.interp(seconds, run["seconds"], run["score"]) for run in runs])
        quartiles = np.percentile(scores, [50, 25, 75], 0)
        draw_band(axes, seconds, *quartiles, label=label, linewidth=2.4 if "fast" in label else 1.3)
    axes.axhline(goal, color="grey", linewidth=0.8, linestyle="--")
    axes.set(xscale="log", xlabel="Seconds since the command started", ylabel="Score", title=rows["env"].iloc[0])
    axes.set_ylim(bottom=max(axes.get_ylim()[0], -1.5 * abs(goal)))
    ticks = [tick for tick in (2, 5, 10, 20, 50, 100, 200, 500) if tick <= axes.get_xlim()[1]]
    axes.set_xticks(ticks, map(str, ticks))
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside right center", frameon=False)
    figure.savefig(path, dpi=120)


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("--entrants", nargs="+", choices=ENTRANTS, default=list(ENTRANTS))
    parser.add_argument("--stop-after", type=float, help="seconds after which the entrants in --stop are stopped")
    parser.add_argument("--stop", nargs="+", choices=ENTRANTS, default=["dqn", "qrdqn", "sbx_dqn"])
    parser.add_argument("--stop-seeds", type=int, help="how many of the seeds the entrants in --stop get")
    parser.add_argument("--output", type=Path, default=Path("logs/race"), help="for each run's scores, and the plots")
    parser.add_argument("--resume", action="store_true", help="keep the runs that are in --output already")
    args = parser.parse_args()
    jobs = product(args.seeds, args.envs, args.entrants)
    kept = [job for job in jobs if job[2] not in args.stop or job[0] in args.seeds[: args.stop_seeds]]
    checkpoints = pd.DataFrame(measure_all(measure, kept, args))
    for env_id, rows in checkpoints.groupby("env", sort=False):
        goal = goal_of(rows)
        print(f"\n{env_id}, goal {goal:.1f}\n{summarise(rows, goal).round(1).to_string()}")
        draw(rows, goal, args.output / f"{env_id}.png")


if __name__ == "__main__":
    main()
