"""Recording what a policy does."""

from collections.abc import Callable, Sequence
from copy import deepcopy
from typing import Any, NamedTuple

import gymnasium as gym

from sb3_lunar.checks import check_integer

MAX_EPISODE_STEPS = 100_000


class Episode(NamedTuple):
    """``rewards[t]`` follows ``observations[t]``.

    An episode that was cut short has ``terminated=False``, and must end with the observation at the cut. One that
    terminated may leave its last observation out.
    """

    observations: Sequence[Any]
    rewards: Sequence[float]
    terminated: bool = True


def as_seen_by(model: Any, obs: Any) -> Any:
    """An env's observation as the model was trained on it: normalised, if its env is a ``VecNormalize``."""
    normalizer = model.get_vec_normalize_env() if hasattr(model, "get_vec_normalize_env") else None
    return obs if normalizer is None else normalizer.normalize_obs(obs)


def record_episodes(
    policy: Any, env: gym.Env, n_episodes: int, seed: int | None = None, deterministic: bool = False
) -> list[Episode]:
    """Play episodes with an SB3 model, or with a function from an observation to an action."""
    check_integer("n_episodes", n_episodes, 1)
    if not isinstance(env, gym.Env):
        raise ValueError(f"env must be one Gymnasium env, not a {type(env).__name__}")
    return [
        _record(_actor(policy, env, deterministic), env, seed if index == 0 else None) for index in range(n_episodes)
    ]


def _actor(policy: Any, env: gym.Env, deterministic: bool) -> Callable[[Any], Any]:
    """A function that acts for one episode, and keeps a recurrent model's state through it."""
    if not hasattr(policy, "predict"):
        return policy
    state = None

    def act(obs: Any) -> Any:
        nonlocal state
        action, state = policy.predict(as_seen_by(policy, obs), state, deterministic=deterministic)
        # Some envs use the action as a key, which an array cannot be.
        return int(action) if isinstance(env.action_space, gym.spaces.Discrete) else action

    return act


def _record(act: Callable[[Any], Any], env: gym.Env, seed: int | None) -> Episode:
    obs, _ = env.reset(seed=seed)
    observations, rewards = [deepcopy(obs)], []
    for _step in range(MAX_EPISODE_STEPS):
        obs, reward, terminated, truncated, _ = env.step(act(obs))
        observations.append(deepcopy(obs))
        rewards.append(float(reward))
        if terminated or truncated:
            return Episode(observations, rewards, bool(terminated))
    raise RuntimeError(
        f"An episode has not ended after {MAX_EPISODE_STEPS:,} steps. Wrap the env in gymnasium.wrappers.TimeLimit."
    )
