"""Fully connected layers: plain, noisy, and stacks of them."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import torch as th
from torch import Tensor, nn
from torch.nn import functional as F

from sb3_lunar.checks import check_integer

# Without AVX-512, oneDNN is slower than the default, MKL.
_USE_ONEDNN = th.backends.mkldnn.is_available() and th.backends.cpu.get_cpu_capability() == "AVX512"
# The number of weights, and of multiplications, from which oneDNN's kernel repays its higher cost per call.
_MANY_WEIGHTS, _MANY_PRODUCTS = 4096, 1_200_000


def _onednn_linear(inputs: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    return th.ops.mkldnn._linear_pointwise.default(inputs, weight, bias, "none", [], "")


class _OneDNNLinear(th.autograd.Function):
    """Gives torch's oneDNN kernel a gradient. On AMD processors with AVX-512 it is twice as fast as MKL."""

    @staticmethod
    def forward(ctx: Any, inputs: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        ctx.save_for_backward(inputs, weight)
        return _onednn_linear(inputs, weight, bias)

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple[Tensor | None, Tensor, Tensor]:
        (grad,), (inputs, weight) = grads, ctx.saved_tensors
        input_grad = _onednn_linear(grad, weight.t()) if ctx.needs_input_grad[0] else None
        return input_grad, _onednn_linear(grad.t(), inputs.t()), grad.sum(0)


def linear(inputs: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    """``F.linear`` on the kernel that suits the size."""
    if th.compiler.is_exporting():
        return F.linear(inputs, weight, bias)
    is_large = weight.numel() >= _MANY_WEIGHTS and inputs.size(0) * weight.numel() >= _MANY_PRODUCTS
    if is_large and _USE_ONEDNN and inputs.is_cpu and inputs.dtype == th.float32:
        return _OneDNNLinear.apply(inputs, weight, bias)
    return F.linear(inputs, weight, bias)


class Linear(nn.Linear):
    def forward(self, inputs: Tensor, noisy: bool = False) -> Tensor:
        return linear(inputs, self.weight, self.bias)


class NoisyLinear(Linear):
    """A layer with learned, factorised Gaussian noise (Fortunato et al., 2018). ``weight`` and ``bias`` are the means.

    Noise is asked for per call and drawn anew each time. It does not follow ``self.training``, because SB3 collects
    in evaluation mode.
    """

    def __init__(self, in_features: int, out_features: int, noise_scale: float = 0.5) -> None:
        super().__init__(in_features, out_features)
        sigma = noise_scale / math.sqrt(in_features)
        self.weight_sigma = nn.Parameter(th.full_like(self.weight, sigma))
        self.bias_sigma = nn.Parameter(th.full_like(self.bias, sigma))

    def forward(self, inputs: Tensor, noisy: bool = False) -> Tensor:
        weight: Tensor = self.weight
        bias: Tensor = self.bias
        if noisy:
            normal = th.randn(self.in_features + self.out_features, device=weight.device)
            in_noise, out_noise = normal.abs().sqrt_().copysign_(normal).tensor_split([self.in_features])
            weight = th.addcmul(weight, self.weight_sigma, th.outer(out_noise, in_noise))
            bias = th.addcmul(bias, self.bias_sigma, out_noise)
        return linear(inputs, weight, bias)


class Scale(nn.Module):
    """Multiplies features by fixed factors, which repeat if the features are several stacked observations."""

    factors: Tensor

    def __init__(self, factors: Sequence[float] | float, n_features: int) -> None:
        super().__init__()
        once = th.tensor(factors, dtype=th.float32).view(-1)
        if not (len(once) and n_features % len(once) == 0 and once.isfinite().all()):
            raise ValueError(f"input_scale must be finite numbers that fit the {n_features} features, not {factors}")
        self.register_buffer("factors", once.repeat(n_features // len(once)), persistent=False)

    def forward(self, features: Tensor) -> Tensor:
        return features * self.factors


class FittedScale(Scale):
    """Divides each feature by its typical size, E[x²] / E|x|, which it estimates as training goes.

    Unlike a standard deviation, that size ignores zeros, so a flag that is seldom set is not blown up.
    """

    moments: Tensor

    def __init__(self, n_features: int) -> None:
        super().__init__(1.0, n_features)
        self.register_buffer("factors", self.factors)  # Unlike fixed ones, these are saved.
        self.register_buffer("moments", th.zeros(2, n_features))

    def fit(self, features: Tensor, rate: float) -> None:
        sizes = features.abs()
        self.moments.lerp_(th.stack((sizes, sizes * sizes)).mean(1), rate)
        # A feature that has only ever been 0 keeps a factor of 1.
        th.div(*(self.moments + 1e-20), out=self.factors)


def make_scale(factors: Sequence[float] | float | str | None, n_features: int) -> nn.Module:
    if isinstance(factors, str):
        if factors != "auto":
            raise ValueError(f'input_scale must be numbers or "auto", not {factors!r}')
        return FittedScale(n_features)
    return nn.Identity() if factors is None else Scale(factors, n_features)


def check_widths(name: str, widths: Any) -> None:
    if not isinstance(widths, Sequence):
        raise ValueError(f"{name} must be a list of widths, such as [64, 64], not {widths!r}")
    for width in widths:
        check_integer(f"Each width in {name}", width, 1)


class Mlp(nn.Sequential):
    """Hidden layers, then an output layer if ``output_dim`` is given. Its state dict is that of SB3's MLPs."""

    def __init__(
        self,
        input_dim: int,
        net_arch: Sequence[int],
        output_dim: int | None,
        activation_fn: type[nn.Module],
        layer_norm: bool = False,
        make_linear: Callable[[int, int], Linear] = Linear,
    ) -> None:
        super().__init__()
        check_widths("net_arch", net_arch)
        if not callable(activation_fn):
            raise ValueError(
                f"activation_fn must be a class, not {activation_fn!r}. "
                'In a zoo file, write policy_kwargs: "dict(activation_fn=nn.Tanh)".'
            )
        for width in net_arch:
            self.append(make_linear(input_dim, width))
            if layer_norm:
                self.append(nn.LayerNorm(width))
            self.append(nn.ReLU(inplace=True) if activation_fn is nn.ReLU else activation_fn())
            input_dim = width
        if output_dim is not None:
            self.append(make_linear(input_dim, output_dim))
        self.output_dim = output_dim or input_dim

    def forward(self, features: Tensor, noisy: bool = False) -> Tensor:
        for layer in self:
            features = layer(features, noisy) if isinstance(layer, Linear) else layer(features)
        return features
