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


def descend(
    optimizer: th.optim.Optimizer, params: Sequence[Tensor], losses: Tensor, weights: Tensor, max_grad_norm: float
) -> float:
    """Step down the clipped gradient of ``(weights * losses).sum()``, and return its norm before clipping."""
    for param in params:
        param.grad = None
    losses.backward(weights.view_as(losses))
    grads = [param.grad for param in params if param.grad is not None]
    norm = th.linalg.vector_norm(th.stack(th._foreach_norm(grads))).item()
    if not math.isfinite(norm):
        raise FloatingPointError(
            "The gradient is NaN or infinite, so training stopped before this update. "
            "Check the env's rewards and observations, and the learning rate."
        )
    if norm > max_grad_norm:
        th._foreach_mul_(grads, max_grad_norm / norm)
    optimizer.step()
    return norm
