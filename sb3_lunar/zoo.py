"""Registration with RL Zoo."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import optuna
import yaml
from rl_zoo3 import ALGOS
from rl_zoo3.hyperparams_opt import HYPERPARAMS_CONVERTER, HYPERPARAMS_SAMPLER

from sb3_lunar.envs.registration import is_our_lander
from sb3_lunar.rainbow.presets import PERDQN, DoubleDQN, DuelingDQN, FastDQN, VanillaDQN
from sb3_lunar.rainbow.rainbow import Rainbow

ALGORITHMS = {
    "vanilla_dqn": VanillaDQN,
    "double_dqn": DoubleDQN,
    "dueling_dqn": DuelingDQN,
    "per_dqn": PERDQN,
    "rainbow": Rainbow,
    "fast_dqn": FastDQN,
}


def register() -> None:
    """Add our algorithm names to the zoo's tables. An entry that is already there stays."""
    for name, algorithm in ALGORITHMS.items():
        if ALGOS.setdefault(name, algorithm) is algorithm:
            HYPERPARAMS_SAMPLER.setdefault(name, _sample_dqn)
            HYPERPARAMS_CONVERTER.setdefault(name, _convert_dqn)


@contextmanager
def default_conf(algo: str, env_id: str) -> Iterator[str | None]:
    """The file for the zoo's ``-conf``, or None where the zoo's own default is right.

    On a lander of ours that the algorithm's file does not list, it gets its settings for the stock lander.
    """
    is_ours = algo in ALGORITHMS
    file = (files("sb3_lunar.hyperparams") if is_ours else files("rl_zoo3") / "hyperparams") / f"{algo}.yml"
    entries = yaml.safe_load(file.read_text()) if is_our_lander(env_id) and file.is_file() else {}
    stock = entries.get("LunarLander-v3") or entries.get("LunarLanderContinuous-v3")
    if env_id in entries or stock is None:
        yield str(file) if is_ours else None
        return
    with TemporaryDirectory() as folder:
        path = Path(folder, file.name)
        path.write_text(yaml.safe_dump({env_id: stock}))
        yield str(path)


def _sample_dqn(trial: optuna.Trial, n_actions: int, n_envs: int, additional_args: dict) -> dict[str, Any]:
    """Unlike the zoo's DQN sampler, this leaves the switches and ``policy_kwargs`` as the file sets them."""
    trial.suggest_float("one_minus_gamma", 0.001, 0.03, log=True)
    trial.suggest_float("learning_rate", 1e-4, 5e-3, log=True)
    trial.suggest_int("batch_size_pow", 5, 8)
    trial.suggest_int("target_update_interval", 16, 4096, log=True)
    trial.suggest_float("tau", 0.02, 1.0, log=True)
    trial.suggest_float("exploration_fraction", 0.01, 0.5, log=True)
    trial.suggest_float("exploration_final_eps", 0.0, 0.1)
    return _convert_dqn(trial.params)


def _convert_dqn(sampled_params: dict[str, Any]) -> dict[str, Any]:
    hyperparams = dict(sampled_params)
    hyperparams["gamma"] = 1 - hyperparams.pop("one_minus_gamma")
    hyperparams["batch_size"] = 2 ** hyperparams.pop("batch_size_pow")
    return hyperparams
