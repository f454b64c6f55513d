"""Treating plain and Dict observations alike."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import torch as th

type Observations = np.ndarray | dict[str, np.ndarray]
_CPU = th.device("cpu")


def map_observations(function: Callable[..., Any], *observations: Any) -> Any:
    """Apply a function to arrays or tensors, key by key if they are in dicts."""
    if isinstance(observations[0], dict):
        return {key: function(*(each[key] for each in observations)) for key in observations[0]}
    return function(*observations)


def select_rows(observations: Any, rows: Any) -> Any:
    return map_observations(lambda batch: batch[rows], observations)


def stack_rows(rows: Iterable[Any]) -> Any:
    """Single observations as a batch."""
    return map_observations(lambda *parts: np.array(parts), *rows)


def split_rows(observations: Any) -> list[Any]:
    """A batch as a list of single observations. Discrete ones become Python numbers."""
    if isinstance(observations, dict):
        return [dict(zip(observations, row, strict=True)) for row in zip(*observations.values(), strict=True)]
    return observations.tolist() if observations.ndim == 1 else list(observations)


def to_tensors(arrays: Any, device: th.device) -> Any:
    """Without a copy on the CPU, and in a fraction of the time that ``as_tensor`` or ``to`` takes to see that."""
    if isinstance(arrays, dict):
        return {key: to_tensors(array, device) for key, array in arrays.items()}
    tensor = th.from_numpy(arrays)
    return tensor if device == _CPU else tensor.to(device)


def check_finite_step(observations: Any, rewards: np.ndarray, step: int) -> None:
    """A NaN in a buffer would surface much later, and an infinite reward never, under a loss that clips errors."""
    for batch in (rewards, *observations.values()) if isinstance(observations, dict) else (rewards, observations):
        if batch.dtype.kind == "f" and np.count_nonzero(np.isfinite(batch)) < batch.size:
            what = "a reward" if batch is rewards else "an observation"
            raise FloatingPointError(
                f"Training stopped near step {step:,}: the env gave {what} that is NaN or infinite"
            )
