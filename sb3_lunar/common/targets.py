"""The equations of value learning, as pure functions of tensors.

One ``discounts`` input covers both terminals and n steps: it is γ to the number of steps taken, or 0 after a terminal.
Per-sample numbers are columns, shaped (batch, 1), as in SB3's replay samples.
"""

import math

import torch as th
from torch import Tensor

# The smoothing that Farebrother et al. (2024) recommend, in bin widths.
HISTOGRAM_SD = 0.75


def td_target(rewards: Tensor, discounts: Tensor, next_values: Tensor) -> Tensor:
    return th.addcmul(rewards, discounts, next_values)


def epsilon_greedy_value[Number: (float, Tensor)](best: Number, mean: Number, epsilon: float) -> Number:
    """A state's expected value under ε-greedy actions, given the best and the mean of its action values."""
    return best + epsilon * (mean - best)


def warmed_gamma(gamma: float, warmth: float) -> float:
    """γ whose horizon, 1 / (1 - γ), grows geometrically from a third of its length, at warmth 0, to all of it, at 1."""
    return gamma if warmth >= 1 else max(1 - (1 - gamma) * 3 ** (1 - warmth), 0.0)


def weighted_mean(losses: Tensor, weights: Tensor) -> Tensor:
    return losses.view(-1).dot(weights.view(-1)) / len(weights)


def dueling(value: Tensor, advantages: Tensor) -> Tensor:
    """Combine (batch, 1, ...) and (batch, actions, ...) so that the mean over actions is the state's value."""
    return advantages + (value - advantages.mean(dim=1, keepdim=True))


def action_gap(q_values: Tensor, actions: Tensor) -> Tensor:
    """How far each action falls short of the best one."""
    return q_values.amax(dim=1, keepdim=True) - q_values.gather(1, actions)


def atom_position(values: Tensor, atoms: Tensor) -> Tensor:
    """The fractional index of each value among evenly spaced atoms, clipped to their range."""
    last = len(atoms) - 1
    return ((values - atoms[0]) * (last / (atoms[-1] - atoms[0]))).clamp_(0, last)


def categorical_projection(values: Tensor, masses: Tensor, atoms: Tensor) -> Tensor:
    """C51's projection: split each mass between the two atoms around its value. (batch, n) -> (batch, atoms)."""
    position = atom_position(values, atoms)
    lower = position.floor().clamp_(max=len(atoms) - 2)
    upper_masses = masses * (position - lower)
    index = lower.long()
    projected = masses.new_zeros(len(masses), len(atoms))
    projected.scatter_add_(1, index, masses - upper_masses)
    projected[:, 1:].scatter_add_(1, index, upper_masses)
    return projected


def gaussian_histogram(values: Tensor, atoms: Tensor) -> Tensor:
    """HL-Gauss: the mass that a Gaussian around each value puts in each atom's bin. (batch, 1) -> (batch, atoms)."""
    edges = th.arange(-0.5, len(atoms), device=atoms.device)
    cumulative = (edges - atom_position(values, atoms)).div_(HISTOGRAM_SD * math.sqrt(2)).erf_()
    return cumulative.diff(dim=1).div_(cumulative[:, -1:] - cumulative[:, :1])
