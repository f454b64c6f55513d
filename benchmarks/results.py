"""Redraw the plots and tables of docs/results.md from the studies' results.csv files."""

import argparse
import re
from collections.abc import Iterable
from pathlib import Path

import matplotlib
import numpy as np
import pandas as pd
import results_plots
from claims import AGENTS, CONDITIONS, PARTS, claims, gap, int8_change, strata

from sb3_lunar.files import write_whole
from sb3_lunar.study.plots import STYLE, short
from sb3_lunar.study.statistics import Estimate, iqm

DOCS = Path(__file__).parents[1] / "docs"
# The course study's own figures, in the columns of course_table. Its vanilla DQN had no target network.
PUBLISHED = {
    "no target": ["660", "", "≈0", "≈0", "<0", "≈185", "-165", "≈170"],
    "double": ["425", "", "≈0", "≈0", "<0", "200", "126", "185"],
    "dueling": ["<500", "", ">0", ">0", "<0", "≈185", "116", "≈170"],
    "prioritized": ["never", "190", "", "", "", "", "", ""],
    "rainbow": ["never", "150", "", "", "", "", "", ""],
    "reinforce": ["4,600", "", "≈0", "≈0", "<0", "200", "200", "diverged"],
}


def read(path: Path) -> pd.DataFrame:
    rows = pd.read_csv(path)
    if rows["error"].notna().any():
        raise SystemExit(f"{path} has failed runs. Run the study again first.")
    rows = rows.assign(train_env=rows["train_env"].map(short), eval_env=rows["eval_env"].map(short))
    return rows.assign(crash_percent=100 * rows["crash_rate"]).fillna({"episodes_to_goal": np.inf})


def course_table(course: pd.DataFrame) -> str:
    rows = []
    for agent in AGENTS:
        episodes = np.median(strata(course, [agent], ["Clean"], column="episodes_to_goal"))
        ours = [f"{episodes:,.0f}" if np.isfinite(episodes) else "never"]
        ours += [f"{iqm(runs):.0f}" for runs in strata(course, [agent], CONDITIONS)]
        theirs = PUBLISHED.get(agent, [""] * len(ours))
        cells = [f"{our} ({their})" if their else our for our, their in zip(ours, theirs, strict=True)]
        rows.append([agent, *cells, _with_interval(int8_change(course, [agent]), digits=1)])
    return _table(["Agent", "Episodes to 200, clean", *CONDITIONS, "Change in int8"], rows)


def verdict_table(course: pd.DataFrame, ablation: pd.DataFrame) -> str:
    rows = []
    for claim, check in claims(course, ablation):
        needed = f"{'Below' if check.is_below else 'Above'} {check.bound}{check.unit}"
        rows.append([claim, f"**{check.verdict}**", check.text, _with_interval(check.result, check.unit), needed])
    return _table(["Claim", "Verdict", "Measure", "Ours (95% interval)", "The claim needs"], rows)


def ablation_table(ablation: pd.DataFrame) -> str:
    def worth(with_it: str, without_it: str, env: str) -> str:
        result = gap(*(strata(ablation, [agent], [env]) for agent in (with_it, without_it)))
        return f"**{_with_interval(result)}**" if result.low * result.high > 0 else _with_interval(result)

    rows = []
    for part in PARTS:
        pairs = ("rainbow", f"without {part}"), (f"with {part}", "vanilla")
        rows.append([part, *(worth(*pair, env) for env in ("Clean", "Harsh") for pair in pairs)])
    return _table(["Part", "In Rainbow, clean", "Alone, clean", "In Rainbow, Harsh", "Alone, Harsh"], rows)


def _with_interval(result: Estimate, unit: str = "", digits: int = 0) -> str:
    value, low, high = (f"{each:z.{digits}f}" for each in result[:3])
    return f"{value}{unit} ({low} to {high})"


def _table(header: list[str], rows: Iterable[list[str]]) -> str:
    lines = [f"| {' | '.join(cells)} |\n" for cells in (header, *rows)]
    return "".join([lines[0], "|---" * len(header) + "|\n", *lines[1:]])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=Path, default=DOCS / "results", help="holds course/, ablation/ and levels/")
    parser.add_argument("--output", type=Path, default=DOCS, help="for results.md and images/")
    args = parser.parse_args()
    course, ablation, levels = (read(args.studies / name / "results.csv") for name in ("course", "ablation", "levels"))

    page = (DOCS / "results.md").read_text(encoding="utf-8")
    for name, table in {
        "verdicts": verdict_table(course, ablation),
        "course": course_table(course),
        "ablation": ablation_table(ablation),
    }.items():
        page = re.sub(rf"(?<=<!-- {name} -->\n)(\|.*\n)*", table, page)
    write_whole(args.output / "results.md", page.encode())
    (args.output / "images").mkdir(exist_ok=True)
    with matplotlib.rc_context(STYLE | {"axes.titlesize": 9, "axes.grid": False}):
        for name, figure in {
            "course": results_plots.course_scores(course),
            "transfer": results_plots.transfer(course),
            "ablation": results_plots.ablation_scores(ablation),
            "levels": results_plots.level_scores(levels),
        }.items():
            figure.savefig(args.output / "images" / f"{name}.png", dpi=110)


if __name__ == "__main__":
    main()
