"""Treating plain and Dict observations alike."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch as th

Observations = np.ndarray | dict[str, np.ndarray]
_CPU = th.device("cpu")


def map_observations(function: Callable[..., Any], *observations: Any) -> Any:
    """Apply a function to arrays or tensors, key by key if they are in dicts."""
    if isinstance(observations[0], dict):
        return {key: function(*(each[key] for each in observations)) for key in observations[0]}
    return function(*observations)


def to_tensor(array: np.ndarray, device: th.device) -> th.Tensor:
    """Without a copy on the CPU, and in a fraction of the time that ``as_tensor`` or ``to`` takes to see that."""
    tensor = th.from_numpy(array)
    return tensor if device == _CPU else tensor.to(device)
