"""Reading a study file, and checking it before any work."""

import importlib
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from importlib.resources import files
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import gymnasium as gym
from gymnasium.envs.registration import EnvSpec, load_env_creator
from rl_zoo3 import ALGOS

from sb3_lunar import zoo
from sb3_lunar.agent import layout
from sb3_lunar.checks import arguments_of, check_integer, check_name, check_number, check_switches
from sb3_lunar.envs.registration import is_our_lander
from sb3_lunar.study.hyperparams import check_overrides, overridden, run_settings, starting_entry
from sb3_lunar.study.plan import Condition, Export, Run, Study
from sb3_lunar.typed_yaml import read_yaml

MAX_RUNS, MAX_CELLS, MAX_EPISODES, MAX_TOTAL_EPISODES = 10_000, 100_000, 10_000, 20_000_000
MAX_FILE_BYTES = 1_000_000
MAX_FILMS = 12

_AGENT_KEYS = ("envs", "n_timesteps", "hyperparams", "tuned")
_KEYS = (
    *("title", "algos", "variants", *_AGENT_KEYS, "seeds", "device", "gym_packages"),
    *("eval_envs", "eval_episodes", "sweep", "sweep_env", "int8"),
)
# Gymnasium's own wind, which does nothing without enable_wind.
_STOCK_WIND = ("wind_power", "turbulence_power")


class _Trainee(NamedTuple):
    name: str
    algo: str
    spec: EnvSpec
    hyperparams: dict[str, Any]


def ready_studies() -> dict[str, Path]:
    return {path.stem: path for path in sorted(Path(str(files("sb3_lunar.studies"))).glob("*.yml"))}


def load_study(source: str | Path | Mapping[str, Any]) -> Study:
    """From a file, a ready study's name, or a file's content."""
    if isinstance(source, Mapping):
        return _build(dict(source), "Study")
    path = Path(source)
    if not path.is_file():
        check_name("a file or a ready study", str(source), ready_studies())
        path = ready_studies()[str(source)]
    with _at(str(source)):
        if path.stat().st_size > MAX_FILE_BYTES:
            raise ValueError(f"a study file has at most {MAX_FILE_BYTES:,} bytes")
        return _build(read_yaml(path), path.stem)


def _build(content: Any, default_title: str) -> Study:
    settings = _mapping(content, _KEYS)
    zoo.register()
    with _at("gym_packages"):
        packages = [str(name) for name in _listed(settings.get("gym_packages", []), may_be_empty=True)]
        for name in packages:
            importlib.import_module(name)
    with _at("seeds"):
        seeds = _listed(settings.get("seeds", [1, 2, 3, 4, 5]))
        for seed in seeds:
            check_integer("a seed", seed, 0, 2**31 - 1)
    export, device = _export(settings.get("int8", False)), settings.get("device", "cpu")
    with _at("device"):
        check_name("a device", device, ("cpu", "cuda", "auto"))

    trainees = _trainees(settings, len(seeds))
    trained_on = {each.spec.id: each.spec for each in trainees}
    conditions = _conditions(settings, list(trained_on), len(trainees) * len(seeds))
    fitting = _fitting(list(trained_on.values()), conditions)
    # Seed by seed, so that an agent that cannot train fails early.
    runs = []
    for seed, (index, (name, algo, spec, hyperparams)) in product(map(int, seeds), enumerate(trainees)):
        is_filmed = seed == seeds[0] and index < MAX_FILMS
        runs.append(Run(name, algo, spec, seed, hyperparams, device, packages, fitting[spec.id], is_filmed, export))
    return Study(str(settings.get("title", default_title)), runs)


def _export(int8: Any) -> Export | None:
    if not isinstance(int8, Mapping):
        check_switches(int8=int8)
        return Export({}) if int8 else None
    from sb3_lunar.export.exporter import ExportSettings

    with _at("int8"):
        settings = _mapping(int8, tuple(arguments_of(ExportSettings)))
        ExportSettings(**settings)
    return Export(settings)


def _trainees(settings: dict[str, Any], n_seeds: int) -> list[_Trainee]:
    with _at("algos"):
        agents: dict[str, Any] = {}
        for algo in _listed(settings.get("algos", []), may_be_empty=True):
            check_name("an algorithm", algo, ALGOS)
            agents[algo] = {"algo": algo}
    with _at("variants"):
        for name, variant in _mapping(settings.get("variants", {})).items():
            if not isinstance(name, str) or not name.strip() or name in agents:
                raise ValueError(f"the name {name!r} must be text, in quotes if need be, and must not be in algos too")
            with _at(name):
                agents[name] = _mapping(variant, ("algo", *_AGENT_KEYS))
                check_name("an algorithm for algo", agents[name].get("algo"), ALGOS)
    if not agents:
        raise ValueError("algos or variants must name something to train")
    places = {name: [] if agent == {"algo": name} else ["variants", name] for name, agent in agents.items()}
    envs = {}
    for name, agent in agents.items():
        with _at(*(places[name] if "envs" in agent else []), "envs"):
            envs[name] = _env_specs(agent.get("envs", settings.get("envs", [])))
    _check_limit(n_seeds * sum(map(len, envs.values())), MAX_RUNS, "runs")

    shared, trainees = _overrides(settings), []
    for name, agent in agents.items():
        with _at(*places[name]):
            algo, own = agent["algo"], _overrides(agent)
            # Not ``overridden`` alone, which would drop the Nones that still have to act on the entry.
            overrides = shared | own | overridden(shared, own)
            check_switches(tuned=(is_tuned := agent.get("tuned", settings.get("tuned", True))))
            for spec in envs[name]:
                entry = starting_entry(algo, spec.id, is_tuned)
                trainees.append(_Trainee(name, algo, spec, run_settings(algo, spec.id, entry, overrides)))
                if spec is envs[name][0]:
                    with _at("hyperparams"):
                        check_overrides(algo, spec.id, entry, overrides)
    return trainees


def _overrides(settings: dict[str, Any]) -> dict[str, Any]:
    with _at("hyperparams"):
        overrides = dict(_mapping(settings.get("hyperparams", {}), keep_none=True))
    if "n_timesteps" in settings:
        overrides["n_timesteps"] = settings["n_timesteps"]
    if "n_timesteps" in overrides:
        overrides["n_timesteps"] = _count("n_timesteps", overrides["n_timesteps"], 10**10)
    return overrides


def _conditions(settings: dict[str, Any], trained_on: list[str], n_runs: int) -> list[Condition]:
    episodes = _count("eval_episodes", settings.get("eval_episodes", 100), MAX_EPISODES)
    with _at("eval_envs"):
        conditions = [Condition(spec, episodes) for spec in _env_specs(settings.get("eval_envs", trained_on))]
    with _at("sweep_env"):
        swept = _env_spec(settings.get("sweep_env", "LunarLanderPerturbed-v0"))
    with _at("sweep"):
        for argument, levels in _mapping(settings.get("sweep", {})).items():
            spec = _swept_spec(swept, argument)
            with _at(argument):
                for level in _listed(levels):
                    check_number("a level", level)
                    conditions.append(Condition(spec, episodes, argument, level))
    _check_limit(n_runs * len(conditions), MAX_CELLS, "pairs of a run and an evaluation env")
    _check_limit(n_runs * len(conditions) * episodes, MAX_TOTAL_EPISODES, "evaluation episodes")
    return conditions


def _swept_spec(spec: EnvSpec, argument: str) -> EnvSpec:
    creator = load_env_creator(spec.entry_point) if isinstance(spec.entry_point, str) else spec.entry_point
    names = arguments_of(creator) | ({*_STOCK_WIND} if is_our_lander(spec.id) else set())
    check_name(f"an argument of {spec.id}", argument, names)
    if argument in _STOCK_WIND and (is_our_lander(spec.id) or "enable_wind" in names):
        return replace(spec, kwargs=spec.kwargs | {"enable_wind": True})
    return spec


def _fitting(trained_on: list[EnvSpec], conditions: list[Condition]) -> dict[str, list[Condition]]:
    """For each training env, the conditions with its spaces. Making each env also checks a sweep's levels."""
    interfaces = [_interface(each.spec, each.kwargs, "sweep" if each.argument else "eval_envs") for each in conditions]
    fitting = {}
    for spec in trained_on:
        own = _interface(spec, {}, "envs")
        fitting[spec.id] = [each for each, other in zip(conditions, interfaces, strict=True) if other == own]
        if not fitting[spec.id]:
            raise ValueError(f"eval_envs: none has the spaces of {spec.id}")
    for condition in conditions:
        if not any(condition in each for each in fitting.values()):
            raise ValueError(f"eval_envs: no training env has the spaces of {condition.name}")
    return fitting


def _interface(spec: EnvSpec, kwargs: dict[str, Any], key: str) -> tuple:
    with _at(key, spec.id):
        env = gym.make(spec, **kwargs)
    env.close()
    return layout(env.observation_space), env.action_space


def _env_specs(value: Any) -> list[EnvSpec]:
    return [_env_spec(env_id) for env_id in _listed(value)]


def _env_spec(env_id: Any) -> EnvSpec:
    check_name("a registered env", env_id, gym.registry)
    return gym.spec(env_id)


def _mapping(value: Any, keys: tuple[str, ...] | None = None, keep_none: bool = False) -> dict[Any, Any]:
    """A key with nothing after it counts as left out."""
    if not isinstance(value, Mapping):
        raise ValueError(f"expected lines of the form 'key: value', not {value!r:.80}")
    for key in value if keys else ():
        check_name("a key here", key, keys or ())
    return {key: each for key, each in value.items() if keep_none or each is not None}


def _listed(value: Any, may_be_empty: bool = False) -> list[Any]:
    values = list(value) if isinstance(value, list | tuple | range) else [value]
    if not (values or may_be_empty):
        raise ValueError("give at least one")
    for each in values:
        if isinstance(each, list | dict):
            raise ValueError(f"expected a list of plain values, but it holds {each!r:.80}")
    if repeated := [each for each, count in Counter(values).items() if count > 1]:
        raise ValueError(f"{repeated[0]!r} is given twice")
    return values


def _count(name: str, value: Any, most: int) -> int:
    count = int(value) if isinstance(value, float) and value.is_integer() else value
    check_integer(name, count, 1, most)
    return count


def _check_limit(count: int, most: int, things: str) -> None:
    if count > most:
        raise ValueError(f"the study has {count:,} {things}, and the limit is {most:,}. Split it.")


@contextmanager
def _at(*keys: str) -> Iterator[None]:
    """Say where in the file an error is."""
    try:
        yield
    except (ValueError, TypeError, AssertionError, ImportError, gym.error.Error) as error:
        raise ValueError(": ".join([*keys, str(error)])) from error
