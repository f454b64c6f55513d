"""Scoring a policy on fixed episodes, many at a time."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np
from gymnasium.vector.utils import concatenate, create_empty_array

# Far from the small seeds that people train with.
FIRST_EPISODE_SEED = 1_000_000


class Episodes(NamedTuple):
    returns: np.ndarray
    lengths: np.ndarray
    last_infos: list[dict[str, Any]]


def episode_seeds(count: int) -> range:
    return range(FIRST_EPISODE_SEED, FIRST_EPISODE_SEED + count)


def play(model: Any, make_env: Callable[[], gym.Env], seeds: Sequence[int], n_envs: int = 50) -> Episodes:
    """Play one greedy episode per seed, with anything that has SB3's ``predict``.

    As in ``evaluate_policy``, a ``Monitor``'s return counts, if there is one: it is free of reward shaping.

    :param n_envs: Episodes at a time. Many make choosing actions cheap. A recurrent policy needs 1, and so does an
        exact match with ``evaluate_policy``, because torch rounds differently at each batch size.
    """
    played = Episodes(np.zeros(len(seeds)), np.zeros(len(seeds), dtype=int), [{}] * len(seeds))
    envs = [make_env() for _ in seeds[:n_envs]]
    space, state = envs[0].observation_space, None
    waiting = iter(range(len(envs), len(seeds)))
    running = [(episode, env, env.reset(seed=seeds[episode])[0]) for episode, env in enumerate(envs)]
    while running:
        empty: Any = create_empty_array(space, len(running))
        batch = concatenate(space, [obs for _, _, obs in running], empty)
        actions, state = model.predict(batch, state, deterministic=True)
        stepping, running = running, []
        for (episode, env, _), action in zip(stepping, actions, strict=True):
            obs, reward, terminated, truncated, info = env.step(action)
            played.returns[episode] += float(reward)
            played.lengths[episode] += 1
            if not (terminated or truncated):
                running.append((episode, env, obs))
                continue
            played.last_infos[episode], state = info, None
            if "episode" in info:
                played.returns[episode] = info["episode"]["r"]
            if (following := next(waiting, None)) is not None:
                running.append((following, env, env.reset(seed=seeds[following])[0]))
    for env in envs:
        env.close()
    return played
