"""The course study's claims, each as a comparison between the runs of our studies."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from sb3_lunar.study.statistics import Estimate, bootstrap, estimate, iqm

DQNS = ["no target", "vanilla", "double", "dueling", "prioritized", "rainbow"]
AGENTS = [*DQNS, "reinforce"]
WINDS, NOISES = ["WindLight", "WindStrong", "WindStorm"], ["NoiseLow", "NoiseHigh"]
CONDITIONS = ["Clean", *WINDS, *NOISES, "EngineFailure"]
PARTS = ["double", "dueling", "prioritized", "n-step", "categorical", "noisy"]
GOAL = 200
# The points of score that count as no help, and as no cost.
NO_HELP, NO_COST = 10, 5

# One array of seeds for each agent and condition that a comparison pools.
type Strata = list[np.ndarray]


class Check(NamedTuple):
    """A claim needs ``result`` to lie above ``bound``, or below it."""

    text: str
    result: Estimate
    bound: float = 0
    is_below: bool = False
    unit: str = ""

    @property
    def verdict(self) -> str:
        if not (self.result.low > self.bound or self.result.high < self.bound):
            return "Too close to call"
        return "Holds" if (self.result.high < self.bound) == self.is_below else "Does not hold"


def strata(
    rows: pd.DataFrame, agents: Sequence[str], trained: Sequence[str], tested: str = "", column: str = "mean_return"
) -> Strata:
    """By default, each agent is tested where it was trained."""
    cells = rows.groupby(["algo", "train_env", "eval_env"])[column]
    return [cells.get_group((agent, env, tested or env)).to_numpy() for agent in agents for env in trained]


def weighted_sum(*terms: tuple[float, Strata], average: Callable[..., np.ndarray] = iqm) -> Estimate:
    """Of each term's average over all its runs."""
    ends = np.cumsum([len(each) for _, each in terms])

    def statistic(*samples: np.ndarray) -> np.ndarray:
        parts = (
            weight * average(np.concatenate(samples[end - len(each) : end], -1), axis=-1)
            for (weight, each), end in zip(terms, ends, strict=True)
        )
        return np.sum(list(parts), 0)

    return bootstrap(statistic, [sample for _, each in terms for sample in each])


def gap(first: Strata, second: Strata) -> Estimate:
    return weighted_sum((1, first), (-1, second))


def chance_of_less(first: Strata, second: Strata) -> Estimate:
    """In percent, for two runs of one stratum. A tie counts half, so infinity can stand for "never"."""

    def statistic(*samples: np.ndarray) -> np.ndarray:
        pairs = zip(samples[: len(first)], samples[len(first) :], strict=True)
        grids = ((ours[..., :, None], theirs[..., None, :]) for ours, theirs in pairs)
        return 100 * np.mean([((x < y) + (x == y) / 2).mean((-2, -1)) for x, y in grids], 0)

    return bootstrap(statistic, [*first, *second])


def claims(course: pd.DataFrame, ablation: pd.DataFrame) -> Iterator[tuple[str, Check]]:
    yield from _learning_speed(course)
    for agent, envs, where in (
        ("dueling", WINDS, "in wind"),
        ("double", NOISES, "under noise"),
        ("double", ["EngineFailure"], "under engine failure"),
    ):
        leads = {rival: gap(strata(course, [agent], envs), strata(course, [rival], envs)) for rival in _but(agent)}
        yield f"{agent.capitalize()} is best {where}", _hardest("Score, less {}'s", leads)
    yield from _policy_gradient(course)
    yield from _training_conditions(course)

    for agent, name in (("prioritized", "Prioritized replay"), ("rainbow", "Rainbow")):
        yield f"{name} fails", Check("Clean score", estimate(*strata(course, [agent], ["Clean"])), GOAL, True)
    narrow = estimate(*strata(ablation, ["atoms from 0 to 200"], ["Clean"]))
    yield "Rainbow fails with atoms from 0 to 200", Check("Clean score", narrow, GOAL, True)
    yield "int8 costs no score", Check("Mean change, over all runs", int8_change(course, AGENTS), -NO_COST)


def int8_change(course: pd.DataFrame, agents: Sequence[str]) -> Estimate:
    """A mean, because an IQM would hide the few policies that rounding ruins."""
    rows = course[course["algo"].isin(agents)]
    changes = (rows["int8_mean_return"] - rows["mean_return"]).groupby(
        [rows[key] for key in ("algo", "train_env", "seed")]
    )
    by_cell = changes.mean().groupby(["algo", "train_env"])
    return weighted_sum((1, [runs.to_numpy() for _, runs in by_cell]), average=np.mean)


def _learning_speed(course: pd.DataFrame) -> Iterator[tuple[str, Check]]:
    def sooner(agent: str, rival: str, envs: Sequence[str] = CONDITIONS) -> Estimate:
        return chance_of_less(*(strata(course, [each], envs, column="episodes_to_goal") for each in (agent, rival)))

    chances = {rival: sooner("double", rival) for rival in _but("double")}
    yield "Double DQN learns soonest", _hardest("Chance to be sooner than {}", chances, 50, unit="%")
    plain, rare = sooner("vanilla", "no target"), sooner("rare target", "vanilla", ["Clean"])
    yield "A target network makes it sooner", Check("Chance that vanilla is sooner than no target", plain, 50, unit="%")
    yield "Changing it seldom is what helps", Check("Chance that a rare target is sooner, clean", rare, 50, unit="%")


def _policy_gradient(course: pd.DataFrame) -> Iterator[tuple[str, Check]]:
    ours, theirs = (strata(course, agents, ["Clean"], column="episodes_to_goal") for agents in (["reinforce"], DQNS))
    # A run that never got there shows only that it needs more episodes than it had, which limits this factor.
    chance = chance_of_less([1.5 * np.concatenate(theirs)], ours)
    text = "Chance that it needs over 1.5x a DQN's, clean"
    yield "The policy gradient needs far more episodes", Check(text, chance, 50, unit="%")

    def loss_to_noise(agent: str, sign: int) -> list[tuple[float, Strata]]:
        return [(sign, strata(course, [agent], ["Clean"])), (-sign, strata(course, [agent], ["NoiseHigh"]))]

    losses = {rival: weighted_sum(*loss_to_noise("reinforce", 1), *loss_to_noise(rival, -1)) for rival in DQNS}
    yield "It is hurt least by noise", _hardest("Score lost to NoiseHigh, less {}'s", losses, is_below=True)
    spread = {agent: strata(course, [agent], CONDITIONS, column="sd_return") for agent in AGENTS}
    spreads = {rival: gap(spread["reinforce"], spread[rival]) for rival in DQNS}
    yield "It varies least", _hardest("sd between episodes, less {}'s", spreads, is_below=True)


def _training_conditions(course: pd.DataFrame) -> Iterator[tuple[str, Check]]:
    def gain(trained: str, tested: str, column: str = "mean_return") -> Estimate:
        return gap(*(strata(course, AGENTS, [env], tested, column) for env in (trained, "Clean")))

    for env, level in zip(NOISES, ("low", "high"), strict=True):
        yield f"Training under {level} noise helps there", Check("Gain over clean training", gain(env, env))
    # Agents that never land have no such length, so the rest are pooled.
    lengths = (
        np.concatenate(strata(course, AGENTS, [env], "Clean", "landing_length")) for env in ("NoiseHigh", "Clean")
    )
    slowing = gap(*([each[~np.isnan(each)]] for each in lengths))
    yield "Training under high noise gives a slower landing", Check("More steps to land, on the clean env", slowing)
    crashes = gain("NoiseHigh", "NoiseHigh", "crash_percent")
    yield "And a more careful one", Check("Change in crashes, under noise", crashes, 0, True, "%")
    failure = Check("Gain over clean training", gain("EngineFailure", "EngineFailure"), NO_HELP, True)
    yield "Training under engine failure does not help there", failure


def _but(agent: str) -> list[str]:
    return [each for each in AGENTS if each != agent]


def _hardest(
    text: str, results: dict[str, Estimate], bound: float = 0, is_below: bool = False, unit: str = ""
) -> Check:
    """A claim to be the best is checked against the strongest rival."""
    rival = (max if is_below else min)(results, key=lambda name: results[name].value)
    return Check(text.format(rival), results[rival], bound, is_below, unit)
