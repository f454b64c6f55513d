"""Tapes for the calls that a control loop makes: one observation at a time."""

import threading
from collections.abc import Callable
from itertools import chain
from typing import Any, ClassVar

import numpy as np
import torch as th
from gymnasium import spaces
from stable_baselines3.common.policies import BasePolicy

from sb3_lunar.common.tape import GLOBAL_HOOKS, Tape, can_be_taped

_PARTS_AND_HOOKS = ("_modules", "_parameters", "_buffers", "_forward_hooks", "_forward_pre_hooks")


class _Tapes:
    """A policy's tapes, and what it was made of when they began. Users may change it between any two calls."""

    def __init__(self, policy: TapedPolicy) -> None:
        # A tape has one set of tensors, which two threads cannot share.
        self._thread = threading.get_ident()
        self._are_allowed = can_be_taped(policy)
        self._tapes: dict[tuple, Tape] = {}
        attributes = [vars(each) for name, each in policy.named_modules() if not name.startswith(policy.learning_only)]
        tables = [each[name] for each in attributes for name in _PARTS_AND_HOOKS]
        self._sized = [*attributes, *tables, *GLOBAL_HOOKS]
        self._filled = [table.values() for table in tables if table]
        self._parts = list(chain(*self._filled))  # Kept, so that no other object gets one's id.
        self._first_fingerprint = self._fingerprint()

    def _fingerprint(self) -> tuple:
        return sum(map(len, self._sized)), list(map(id, chain(*self._filled)))

    def are_stale(self) -> bool:
        return self._fingerprint() != self._first_fingerprint

    def tape_for(self, function: Callable[..., th.Tensor], args: tuple) -> Tape | None:
        is_special_mode = th.is_inference_mode_enabled() or th.is_autocast_enabled("cpu")
        if not self._are_allowed or self._thread != threading.get_ident() or is_special_mode:
            return None
        if (tape := self._tapes.get((function, args))) is None:
            state = [part for part in self._parts if isinstance(part, th.Tensor)]
            tape = Tape(th.no_grad()(lambda obs: function(obs, *args)), state, lambda: True)
            self._tapes[function, args] = tape
        return tape

    def __reduce__(self) -> tuple:
        return type(None), ()  # A copy of the policy starts its own.


class TapedPolicy(BasePolicy):
    """A mixin for policies. What a tape cannot serve takes SB3's way to the same ``_predict``."""

    # The names of the modules that take no part in acting start like this.
    learning_only: ClassVar[str]

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._tapes: _Tapes | None = None

    def predict(
        self, observation: Any, state: Any = None, episode_start: Any = None, deterministic: bool = False
    ) -> tuple[np.ndarray, Any]:
        is_discrete = type(self.action_space) is spaces.Discrete
        action = self.run_on_tape(self._predict, observation, deterministic) if is_discrete else None
        return super().predict(observation, state, episode_start, deterministic) if action is None else (action, state)

    def run_on_tape(self, function: Callable[..., th.Tensor], observation: Any, *args: Any) -> np.ndarray | None:
        """``function(obs, *args)`` for one observation, alone or as a batch. None if no tape can serve."""
        space = self.observation_space
        if not (type(observation) is np.ndarray and type(space) is spaces.Box and len(shape := space.shape) < 3):
            return None
        is_alone = observation.shape == shape
        if not (is_alone or observation.shape == (1, *shape)):
            return None
        if self._tapes is None or self._tapes.are_stale():
            self._tapes = _Tapes(self)
        if (tape := self._tapes.tape_for(function, args)) is None:
            return None
        results = tape(th.from_numpy(np.array(observation, order="C", ndmin=len(shape) + 1))).numpy().copy()
        return results[0, ...] if is_alone else results

    def _apply(self, *args: Any, **kwargs: Any) -> Any:
        self._tapes = None  # It is moving to another device or type.
        return super()._apply(*args, **kwargs)
