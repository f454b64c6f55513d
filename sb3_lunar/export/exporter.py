"""The one path from an agent to a checked int8 file."""

import json
import timeit
import warnings
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

import gymnasium as gym
import onnx
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.monitor import Monitor

from sb3_lunar.agent import Agent, vec_layers
from sb3_lunar.checks import check_integer, check_number, check_switches
from sb3_lunar.common.observations import select_rows
from sb3_lunar.envs.stack import layers
from sb3_lunar.export.comparison import Comparison, Verdict
from sb3_lunar.export.graph import check_exportable, float_graph
from sb3_lunar.export.loader import FORMAT_VERSION, KNOWN_WRAPPERS, ExportedPolicy
from sb3_lunar.export.quantize import layer_sizes, quantized
from sb3_lunar.export.snapshot import EnvSource, snapshot
from sb3_lunar.files import write_whole

MAX_EPISODES = 100_000
_PACKAGES = ("sb3-lunar", "stable-baselines3", "gymnasium", "torch", "onnxruntime")


class ExportWarning(UserWarning):
    """The score fell, or held only with nothing quantized."""


@dataclass(frozen=True)
class ExportSettings:
    """
    :param n_eval_episodes: The most episodes to play with each candidate.
    :param tolerance: The loss of score that passes. By default 1% of the score, or of its sd if that is larger.
    :param all_int8: Quantize every layer, even if the score falls. A fall is still measured and warned of.
    """

    n_eval_episodes: int = 400
    tolerance: float | None = None
    all_int8: bool = False

    def __post_init__(self) -> None:
        check_integer("n_eval_episodes", self.n_eval_episodes, 2, MAX_EPISODES)
        check_switches(all_int8=self.all_int8)
        if self.tolerance is not None:
            check_number("tolerance", self.tolerance, 0)


def export_policy(model: BaseAlgorithm, path: str | Path, env: EnvSource | None = None, **settings: Any) -> dict:
    """Write a model's policy to an ONNX file, and return what was measured. ``settings`` are ``ExportSettings``."""
    return export_agent(snapshot(model, env), Path(path), ExportSettings(**settings))


def export_agent(agent: Agent, path: Path, settings: ExportSettings) -> dict[str, Any]:
    """Returns the file's metadata, with its size in ``bytes`` and its ``latency_us``."""
    if path.suffix != ".onnx" or path.is_dir():
        raise ValueError(f"The output must be a file whose name ends in .onnx, not {path}")
    check_exportable(agent)
    with agent.make_env() as env:
        agent.check_fits(env)
        graph, setting = float_graph(agent, env.observation_space), _describe(env)
    comparison = Comparison(agent, settings.n_eval_episodes, settings.tolerance)
    sizes = layer_sizes(graph)
    in_int8, verdict = _choose_layers(graph, sizes, comparison, settings.all_int8)

    model = quantized(graph, in_int8)
    policy = ExportedPolicy(model.SerializeToString())
    metadata = {
        "format_version": FORMAT_VERSION,
        **setting,
        **verdict._asdict(),
        "score_held": verdict.score_held,
        "action_agreement": comparison.agreement(policy),
        "int8_layers": in_int8,
        "float_layers": [name for name in sizes if name not in in_int8],
        "float_bytes": quantized(graph, ()).ByteSize(),
        "int8_bytes": model.ByteSize(),
        "versions": {package: version(package) for package in _PACKAGES},
    }
    onnx.helper.set_model_props(model, {key: json.dumps(value) for key, value in metadata.items()})
    write_whole(path, model.SerializeToString())

    observation = select_rows(comparison.observations, 0)
    seconds = min(timeit.repeat(lambda: policy.predict(observation), number=20, repeat=5)) / 20
    report = {**metadata, "bytes": model.ByteSize(), "latency_us": 1e6 * seconds}
    if not verdict.score_held or (sizes and not in_int8):
        warnings.warn(summary(path, report), ExportWarning, stacklevel=2)
    return report


def summary(path: Path, report: dict[str, Any]) -> str:
    kept = ", ".join(report["float_layers"])
    if not report["score_held"]:
        outcome = "THE SCORE FELL by more than the tolerance."
    elif not kept:
        outcome = "Every layer is in int8."
    elif report["int8_layers"]:
        outcome = f"To keep the score, these layers stay in float: {kept}."
    else:
        outcome = "The score held only with every layer in float, so nothing is quantized."
    return (
        f"Wrote {path}: {report['bytes'] / 1000:.1f} kB, against {report['float_bytes'] / 1000:.1f} in float.\n"
        f"{outcome}\nIt scores {report['int8_score']:.5g} and the float policy {report['float_score']:.5g} over "
        f"{report['episodes']} episodes (standard error of the gap {report['standard_error']:.2g}, tolerance "
        f"{report['tolerance']:.2g}).\nThey agree on {report['action_agreement']:.1%} of actions, and one takes "
        f"{report['latency_us']:.0f} µs."
    )


def _choose_layers(
    graph: onnx.ModelProto, sizes: dict[str, int], comparison: Comparison, all_int8: bool
) -> tuple[list[str], Verdict]:
    """Start with every layer in int8. While the score falls, give up the one that does most harm per byte saved."""
    in_int8 = list(sizes)
    verdict = comparison.judge(_runnable(graph, in_int8))
    if verdict.score_held or all_int8:
        return in_int8, verdict
    # A floor, so that among layers that change no sampled action the smallest goes first.
    harm = {name: (1.001 - comparison.agreement(_runnable(graph, [name]))) / size for name, size in sizes.items()}
    while in_int8 and not verdict.score_held:
        in_int8.remove(max(in_int8, key=harm.__getitem__))
        verdict = comparison.judge(_runnable(graph, in_int8))
    return in_int8, verdict


def _runnable(graph: onnx.ModelProto, in_int8: list[str]) -> ExportedPolicy:
    return ExportedPolicy(quantized(graph, in_int8).SerializeToString())


def _describe(env: gym.Env) -> dict[str, Any]:
    """The env's ID, and the wrappers that were added to what ``gym.make`` gives, innermost first."""
    wrappers: list[dict[str, Any]] = []
    for layer in layers(env):
        if not isinstance(layer, gym.Wrapper) or isinstance(layer, gym.wrappers.OrderEnforcing):
            break
        if (envs := vars(layer).get("envs")) is not None:
            wrappers += [{"name": type(each).__name__} for each in vec_layers(envs)]
        elif type(layer) in KNOWN_WRAPPERS.values():
            kwargs = json.loads(json.dumps(vars(layer)["_saved_kwargs"], default=lambda array: array.tolist()))
            wrappers.append({"name": type(layer).__name__, "kwargs": kwargs})
        elif not isinstance(layer, Monitor | gym.wrappers.TimeLimit):
            wrappers.append({"name": type(layer).__name__})
    spec = env.unwrapped.spec
    return {"env": spec.id if spec else type(env.unwrapped).__name__, "wrappers": wrappers[::-1]}
