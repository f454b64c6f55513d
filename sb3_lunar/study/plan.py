"""What a study consists of. Each part is named by a digest of its settings, so changed ones never meet old results."""

import hashlib
import json
import re
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from gymnasium.envs.registration import EnvSpec


@dataclass(frozen=True)
class Export:
    """A run's int8 export. ``settings`` are those of ``ExportSettings`` that the study gives."""

    settings: dict[str, Any]

    @cached_property
    def tag(self) -> str:
        return f"-{_digest(self.settings)}" if self.settings else ""

    @property
    def file(self) -> str:
        return f"policy{self.tag}.onnx"

    @property
    def report(self) -> str:
        return f"export{self.tag}.json"


@dataclass(frozen=True)
class Condition:
    """An env to score on."""

    spec: EnvSpec
    episodes: int
    # In a sweep: the env's argument, and its value.
    argument: str | None = None
    level: float | None = None

    @property
    def kwargs(self) -> dict[str, Any]:
        return {} if self.argument is None else {self.argument: self.level}

    @property
    def name(self) -> str:
        return self.spec.id if self.argument is None else f"{self.spec.id} {self.argument}={self.level}"

    @cached_property
    def _key(self) -> str:
        return _digest(_definition(self.spec), self.kwargs, self.episodes)

    def file(self, export: Export | None = None) -> str:
        return f"scores/{self._key}{f'-int8{export.tag}' if export else ''}.json"


@dataclass(frozen=True)
class Run:
    """One agent to train. ``name`` is its algorithm's, or its variant's."""

    name: str
    algo: str
    spec: EnvSpec
    seed: int
    hyperparams: dict[str, Any]
    device: str
    gym_packages: list[str]
    conditions: list[Condition] = field(repr=False)
    is_filmed: bool
    export: Export | None

    @cached_property
    def folder(self) -> str:
        """The zoo's ``-f``. The variant's name is left out, so renaming it costs nothing."""
        key = _digest(self.algo, _definition(self.spec), self.seed, self.hyperparams, self.device)
        return "runs/" + re.sub(r"[^\w.-]", "-", f"{self.algo}_{self.spec.id}_seed{self.seed}_{key}")

    @property
    def model(self) -> str:
        env = self.spec.id.replace("/", "-")
        return f"{self.algo}/{env}_1/{env}.zip"

    def __str__(self) -> str:
        return f"{self.name} on {self.spec.id}, seed {self.seed}"


@dataclass(frozen=True)
class Study:
    title: str
    runs: list[Run]


def _definition(spec: EnvSpec) -> tuple:
    return spec.id, spec.entry_point, spec.kwargs, spec.max_episode_steps


def _digest(*settings: Any) -> str:
    return hashlib.sha256(json.dumps(settings, sort_keys=True, default=_as_text).encode()).hexdigest()[:12]


def _as_text(value: Any) -> str:
    # A function's repr holds its address, which changes from one process to the next.
    return f"{value.__module__}.{value.__qualname__}" if hasattr(value, "__qualname__") else repr(value)
