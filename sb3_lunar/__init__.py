"""Value-learning agents and perturbed landers for Stable-Baselines3.

Importing this registers the env IDs. Other names load on first use, so it does not import torch.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from sb3_lunar.envs.registration import register_all

if TYPE_CHECKING:
    from sb3_lunar.common.prioritized import PrioritizedReplayBuffer as PrioritizedReplayBuffer
    from sb3_lunar.envs.discretize import Discretize as Discretize
    from sb3_lunar.envs.history import ObservationHistory as ObservationHistory
    from sb3_lunar.envs.perturbations import ActionDelay as ActionDelay
    from sb3_lunar.envs.perturbations import ActionFailure as ActionFailure
    from sb3_lunar.envs.perturbations import SensorDropout as SensorDropout
    from sb3_lunar.envs.perturbations import SensorNoise as SensorNoise
    from sb3_lunar.envs.registration import register_lander as register_lander
    from sb3_lunar.envs.state_filter import LanderEstimator as LanderEstimator
    from sb3_lunar.envs.state_filter import StateFilter as StateFilter
    from sb3_lunar.envs.wind import Wind as Wind
    from sb3_lunar.export.callback import QuantizedExportCallback as QuantizedExportCallback
    from sb3_lunar.export.exporter import export_policy as export_policy
    from sb3_lunar.export.loader import load_export as load_export
    from sb3_lunar.prediction.episodes import Episode as Episode
    from sb3_lunar.prediction.episodes import record_episodes as record_episodes
    from sb3_lunar.prediction.evaluation import estimate_values as estimate_values
    from sb3_lunar.prediction.overestimation import OverestimationCallback as OverestimationCallback
    from sb3_lunar.prediction.overestimation import measure_overestimation as measure_overestimation
    from sb3_lunar.rainbow.policies import DuelingDQNPolicy as DuelingDQNPolicy
    from sb3_lunar.rainbow.presets import PERDQN as PERDQN
    from sb3_lunar.rainbow.presets import DoubleDQN as DoubleDQN
    from sb3_lunar.rainbow.presets import DuelingDQN as DuelingDQN
    from sb3_lunar.rainbow.presets import FastDQN as FastDQN
    from sb3_lunar.rainbow.presets import VanillaDQN as VanillaDQN
    from sb3_lunar.rainbow.rainbow import Rainbow as Rainbow
    from sb3_lunar.reinforce.reinforce import REINFORCE as REINFORCE
    from sb3_lunar.sarsa.sarsa import SARSA as SARSA
    from sb3_lunar.sarsa.sarsa import ExpectedSARSA as ExpectedSARSA
    from sb3_lunar.sarsa.sarsa import QLearning as QLearning
    from sb3_lunar.study.runner import run_study as run_study

_MODULE_OF = {
    "Rainbow": "rainbow.rainbow",
    "VanillaDQN": "rainbow.presets",
    "DoubleDQN": "rainbow.presets",
    "DuelingDQN": "rainbow.presets",
    "PERDQN": "rainbow.presets",
    "FastDQN": "rainbow.presets",
    "DuelingDQNPolicy": "rainbow.policies",
    "PrioritizedReplayBuffer": "common.prioritized",
    "Wind": "envs.wind",
    "SensorNoise": "envs.perturbations",
    "SensorDropout": "envs.perturbations",
    "ActionFailure": "envs.perturbations",
    "ActionDelay": "envs.perturbations",
    "ObservationHistory": "envs.history",
    "StateFilter": "envs.state_filter",
    "register_lander": "envs.registration",
    "SARSA": "sarsa.sarsa",
    "ExpectedSARSA": "sarsa.sarsa",
    "QLearning": "sarsa.sarsa",
    "REINFORCE": "reinforce.reinforce",
    "estimate_values": "prediction.evaluation",
    "Episode": "prediction.episodes",
    "record_episodes": "prediction.episodes",
    "measure_overestimation": "prediction.overestimation",
    "OverestimationCallback": "prediction.overestimation",
    "Discretize": "envs.discretize",
    "LanderEstimator": "envs.state_filter",
    "QuantizedExportCallback": "export.callback",
    "export_policy": "export.exporter",
    "load_export": "export.loader",
    "run_study": "study.runner",
}

__all__ = list(_MODULE_OF)

register_all()


def __getattr__(name: str) -> Any:
    if name == "zoo":
        return import_module("sb3_lunar.zoo")
    if name not in _MODULE_OF:
        raise AttributeError(f"module 'sb3_lunar' has no attribute {name!r}")
    return getattr(import_module(f"sb3_lunar.{_MODULE_OF[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
