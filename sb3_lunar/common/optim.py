"""One gradient step with few Python calls, which is where a small network spends its time."""

import inspect
import math
from collections.abc import Iterable, Sequence
from typing import Any

import torch as th
from torch import Tensor


class LeanAdam(th.optim.Adam):
    """torch's fused Adam kernel without the layers around it. Its state dict is ``torch.optim.Adam``'s.

    It runs no optimizer hooks; pass ``optimizer_class=torch.optim.Adam`` for those.
    """

    def __init__(self, params: Iterable[Tensor], **kwargs: Any) -> None:
        super().__init__(params, **{"fused": True, **kwargs})

    # torch's decorator on this method imports its compiler, which adds over half a second to every start.
    add_param_group = inspect.unwrap(th.optim.Adam.add_param_group)

    def step(self) -> None:  # type: ignore[override]
        for group in self.param_groups:
            params = [param for param in group["params"] if param.grad is not None]
            states = [self.state[param] or self._new_state(param, group["amsgrad"]) for param in params]
            steps = [state["step"] for state in states]
            th._foreach_add_(steps, 1)
            kernel = th._fused_adamw_ if group["decoupled_weight_decay"] else th._fused_adam_
            with th.no_grad():
                kernel(
                    params,
                    [param.grad for param in params],
                    [state["exp_avg"] for state in states],
                    [state["exp_avg_sq"] for state in states],
                    [state["max_exp_avg_sq"] for state in states] if group["amsgrad"] else [],
                    steps,
                    lr=group["lr"],
                    beta1=group["betas"][0],
                    beta2=group["betas"][1],
                    weight_decay=group["weight_decay"],
                    eps=group["eps"],
                    amsgrad=group["amsgrad"],
                    maximize=group["maximize"],
                )

    step.hooked = True  # type: ignore[attr-defined]  # Or torch wraps it in its profiler.

    def _new_state(self, param: Tensor, amsgrad: bool) -> dict[str, Tensor]:
        moments = ["exp_avg", "exp_avg_sq", "max_exp_avg_sq"] if amsgrad else ["exp_avg", "exp_avg_sq"]
        self.state[param] = {"step": param.new_zeros(()), **{name: th.zeros_like(param) for name in moments}}
        return self.state[param]


def gradients(losses: Tensor, weights: Tensor, params: Sequence[Tensor]) -> tuple[list[Tensor | None], Tensor]:
    """The gradient of ``(weights * losses).sum()`` for each parameter that has one, and the norm of it all."""
    trained = [param for param in params if param.requires_grad]
    found = iter(th.autograd.grad(losses, trained, weights.view_as(losses), allow_unused=True))
    grads = [next(found) if param.requires_grad else None for param in params]
    # Fused optimizers read a gradient's memory as if it had its parameter's layout.
    grads = [None if grad is None else grad.contiguous() for grad in grads]
    return grads, th.linalg.vector_norm(th.cat([grad.view(-1) for grad in grads if grad is not None]))


def descend(
    optimizer: th.optim.Optimizer,
    params: Sequence[Tensor],
    grads: Sequence[Tensor | None],
    norm: float,
    max_norm: float,
) -> None:
    """Clip the gradients, whose norm is given, and let the optimizer step."""
    if not math.isfinite(norm):
        raise FloatingPointError(
            "The gradient is NaN or infinite, so training stopped before this update. "
            "Check the env's rewards and observations, and the learning rate."
        )
    if norm > max_norm:
        th._foreach_mul_([grad for grad in grads if grad is not None], max_norm / norm)
    for param, grad in zip(params, grads, strict=True):
        param.grad = grad
    optimizer.step()
