"""Treating plain and Dict observations alike."""

from collections.abc import Callable
from typing import Any

import numpy as np

Observations = np.ndarray | dict[str, np.ndarray]


def map_observations(function: Callable[..., Any], *observations: Any) -> Any:
    """Apply a function to arrays or tensors, key by key if they are in dicts."""
    if isinstance(observations[0], dict):
        return {key: function(*(each[key] for each in observations)) for key in observations[0]}
    return function(*observations)
