import numpy as np
import pytest

from sb3_lunar.common.sum_tree import SumTree


@pytest.mark.parametrize("capacity", [1, 3, 1000, 5000, 100_000])
def test_frequencies_match_and_no_empty_leaf_is_drawn(capacity):
    np.random.seed(0)
    tree, used = SumTree(capacity), np.unique([0, capacity // 3, capacity // 3 + 1, capacity // 2]) % capacity
    used = np.unique(used)
    weights = np.arange(1.0, len(used) + 1)
    tree.set(used, weights)
    drawn, counts = np.unique(tree.sample(50_000), return_counts=True)
    assert drawn.tolist() == used.tolist()
    assert counts / 50_000 == pytest.approx(weights / weights.sum(), abs=0.01)


def test_total_holds_after_a_million_updates_of_very_different_sizes():
    rng, tree = np.random.default_rng(0), SumTree(100_000)
    for _ in range(1000):
        tree.set(rng.integers(100_000, size=1000), 10 ** rng.uniform(-8, 8, 1000))
    assert tree.total == pytest.approx(tree.weights.sum(), rel=1e-12)
    tree.set(np.arange(100_000), 1e-8)
    assert tree.total == pytest.approx(1e-3, rel=1e-9)


def test_a_repeated_index_counts_once():
    tree = SumTree(100_000)
    tree.set(np.array([7, 7, 9]), np.array([1.0, 5.0, 2.0]))
    assert tree.total == tree.weights.sum() == 7


def test_fill_equals_set():
    weights, filled, updated = np.random.default_rng(0).random(90_000), SumTree(100_000), SumTree(100_000)
    filled.fill(weights)
    updated.set(np.arange(90_000), weights)
    for ours, theirs in zip(filled.levels, updated.levels, strict=True):
        np.testing.assert_allclose(ours, theirs)
