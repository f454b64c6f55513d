import pickle

import numpy as np
import pytest
from gymnasium import spaces
from sb3_contrib import QRDQN
from stable_baselines3 import DQN

from sb3_lunar import PERDQN, PrioritizedReplayBuffer
from tests.toys import VECTOR, Chain, add_step


def filled(priorities, capacity=None, n_envs=1, alpha=1.0, **kwargs):
    np.random.seed(0)
    count = len(priorities)
    buffer = PrioritizedReplayBuffer(
        capacity or count, VECTOR, spaces.Discrete(2), "cpu", n_envs, alpha=alpha, **kwargs
    )
    for first in range(0, count, n_envs):
        add_step(buffer, first + np.arange(n_envs))
    buffer.update_priorities(np.arange(count), priorities)
    return buffer


def frequencies(buffer, draws=100_000):
    drawn = buffer.sample(draws).observations.flatten().long().numpy()
    return np.bincount(drawn, minlength=buffer.n_transitions) / draws


@pytest.mark.parametrize(("mode", "expected"), [("proportional", [1 / 4, 3 / 4]), ("rank", [1 / 3, 2 / 3])])
def test_each_env_of_a_row_has_its_own_priority(mode, expected):
    assert frequencies(filled([1, 3], n_envs=2, mode=mode)) == pytest.approx(expected, abs=0.005)


@pytest.mark.parametrize(("beta", "expected"), [(1.0, 1 / 3), (0.5, 3**-0.5)])
def test_importance_weights(beta, expected):
    batch = filled([1, 3], beta=beta).sample(8)
    assert batch.weights.flatten().numpy() == pytest.approx(np.where(batch.indices == 0, 1, expected))


def test_a_new_item_gets_the_highest_priority_with_alpha_applied_once():
    buffer = filled([1, 9], capacity=3, alpha=0.5)
    add_step(buffer, 2)
    assert frequencies(buffer) == pytest.approx([1 / 7, 3 / 7, 3 / 7], abs=0.005)


def test_an_overwritten_item_loses_its_priority():
    buffer = filled([1, 2, 4])
    buffer.update_priorities([2], [1])
    add_step(buffer, 0)
    assert buffer.priorities.tolist() == [4, 2, 1]


@pytest.mark.parametrize("mode", ["proportional", "rank"])
@pytest.mark.parametrize(("capacity", "count"), [(1, 1), (3, 2), (3, 3), (1000, 10), (100_000, 10)])
def test_frequencies_match_in_a_part_full_buffer(mode, capacity, count):
    priorities = np.arange(1.0, count + 1)
    weights = priorities if mode == "proportional" else 1 / priorities[::-1]
    assert frequencies(filled(priorities, capacity, mode=mode)) == pytest.approx(weights / weights.sum(), abs=0.005)


def test_ranks_in_a_large_buffer_are_close_and_follow_updates():
    priorities = np.random.default_rng(0).permutation(20_000) + 1.0
    buffer = filled(priorities, n_envs=100, mode="rank")
    assert buffer.tree.weights[:20_000] == pytest.approx(1 / (20_001 - priorities), rel=0.02)
    buffer.update_priorities([0, 1], [1e9, 0])
    assert buffer.tree.weights[:2] == pytest.approx([1, 1 / 20_000])


def test_priorities_of_zero_can_still_be_drawn():
    assert frequencies(filled([0, 0])) == pytest.approx([0.5, 0.5], abs=0.005)


@pytest.mark.parametrize("bad", [np.nan, np.inf, -1])
def test_a_bad_priority_is_refused_and_changes_nothing(bad):
    buffer = filled([1, 3])
    with pytest.raises(ValueError, match="finite"):
        buffer.update_priorities([0, 1], [5, bad])
    assert (buffer.tree.weights.tolist(), buffer.max_priority) == ([1, 3], 3)


def test_an_empty_slot_cannot_be_given_a_priority():
    with pytest.raises(IndexError):
        filled([1, 3], capacity=5).update_priorities([2], [1])


def test_beta_rises_to_one_and_no_further():
    buffer, betas = filled([1], beta=0.4), []
    for remaining in (1, 0.5, 0, -0.1):
        buffer.anneal(remaining)
        betas.append(buffer.beta)
    assert betas == pytest.approx([0.4, 0.7, 1, 1])


@pytest.mark.parametrize("cls", [DQN, QRDQN])
def test_an_algorithm_that_updates_no_priorities_is_stopped(cls):
    model = cls("MlpPolicy", Chain(), replay_buffer_class=PrioritizedReplayBuffer, learning_starts=0, buffer_size=99)
    with pytest.raises(RuntimeError, match="never updated"):
        model.learn(8)


def test_it_is_stopped_on_a_buffer_that_another_algorithm_filled_too():
    model = DQN("MlpPolicy", Chain(), learning_starts=0, buffer_size=99)
    model.replay_buffer = pickle.loads(
        pickle.dumps(PERDQN("MlpPolicy", Chain(), buffer_size=99).learn(120).replay_buffer)
    )
    with pytest.raises(RuntimeError, match="never updated"):
        model.learn(8)
