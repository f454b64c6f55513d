"""Agents from saved models and from RL Zoo's run folders."""

import importlib
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import gymnasium as gym
import yaml
from rl_zoo3 import get_saved_hyperparams, get_wrapper_class
from sb3_contrib.ars.policies import ARSPolicy
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.policies import BasePolicy
from stable_baselines3.common.save_util import load_from_zip_file
from stable_baselines3.common.utils import ConstantSchedule
from stable_baselines3.common.vec_env import VecFrameStack

from sb3_lunar.agent import Agent, EnvMaker, FrozenNormalization, VecWrapper, was_normalized
from sb3_lunar.common.stored import saved_family


class SavedAgent:
    """A model's file. In a zoo run's folder, the wrappers and statistics that it was trained with are found beside it.

    :param statistics: A ``VecNormalize`` file, for a model from elsewhere.
    :param settings: Wrappers for such a model, under the keys of a zoo file.
    """

    def __init__(self, path: Path, statistics: Path | None = None, **settings: Any) -> None:
        self.arguments: dict[str, Any] = {}
        self.settings = settings
        if (folder := _zoo_settings_folder(path)) is not None:
            self.arguments = yaml.load((folder / "args.yml").read_text(), yaml.UnsafeLoader)
            self.settings = {**get_saved_hyperparams(str(folder))[0], **settings}
            if self.settings["normalize"]:
                statistics = statistics or folder / "vecnormalize.pkl"
        for package in self.arguments.get("gym_packages", ()):
            importlib.import_module(package)
        self.env_id: str | None = self.arguments.get("env")
        self.env_kwargs: dict[str, Any] = self.settings.get("env_kwargs") or self.arguments.get("env_kwargs") or {}
        self.policy, attributes = _load_policy(path)
        self.training_returns = [episode["r"] for episode in attributes.get("ep_info_buffer") or ()]
        if was_normalized(attributes) and statistics is None:
            raise ValueError(f"{path} was trained under VecNormalize. Give its saved statistics with --vec-normalize.")
        self._vec_wrappers = _vec_wrappers(self.settings, statistics)

    def on(self, make_env: EnvMaker) -> Agent:
        """The agent, behind its wrappers, on envs that have none yet."""
        return Agent(self.policy, partial(_wrapped, make_env, get_wrapper_class(self.settings)), self._vec_wrappers)

    def kwargs_for(self, env_id: str) -> dict[str, Any]:
        """The arguments that the training env had belong to that env alone."""
        return self.env_kwargs if env_id == self.env_id else {}


def _zoo_settings_folder(model: Path) -> Path | None:
    """The zoo keeps a run's settings in ``ENV_3/ENV/``, and its models in ``ENV_3/``."""
    run = model.resolve().parent
    folders = [config.parent for config in run.glob("*/config.yml") if config.with_name("args.yml").is_file()]
    return next((each for each in folders if each.name == model.stem or run.name.startswith(f"{each.name}_")), None)


def _load_policy(path: Path) -> tuple[BasePolicy, dict[str, Any]]:
    """Any algorithm's policy, without its replay buffer; and the model's attributes."""
    if not path.is_file():
        raise ValueError(f"There is no model at {path}")
    saved_family(path)  # It refuses a file that is cut short, or too new.
    data, params, _ = load_from_zip_file(path, device="cpu")
    if not data or "policy_class" not in data or "policy" not in params:
        raise ValueError(f"{path} is not a saved SB3 model, or its policy's class cannot be imported")
    arguments = dict(data["policy_kwargs"])
    if not issubclass(data["policy_class"], ARSPolicy):
        arguments["lr_schedule"] = ConstantSchedule(0.0)
    if data.get("use_sde"):
        arguments["use_sde"] = True
    policy = data["policy_class"](data["observation_space"], data["action_space"], **arguments)
    policy.load_state_dict(params["policy"])
    return policy.eval(), data


def _vec_wrappers(settings: dict[str, Any], statistics: Path | None) -> list[VecWrapper]:
    """In the zoo's order."""
    own: Any = get_wrapper_class(settings, "vec_env_wrapper")
    wrappers: list[VecWrapper] = [own] if own else []
    if statistics is not None and (normalization := FrozenNormalization(statistics.read_bytes())).load().norm_obs:
        wrappers.append(normalization)
    if settings.get("frame_stack"):
        wrappers.append(partial(VecFrameStack, n_stack=settings["frame_stack"]))
    return wrappers


def _wrapped(make_env: EnvMaker, wrap: Callable[[gym.Env], gym.Env] | None) -> gym.Env:
    env: gym.Env = Monitor(make_env())
    return wrap(env) if wrap else env
