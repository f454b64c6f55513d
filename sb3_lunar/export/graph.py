"""An agent's greedy action as a float ONNX graph."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import onnx
import torch as th
from gymnasium import spaces
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from sb3_contrib.common.recurrent.policies import RecurrentActorCriticPolicy
from torch import Tensor, nn
from torch.distributions import Distribution

from sb3_lunar.agent import Agent, FrozenNormalization, channels_first
from sb3_lunar.common.observations import map_observations
from sb3_lunar.export.loader import INPUT, OUTPUT, input_name
from sb3_lunar.sarsa.policies import TabularPolicy

OPSET = 18

_REFUSED = {
    RecurrentActorCriticPolicy: "it keeps a hidden state from step to step",
    MaskableActorCriticPolicy: "it needs a mask of actions at each step",
}


def check_exportable(agent: Agent) -> None:
    name = type(agent.policy).__name__
    for kind, reason in _REFUSED.items():
        if isinstance(agent.policy, kind):
            raise ValueError(f"{name} cannot be exported: {reason}")
    if any(isinstance(wrapper, FrozenNormalization) for wrapper in agent.vec_wrappers):
        raise ValueError("A policy behind VecFrameStack on top of VecNormalize cannot be exported. Stack frames first.")
    for key, weights in agent.policy.named_parameters():
        if not weights.isfinite().all():
            raise ValueError(f"{name} cannot be exported: {key} holds NaN or infinity")


def float_graph(agent: Agent, space: spaces.Space) -> onnx.ModelProto:
    """Its inputs are float32 batches from ``space``, one for each key of a Dict."""
    parts: dict[Any, Any] = dict(space) if isinstance(space, spaces.Dict) else {None: space}
    actor = _Lookup(agent.policy) if isinstance(agent.policy, TabularPolicy) else _Actor(agent, list(parts))
    batch = th.export.Dim("batch")
    examples, shapes = ([th.zeros(2, *part.shape) for part in parts.values()],), ([{0: batch} for _ in parts],)
    try:
        with _tracing():
            program = th.onnx.export(
                # Left to trace by itself, torch 2.8's ONNX exporter keeps one side of a branch and says nothing.
                th.export.export(actor.eval(), examples, dynamic_shapes=shapes),
                input_names=[INPUT if key is None else input_name(key) for key in parts],
                output_names=[OUTPUT],
                dynamic_shapes=shapes,
                opset_version=OPSET,
                dynamo=True,
                verbose=False,
            )
    except Exception as error:  # Tracing runs the user's code, and torch's errors have no base class of their own.
        extractors = {type(each).__name__ for key, each in actor.named_modules() if key.endswith("features_extractor")}
        name = " with ".join([type(agent.policy).__name__, *sorted(extractors)])
        cause = str(error.__cause__ or error).strip().partition("\n")[0]
        raise ValueError(f"{name} cannot be exported, because torch cannot trace it: {cause}") from error
    assert program is not None
    return program.model_proto


class _Actor(nn.Module):
    """What ``Agent.predict`` does, in tensors."""

    def __init__(self, agent: Agent, keys: list[str | None]) -> None:
        super().__init__()
        self.policy, self.normalizer, self.keys = agent.policy, agent.normalizer, keys

    def forward(self, inputs: list[Tensor]) -> Tensor:
        obs: Any = inputs[0] if self.keys == [None] else dict(zip(self.keys, inputs, strict=True))
        obs = map_observations(channels_first, obs, self.policy.observation_space)
        if self.normalizer is not None:
            moments = self.normalizer.obs_rms
            if isinstance(moments, dict):
                obs |= {key: self._normalised(obs[key], each) for key, each in moments.items()}
            else:
                obs = self._normalised(obs, moments)
        return self._fit_to_space(self.policy._predict(obs, deterministic=True))

    def _normalised(self, obs: Tensor, moments: Any) -> Tensor:
        assert self.normalizer is not None
        sd, limit = np.sqrt(moments.var + self.normalizer.epsilon), float(self.normalizer.clip_obs)
        return ((obs - _constant(moments.mean)) / _constant(sd)).clamp(-limit, limit)

    def _fit_to_space(self, actions: Tensor) -> Tensor:
        space: Any = self.policy.action_space
        actions = actions.reshape(-1, *space.shape)
        if not isinstance(space, spaces.Box):
            return actions
        low, high = _constant(space.low), _constant(space.high)
        return low + 0.5 * (actions + 1) * (high - low) if self.policy.squash_output else actions.clamp(low, high)


class _Lookup(nn.Module):
    """A table needs no arithmetic: each state's best action is stored, in a byte if it fits."""

    def __init__(self, policy: TabularPolicy) -> None:
        super().__init__()
        self.actions = policy.table.argmax(1).to(th.int8 if policy.table.size(1) <= 128 else th.int32)

    def forward(self, inputs: list[Tensor]) -> Tensor:
        return self.actions.index_select(0, inputs[0].long()).long()


def _constant(array: Any) -> Tensor:
    return th.tensor(np.asarray(array), dtype=th.float32)


@contextmanager
def _tracing() -> Iterator[None]:
    """Without checks that branch on values, and without the exporter's remarks on its own insides."""
    validated, disabled = Distribution._validate_args, logging.root.manager.disable
    Distribution.set_default_validate_args(False)
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"), th.no_grad():
            yield
    finally:
        Distribution.set_default_validate_args(validated)
        logging.disable(disabled)
