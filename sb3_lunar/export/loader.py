"""Running an export, without torch."""

import json
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
import onnxruntime

from sb3_lunar.checks import check_format
from sb3_lunar.envs.discretize import Discretize
from sb3_lunar.envs.history import ObservationHistory
from sb3_lunar.envs.state_filter import StateFilter

FORMAT_VERSION = 1
INPUT, OUTPUT = "obs", "action"

# A file can ask for these alone, so that opening one never runs code of its choice.
KNOWN_WRAPPERS: dict[str, Any] = {each.__name__: each for each in (StateFilter, ObservationHistory, Discretize)}


def input_name(key: str) -> str:
    return f"{INPUT}.{key}"


class ExportedPolicy:
    """An ONNX policy with SB3's ``predict``. ``metadata`` holds what the export recorded."""

    def __init__(self, content: bytes) -> None:
        self._content = content
        options = onnxruntime.SessionOptions()
        # Threads cost more than they save on networks of this size.
        options.intra_op_num_threads = 1
        self.session = onnxruntime.InferenceSession(content, options, ["CPUExecutionProvider"])
        self._shapes = {each.name: tuple(each.shape[1:]) for each in self.session.get_inputs()}

    @property
    def metadata(self) -> dict[str, Any]:
        return {key: json.loads(text) for key, text in self.session.get_modelmeta().custom_metadata_map.items()}

    def predict(
        self, observation: Any, state: Any = None, episode_start: Any = None, deterministic: bool = True
    ) -> tuple[np.ndarray, Any]:
        """The greedy action for one observation or for a batch, whatever ``deterministic`` says."""
        if isinstance(observation, dict):
            given = {input_name(key): part for key, part in observation.items()}
        else:
            given = {INPUT: observation}
        if given.keys() != self._shapes.keys():
            raise ValueError(f"The policy takes {sorted(self._shapes)}, but the observation gives {sorted(given)}")
        for name, shape in self._shapes.items():
            array = np.asarray(given[name], dtype=np.float32)
            is_batch = array.ndim > len(shape)
            batch = array if is_batch else array[None]
            given[name] = batch if batch.shape[1:] == shape else self._channels_last(name, batch)
        (actions,) = self.session.run(None, given)
        return actions if is_batch else actions[0, ...], state

    def wrap(self, env: gym.Env) -> gym.Env:
        """Put an env behind the wrappers that the policy was trained with."""
        for wrapper in self.metadata["wrappers"]:
            if wrapper["name"] not in KNOWN_WRAPPERS:
                raise ValueError(f"The policy was trained behind {wrapper['name']}, so wrap the env yourself")
            env = KNOWN_WRAPPERS[wrapper["name"]](env, **wrapper["kwargs"])
        return env

    def _channels_last(self, name: str, batch: np.ndarray) -> np.ndarray:
        """SB3 transposes the images of a model's own env."""
        if batch.ndim == 4 and (turned := batch.transpose(0, 2, 3, 1)).shape[1:] == self._shapes[name]:
            return turned
        wrappers = ", ".join(wrapper["name"] for wrapper in self.metadata.get("wrappers", ()))
        hint = f". It was trained behind {wrappers}" if wrappers else ""
        raise ValueError(f"The policy takes {name} of shape {self._shapes[name]}, not {batch.shape[1:]}{hint}")

    def __reduce__(self) -> tuple:
        return type(self), (self._content,)


def load_export(path: str | Path) -> ExportedPolicy:
    content = Path(path).read_bytes()
    try:
        policy = ExportedPolicy(content)
        version = policy.metadata["format_version"]
    except Exception as error:  # ONNX Runtime's errors have no base class of their own.
        raise ValueError(f"{path} is not a whole export from sb3-lunar ({type(error).__name__}: {error})") from error
    check_format(str(path), version, FORMAT_VERSION)
    return policy
