"""The report's figures. Each function gives panels, which are drawn only if the page has room for them."""

import io
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, NamedTuple

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from sb3_lunar.study.plan import Condition, Run
from sb3_lunar.study.results import Results
from sb3_lunar.study.statistics import Estimate, iqm

LINES_PER_PANEL, MAX_POINTS, MAX_LABEL = 8, 2000, 60
CLEAN = "LunarLander-v3"
STYLE: Any = {
    "text.parse_math": False,  # A "$" in a name stays a "$".
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "grid.alpha": 0.25,
}


class Panel(NamedTuple):
    title: str
    draw: Callable[[Axes], None]

    def png(self) -> bytes:
        with matplotlib.rc_context(STYLE):
            figure = Figure(figsize=(4.6, 3.7), layout="constrained")
            self.draw(figure.subplots())
            figure.savefig(stream := io.BytesIO(), format="png", dpi=130)
        return stream.getvalue()


def short(env_id: str) -> str:
    """Our landers' IDs differ only in the middle."""
    if env_id == CLEAN:
        return "Clean"
    return env_id.removeprefix("LunarLander").removesuffix("-v0") if env_id.endswith("-v0") else env_id


def learning_curves(results: Results) -> list[Panel]:
    curves: dict[str, dict[str, list]] = defaultdict(lambda: defaultdict(list))
    for run in results.study.runs:
        if (record := results.training[run.folder]).get("steps"):
            curves[run.spec.id][run.name].append(record)
    return [
        Panel(f"Trained on {short(env_id)}", partial(_draw_curves, some))
        for env_id, agents in curves.items()
        for some in _in_batches(list(agents.items()))
    ]


def episode_scatters(results: Results) -> list[Panel]:
    """Each agent trained in a condition, against its twin from the clean env, or else from the study's first."""
    runs = {(run.name, run.spec.id, run.seed): run for run in results.study.runs}
    envs = [run.spec.id for run in results.study.runs]
    base = CLEAN if CLEAN in envs else envs[0]
    pairs: dict[tuple[str, str], list] = defaultdict(list)
    for (name, env_id, seed), run in runs.items():
        twin = runs.get((name, base, seed))
        if twin is not None and twin is not run and twin.conditions == run.conditions:
            pairs[name, env_id].append((twin, run))
    panels = []
    for (name, env_id), twins in pairs.items():
        conditions = twins[0][0].conditions
        condition = next((each for each in conditions if each.name == env_id), conditions[0])
        panels.append(
            Panel(f"{name}, tested on {short(condition.name)}", partial(_draw_scatter, results, twins, condition))
        )
    return panels


def level_curves(summary: pd.DataFrame) -> list[Panel]:
    return [
        Panel(f"Score against {argument}", partial(_draw_levels, str(argument), some))
        for argument, cells in summary.groupby("swept", sort=False)
        for some in _in_batches(list(cells.groupby(["algo", "train_env"], sort=False)))
    ]


def draw_band(axes: Axes, x: Any, middle: Any, low: Any, high: Any, **line_style: Any) -> None:
    (line,) = axes.plot(x, middle, **line_style)
    axes.fill_between(x, low, high, color=line.get_color(), alpha=0.15, linewidth=0)


def draw_estimates(axes: Axes, levels: Any, scores: Iterable[Estimate]) -> None:
    values, lows, highs, _ = zip(*scores, strict=True)
    draw_band(axes, levels, values, lows, highs, marker="o", markersize=4)


def ink_on(shade: float) -> str:
    """A colour for text on a heat map's cell, whose shade is from 0 to 1."""
    return "#000" if shade > 0.55 else "#fff"


def _draw_curves(agents: list[tuple[str, list[dict]]], axes: Axes) -> None:
    for _, records in agents:
        steps = np.linspace(max(each["steps"][0] for each in records), min(each["steps"][-1] for each in records), 50)
        returns = np.array([np.interp(steps, each["steps"], each["returns"]) for each in records])
        draw_band(axes, steps, iqm(returns, axis=0), returns.min(0), returns.max(0))
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    _finish(axes, "Steps in finished episodes", "Training return", [name for name, _ in agents])


def _draw_scatter(results: Results, twins: list[tuple[Run, Run]], condition: Condition, axes: Axes) -> None:
    points: list[tuple] = []
    for pair in twins:
        if len(points) < MAX_POINTS:
            points += zip(*(results.returns(run, condition) for run in pair), strict=False)
    x, y = np.reshape(points[:MAX_POINTS], (-1, 2)).T
    axes.scatter(x, y, s=10, alpha=0.5, linewidths=0)
    limits = min(axes.get_xlim()[0], axes.get_ylim()[0]), max(axes.get_xlim()[1], axes.get_ylim()[1])
    axes.plot(limits, limits, color="grey", linewidth=0.8)
    labels = [f"Return, trained on {short(run.spec.id)}" for run in twins[0]]
    axes.set(xlim=limits, ylim=limits, xlabel=labels[0], ylabel=labels[1])


def _draw_levels(argument: str, agents: list[tuple[Any, pd.DataFrame]], axes: Axes) -> None:
    for _, cells in agents:
        cells = cells.sort_values("level")
        draw_estimates(axes, cells["level"], cells["score"])
    _finish(axes, argument, "Score", [f"{name}, {short(env_id)}" for (name, env_id), _ in agents])


def _finish(axes: Axes, x_label: str, y_label: str, names: list[str]) -> None:
    axes.set(xlabel=x_label, ylabel=y_label)
    labels = [name if len(name) <= MAX_LABEL else f"{name[: MAX_LABEL - 1]}…" for name in names]
    columns = 2 if max(map(len, labels)) <= MAX_LABEL // 2 else 1
    axes.figure.legend(axes.lines, labels, loc="outside lower center", ncols=columns, frameon=False, fontsize=8)


def _in_batches(items: list) -> list[list]:
    return [items[first : first + LINES_PER_PANEL] for first in range(0, len(items), LINES_PER_PANEL)]
