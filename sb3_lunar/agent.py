"""A trained policy, together with all that stood between it and its env."""

import pickle
from collections.abc import Callable, Iterator, Sequence
from copy import deepcopy
from typing import Any

import gymnasium as gym
from stable_baselines3.common.atari_wrappers import EpisodicLifeEnv
from stable_baselines3.common.policies import BasePolicy
from stable_baselines3.common.vec_env import DummyVecEnv, VecEnv, VecEnvWrapper, VecNormalize, VecTransposeImage

from sb3_lunar.common.observations import map_observations, select_rows
from sb3_lunar.envs.stack import layers

type EnvMaker = Callable[[], gym.Env]
type VecWrapper = Callable[[VecEnv], VecEnv]

# For an env with no time limit, where a greedy policy could walk in circles for ever.
DEFAULT_TIME_LIMIT = 10_000


class FrozenNormalization:
    """A pickled ``VecNormalize``'s statistics, for observations only. One with no envs cannot be copied otherwise."""

    def __init__(self, pickled: bytes) -> None:
        self._pickled = pickled

    def load(self) -> VecNormalize:
        wrapper = pickle.loads(self._pickled)
        if not isinstance(wrapper, VecNormalize):
            raise ValueError(f"The statistics must be a saved VecNormalize, not a {type(wrapper).__name__}")
        wrapper.training = wrapper.norm_reward = False
        return wrapper

    def __call__(self, envs: VecEnv) -> VecEnv:
        wrapper = self.load()
        wrapper.set_venv(envs)
        return wrapper


class Agent:
    """``predict`` takes what ``make_env``'s envs give. It does the final normalising and transposing by itself.

    :param make_wrapped_env: Makes the env inside its Gymnasium wrappers.
    :param vec_wrappers: Innermost first.
    """

    def __init__(self, policy: BasePolicy, make_wrapped_env: EnvMaker, vec_wrappers: Sequence[VecWrapper] = ()) -> None:
        self.policy = policy
        self.make_wrapped_env = make_wrapped_env
        self.vec_wrappers = list(vec_wrappers)
        self.normalizer: VecNormalize | None = None
        while self.vec_wrappers:
            last = self.vec_wrappers[-1]
            if isinstance(last, FrozenNormalization) and self.normalizer is None:
                self.normalizer = last.load()
            elif last is not VecTransposeImage:
                break
            self.vec_wrappers.pop()

    def make_env(self) -> gym.Env:
        env = self.make_wrapped_env()
        if not any(isinstance(layer, gym.wrappers.TimeLimit) for layer in layers(env)):
            env = gym.wrappers.TimeLimit(env, DEFAULT_TIME_LIMIT)
        return _Unvectorised(env, self.vec_wrappers) if self.vec_wrappers or _has_lives(env) else env

    def predict(self, observation: Any, state: Any = None, deterministic: bool = True) -> Any:
        """SB3's ``predict``, for batches only."""
        obs = map_observations(channels_first, observation, self.policy.observation_space)
        if self.normalizer is not None:
            obs = self.normalizer.normalize_obs(obs)
        return self.policy.predict(obs, state, deterministic=deterministic)

    def check_fits(self, env: gym.Env) -> None:
        """Observations' bounds may differ, as they do under ``VecNormalize``."""
        ours, theirs = layout(self.policy.observation_space), layout(env.observation_space)
        if ours != theirs or self.policy.action_space != env.action_space:
            raise ValueError(
                f"The policy has observations {ours} and actions {self.policy.action_space}, but the env has {theirs} "
                f"and {env.action_space}. Is it the right env, behind the wrappers used in training?"
            )


def channels_first(batch: Any, space: gym.Space) -> Any:
    """A batch of arrays or tensors, with images laid out as ``space`` has them."""
    is_transposed = batch.ndim == 4 and tuple(batch.shape[1:]) != space.shape
    return batch.swapaxes(2, 3).swapaxes(1, 2) if is_transposed else batch


def was_normalized(attributes: dict[str, Any]) -> bool:
    """Whether a model with these attributes is known to have trained under ``VecNormalize``.

    SB3's on-policy algorithms keep an original observation only then. Its off-policy ones leave no sign.
    """
    is_on_policy = "buffer_size" not in attributes
    return attributes.get("normalized_obs", is_on_policy and attributes.get("_last_original_obs") is not None)


def vec_layers(envs: Any) -> Iterator[VecEnvWrapper]:
    """The ``VecEnv``'s wrappers, outermost first."""
    while isinstance(envs, VecEnvWrapper):
        yield envs
        envs = envs.venv


def layout(space: Any) -> Any:
    """What two observation spaces must share for one policy to serve both."""
    if isinstance(space, gym.spaces.Dict):
        return {key: layout(part) for key, part in space.items()}
    if not isinstance(space, gym.spaces.Box):
        return space
    return f"of shape {tuple(sorted(space.shape)) if len(space.shape) == 3 else space.shape}"


def _has_lives(env: gym.Env) -> bool:
    return any(isinstance(layer, EpisodicLifeEnv) for layer in layers(env))


class _Unvectorised(gym.Wrapper):
    """One env behind ``VecEnv`` wrappers, as a plain env again."""

    def __init__(self, env: gym.Env, wrappers: Sequence[VecWrapper]) -> None:
        super().__init__(env)
        self._has_lives = _has_lives(env)
        self.envs: VecEnv = DummyVecEnv([lambda: env])
        for wrapper in wrappers:
            self.envs = wrapper(self.envs)
        self.observation_space, self.action_space = self.envs.observation_space, self.envs.action_space

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        self.envs.seed(seed)
        return deepcopy(select_rows(self.envs.reset(), 0)), {}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        obs, (reward,), (done,), (info,) = self.envs.step(action[None])
        truncated = done and info.get("TimeLimit.truncated", False)
        # As in evaluate_policy, an Atari game goes on after a lost life, until its Monitor reports a return.
        terminated = done and not truncated and ("episode" in info or not self._has_lives)
        return deepcopy(select_rows(obs, 0)), reward, terminated, truncated, info
