"""Judging a graph against the float policy that it came from."""

import math
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces

from sb3_lunar.agent import Agent
from sb3_lunar.common.observations import map_observations, select_rows, stack_rows
from sb3_lunar.export.loader import ExportedPolicy
from sb3_lunar.scoring import play

# Apart from the seeds that scores are reported on.
FIRST_CHECK_SEED = 2_000_000
EPISODES_PER_ROUND = 100
# The loss of score that passes by default, as a share of the float score's size or of its sd, whichever is larger.
TOLERANCE = 0.01
# Continuous actions agree if they are this close, as a share of their range.
CLOSE = 0.01
MAX_SAMPLES, MAX_SAMPLE_BYTES = 2_000, 20_000_000


class Verdict(NamedTuple):
    float_score: float
    int8_score: float
    standard_error: float
    episodes: int
    tolerance: float

    @property
    def excess_loss(self) -> float:
        return self.float_score - self.int8_score - self.tolerance

    @property
    def score_held(self) -> bool:
        return self.excess_loss <= 0


class Comparison:
    """Plays both on the same seeds, in rounds, until the answer is clear or ``max_episodes`` are used."""

    def __init__(self, agent: Agent, max_episodes: int, tolerance: float | None) -> None:
        self._agent, self._tolerance = agent, tolerance
        seeds = range(FIRST_CHECK_SEED, FIRST_CHECK_SEED + max_episodes)
        self._rounds = [seeds[first : first + EPISODES_PER_ROUND] for first in range(0, len(seeds), EPISODES_PER_ROUND)]
        sampler = _Sampler(agent)
        self._float_returns = [self._play(sampler, 0)]
        self.observations = stack_rows(sampler.kept)
        self._float_actions = agent.predict(self.observations)[0]

    def agreement(self, policy: ExportedPolicy) -> float:
        """The share of states, among those that the float policy visits, in which both act alike."""
        space, actions = self._agent.policy.action_space, policy.predict(self.observations)[0]
        margin = CLOSE * (space.high - space.low) if isinstance(space, spaces.Box) else 0
        return float((abs(actions - self._float_actions) <= margin).reshape(len(actions), -1).all(1).mean())

    def judge(self, policy: ExportedPolicy) -> Verdict:
        returns = []
        for index in range(len(self._rounds)):
            if index == len(self._float_returns):
                self._float_returns.append(self._play(self._agent, index))
            returns.append(self._play(policy, index))
            verdict = self._verdict(np.concatenate(self._float_returns[: index + 1]), np.concatenate(returns))
            if abs(verdict.excess_loss) >= 2 * verdict.standard_error:
                break
        return verdict

    def _play(self, policy: Any, index: int) -> np.ndarray:
        return play(policy, self._agent.make_env, self._rounds[index]).returns

    def _verdict(self, floats: np.ndarray, ints: np.ndarray) -> Verdict:
        default = TOLERANCE * float(max(abs(floats.mean()), floats.std()))
        error = float((floats - ints).std(ddof=1)) / math.sqrt(len(floats))
        tolerance = default if self._tolerance is None else float(self._tolerance)
        return Verdict(float(floats.mean()), float(ints.mean()), error, len(floats), tolerance)


class _Sampler:
    """Acts as the agent does, and keeps evenly spaced observations, in bounded memory."""

    def __init__(self, agent: Agent) -> None:
        self._agent = agent
        self._limit = int(np.clip(MAX_SAMPLE_BYTES // (4 * _size(agent.policy.observation_space)), 2, MAX_SAMPLES))
        self._stride, self._seen = 1, 0
        self.kept: list[Any] = []

    def predict(self, observations: Any, state: None, deterministic: bool) -> Any:
        actions, _ = self._agent.predict(observations)
        for row in range(-self._seen % self._stride, len(actions), self._stride):
            self.kept.append(map_observations(np.copy, select_rows(observations, row)))
        self._seen += len(actions)
        if len(self.kept) > self._limit:
            self.kept, self._stride = self.kept[::2], 2 * self._stride
        return actions, None


def _size(space: Any) -> int:
    return sum(map(_size, space.values())) if isinstance(space, spaces.Dict) else math.prod(space.shape)
