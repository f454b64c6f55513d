"""Refusing settings that cannot work, before any training."""

import pkgutil
from typing import TYPE_CHECKING, Any

import numpy as np
import psutil
from stable_baselines3.common.buffers import ReplayBuffer

from sb3_lunar.checks import check_integer, check_number, check_switches
from sb3_lunar.common.action_values import check_exploration
from sb3_lunar.common.prioritized import PrioritizedReplayBuffer
from sb3_lunar.common.replay import Augmentation, MultiStepReplayBuffer
from sb3_lunar.common.returns import MAX_N_STEPS
from sb3_lunar.rainbow.policies import RainbowPolicy

if TYPE_CHECKING:
    from sb3_lunar.rainbow.rainbow import Rainbow


def check_settings(model: Rainbow, buffer_class: type[ReplayBuffer]) -> None:
    if not issubclass(model.policy_class, RainbowPolicy):
        raise ValueError(
            f'The policy must be "MlpPolicy", "CnnPolicy", "MultiInputPolicy" or a subclass of RainbowPolicy, '
            f"not {model.policy_class.__name__}"
        )
    model._check_shared_settings()
    check_switches(double_q=model.double_q, prioritized=model.prioritized, taped=model.taped)
    check_integer("n_steps", model.n_steps, 1, MAX_N_STEPS)
    check_integer("buffer_size", model.buffer_size, 1)
    check_integer("batch_size", model.batch_size, 1)
    check_integer("gradient_steps", model.gradient_steps, -1)
    model._convert_train_freq()
    check_integer("train_freq", model.train_freq[0], 1)  # type: ignore[index]
    check_number("target_update_interval", model.target_update_interval, 1)
    check_number("learning_starts", model.learning_starts, 0)
    check_number("tau", model.tau, 0, 1)
    check_exploration(model)
    check_number("advantage_learning", model.advantage_learning, 0, 0.99)
    check_number("hold_margin", model.hold_margin, 0)
    check_number("warmup_updates", model.warmup_updates, 0)

    if model.prioritized and not issubclass(buffer_class, PrioritizedReplayBuffer):
        raise ValueError(f"replay_buffer_class={buffer_class.__name__} has no priorities: set prioritized=False")
    needs_our_buffer = model.n_steps > 1 or model.augment is not None or model.warmup_updates
    if needs_our_buffer and not issubclass(buffer_class, MultiStepReplayBuffer):
        raise ValueError(
            f"replay_buffer_class={buffer_class.__name__} needs n_steps=1, augment=None and warmup_updates=0"
        )


def check_memory(buffer: Any, new_steps: int) -> None:
    """A buffer takes memory only as it fills, so one that is too large would end a run hours in."""
    arrays = [each for value in vars(buffer).values() for each in (value.values() if type(value) is dict else [value])]
    share_filled = min((buffer.size() + new_steps / buffer.n_envs) / buffer.buffer_size, 1)
    needed = share_filled * sum(each.nbytes for each in arrays if isinstance(each, np.ndarray))
    if needed > (installed := psutil.virtual_memory().total):
        raise MemoryError(
            f"The replay buffer would grow to {needed / 1e9:,.1f} GB in this run, and the machine has "
            f"{installed / 1e9:,.1f}. Lower buffer_size."
        )


def resolve_augment(augment: Augmentation | str | None) -> Augmentation | None:
    try:
        function = pkgutil.resolve_name(augment) if isinstance(augment, str) else augment
    except (ImportError, AttributeError, ValueError) as error:
        raise ValueError(f"augment={augment!r} cannot be imported: {error}") from error
    if function is not None and not callable(function):
        raise ValueError(f"augment must be a function or the dotted name of one, not {augment!r}")
    return function


def check_loaded_buffer(loaded: ReplayBuffer, own: ReplayBuffer) -> None:
    if type(loaded) is not type(own):
        raise ValueError(f"The file holds a {type(loaded).__name__}, but this model uses a {type(own).__name__}")
    for name in ("n_envs", "observation_space", "action_space"):
        if getattr(loaded, name) != getattr(own, name):
            raise ValueError(
                f"The saved buffer has {name}={getattr(loaded, name)}, but this model has {name}={getattr(own, name)}"
            )
