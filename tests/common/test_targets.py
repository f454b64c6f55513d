import pytest
import torch as th
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import norm

from sb3_lunar.common import targets


def test_dueling_centres_each_samples_own_advantages():
    q_values = targets.dueling(th.tensor([[1.0], [50.0]]), th.tensor([[1.0, 3.0], [-90.0, 10.0]]))
    assert q_values.tolist() == [[0, 2], [0, 100]]


@pytest.mark.parametrize("shape", [(2,), (2, 1)])
def test_importance_weights_do_not_broadcast(shape):
    assert targets.weighted_mean(th.tensor([2.0, 4.0]).view(shape), th.tensor([[1.0], [0.5]])) == 2.0


def test_action_gap_is_zero_for_the_best_action():
    gaps = targets.action_gap(th.tensor([[1.0, 4.0], [1.0, 4.0]]), th.tensor([[0], [1]]))
    assert gaps.tolist() == [[3], [0]]


@pytest.mark.parametrize(("reward", "expected"), [(0, [0, 1, 0]), (0.25, [0, 0.75, 0.25]), (5, [0, 0, 1])])
def test_projection_of_a_terminal_reward(reward, expected):
    atoms = th.tensor([-1.0, 0.0, 1.0])
    values = targets.td_target(th.tensor([[float(reward)]]), th.zeros(1, 1), atoms)
    projected = targets.categorical_projection(values, th.tensor([[0.2, 0.3, 0.5]]), atoms)
    assert projected[0].tolist() == pytest.approx(expected)


@given(st.integers(2, 300), st.integers(1, 70), st.floats(0.01, 1e4), st.integers(0, 1000))
def test_mass_sums_to_one(n_atoms, batch, scale, seed):
    th.manual_seed(seed)
    atoms, rewards = th.linspace(-10, 30, n_atoms), scale * th.randn(batch, 1)
    values = targets.td_target(rewards, th.rand(batch, 1), atoms)
    projected = targets.categorical_projection(values, th.randn(batch, n_atoms).softmax(1), atoms)
    for masses in (projected, targets.gaussian_histogram(rewards, atoms)):
        assert masses.min() >= 0
        th.testing.assert_close(masses.sum(1), th.ones(batch))


def test_projection_keeps_the_mean_inside_the_range():
    atoms, values, masses = th.linspace(0, 10, 6), th.tensor([[1.0, 4.5, 9.9]]), th.tensor([[0.5, 0.25, 0.25]])
    assert (targets.categorical_projection(values, masses, atoms) @ atoms).item() == pytest.approx(4.1)


def test_histogram_is_a_gaussian_of_three_quarters_of_a_bin():
    atoms = th.linspace(0, 20, 11)
    gaussian = norm(9.3, 1.5)
    expected = gaussian.cdf(atoms + 1) - gaussian.cdf(atoms - 1)
    assert targets.gaussian_histogram(th.tensor([[9.3]]), atoms)[0].numpy() == pytest.approx(expected, abs=1e-6)
