"""A network for state values of any size."""

from collections.abc import Sequence

import torch as th
from torch import Tensor, nn

from sb3_lunar.common.layers import Mlp


class StateValueNetwork(nn.Module):
    """Works in standard units inside, so that one learning rate suits returns of 0.1 and of 10,000."""

    centre: Tensor
    unit: Tensor

    def __init__(self, n_features: int, net_arch: Sequence[int], activation_fn: type[nn.Module], layer_norm: bool):
        super().__init__()
        self.mlp = Mlp(n_features, net_arch, 1, activation_fn, layer_norm)
        self.register_buffer("centre", th.zeros(()))
        self.register_buffer("unit", th.zeros(()))

    def forward(self, features: Tensor) -> Tensor:
        """One value per row. It is 0 until the network has been calibrated."""
        return th.addcmul(self.centre, self.unit, self.mlp(features).view(-1))

    @th.no_grad()
    def calibrate(self, returns: Tensor) -> None:
        """Take the units from the first returns seen, and enlarge them, keeping the values, if later ones need it."""
        if not self.unit:
            self.centre.copy_(returns.mean())
        spread = (returns - self.centre).square().mean().sqrt().clamp(min=1e-3 * self.centre.abs() + 1e-8)
        if spread > self.unit:
            for param in list(self.mlp)[-1].parameters():
                param.mul_(self.unit / spread)
            self.unit.copy_(spread)

    def loss(self, features: Tensor, targets: Tensor) -> Tensor:
        return ((self(features) - targets) / self.unit).square().mean()
