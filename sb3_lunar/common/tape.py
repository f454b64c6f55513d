"""Record the kernels that a tensor function runs, then run just those: CUDA graphs' idea, on a CPU.

A small network spends most of its time in Python, autograd and the allocator. A tape skips all three. It records in
milliseconds, needs no compiler, and gives the same bits as the function itself.
"""

from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any, NamedTuple

import torch as th
from stable_baselines3.common.policies import BasePolicy
from stable_baselines3.common.torch_layers import CombinedExtractor, FlattenExtractor
from torch import Tensor, nn
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only

# Each shape of input has its own recording, and each recording holds all its intermediate tensors.
MAX_RECORDINGS = 4
# torch's own functions parse their arguments faster than its operators do. These take the same arguments.
_QUICKER_BY_NAME = ("add", "addcmul", "addmm", "argmax", "cat", "index_select", "mean", "mm", "mul", "mv")
_LIBRARIES = ("torch.", "stable_baselines3.", "sb3_lunar.")
_GIVEN_BY_OUT = ("dtype", "layout", "device", "pin_memory")
GLOBAL_HOOKS = (nn.modules.module._global_forward_pre_hooks, nn.modules.module._global_forward_hooks)


def is_plain(policy: BasePolicy) -> bool:
    """Whether it is an MLP of library layers, none of which has Python state or depends on the training mode."""
    return policy.features_extractor_class in (FlattenExtractor, CombinedExtractor) and all(
        type(module).__module__.startswith(_LIBRARIES) and not isinstance(module, nn.RReLU | nn.Dropout | nn.Conv2d)
        for module in policy.modules()
    )


def can_be_taped(policy: BasePolicy) -> bool:
    """Whether it runs on the CPU, and runs none of the user's Python code, which a tape would skip."""
    is_hooked = (
        any(GLOBAL_HOOKS)
        or any(param._backward_hooks for param in policy.parameters())
        or any(
            module._forward_pre_hooks or module._forward_hooks or module._backward_hooks or "forward" in vars(module)
            for module in policy.modules()
        )
    )
    return policy.device.type == "cpu" and is_plain(policy) and not is_hooked


class _Recording(NamedTuple):
    inputs: tuple | list
    calls: list[Callable[[], Any]]
    result: Any


class _Kernel(NamedTuple):
    call: Callable[[], Any]
    reads: set[int]  # addresses of storages
    creates: set[int]  # empty if it works in place
    is_random: bool


class Tape[Result]:
    """Calls ``function`` once for each shape of its tensors or dicts of them, and afterwards repeats its kernels.

    The function's Python code does not run again, so whatever changes between calls must be in its arguments or be
    changed in place. Each call overwrites the tensors that the last one returned.

    :param state: The other tensors that the function uses. If one is moved or frozen, the tape records anew.
    :param allowed: Asked before recording. If it says no, the function is simply called, now and later.
    """

    def __init__(self, function: Callable[..., Result], state: Sequence[Tensor], allowed: Callable[[], bool]) -> None:
        self._function = function
        self._state = state
        self._allowed = allowed
        self._is_off = False
        self._addresses: list[tuple[int, bool]] = []
        self._recordings: dict[tuple, _Recording] = {}

    def __call__(self, *inputs: Any) -> Result:
        self._is_off = self._is_off or not (self._recordings or self._allowed())
        if self._is_off:
            return self._function(*inputs)
        addresses = [(tensor.data_ptr(), tensor.requires_grad) for tensor in self._state]
        if addresses != self._addresses:
            self._addresses, self._recordings = addresses, {}
        tensors = _tensors_in(inputs)
        key = tuple([(tensor.shape, tensor.dtype) for tensor in tensors])
        recording = self._recordings.get(key)
        if recording is None:
            return self._record(key, inputs) if len(self._recordings) < MAX_RECORDINGS else self._function(*inputs)
        with th._C._AutoDispatchBelowAutograd():
            th._foreach_copy_(recording.inputs, tensors)
            for call in recording.calls:
                call()
        return recording.result

    def _record(self, key: tuple, inputs: tuple) -> Result:
        own_inputs = tree_map_only(Tensor, Tensor.clone, inputs)
        with _Recorder() as recorder:
            result = tree_map_only(Tensor, Tensor.detach, self._function(*own_inputs))
        self._is_off = recorder.values_were_read
        self._recordings[key] = _Recording(_tensors_in(own_inputs), recorder.calls(), result)
        return result

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_recordings": {}}


class _Recorder(TorchDispatchMode):
    """Sees each kernel below autograd, and notes a call that writes the same result into the same memory."""

    def __init__(self) -> None:
        super().__init__()
        self._kernels: list[_Kernel] = []
        # A value that reaches Python, as through item(), can steer the function in ways that a tape cannot follow.
        self.values_were_read = False

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # Or torch imports its compiler, which takes over half a second.

    def __torch_dispatch__(self, op: Any, types: Any, args: tuple = (), kwargs: dict[str, Any] | None = None) -> Any:
        result = op(*args, **(kwargs or {}))
        if th.Tag.data_dependent_output in op.tags or th.Tag.dynamic_output_shape in op.tags:
            self.values_were_read = True
        # Aliases keep the shapes that the tensors have now, and carry no autograd history.
        args, kwargs, outputs = tree_map_only(Tensor, Tensor.detach, (args, kwargs or {}, result))
        reads, is_random = _memory((args, kwargs)), th.Tag.nondeterministic_seeded in op.tags
        if op._schema.is_mutable:
            if th.Tag.inplace_view not in op.tags:
                self._kernels.append(_Kernel(partial(op._op, *args, **kwargs), reads, set(), is_random))
        elif creates := _memory(outputs) - reads:  # A view creates nothing, and follows its base by itself.
            self._kernels.append(_Kernel(_writing_into(outputs, op, args, kwargs), reads, creates, is_random))
        return result

    def calls(self) -> list[Callable[[], Any]]:
        """The calls to repeat: all but those, such as ``arange``, whose result is already there and never changes."""
        touched_in_place = {address for kernel in self._kernels if not kernel.creates for address in kernel.reads}
        constants: set[int] = set()
        calls = []
        for call, reads, creates, is_random in self._kernels:
            if creates and reads <= constants and not is_random and not creates & touched_in_place:
                constants |= creates
            else:
                calls.append(call)
        return calls


def _tensors_in(inputs: tuple) -> tuple | list:
    if dict not in map(type, inputs):
        return inputs
    return [part for each in inputs for part in ([each[key] for key in sorted(each)] if type(each) is dict else [each])]


def _memory(tensors: Any) -> set[int]:
    return {leaf.untyped_storage().data_ptr() for leaf in tree_leaves(tensors) if isinstance(leaf, Tensor)}


def _writing_into(outputs: Any, op: Any, args: tuple, kwargs: dict[str, Any]) -> Callable[[], Any]:
    if not isinstance(outputs, Tensor):
        wanted = [index for index, output in enumerate(outputs) if output is not None]
        targets = [outputs[index] for index in wanted]

        def call() -> None:
            results = op._op(*args, **kwargs)
            th._foreach_copy_(targets, [results[index] for index in wanted])

        return call
    if op._opname in _QUICKER_BY_NAME and "dtype" not in kwargs:
        return partial(getattr(th, op._opname), *args, **kwargs, out=outputs)
    if variant := _out_variant(op):
        kwargs = {name: value for name, value in kwargs.items() if name not in _GIVEN_BY_OUT}
        return partial(variant._op, *args, **kwargs, **{variant._schema.arguments[-1].name: outputs})
    return lambda: outputs.copy_(op._op(*args, **kwargs))


@cache
def _out_variant(op: Any) -> Any:
    """The overload of ``op`` that takes the same arguments and one more to write into, if there is one."""

    def signature(arguments: list) -> list:
        return [(each.name, each.type) for each in arguments if each.name not in _GIVEN_BY_OUT]

    for name in op.overloadpacket.overloads():
        variant = getattr(op.overloadpacket, name)
        *inputs, last = variant._schema.arguments
        if last.is_out and signature(inputs) == signature(op._schema.arguments):
            return variant
    return None
