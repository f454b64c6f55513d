"""Exporting during and after training."""

import random
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import torch as th
from stable_baselines3.common.callbacks import BaseCallback, CallbackList, ConvertCallback, EvalCallback

from sb3_lunar.checks import check_integer, check_switches
from sb3_lunar.export.exporter import ExportSettings, export_agent, summary
from sb3_lunar.export.graph import check_exportable
from sb3_lunar.export.snapshot import EnvSource, snapshot

FINAL, BEST = "policy.onnx", "best_policy.onnx"
_LOGGED = ("float_score", "int8_score", "action_agreement", "bytes", "latency_us")


class QuantizedExportCallback(BaseCallback):
    """Writes ``policy.onnx`` when training ends. Arguments not listed here are those of ``ExportSettings``.

    :param save_path: The folder. By default the zoo run's, the ``EvalCallback``'s, the logger's, or the current one.
    :param export_freq: Also write ``policy_N_steps.onnx`` every so many env steps, counted over all envs.
    :param export_best: Also write ``best_policy.onnx`` whenever the ``EvalCallback`` beside this finds a new best.
    :param env: What to score on, with its Gymnasium wrappers. By default, copies of the training env.
    """

    def __init__(
        self,
        save_path: str | Path | None = None,
        export_freq: int = 0,
        export_best: bool = False,
        env: EnvSource | None = None,
        verbose: int = 1,
        **settings: Any,
    ) -> None:
        super().__init__(verbose)
        check_integer("export_freq", export_freq, 0)
        check_switches(export_best=export_best)
        self.save_path, self.export_freq, self.export_best, self.env = save_path, export_freq, export_best, env
        self.settings = ExportSettings(**settings)
        self._is_training = False
        self._watched: EvalCallback | None = None

    def _init_callback(self) -> None:
        """Refuse now what would fail after the training."""
        with _random_state_kept():
            agent = snapshot(self.model, self.env)
            check_exportable(agent)
            with agent.make_env() as env:
                agent.check_fits(env)
        # After Ctrl-C, envs in other processes can no longer be asked.
        self._make_env = agent.make_wrapped_env
        self._previous_steps = self.model.num_timesteps

    def _on_training_start(self) -> None:
        evaluator = next(_evaluators(self.locals.get("callback")), None)
        if self.export_best and evaluator is None:
            raise ValueError(
                "export_best needs an EvalCallback in the same list. In the zoo, keep --eval-freq above 0."
            )
        if self.export_best and evaluator is not None and evaluator is not self._watched:
            self._watch(evaluator)
        self._folder(evaluator).mkdir(parents=True, exist_ok=True)
        self._evaluator, self._is_training = evaluator, True

    def _on_step(self) -> bool:
        if isinstance(self.parent, EvalCallback) and self.parent.callback_on_new_best is self:
            self._export(self._folder(self.parent) / BEST)
        elif self.export_freq and self.num_timesteps // self.export_freq > self._previous_steps // self.export_freq:
            self._export(self._folder(self._evaluator) / f"policy_{self.num_timesteps}_steps.onnx")
        self._previous_steps = self.num_timesteps
        return True

    def _on_training_end(self) -> None:
        # The zoo calls this twice, and saves the model only afterwards.
        if self._is_training:
            self._is_training = False
            try:
                self._export(self._folder(self._evaluator) / FINAL)
            except KeyboardInterrupt:
                print("The export was interrupted. The model is unharmed.", file=sys.stderr)

    def _watch(self, evaluator: EvalCallback) -> None:
        def export_best(*_: Any) -> bool:
            self._export(self._folder(evaluator) / BEST)
            return True

        earlier = [evaluator.callback_on_new_best] if evaluator.callback_on_new_best else []
        evaluator.callback_on_new_best = CallbackList([*earlier, ConvertCallback(export_best)])
        evaluator.callback_on_new_best.parent = evaluator
        evaluator.callback_on_new_best.init_callback(self.model)
        self._watched = evaluator

    def _export(self, path: Path) -> None:
        try:
            with _random_state_kept():
                report = export_agent(snapshot(self.model, self._make_env), path, self.settings)
        except Exception as error:
            # Not a warning, which a filter could hide or raise.
            print(f"Could not write {path}: {type(error).__name__}: {error}. The model is unharmed.", file=sys.stderr)
            return
        if self.verbose:
            print(summary(path, report))
        for key in _LOGGED:
            self.logger.record(f"export/{key}", report[key])
        self.logger.dump(self.model.num_timesteps)

    def _folder(self, evaluator: EvalCallback | None) -> Path:
        has_log_folder = self.model.tensorboard_log or self.model._custom_logger
        return Path(
            self.save_path
            or _zoo_run_folder()
            or (evaluator and evaluator.best_model_save_path)
            or (has_log_folder and self.logger.get_dir())
            or "."
        )


def _evaluators(callback: Any) -> Iterator[EvalCallback]:
    if isinstance(callback, EvalCallback):
        yield callback
    elif isinstance(callback, CallbackList):
        for each in callback.callbacks:
            yield from _evaluators(each)


def _zoo_run_folder() -> str | None:
    """The zoo tells a YAML file's callbacks nothing, but its experiment is among their callers."""
    zoo = sys.modules.get("rl_zoo3.exp_manager")
    callers = (frame.f_locals.get("self") for frame, _ in traceback.walk_stack(None))
    return next((each.save_path for each in callers if zoo and isinstance(each, zoo.ExperimentManager)), None)


@contextmanager
def _random_state_kept() -> Iterator[None]:
    python, numpy = random.getstate(), np.random.get_state()
    try:
        with th.random.fork_rng(devices=[]):
            yield
    finally:
        random.setstate(python)
        np.random.set_state(numpy)
