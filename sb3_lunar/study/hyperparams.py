"""A run's zoo settings: the algorithm's own entry, with a study's overrides, checked before any training."""

import argparse
import contextlib
import io
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import yaml
from rl_zoo3.exp_manager import ExperimentManager

from sb3_lunar.zoo import default_entry
from sb3_lunar.zoo_entries import check_names, check_values

_NEEDED = ("policy", "n_timesteps")


def starting_entry(algo: str, env_id: str, is_tuned: bool) -> dict[str, Any]:
    """What a study's overrides are laid over: the zoo's entry, or only what no run can do without."""
    entry = default_entry(algo, env_id)
    return entry if is_tuned else {key: entry[key] for key in _NEEDED if key in entry}


def run_settings(algo: str, env_id: str, entry: dict[str, Any], overrides: dict[str, Any]) -> dict[str, Any]:
    settings = overridden(entry, overrides)
    if not settings.keys() >= {*_NEEDED}:
        raise ValueError(f"{algo} has no settings for {env_id}. Give n_timesteps, and a policy under hyperparams.")
    check_values(settings)
    return settings | {"n_timesteps": int(settings["n_timesteps"])}


def overridden(entry: dict[str, Any], overrides: dict[str, Any]) -> dict[str, Any]:
    """``policy_kwargs`` are merged key by key. A key set to None gets the algorithm's own default."""
    merged = entry | overrides
    old, new = entry.get("policy_kwargs"), overrides.get("policy_kwargs")
    if old and new:
        are_mappings = isinstance(old, dict) and isinstance(new, dict)
        # The zoo evaluates text.
        merged["policy_kwargs"] = {**old, **new} if are_mappings else f"{{**{old}, **{new}}}"
    return {key: value for key, value in merged.items() if value is not None or key not in overrides}


def check_overrides(algo: str, env_id: str, entry: dict[str, Any], overrides: dict[str, Any]) -> None:
    """Build the model once. A failure that the overrides did not cause is left to show as a failed run."""
    overrides = {key: value for key, value in overrides.items() if key != "n_timesteps"}
    merged = overridden(entry, overrides)
    check_names(algo, {"policy": merged.get("policy"), **overrides})
    if overrides and (error := _build_error(algo, env_id, merged)) and not _build_error(algo, env_id, entry):
        culprits = [key for key in overrides if _build_error(algo, env_id, overridden(entry, {key: overrides[key]}))]
        raise ValueError(f"{algo} refuses {', '.join(culprits or overrides)}: {error}") from error


def _build_error(algo: str, env_id: str, entry: dict[str, Any]) -> Exception | None:
    with TemporaryDirectory() as folder, contextlib.redirect_stdout(io.StringIO()):
        try:
            conf = Path(folder, "conf.yml")
            conf.write_text(yaml.safe_dump({env_id: entry}))
            options: dict[str, Any] = {"eval_freq": -1, "verbose": 0, "device": "cpu", "config": str(conf)}
            built = ExperimentManager(argparse.Namespace(), algo, env_id, folder, **options).setup_experiment()
            built[0].env.close()  # type: ignore[index, union-attr]
        except Exception as error:
            return error
    return None
