"""Value heads: what a network's outputs for one action mean, and how they are trained."""

from abc import ABC, abstractmethod
from collections.abc import Callable

import torch as th
from sb3_contrib.common.utils import quantile_huber_loss
from torch import Tensor, nn
from torch.nn import functional as F

from sb3_lunar.checks import check_choice, check_integer, check_number
from sb3_lunar.common.targets import categorical_projection, gaussian_histogram, td_target

MAX_OUTPUTS = 10_000


class Head(nn.Module, ABC):
    """Reads ``size`` outputs per action. Outputs are shaped (batch, size), and per-sample numbers (batch, 1)."""

    size: int

    @abstractmethod
    def mean(self, outputs: Tensor) -> Tensor:
        """The expected return. (..., size) -> (...)."""

    @abstractmethod
    def targets(self, rewards: Tensor, discounts: Tensor, next_outputs: Tensor) -> Tensor:
        """What ``losses`` compares outputs with, given the target network's outputs for the next action."""

    @abstractmethod
    def losses(self, outputs: Tensor, targets: Tensor) -> Tensor:
        """One loss per sample."""

    def priorities(self, td_errors: Tensor, losses: Tensor, targets: Tensor) -> Tensor:
        return td_errors


class ScalarHead(Head):
    """DQN's single value and Huber loss."""

    size = 1

    def mean(self, outputs: Tensor) -> Tensor:
        return outputs.squeeze(-1)

    def targets(self, rewards: Tensor, discounts: Tensor, next_outputs: Tensor) -> Tensor:
        return td_target(rewards, discounts, next_outputs)

    def losses(self, outputs: Tensor, targets: Tensor) -> Tensor:
        return F.smooth_l1_loss(outputs, targets, reduction="none")


class QuantileHead(ScalarHead):
    """QR-DQN (Dabney et al., 2018)."""

    def __init__(self, n_quantiles: int) -> None:
        super().__init__()
        check_integer("n_quantiles", n_quantiles, 1, MAX_OUTPUTS)
        self.size = n_quantiles

    def mean(self, outputs: Tensor) -> Tensor:
        return outputs.mean(-1)

    def losses(self, outputs: Tensor, targets: Tensor) -> Tensor:
        # sb3-contrib's loss averages over its batch, so each sample is given a batch of its own.
        return th.vmap(quantile_huber_loss)(outputs.unsqueeze(1), targets.unsqueeze(1))


class AtomHead(Head):
    """Logits over evenly spaced returns, the atoms. With no range given, the atoms start tiny and are widened."""

    atoms: Tensor
    # Atoms kept beyond each end of the range.
    padding = 0

    def __init__(self, n_atoms: int, v_min: float | None, v_max: float | None) -> None:
        super().__init__()
        check_integer("n_atoms", n_atoms, 2, MAX_OUTPUTS)
        self.size = n_atoms
        self.padding = min(self.padding, n_atoms // 8)
        self.adaptive = v_min is None and v_max is None
        if v_min is None or v_max is None:
            if not self.adaptive:
                raise ValueError("Give both v_min and v_max, or neither to have the range fitted to the returns")
            v_min, v_max = -1e-6, 1e-6
        check_number("v_min", v_min)
        check_number("v_max", v_max)
        if v_min >= v_max:
            raise ValueError(f"v_min must be below v_max, but they are {v_min} and {v_max}")
        self.register_buffer("atoms", self.atoms_for(v_min, v_max))

    def atoms_for(self, low: float, high: float) -> Tensor:
        margin = self.padding * (high - low) / (self.size - 1 - 2 * self.padding)
        return th.linspace(low - margin, high + margin, self.size)

    @property
    def value_range(self) -> tuple[float, float]:
        atoms = self.atoms.tolist()
        return atoms[self.padding], atoms[-1 - self.padding]

    def mean(self, outputs: Tensor) -> Tensor:
        return outputs.softmax(-1) @ self.atoms

    def reach(self, values: Tensor, discounts: Tensor, next_outputs: Tensor) -> tuple[Tensor, Tensor]:
        """The lowest and highest return that the targets for these TD values need atoms for."""
        return values.amin(), values.amax()

    def losses(self, outputs: Tensor, targets: Tensor) -> Tensor:
        return F.cross_entropy(outputs, targets, reduction="none")


class CategoricalHead(AtomHead):
    """C51 (Bellemare et al., 2017): learns the whole distribution of the return."""

    def targets(self, rewards: Tensor, discounts: Tensor, next_outputs: Tensor) -> Tensor:
        return categorical_projection(td_target(rewards, discounts, self.atoms), next_outputs.softmax(-1), self.atoms)

    def reach(self, values: Tensor, discounts: Tensor, next_outputs: Tensor) -> tuple[Tensor, Tensor]:
        # Two standard deviations to either side, because clipping a distribution's tail would shift its mean.
        masses = next_outputs.softmax(-1)
        deviations = self.atoms - (masses @ self.atoms).unsqueeze(1)
        spread = 2 * discounts * (masses * deviations.square_()).sum(1, keepdim=True).sqrt_()
        return (values - spread).amin(), (values + spread).amax()

    def priorities(self, td_errors: Tensor, losses: Tensor, targets: Tensor) -> Tensor:
        """The KL divergence, as in Rainbow: the cross-entropy less the target's own entropy."""
        return (losses + (targets * targets.clamp(min=1e-12).log_()).sum(1, keepdim=True)).clamp_(min=0)


class HistogramHead(AtomHead):
    """HL-Gauss (Imani and White, 2018): learns the expected return, with a classification loss."""

    # Room for the Gaussian's tails, without which values near the ends would be pulled inwards.
    padding = 2

    def targets(self, rewards: Tensor, discounts: Tensor, next_outputs: Tensor) -> Tensor:
        return gaussian_histogram(td_target(rewards, discounts, self.mean(next_outputs).unsqueeze(1)), self.atoms)


def make_head(name: str, n_atoms: int, v_min: float | None, v_max: float | None, n_quantiles: int) -> Head:
    makers: dict[str, Callable[[], Head]] = {
        "scalar": ScalarHead,
        "categorical": lambda: CategoricalHead(n_atoms, v_min, v_max),
        "histogram": lambda: HistogramHead(n_atoms, v_min, v_max),
        "quantile": lambda: QuantileHead(n_quantiles),
    }
    check_choice("head", name, makers)
    return makers[name]()
