"""Sampling in proportion to weights that keep changing."""

import numpy as np

# A wide, shallow tree: NumPy's cost is per call, and a level costs a few calls however wide it is.
_FAN_OUT = 16
_MAX_TOP_NODES = 4096
_ONES = np.ones(_FAN_OUT)
_RUNNING_SUM = np.triu(np.ones((_FAN_OUT, _FAN_OUT)))


class SumTree:
    """Holds ``capacity`` weights, all zero at first.

    Invariant: each node is the sum of its children. Sums are recomputed from the children and never adjusted by a
    difference, so rounding errors do not build up and a repeated index does no harm.
    """

    def __init__(self, capacity: int) -> None:
        depth, top_nodes = 0, capacity
        while top_nodes > _MAX_TOP_NODES:
            depth, top_nodes = depth + 1, -(-top_nodes // _FAN_OUT)
        self.levels = [np.zeros(top_nodes * _FAN_OUT**level) for level in range(depth + 1)]

    @property
    def weights(self) -> np.ndarray:
        return self.levels[-1]

    @property
    def total(self) -> float:
        return float(self.levels[0].sum())

    def set(self, indices: np.ndarray, weights: np.ndarray | float) -> None:
        """Give leaves new weights, which must be finite and not negative."""
        children = self.weights
        children[indices] = weights
        for parents in self.levels[-2::-1]:
            indices = indices // _FAN_OUT
            parents[indices] = children.reshape(-1, _FAN_OUT).take(indices, axis=0) @ _ONES
            children = parents

    def fill(self, weights: np.ndarray) -> None:
        """Set the first ``len(weights)`` leaves, in linear time and with no copies."""
        children = self.weights
        children[: len(weights)] = weights
        for parents in self.levels[-2::-1]:
            children = np.matmul(children.reshape(-1, _FAN_OUT), _ONES, out=parents)

    def sample(self, count: int) -> np.ndarray:
        """Draw leaves, in random order, one from each of ``count`` equal slices of the total."""
        # Shares lie in (0, 1], so the first running sum to reach one never belongs to a weight of zero.
        shares = 1 - np.random.random((len(self.levels), count))
        running = self.levels[0].cumsum()
        nodes = running.searchsorted((np.arange(count) + shares[0]) / count * running[-1])
        for level, share in zip(self.levels[1:], shares[1:], strict=True):
            running = level.reshape(-1, _FAN_OUT).take(nodes, axis=0) @ _RUNNING_SUM
            nodes = nodes * _FAN_OUT + (running >= (share * running[:, -1])[:, None]).argmax(axis=1)
        np.random.shuffle(nodes)
        return nodes
