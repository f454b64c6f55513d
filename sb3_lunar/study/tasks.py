"""The work on one run. Files go in and come out as bytes, so workers need no shared file system."""

import contextlib
import importlib
import io
import json
import sys
import time
import traceback
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
import yaml
from stable_baselines3.common.monitor import load_results

from sb3_lunar import zoo_commands
from sb3_lunar.agent import Agent
from sb3_lunar.envs.outcome import with_outcome
from sb3_lunar.film import film
from sb3_lunar.saved import SavedAgent
from sb3_lunar.scoring import FIRST_EPISODE_SEED, episode_seeds, play
from sb3_lunar.study.plan import Condition, Run
from sb3_lunar.study.statistics import WINDOW, episodes_to_reach

# A run's files beside the zoo's. TRAINING is written last, and marks the run as trained.
TRAINING, FILM = "training.json", "episode.gif"
CURVE_POINTS = 50


@dataclass
class Outcome:
    files: dict[str, bytes] = field(default_factory=dict)
    # The file that could not be made -> why not
    errors: dict[str, str] = field(default_factory=dict)
    log: str = ""

    @contextlib.contextmanager
    def making(self, name: str) -> Iterator[None]:
        log = io.StringIO()
        with contextlib.redirect_stdout(log), contextlib.redirect_stderr(log):
            try:
                yield
            except (Exception, SystemExit) as error:
                traceback.print_exc()
                self.errors[name] = f"{type(error).__name__}: {error}"
        self.log += log.getvalue()


def train(run: Run, scratch: Path) -> Outcome:
    outcome, folder, conf = Outcome(), scratch / "run", scratch / "conf.yml"
    with outcome.making(TRAINING):
        _register(run)
        conf.write_text(yaml.safe_dump({run.spec.id: run.hyperparams}))
        options = ["--algo", run.algo, "--env", run.spec.id, "--seed", run.seed, "--device", run.device]
        options += ["--num-threads", 1, "--eval-freq", -1, "--verbose", 0, "-conf", conf, "-f", folder]
        options += ["-tb", folder / "tensorboard", *(["--gym-packages", *run.gym_packages] if run.gym_packages else [])]
        sys.orig_argv = ["sb3-lunar", "train", *map(str, options)]  # The zoo records it.
        started = time.perf_counter()
        zoo_commands.main("train", sys.orig_argv[2:])
        record = _training_record(run, (folder / run.model).parent, time.perf_counter() - started)
        paths = (path for path in folder.rglob("*") if path.is_file())
        outcome.files = {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}
        outcome.files[TRAINING] = json.dumps(record).encode()
    return outcome


def assess(run: Run, files: dict[str, bytes], wanted: list[str], scratch: Path) -> Outcome:
    """Make the ``wanted`` scores, export and film of a trained run."""
    for name, content in files.items():
        (scratch / name).parent.mkdir(parents=True, exist_ok=True)
        (scratch / name).write_bytes(content)
    outcome = Outcome()
    with outcome.making(run.model):
        _register(run)
        saved = SavedAgent(scratch / run.model)
    if outcome.errors:
        return Outcome(errors=dict.fromkeys(wanted, outcome.errors[run.model]), log=outcome.log)
    make_training_env = partial(gym.make, run.spec, **saved.env_kwargs)

    if (export := run.export) and export.report in wanted:
        with outcome.making(export.report):
            from sb3_lunar.export.exporter import ExportSettings, export_agent

            path = scratch / export.file
            report = export_agent(saved.on(make_training_env), path, ExportSettings(**export.settings))
            outcome.files |= {export.file: path.read_bytes(), export.report: json.dumps(report).encode()}
    forms = [None, export] if export and export.report not in outcome.errors else [None]
    # Every agent meets the same env, so of the training env's arguments only the kind of action carries over.
    controls = {name: value for name, value in saved.env_kwargs.items() if name == "continuous"}
    for condition, form in product(run.conditions, forms):
        if (name := condition.file(form)) in wanted:
            with outcome.making(name):
                agent = saved.on(partial(_evaluation_env, condition, controls))
                outcome.files[name] = _score(agent, scratch / form.file if form else None, condition)
    if FILM in wanted:
        outcome.files[FILM] = b""
        with outcome.making(FILM):
            if "rgb_array" in make_training_env().metadata.get("render_modes", ()):
                agent = saved.on(partial(make_training_env, render_mode="rgb_array"))
                outcome.files[FILM] = film(agent, agent.make_env(), FIRST_EPISODE_SEED, width=300)
        # An env that cannot draw on this machine is no reason to fail a study. The log has the cause.
        outcome.errors.pop(FILM, None)
    return outcome


def _register(run: Run) -> None:
    for package in run.gym_packages:
        importlib.import_module(package)
    # It may have been registered by the script that started the study.
    gym.registry[run.spec.id] = run.spec


def _evaluation_env(condition: Condition, controls: dict[str, Any]) -> gym.Env:
    return with_outcome(gym.make(condition.spec, **controls, **condition.kwargs))


def _score(agent: Agent, export: Path | None, condition: Condition) -> bytes:
    from sb3_lunar.export.loader import load_export

    with agent.make_env() as env:
        agent.check_fits(env)
    played = play(load_export(export) if export else agent, agent.make_env, episode_seeds(condition.episodes), n_envs=1)
    record = {
        "env": condition.name,
        "returns": played.returns.tolist(),
        "lengths": played.lengths.tolist(),
        "outcomes": [info.get("outcome") for info in played.last_infos],
    }
    return json.dumps(record).encode()


def _training_record(run: Run, monitors: Path, seconds: float) -> dict[str, Any]:
    episodes = load_results(str(monitors))
    record: dict[str, Any] = {"seconds": seconds, "steps": [], "returns": []}
    if len(episodes):
        rows = np.unique(np.linspace(0, len(episodes) - 1, CURVE_POINTS).astype(int))
        record["steps"] = episodes["l"].cumsum().iloc[rows].tolist()
        record["returns"] = episodes["r"].rolling(WINDOW, min_periods=1).mean().iloc[rows].tolist()
    goal = run.spec.reward_threshold
    if len(episodes) and goal is not None and (count := episodes_to_reach(episodes["r"], goal)):
        record |= {"episodes_to_goal": count, "seconds_to_goal": float(episodes["t"].iloc[count - 1])}
    return record
