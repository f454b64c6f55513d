"""A copy of a live model and of its env, which can be played without disturbing training."""

import io
import pickle
from copy import deepcopy
from dataclasses import replace
from functools import partial
from typing import Any

import cloudpickle
import gymnasium as gym
import torch as th
from stable_baselines3.common import vec_env
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.policies import BasePolicy
from stable_baselines3.common.vec_env import DummyVecEnv, VecEnv, VecEnvWrapper, VecFrameStack, VecNormalize

from sb3_lunar.agent import Agent, EnvMaker, FrozenNormalization, VecWrapper, vec_layers, was_normalized
from sb3_lunar.envs.stack import layers

type EnvSource = gym.Env | VecEnv | EnvMaker | str

_LEAVE_OBSERVATIONS_ALONE = (vec_env.VecMonitor, vec_env.VecCheckNan, vec_env.VecVideoRecorder)


def snapshot(model: BaseAlgorithm, env: EnvSource | None = None) -> Agent:
    """The model as it is now, on the CPU. It plays on copies of ``env``, or of its own training env."""
    training_env = model.get_env()
    source = training_env if env is None else env
    if source is None:
        raise ValueError("The model has no env. Give the one to play on, inside its VecNormalize if it had one.")
    # What is given goes beneath the model's own VecEnv wrappers, because those hold the current statistics.
    wrappers = [*vec_layers(training_env)] or [*vec_layers(source)]
    if was_normalized(vars(model)) and not any(isinstance(each, VecNormalize) for each in wrappers):
        raise ValueError("The model was trained under VecNormalize. Give an env that is inside the saved one.")
    rebuilt = [_rebuilder(wrapper) for wrapper in reversed(wrappers)]
    return Agent(_copy_of(model.policy), env_maker(source), [each for each in rebuilt if each is not None])


def env_maker(source: EnvSource) -> EnvMaker:
    """A function that makes independent envs like ``source``, which write to none of its files."""
    if isinstance(source, str):
        return partial(gym.make, source)
    if isinstance(source, VecEnv):
        envs = source.unwrapped
        return env_maker(envs.envs[0]) if isinstance(envs, DummyVecEnv) else _from_spec(envs.get_attr("spec", 0)[0])
    if callable(source):
        return source
    if not isinstance(source, gym.Env):
        raise ValueError(f"The env must be an ID, an env, a VecEnv or a function that makes an env, not {source!r}")
    writers = [env.results_writer for env in layers(source) if isinstance(env, Monitor) and env.results_writer]
    try:
        template = deepcopy(source, dict.fromkeys(map(id, writers)))
    except Exception as error:
        raise ValueError(f"{source} cannot be copied ({error}). Give env= a function that makes one.") from error
    return partial(_quiet_copy, template, source.unwrapped.spec)


def _quiet_copy(template: gym.Env, spec: Any) -> gym.Env:
    env = deepcopy(template)
    env.unwrapped.spec = spec  # A Box2D env is copied by building it anew, which forgets its ID.
    for layer in layers(env):
        if isinstance(layer, Monitor):
            layer.allow_early_resets = True
        elif isinstance(layer, gym.wrappers.RecordVideo):
            layer.episode_trigger, layer.step_trigger, layer.recording, layer.recorded_frames = None, None, False, []
    if env.unwrapped.render_mode == "human":
        env.unwrapped.render_mode = None
    return env


def _from_spec(spec: Any) -> EnvMaker:
    """An env in another process cannot be copied, but Gymnasium records how to make it."""
    if spec is None:
        raise ValueError("The env cannot be rebuilt outside its worker. Give env= a function that makes one.")
    # SB3's Monitor does not record its arguments, and these must not name its file again.
    wrappers = [replace(each, kwargs={}) if each.name == "Monitor" else each for each in spec.additional_wrappers]
    if unknown := [each.name for each in wrappers if each.kwargs is None]:
        raise ValueError(f"{unknown[0]} cannot be rebuilt outside its worker. Give env= a function that makes the env.")
    kwargs = {name: value for name, value in spec.kwargs.items() if (name, str(value)) != ("render_mode", "human")}
    return replace(spec, additional_wrappers=tuple(wrappers), kwargs=kwargs).make


def _rebuilder(wrapper: VecEnvWrapper) -> VecWrapper | None:
    """What puts other envs behind such a wrapper, if it changes observations."""
    if isinstance(wrapper, VecNormalize):
        return FrozenNormalization(pickle.dumps(wrapper)) if wrapper.norm_obs else None
    if isinstance(wrapper, vec_env.VecTransposeImage):
        return None if wrapper.skip else vec_env.VecTransposeImage
    if isinstance(wrapper, VecFrameStack):
        return partial(VecFrameStack, n_stack=wrapper.stacked_obs.n_stack, channels_order=_order(wrapper.stacked_obs))
    if isinstance(wrapper, _LEAVE_OBSERVATIONS_ALONE):
        return None
    raise ValueError(f"A policy behind {type(wrapper).__name__} cannot be exported: its effect is not known")


def _order(stack: Any) -> Any:
    if isinstance(stack.observation_space, gym.spaces.Dict):
        return {key: _order(part) for key, part in stack.sub_stacked_observations.items()}
    return "first" if stack.channels_first else "last"


def _copy_of(policy: BasePolicy) -> BasePolicy:
    # deepcopy refuses the tensors that SB3's distributions keep from the last update.
    stream = io.BytesIO()
    th.save(policy, stream, pickle_module=cloudpickle)
    stream.seek(0)
    return th.load(stream, map_location="cpu", weights_only=False).eval()
