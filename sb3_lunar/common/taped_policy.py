"""``predict`` on a tape, for the call that a control loop makes: one observation at a time."""

import threading
from functools import partial
from itertools import chain
from typing import Any

import numpy as np
import torch as th
from gymnasium import spaces
from stable_baselines3.common.policies import BasePolicy

from sb3_lunar.common.tape import GLOBAL_HOOKS, Tape, can_be_taped

_PARTS_AND_HOOKS = ("_modules", "_parameters", "_buffers", "_forward_hooks", "_forward_pre_hooks")


class _Tapes:
    """A policy's tapes, and what it was made of when they began. Users may change it between any two calls."""

    def __init__(self, policy: BasePolicy) -> None:
        # A tape has one set of tensors, which two threads cannot share.
        self.thread = threading.get_ident()
        self.are_allowed = can_be_taped(policy) and type(policy.action_space) is spaces.Discrete
        state = [*policy.parameters(), *policy.buffers()]
        self.choosers = [
            Tape(th.no_grad()(partial(policy._predict, deterministic=deterministic)), state, lambda: True)
            for deterministic in (False, True)
        ]
        attributes = [vars(module) for module in policy.modules()]
        tables = [each[name] for each in attributes for name in _PARTS_AND_HOOKS]
        self._sized = [*attributes, *tables, *GLOBAL_HOOKS]
        self._filled = [table.values() for table in tables if table]
        self._parts = list(chain(*self._filled))  # Kept, so that no other object gets one's id.
        self._first_fingerprint = self._fingerprint()

    def _fingerprint(self) -> tuple:
        return sum(map(len, self._sized)), list(map(id, chain(*self._filled)))

    def are_stale(self) -> bool:
        return self._fingerprint() != self._first_fingerprint

    def __reduce__(self) -> tuple:
        return type(None), ()  # A copy of the policy starts its own.


class TapedPolicy(BasePolicy):
    """A mixin for policies. What a tape cannot serve takes SB3's way to the same ``_predict``."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._tapes: _Tapes | None = None

    def predict(
        self, observation: Any, state: Any = None, episode_start: Any = None, deterministic: bool = False
    ) -> tuple[np.ndarray, Any]:
        space = self.observation_space
        is_flat = type(observation) is np.ndarray and type(space) is spaces.Box and len(space.shape) < 3
        if is_flat and observation.shape in (space.shape, (1, *space.shape)) and (tapes := self._usable_tapes()):
            obs = th.from_numpy(np.array(observation, order="C", ndmin=len(space.shape) + 1))
            action = tapes.choosers[bool(deterministic)](obs).item()
            return np.array(action if observation.shape == space.shape else [action]), state
        return super().predict(observation, state, episode_start, deterministic)

    def _usable_tapes(self) -> _Tapes | None:
        if self._tapes is None or self._tapes.are_stale():
            self._tapes = _Tapes(self)
        tapes = self._tapes
        is_plain_mode = not (th.is_inference_mode_enabled() or th.is_autocast_enabled("cpu"))
        return tapes if tapes.are_allowed and tapes.thread == threading.get_ident() and is_plain_mode else None

    def _apply(self, *args: Any, **kwargs: Any) -> Any:
        self._tapes = None  # It is moving to another device or type.
        return super()._apply(*args, **kwargs)
