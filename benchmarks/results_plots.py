"""The plots of docs/results.md."""

import numpy as np
import pandas as pd
from claims import AGENTS, CONDITIONS, GOAL, PARTS, strata
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from sb3_lunar.study.plots import draw_estimates, ink_on
from sb3_lunar.study.statistics import estimate, iqm

# The swept argument -> its axis, and the env that trains for it
SWEEPS = {
    "wind": ("Wind's sd, N", "WindStorm"),
    "sensor_noise": ("Noise's sd", "NoiseHigh"),
    "engine_failure": ("Chance of engine failure", "EngineFailure"),
}


def course_scores(course: pd.DataFrame) -> Figure:
    figure = Figure(figsize=(11, 2.7), layout="constrained")
    for axes, env in zip(figure.subplots(1, len(CONDITIONS), sharex=True, sharey=True), CONDITIONS, strict=True):
        _draw_seeds(axes, env, AGENTS, strata(course, AGENTS, [env]))
    figure.supxlabel("Score, trained and tested in the condition", fontsize="medium")
    return figure


def transfer(course: pd.DataFrame) -> Figure:
    scores = np.array(
        [[iqm(np.concatenate(strata(course, AGENTS, [row], column))) for column in CONDITIONS] for row in CONDITIONS]
    )
    figure = Figure(figsize=(6, 3.6), layout="constrained")
    axes = figure.subplots()
    image = axes.imshow(scores, aspect="auto")
    for (row, column), score in np.ndenumerate(scores):
        axes.text(column, row, f"{score:z.0f}", ha="center", va="center", color=ink_on(image.norm(score)))
    axes.set_xticks(range(len(CONDITIONS)), CONDITIONS, rotation=25, ha="right")
    axes.set_yticks(range(len(CONDITIONS)), CONDITIONS)
    axes.set(xlabel="Tested on", ylabel="Trained on")
    return figure


def ablation_scores(ablation: pd.DataFrame) -> Figure:
    figure = Figure(figsize=(8, 3.8), layout="constrained")
    agents = ["rainbow", *(f"without {part}" for part in PARTS), "vanilla", *(f"with {part}" for part in PARTS)]
    for axes, env in zip(figure.subplots(1, 2, sharey=True), ("Clean", "Harsh"), strict=True):
        _draw_seeds(axes, env, agents, strata(ablation, agents, [env]))
        axes.axhline(agents.index("vanilla") - 0.5, color="lightgrey", linewidth=0.8)
    figure.supxlabel("Score, trained and tested in the condition", fontsize="medium")
    return figure


def level_scores(levels: pd.DataFrame) -> Figure:
    figure = Figure(figsize=(9, 3), layout="constrained")
    for axes, (argument, (label, own)) in zip(figure.subplots(1, 3, sharey=True), SWEEPS.items(), strict=True):
        for env in ("Clean", own, "Randomized"):
            rows = levels[(levels["swept"] == argument) & (levels["train_env"] == env)]
            scores = {level: estimate(runs) for level, runs in rows.groupby("level")["mean_return"]}
            draw_estimates(axes, list(scores), scores.values())
        axes.axhline(GOAL, color="grey", linewidth=0.8, linestyle="--")
        axes.set_xlabel(label)
    figure.axes[0].set_ylabel("Score")
    labels = ["Trained clean", "Trained in the condition", "The generalist"]
    figure.legend(axes.lines[:3], labels, loc="outside upper center", ncols=3, frameon=False)
    return figure


def _draw_seeds(axes: Axes, title: str, agents: list[str], scores: list[np.ndarray]) -> None:
    axes.axvline(GOAL, color="grey", linewidth=0.8, linestyle="--")
    for row, runs in enumerate(scores):
        value, low, high, _ = estimate(runs)
        axes.plot([low, high], [row, row], color="C0", alpha=0.35, linewidth=5, solid_capstyle="butt")
        axes.plot(value, row, "o", color="C0")
        axes.plot(runs, [row] * len(runs), ".", color="black", markersize=2.5)
    axes.set_yticks(range(len(agents)), agents)
    axes.set(title=title, ylim=(len(agents) - 0.5, -0.5))
