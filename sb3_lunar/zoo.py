"""Registration with RL Zoo."""

from copy import deepcopy
from functools import cache, partial
from importlib.resources import files
from typing import Any

import gymnasium as gym
import optuna
import yaml
from rl_zoo3 import ALGOS
from rl_zoo3.exp_manager import ExperimentManager
from rl_zoo3.hyperparams_opt import HYPERPARAMS_CONVERTER, HYPERPARAMS_SAMPLER

from sb3_lunar.envs.registration import is_our_lander
from sb3_lunar.rainbow.presets import PERDQN, DoubleDQN, DuelingDQN, FastDQN, VanillaDQN
from sb3_lunar.rainbow.rainbow import Rainbow
from sb3_lunar.reinforce.reinforce import REINFORCE
from sb3_lunar.sarsa.sarsa import SARSA, ExpectedSARSA

ALGORITHMS: dict[str, Any] = {
    "vanilla_dqn": VanillaDQN,
    "double_dqn": DoubleDQN,
    "dueling_dqn": DuelingDQN,
    "per_dqn": PERDQN,
    "rainbow": Rainbow,
    "fast_dqn": FastDQN,
    "sarsa": SARSA,
    "expected_sarsa": ExpectedSARSA,
    "reinforce": REINFORCE,
}


def register() -> None:
    """Add our algorithm names to the zoo's tables. An entry that is already there stays."""
    for name, algorithm in ALGORITHMS.items():
        if ALGOS.setdefault(name, algorithm) is algorithm:
            HYPERPARAMS_SAMPLER.setdefault(name, partial(_sample, algorithm))
            HYPERPARAMS_CONVERTER.setdefault(name, _convert)


def default_entry(algo: str, env_id: str) -> dict[str, Any]:
    """The settings that ``sb3-lunar train`` uses when given no file. They are empty if there are none.

    On a lander of ours that the algorithm's file does not list, it gets its settings for the stock lander.
    """
    entries = _entries(algo)
    landers = ["LunarLander-v3", "LunarLanderContinuous-v3"] if is_our_lander(env_id) else []
    return deepcopy(entries.get(entry_name(entries, env_id, *landers), {}))


def entry_name(entries: dict[str, Any], env_id: str, *next_best: str) -> str:
    """Which entry of a file serves an env. It is empty if none does."""
    fallback = "atari" if env_id in gym.registry and ExperimentManager.is_atari(env_id) else "default"
    return next((name for name in (env_id, *next_best, fallback) if name in entries), "")


@cache
def _entries(algo: str) -> dict[str, Any]:
    file = (files("sb3_lunar.hyperparams") if algo in ALGORITHMS else files("rl_zoo3") / "hyperparams") / f"{algo}.yml"
    return yaml.safe_load(file.read_bytes()) if file.is_file() else {}


def _sample(algorithm: type, trial: optuna.Trial, n_actions: int, n_envs: int, additional_args: dict) -> dict[str, Any]:
    """Unlike the zoo's samplers, this leaves the switches and ``policy_kwargs`` as the file sets them."""
    trial.suggest_float("one_minus_gamma", 0.001, 0.03, log=True)
    # A SARSA table's step size is far above a network's.
    trial.suggest_float("learning_rate", 1e-4, 0.5 if issubclass(algorithm, SARSA) else 1e-2, log=True)
    if algorithm is REINFORCE:
        trial.suggest_int("n_episodes", 1, 32, log=True)
        trial.suggest_float("ent_coef", 1e-4, 0.1, log=True)
        return _convert(trial.params)
    trial.suggest_float("exploration_fraction", 0.01, 0.5, log=True)
    trial.suggest_float("exploration_final_eps", 0.0, 0.1)
    if issubclass(algorithm, SARSA):
        trial.suggest_int("n_steps", 1, 16, log=True)
    else:
        trial.suggest_int("batch_size", 32, 256, step=32)
        trial.suggest_int("target_update_interval", 16, 4096, log=True)
        trial.suggest_float("tau", 0.02, 1.0, log=True)
    return _convert(trial.params)


def _convert(sampled_params: dict[str, Any]) -> dict[str, Any]:
    hyperparams = dict(sampled_params)
    hyperparams["gamma"] = 1 - hyperparams.pop("one_minus_gamma")
    return hyperparams
