"""The Rainbow family for Stable-Baselines3. Names load on first use, so that importing this does not import torch."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from sb3_lunar.common.prioritized import PrioritizedReplayBuffer as PrioritizedReplayBuffer
    from sb3_lunar.rainbow.policies import DuelingDQNPolicy as DuelingDQNPolicy
    from sb3_lunar.rainbow.presets import PERDQN as PERDQN
    from sb3_lunar.rainbow.presets import DoubleDQN as DoubleDQN
    from sb3_lunar.rainbow.presets import DuelingDQN as DuelingDQN
    from sb3_lunar.rainbow.presets import FastDQN as FastDQN
    from sb3_lunar.rainbow.presets import VanillaDQN as VanillaDQN
    from sb3_lunar.rainbow.rainbow import Rainbow as Rainbow

_MODULE_OF = {
    "Rainbow": "rainbow.rainbow",
    "VanillaDQN": "rainbow.presets",
    "DoubleDQN": "rainbow.presets",
    "DuelingDQN": "rainbow.presets",
    "PERDQN": "rainbow.presets",
    "FastDQN": "rainbow.presets",
    "DuelingDQNPolicy": "rainbow.policies",
    "PrioritizedReplayBuffer": "common.prioritized",
}

__all__ = list(_MODULE_OF)


def __getattr__(name: str) -> Any:
    if name == "zoo":
        return import_module("sb3_lunar.zoo")
    if name not in _MODULE_OF:
        raise AttributeError(f"module 'sb3_lunar' has no attribute {name!r}")
    return getattr(import_module(f"sb3_lunar.{_MODULE_OF[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
