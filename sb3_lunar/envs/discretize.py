"""Turning a Box observation into one state number, for tabular methods."""

import math
from bisect import bisect
from collections.abc import Sequence

import gymnasium as gym
import numpy as np
from gymnasium import spaces
from gymnasium.utils import RecordConstructorArgs

from sb3_lunar.checks import check_number


class Discretize(gym.ObservationWrapper, RecordConstructorArgs):
    """Numbers the cells of a grid whose lines you place.

    Gymnasium's ``DiscretizeObservation`` spaces them evenly over the declared bounds. The lander's bounds are so wide
    that nearly every flight would stay in a few cells.

    :param edges: For each entry of the flattened observation, the rising values that part its cells. An entry with
        none is ignored.
    """

    def __init__(self, env: gym.Env, edges: Sequence[Sequence[float]]) -> None:
        space = env.observation_space
        if not isinstance(space, spaces.Box) or len(edges) != space.low.size:
            raise ValueError(f"edges needs one list for each entry of a Box, but has {len(edges)} for {space}")
        for entry in edges:
            for edge in entry:
                check_number("Each of edges", edge)
            if sorted(set(entry)) != list(entry):
                raise ValueError(f"Each list in edges must rise, unlike {entry}")
        RecordConstructorArgs.__init__(self, edges=edges)
        super().__init__(env)
        self.edges = [list(entry) for entry in edges]
        self.observation_space = spaces.Discrete(math.prod(len(entry) + 1 for entry in edges))

    def observation(self, observation: np.ndarray) -> int:
        state = 0
        for value, edges in zip(observation.ravel().tolist(), self.edges, strict=True):
            state = state * (len(edges) + 1) + bisect(edges, value)
        return state
