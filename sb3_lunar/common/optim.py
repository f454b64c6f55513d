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
        self._gathered: dict[tuple, tuple] = {}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)  # Loading a state dict ends here too.
        self._gathered = {}

    # torch's decorator on these methods imports its compiler, which takes over half a second and 40 MB.
    add_param_group = inspect.unwrap(th.optim.Adam.add_param_group)
    state_dict = inspect.unwrap(th.optim.Adam.state_dict)
    load_state_dict = inspect.unwrap(th.optim.Adam.load_state_dict)

    def step(self) -> None:  # type: ignore[override]
        for index, group in enumerate(self.param_groups):
            grads = [param.grad for param in group["params"]]
            key = (index, *[grad is None for grad in grads])
            if key not in self._gathered:
                self._gathered = {old: tensors for old, tensors in self._gathered.items() if old[0] != index}
                self._gathered[key] = self._gather(group)
            params, step_counts, *state = self._gathered[key]
            if not params:
                continue
            step_counts += 1
            kernel = th._fused_adamw_ if group["decoupled_weight_decay"] else th._fused_adam_
            kernel(
                params,
                [grad for grad in grads if grad is not None],
                *state,
                lr=group["lr"],
                beta1=group["betas"][0],
                beta2=group["betas"][1],
                weight_decay=group["weight_decay"],
                eps=group["eps"],
                amsgrad=group["amsgrad"],
                maximize=group["maximize"],
            )

    step.hooked = True  # type: ignore[attr-defined]  # Or torch wraps it in its profiler.

    def _gather(self, group: dict[str, Any]) -> tuple:
        """The kernel's arguments for the parameters that have gradients. Their step counts become one tensor."""
        params: list[Tensor] = []
        state: list[list[Tensor]] = [[], [], [], []]  # first moments, second moments, their maxima, steps
        self._init_group(group, params, [], *state)
        step_counts = th.stack(state[3]) if params else th.zeros(0)
        state[3] = list(step_counts)
        for param, step in zip(params, state[3], strict=True):
            self.state[param]["step"] = step
        return params, step_counts, *state


def gradients(loss: Tensor, params: Sequence[Tensor]) -> tuple[list[Tensor | None], Tensor]:
    """The gradient for each parameter that has one, and the norm of them all."""
    trained = [param for param in params if param.requires_grad]
    found = iter(th.autograd.grad(loss, trained, allow_unused=True))
    grads = [next(found) if param.requires_grad else None for param in params]
    # Fused optimizers read a gradient's memory as if it had its parameter's layout.
    grads = [None if grad is None else grad.contiguous() for grad in grads]
    flat = th.cat([grad.view(-1) for grad in grads if grad is not None])
    return grads, th.linalg.vector_norm(flat)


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
        if param.grad is not grad:
            param.grad = grad
    optimizer.step()


def minimise(optimizer: th.optim.Optimizer, loss: Tensor) -> float:
    """One plain gradient step. Returns the loss."""
    params = parameters_of(optimizer)
    grads, norm = gradients(loss, params)
    descend(optimizer, params, grads, norm.item(), math.inf)
    return loss.item()


def parameters_of(optimizer: th.optim.Optimizer) -> list[Tensor]:
    return [param for group in optimizer.param_groups for param in group["params"]]
