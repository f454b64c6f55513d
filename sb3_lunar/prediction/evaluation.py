"""Monte Carlo and TD policy evaluation."""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import gymnasium as gym
import torch as th

from sb3_lunar.checks import check_choice, check_integer, check_number, check_switches
from sb3_lunar.common.returns import ReturnWindow, rewards_to_go
from sb3_lunar.prediction.episodes import Episode, record_episodes
from sb3_lunar.prediction.estimators import Sample, ValueNetwork, ValueTable


def estimate_values(
    policy: Any = None,
    env: gym.Env | None = None,
    *,
    episodes: Iterable[Episode | tuple] | None = None,
    n_episodes: int = 100,
    n_steps: float = math.inf,
    gamma: float = 1.0,
    alpha: float | None = None,
    batch: bool = False,
    approximator: str = "table",
    initial_value: float = 0.0,
    net_arch: Sequence[int] = (64, 64),
    batch_steps: int = 2000,
    observation_space: gym.Space | None = None,
    deterministic: bool = False,
    seed: int | None = None,
    after_episode: Callable[[ValueTable | ValueNetwork], None] | None = None,
) -> ValueTable | ValueNetwork:
    """Estimate a policy's state values. Call the result with an observation to get its value.

    Give a ``policy`` (an SB3 model, or a function from an observation to an action) and an ``env`` to play
    ``n_episodes``, or give recorded ``episodes``. An episode that was cut short ends with the estimate at the cut.

    :param n_steps: Rewards in each target: 1 is TD(0), and infinity is every-visit Monte Carlo.
    :param alpha: The step size. By default 0.1 for a table and 1e-3 for a network.
    :param batch: Fit all the episodes together until the values settle, in place of one pass in order.
    :param approximator: "table" or "network".
    :param initial_value: A table's value for a state before its first update.
    :param batch_steps: A network's gradient steps, with ``batch``.
    :param observation_space: What a network needs to read recorded episodes, if there is no ``env``.
    :param deterministic: Passed to a model's ``predict``.
    :param seed: Seeds the env and the network. The policy draws from its own generators.
    :param after_episode: Called with the estimate after each episode, unless ``batch``.
    """
    if n_steps != math.inf:
        check_integer("n_steps", n_steps, 1)
    check_number("gamma", gamma, 0, 1)
    check_number("initial_value", initial_value)
    check_integer("batch_steps", batch_steps, 1)
    check_switches(batch=batch)
    check_choice("approximator", approximator, ("table", "network"))
    if alpha is None:
        alpha = 0.1 if approximator == "table" else 1e-3
    check_number("alpha", alpha, 0, 1)
    space = observation_space if env is None else env.observation_space
    if approximator == "network" and space is None:
        raise ValueError("A network needs an env or an observation_space")

    if episodes is not None and policy is None:
        recorded = [_checked(Episode(*episode), index) for index, episode in enumerate(episodes)]
    elif episodes is None and policy is not None and env is not None:
        played = record_episodes(policy, env, n_episodes, seed, deterministic)
        recorded = [_checked(episode, index) for index, episode in enumerate(played)]
    else:
        raise ValueError("Give either a policy and an env, or recorded episodes")
    if not recorded:
        raise ValueError("There are no episodes to learn from")

    with th.random.fork_rng(devices=[]):
        if seed is not None:
            th.default_generator.manual_seed(seed)
        values: ValueTable | ValueNetwork
        if approximator == "table":
            values = ValueTable(alpha, initial_value)
        else:
            assert space is not None
            returns = [total for episode in recorded for total in rewards_to_go(episode.rewards, gamma)]
            values = ValueNetwork(space, returns, alpha, net_arch, batch_steps)
        if batch:
            values.fit([sample for episode in recorded for sample in _samples(episode, n_steps, gamma)])
            return values
        for episode in recorded:
            values.update(_samples(episode, n_steps, gamma))
            if after_episode is not None:
                after_episode(values)
        return values


def _checked(episode: Episode, index: int) -> Episode:
    seen, length = len(episode.observations), len(episode.rewards)
    if length == 0 or not (seen == length + 1 or (seen == length and episode.terminated)):
        raise ValueError(
            f"Episode {index} has {seen} observations and {length} rewards. It needs an observation before each "
            "reward, and one more at the end if it was cut short."
        )
    if not all(map(math.isfinite, episode.rewards)):
        raise ValueError(f"Episode {index} has a NaN or infinite reward")
    return episode


def _samples(episode: Episode, n_steps: float, gamma: float) -> list[Sample]:
    """The episode's targets, in the order in which they become known."""
    observations, rewards, terminated = episode
    window, samples = ReturnWindow(n_steps, gamma), []
    for step, reward in enumerate(rewards):
        is_last = step == len(rewards) - 1
        # After a terminal the discount is 0, so any observation will do.
        next_obs = observations[min(step + 1, len(observations) - 1)]
        closed = window.add(observations[step], float(reward), is_last and terminated, is_last)
        samples += [(*each, next_obs) for each in closed]
    return samples
