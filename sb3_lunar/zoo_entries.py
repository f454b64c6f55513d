"""Checking an entry of a zoo file, where the zoo's own error would not name the setting."""

import ast
import re
from typing import Any

from rl_zoo3 import ALGOS

from sb3_lunar.checks import arguments_of, check_integer, check_name, check_number

# What the zoo reads for itself.
_ZOO_KEYS = (
    *("n_timesteps", "n_envs", "normalize", "frame_stack", "env_wrapper", "vec_env_wrapper", "env_kwargs"),
    *("monitor_kwargs", "callback", "noise_type", "noise_std"),
)
_SET_BY_FLAGS = {"env", "seed", "device", "verbose", "tensorboard_log"}
_EVALUATED = ("policy_kwargs", "replay_buffer_class", "replay_buffer_kwargs", "normalize", "monitor_kwargs")


def check_names(algo: str, entry: dict[str, Any]) -> None:
    known = {*_ZOO_KEYS, *arguments_of(ALGOS[algo])} - _SET_BY_FLAGS
    for key in entry:
        check_name(f"a setting of {algo}", key, known)
    policy = ALGOS[algo].policy_aliases.get(str(entry.get("policy")))
    if policy is not None and isinstance(entry.get("policy_kwargs"), dict):
        for key in entry["policy_kwargs"]:
            check_name(f"among the policy_kwargs of {algo}", key, arguments_of(policy))


def check_values(entry: dict[str, Any]) -> None:
    """Of the settings that the zoo reads before any algorithm sees them."""
    for key in ("policy", "n_timesteps"):
        if key not in entry:
            raise ValueError(f"The settings need {key}")
    check_number("n_timesteps", entry["n_timesteps"], 1)
    for key in ("n_envs", "frame_stack"):
        if entry.get(key) is not None:
            check_integer(key, entry[key], 1)
    if isinstance(rate := entry.get("learning_rate"), str) and not re.fullmatch(r"[a-z]+_[\d.]+([eE][-+]?\d+)?", rate):
        raise ValueError(f"learning_rate must be a number, or a falling one such as lin_1e-3, not {rate!r}")
    for key in _EVALUATED:
        if isinstance(entry.get(key), str):
            try:
                ast.parse(entry[key].strip(), mode="eval")
            except SyntaxError as error:
                raise ValueError(f"{key} is read as Python, and {entry[key]!r} is not: {error.msg}") from error
