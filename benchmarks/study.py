"""Time a study on one worker and on two, or time the report of a large one."""

import argparse
import json
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import yaml

from sb3_lunar.envs.registration import ENV_IDS
from sb3_lunar.files import write_whole
from sb3_lunar.study.spec import load_study
from sb3_lunar.study.tasks import CURVE_POINTS, FILM, TRAINING
from sb3_lunar.zoo import ALGORITHMS


def seconds_for(study: str | Path, output: Path, jobs: int) -> float:
    command = [Path(sys.executable).with_name("sb3-lunar"), "study", study, "--output", output, "--jobs", str(jobs)]
    started = time.perf_counter()
    subprocess.run(command, check=True, capture_output=True)
    return time.perf_counter() - started


def time_workers(study: str, folder: Path) -> None:
    two, one = (seconds_for(study, folder / str(jobs), jobs) for jobs in (2, 1))
    print(f"One worker: {one:.0f} s. Two: {two:.0f} s, which is {one / two:.2f}x sooner.")


def time_report(n_runs: int, folder: Path) -> None:
    """Ten algorithms on ten envs, scored on all ten in float and int8. Random records stand in for the runs."""
    settings = {"algos": [*ALGORITHMS, "ppo"], "envs": list(ENV_IDS), "seeds": list(range(n_runs // 100)), "int8": True}
    (folder / "study.yml").write_text(yaml.safe_dump(settings))
    rng = np.random.default_rng(0)
    for run in load_study(folder / "study.yml").runs:
        curve = {"steps": list(range(CURVE_POINTS)), "returns": rng.normal(size=CURVE_POINTS).cumsum().tolist()}
        records = {TRAINING: {"seconds": 1, **curve}, run.export.report: {"bytes": 1, "float_bytes": 4}}
        for name in (condition.file(form) for condition in run.conditions for form in (None, run.export)):
            returns = rng.normal(200, 50, 100).tolist()
            records[name] = {"returns": returns, "lengths": [200] * 100, "outcomes": ["landed"] * 100}
        write_whole(folder / run.folder / FILM, b"")
        (folder / run.folder / "scores").mkdir()
        for name, record in records.items():
            (folder / run.folder / name).write_text(json.dumps(record))
    seconds = seconds_for(folder / "study.yml", folder, 1)
    print(f"{n_runs} runs: {seconds:.0f} s, {resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024:.0f} MB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    task = parser.add_mutually_exclusive_group(required=True)
    task.add_argument("--workers", metavar="STUDY")
    task.add_argument("--report", type=int, metavar="RUNS")
    parser.add_argument("--keep", type=Path, help="a new folder to keep the output in")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        (folder := args.keep or Path(scratch)).mkdir(exist_ok=not args.keep)
        if args.workers:
            time_workers(args.workers, folder)
        else:
            time_report(args.report, folder)


if __name__ == "__main__":
    main()
