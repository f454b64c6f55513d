"""Prioritized experience replay (Schaul et al., 2016)."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from stable_baselines3.common.type_aliases import Schedule

from sb3_lunar.checks import check_choice, check_number, check_schedule
from sb3_lunar.common.replay import MultiStepReplayBuffer
from sb3_lunar.common.sum_tree import SumTree

# Keeps a transition with no error from never being seen again.
MIN_PRIORITY = 1e-6
# Ranks are exact up to this many transitions. Past it they are read from a table of this size.
RANK_TABLE_SIZE = 1024


class PrioritizedReplayBuffer(MultiStepReplayBuffer):
    """Samples transitions by priority, and gives the importance weights that undo the bias.

    The algorithm must pass each sample's ``indices`` and errors to ``update_priorities``, and weigh its loss by the
    sample's ``weights``. Under one that does not, such as SB3's own DQN, sampling raises an error.

    :param alpha: How much priorities count. 0 is uniform sampling.
    :param beta: The strength of the importance weights at the start; it rises linearly to 1. Or a schedule.
    :param mode: "proportional" samples by priority ** alpha, "rank" by (1 / rank) ** alpha.
    """

    def __init__(
        self, *args: Any, alpha: float = 0.5, beta: float | Schedule = 0.4, mode: str = "proportional", **kwargs: Any
    ) -> None:
        check_number("The priority exponent alpha", alpha, 0, 1)
        check_schedule("The importance exponent beta", beta, 0, 1)
        check_choice("The priority mode", mode, ("proportional", "rank"))
        super().__init__(*args, **kwargs)
        self.alpha = alpha
        self.mode = mode
        self.beta_schedule = beta
        self.anneal(progress_remaining=1.0)
        self.priorities_are_updated = False
        self.reset()

    def reset(self) -> None:
        super().reset()
        self.tree = SumTree(self.rewards.size)
        self.max_priority = 1.0
        self.mean_updated_priority = 1.0
        self._priorities = np.zeros(self.rewards.size)
        self._new_rows = 0
        self._was_sampled = False
        self._rank_floors = np.zeros(1)
        self._rank_weights = np.ones(1)
        self._changes_since_ranking = 0

    @property
    def priorities(self) -> np.ndarray:
        """The priority of each stored transition, by index."""
        self._admit_new_rows()
        return self._priorities[: self.n_transitions]

    def anneal(self, progress_remaining: float) -> None:
        """Set ``beta`` for this point of training."""
        remaining, schedule = max(progress_remaining, 0.0), self.beta_schedule
        self.beta = schedule(remaining) if callable(schedule) else 1 - remaining * (1 - schedule)

    def take_settings(self, other: Self) -> None:
        super().take_settings(other)
        self.beta_schedule = other.beta_schedule
        if (self.alpha, self.mode) != (other.alpha, other.mode):
            priorities = self.priorities
            self.alpha, self.mode = other.alpha, other.mode
            if len(priorities):
                self._set_priorities(np.arange(len(priorities)), priorities)

    def add(self, *args: Any, **kwargs: Any) -> None:
        super().add(*args, **kwargs)
        self._new_rows += 1

    def update_priorities(self, indices: ArrayLike, priorities: ArrayLike) -> None:
        """Set priorities, such as absolute TD errors, for the ``indices`` of a sample."""
        indices, priorities = np.ravel(indices), np.ravel(priorities).astype(np.float64)
        if len(indices) != len(priorities):
            raise ValueError(f"Got {len(priorities)} priorities for {len(indices)} indices")
        highest = float(priorities.max())
        if not (priorities.min() >= 0 and highest < np.inf):
            raise ValueError("Priorities must be finite and not negative, but got a NaN, infinite or negative one")
        if indices.min() < 0 or indices.max() >= self.n_transitions:
            raise IndexError(f"Indices must be those of the {self.n_transitions} stored transitions")
        self._admit_new_rows()
        self._set_priorities(indices, np.maximum(priorities, MIN_PRIORITY))
        self.max_priority = max(self.max_priority, highest)
        self.mean_updated_priority = float(priorities.sum()) / len(priorities)
        self.priorities_are_updated = True

    def _draw(self, count: int) -> tuple[np.ndarray, np.ndarray]:
        if self._was_sampled and self._new_rows and not self.priorities_are_updated:
            raise RuntimeError(
                "PrioritizedReplayBuffer is sampled but its priorities are never updated, so it would sample "
                "uniformly. SB3's own algorithms do not update them: use sb3_lunar.PERDQN or Rainbow(prioritized=True)."
            )
        self._was_sampled = True
        self._admit_new_rows()
        indices = self.tree.sample(count)
        sampled = self.tree.weights.take(indices)
        return indices, (sampled.min() / sampled).astype(np.float32) ** self.beta

    def _admit_new_rows(self) -> None:
        """Give the rows added since the last call the highest priority: one tree update, however many they are."""
        if self._new_rows:
            first_row = self.pos - min(self._new_rows, self.buffer_size)
            indices = np.arange(first_row * self.n_envs, self.pos * self.n_envs) % self.rewards.size
            self._new_rows = 0
            self._set_priorities(indices, self.max_priority)

    def _set_priorities(self, indices: np.ndarray, priorities: np.ndarray | float) -> None:
        self._priorities[indices] = priorities
        if self.mode == "proportional":
            self.tree.set(indices, priorities**self.alpha)
            return
        # Sorting once per buffer's worth of changes keeps its cost per change constant.
        self._changes_since_ranking += len(indices)
        if self._changes_since_ranking + RANK_TABLE_SIZE >= self.n_transitions:
            self._rank_all()
        else:
            self.tree.set(indices, self._weigh_by_rank(priorities))

    def _rank_all(self) -> None:
        """Tabulate the lowest priority that earns each rank, at ranks that thin out geometrically."""
        count = self.n_transitions
        if count <= RANK_TABLE_SIZE:
            ranks = np.arange(count, 0, -1)
        else:
            ranks = np.geomspace(count, 1, RANK_TABLE_SIZE).round().astype(int)
        self._rank_floors = np.sort(self.priorities)[count - ranks]
        self._rank_floors[0] = 0
        self._rank_weights = (1 / ranks) ** self.alpha
        self.tree.fill(self._weigh_by_rank(self.priorities))
        self._changes_since_ranking = 0

    def _weigh_by_rank(self, priorities: np.ndarray | float) -> np.ndarray:
        return np.asarray(self._rank_weights[self._rank_floors.searchsorted(priorities, side="right") - 1])

    def __getstate__(self) -> dict[str, Any]:
        # Whichever algorithm loads this buffer has to show anew that it updates priorities.
        state = {**self.__dict__, "priorities_are_updated": False, "_was_sampled": False}
        # A lambda cannot be pickled, and the model that loads the buffer brings its own schedule.
        return {**state, "beta_schedule": self.beta} if callable(self.beta_schedule) else state
