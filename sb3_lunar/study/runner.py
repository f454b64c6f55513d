"""Running what a study still lacks, on any ``concurrent.futures`` executor."""

import os
from collections import deque
from collections.abc import Iterator, Mapping
from concurrent.futures import FIRST_COMPLETED, CancelledError, Executor, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import cloudpickle
import pandas as pd
from tqdm import tqdm

from sb3_lunar.checks import check_integer
from sb3_lunar.files import write_whole
from sb3_lunar.study import tasks
from sb3_lunar.study.folder import REPORT, RESULTS, StudyFolder
from sb3_lunar.study.isolation import Processes
from sb3_lunar.study.plan import Run, Study
from sb3_lunar.study.report import render_report
from sb3_lunar.study.results import Errors, Results
from sb3_lunar.study.spec import load_study

MAX_JOBS = 1024
# Tasks held by a Dask scheduler at a time. It is above a cluster's size, which can grow as the study runs.
DASK_BACKLOG = 512
# For the estimate of the time left: an evaluation episode takes about as long as this many training steps.
STEPS_PER_EPISODE = 200


class StudyResult(NamedTuple):
    table: pd.DataFrame
    # One line for each run that failed, with the cause.
    failures: list[str]
    report: Path


def run_study(
    study: str | Path | Mapping[str, Any], output: str | Path, jobs: int | None = None, scheduler: str | None = None
) -> StudyResult:
    """Train and score what ``output`` does not hold yet, and write results.csv and report.html there.

    :param study: A study file, a ready study's name, or a dict with a file's keys.
    :param jobs: Local processes. By default, one per core.
    :param scheduler: A Dask scheduler's address, to work there instead.
    """
    if jobs is not None:
        check_integer("jobs", jobs, 1, MAX_JOBS)
        if scheduler is not None:
            raise ValueError("Give jobs or a scheduler, not both")
    plan = load_study(study)
    with StudyFolder(Path(output)) as folder:
        with _executor(jobs, scheduler) as (executor, processes, backlog):
            errors = _Work(plan, folder, executor, processes).finish(backlog)
        results = Results(plan, folder, errors)
        write_whole(folder.path / RESULTS, results.csv().encode())
        write_whole(folder.path / REPORT, render_report(results).encode())
    return StudyResult(results.table, [f"{run}: {cause}" for run, cause in results.failures], folder.path / REPORT)


@contextmanager
def _executor(jobs: int | None, scheduler: str | None) -> Iterator[tuple[Executor, Processes, int]]:
    """An executor's threads only wait: the work is done in ``Processes``, here or beside each Dask worker."""
    processes = Processes()
    if scheduler is None:
        jobs = jobs or (len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1)
        with ThreadPoolExecutor(jobs) as executor:
            try:
                yield executor, processes, jobs
            finally:
                processes.close()
        return
    try:
        from distributed import Client
    except ModuleNotFoundError as error:
        raise ValueError("A scheduler needs Dask: pip install distributed") from error
    with Client(scheduler, timeout=15, set_as_default=False) as client:
        if not client.nthreads():
            tqdm.write(f"{scheduler} has no workers yet. Waiting for some.")
        yield client.get_executor(pure=False), processes, DASK_BACKLOG


class _Work:
    def __init__(self, study: Study, folder: StudyFolder, executor: Executor, processes: Processes) -> None:
        self._folder, self._executor, self._processes = folder, executor, processes
        # Two variants with the same settings are one run.
        self._wanted: dict[str, list[str]] = {}
        self._waiting: deque[Run] = deque()
        for run in study.runs:
            if run.folder not in self._wanted and (missing := folder.missing(run)):
                self._wanted[run.folder] = missing
                self._waiting.append(run)
        self._errors: Errors = {}
        self._n_runs = len(study.runs)

    def finish(self, backlog: int) -> Errors:
        running: dict[Future, Run] = {}
        n_done = self._n_runs - len(self._waiting)
        n_trained = n_done + sum(map(self._folder.is_trained, self._waiting))
        tqdm.write(f"{n_done} of {self._n_runs} runs are done already.")
        total, layout = sum(map(self._cost, self._waiting)), "{percentage:3.0f}%|{bar}| {desc}{remaining} left"
        with tqdm(total=total, bar_format=layout, smoothing=0, mininterval=0, disable=not total) as bar:
            while self._waiting or running:
                while self._waiting and len(running) < backlog:
                    run = self._waiting.popleft()
                    running[self._submit(run)] = run
                # With a timeout, Ctrl-C is heard on Windows too.
                for future in wait(running, 1, FIRST_COMPLETED).done:
                    run = running.pop(future)
                    cost = self._cost(run)
                    if self._collect(run, future):
                        n_done += 1
                    else:
                        # Scoring goes last. It is the shorter task, so no worker idles for long at the end.
                        self._waiting.append(run)
                        n_trained, cost = n_trained + 1, cost - self._cost(run)
                    bar.set_description_str(f"{n_trained} trained and {n_done} done of {self._n_runs}, ", False)
                    bar.update(cost)
        return self._errors

    def _cost(self, run: Run) -> int:
        scoring = len(self._wanted[run.folder]) * run.conditions[0].episodes * STEPS_PER_EPISODE
        return scoring + (0 if self._folder.is_trained(run) else run.hyperparams["n_timesteps"])

    def _submit(self, run: Run) -> Future:
        if self._folder.is_trained(run):
            task = partial(tasks.assess, run, self._folder.agent_files(run), self._wanted[run.folder])
        else:
            task = partial(tasks.train, run)
        return self._executor.submit(self._processes.call, cloudpickle.dumps(task))

    def _collect(self, run: Run, future: Future) -> bool:
        """Store a task's outcome. Returns whether the run needs nothing more."""
        was_trained = self._folder.is_trained(run)
        try:
            outcome = future.result()
        except CancelledError as error:
            raise ConnectionError("The scheduler was lost. The same command goes on from here.") from error
        except Exception as error:
            cause, names = f"{type(error).__name__}: {error}", self._wanted[run.folder]
            outcome = tasks.Outcome(errors=dict.fromkeys(names if was_trained else [tasks.TRAINING], cause), log=cause)
        self._folder.store(run, outcome, "scoring.log" if was_trained else "training.log")
        if outcome.errors:
            self._errors[run.folder] = outcome.errors
            tqdm.write(f"Failed: {run}: {next(iter(outcome.errors.values()))}")
        return was_trained or bool(outcome.errors)
