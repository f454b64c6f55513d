"""Scoring a policy on fixed episodes, many at a time."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np
from gymnasium.vector.utils import concatenate, create_empty_array

# Far from the small seeds that people train with.
FIRST_EPISODE_SEED = 1_000_000
# Enough to make choosing actions cheap beside stepping the envs.
MAX_ENVS = 50


class Episodes(NamedTuple):
    returns: np.ndarray
    lengths: np.ndarray


def episode_seeds(count: int) -> range:
    return range(FIRST_EPISODE_SEED, FIRST_EPISODE_SEED + count)


def play(model: Any, make_env: Callable[[], gym.Env], seeds: Sequence[int]) -> Episodes:
    """Play one greedy episode per seed, with anything that has SB3's ``predict``."""
    returns, lengths = np.zeros(len(seeds)), np.zeros(len(seeds), dtype=int)
    envs = [make_env() for _ in seeds[:MAX_ENVS]]
    space = envs[0].observation_space
    waiting = iter(range(len(envs), len(seeds)))
    running = [(episode, env, env.reset(seed=seeds[episode])[0]) for episode, env in enumerate(envs)]
    while running:
        empty: Any = create_empty_array(space, len(running))
        batch = concatenate(space, [obs for _, _, obs in running], empty)
        actions, _ = model.predict(batch, deterministic=True)
        stepping, running = running, []
        for (episode, env, _), action in zip(stepping, actions, strict=True):
            obs, reward, terminated, truncated, _ = env.step(action)
            returns[episode] += float(reward)
            lengths[episode] += 1
            if not (terminated or truncated):
                running.append((episode, env, obs))
            elif (following := next(waiting, None)) is not None:
                running.append((following, env, env.reset(seed=seeds[following])[0]))
    for env in envs:
        env.close()
    return Episodes(returns, lengths)
