"""Discounted returns along one episode, as it unfolds."""

from collections.abc import Sequence
from typing import Any

MAX_N_STEPS = 1000


def rewards_to_go(rewards: Sequence[float], gamma: float) -> list[float]:
    returns, total = [], 0.0
    for reward in reversed(rewards):
        total = reward + gamma * total
        returns.append(total)
    returns.reverse()
    return returns


class ReturnWindow:
    """Holds an episode's steps until their n-step returns are known. With an infinite n, that is Monte Carlo."""

    def __init__(self, n_steps: float, gamma: float) -> None:
        self.n_steps = n_steps
        self.gamma = gamma
        self._steps: list[Any] = []
        self._rewards: list[float] = []

    def add(self, step: Any, reward: float, terminated: bool, truncated: bool) -> list[tuple[Any, float, float]]:
        """Take a step, and give ``(step, return, discount)`` for each one whose window it closes.

        A target is the return plus the discount times the value of the state that this step led to.
        """
        steps, rewards = self._steps, self._rewards
        steps.append(step)
        rewards.append(reward)
        length = len(steps)
        if terminated or truncated:
            self._steps, self._rewards = [], []
            discounts = [0.0 if terminated else self.gamma**left for left in range(length, 0, -1)]
            return list(zip(steps, rewards_to_go(rewards, self.gamma), discounts, strict=True))
        if length < self.n_steps:
            return []
        total = rewards_to_go(rewards, self.gamma)[0]
        del rewards[0]
        return [(steps.pop(0), total, self.gamma**length)]
