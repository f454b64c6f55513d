"""Draw three classic comparisons: Monte Carlo and TD, SARSA and Q-learning, and REINFORCE's baselines."""

import argparse
from pathlib import Path

import gymnasium as gym
import matplotlib.pyplot as plt
import numpy as np
import torch as th
from stable_baselines3.common.monitor import Monitor

from sb3_lunar import REINFORCE, SARSA, Episode, QLearning, estimate_values


def walk(rng: np.random.Generator) -> Episode:
    """From the middle of five states, step left or right until off an end. The right end pays 1."""
    states = [3]
    while 0 < states[-1] < 6:
        states.append(states[-1] + int(rng.choice([-1, 1])))
    return Episode(states, [float(state == 6) for state in states[1:]])


def walk_errors(seed: int, **settings: float) -> list[float]:
    rng, errors = np.random.default_rng(seed), []

    def note_error(values) -> None:
        errors.append(np.sqrt(np.mean([(values(state) - state / 6) ** 2 for state in range(1, 6)])))

    estimate_values(episodes=[walk(rng) for _ in range(100)], initial_value=0.5, after_episode=note_error, **settings)
    return errors


def draw_random_walk() -> plt.Figure:
    figure, axes = plt.subplots(figsize=(6, 3), layout="constrained")
    for name, n_steps, alphas in [("Monte Carlo", np.inf, (0.01, 0.03)), ("TD(0)", 1, (0.05, 0.1))]:
        for alpha in alphas:
            runs = [walk_errors(seed, n_steps=n_steps, alpha=alpha) for seed in range(50)]
            axes.plot(np.mean(runs, axis=0), label=f"{name}, α = {alpha}")
    axes.set(title="Five-state random walk, mean of 50 runs", xlabel="Episode", ylabel="RMS error")
    axes.legend()
    return figure


def draw_cliff() -> plt.Figure:
    figure, axes = plt.subplots(figsize=(6, 3), layout="constrained")
    steady = {"gamma": 1, "exploration_initial_eps": 0.1, "exploration_final_eps": 0.1}
    for cls in (SARSA, QLearning):
        runs = []
        for seed in range(10):
            env = Monitor(gym.make("CliffWalking-v1"))
            cls("TabularPolicy", env, 0.5, seed=seed, **steady).learn(15_000)
            runs.append(env.get_episode_rewards()[:400])
        axes.plot(np.convolve(np.mean(runs, axis=0), np.ones(20) / 20, "valid"), label=cls.__name__)
    axes.set(title="CliffWalking, ε = 0.1, mean of 10 runs", xlabel="Episode", ylabel="Return", ylim=(-100, 0))
    axes.legend()
    return figure


def reinforce_run(baseline: str | None, seed: int) -> tuple[np.ndarray, list[float]]:
    """The mean return and the gradient's variance of each batch."""
    env, variances = Monitor(gym.make("CartPole-v1", max_episode_steps=200)), []
    model = REINFORCE("MlpPolicy", env, baseline=baseline, seed=seed)
    for _ in range(40):
        model.learn(1, reset_num_timesteps=False)
        variances.append(model.logger.name_to_value["train/grad_variance"])
    return np.reshape(env.get_episode_rewards(), (-1, model.n_episodes)).mean(axis=1), variances


def draw_baselines() -> plt.Figure:
    figure, (left, right) = plt.subplots(1, 2, figsize=(8, 3), layout="constrained")
    for baseline in (None, "mean", "value"):
        returns, variances = zip(*(reinforce_run(baseline, seed) for seed in range(5)), strict=True)
        left.plot(np.mean(returns, axis=0), label=f"baseline={baseline!r}")
        right.semilogy(np.median(variances, axis=0))
    left.set(title="CartPole, 200 steps, mean of 5 runs", xlabel="Batch of 4 episodes", ylabel="Return")
    right.set(title="Gradient variance, median", xlabel="Batch of 4 episodes")
    left.legend()
    return figure


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    folder.mkdir(parents=True, exist_ok=True)
    th.set_num_threads(1)
    for name, draw in {"random_walk": draw_random_walk, "cliff": draw_cliff, "baselines": draw_baselines}.items():
        draw().savefig(folder / f"{name}.png", dpi=90)


if __name__ == "__main__":
    main()
