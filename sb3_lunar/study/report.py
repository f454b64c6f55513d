"""report.html: one page that needs no other file."""

import base64
import math
from typing import Any

import jinja2
import matplotlib
import pandas as pd
from matplotlib.colors import Normalize, to_hex

from sb3_lunar.study import plots
from sb3_lunar.study.results import Results
from sb3_lunar.study.statistics import MIN_SEEDS_TO_RANK, can_rank, clear_winner
from sb3_lunar.study.tasks import FILM

MAX_PANELS = 24


def render_report(results: Results) -> str:
    summary, runs = results.summary(), results.study.runs
    named = summary[summary["swept"].isna()]
    films = ((run, results.folder.file(run, FILM)) for run in runs if run.is_filmed)
    pages = jinja2.Environment(
        loader=jinja2.PackageLoader("sb3_lunar.study", "."), autoescape=True, undefined=jinja2.StrictUndefined
    )
    pages.filters |= {"number": _number, "percent": _percent, "short": plots.short, "base64": _base64}
    return pages.get_template("report.html.j2").render(
        study=results.study,
        episodes=runs[0].conditions[0].episodes,
        goals={run.spec.reward_threshold for run in runs} - {None},
        failures=results.failures,
        fewest_seeds=min((each.seeds for each in summary["score"]), default=0),
        seeds_to_rank=MIN_SEEDS_TO_RANK,
        tables=[_table(str(env_id), cells) for env_id, cells in named.groupby("eval_env", sort=False)],
        heat_map=_heat_map(named),
        int8_cells=list(named.dropna(subset="int8_score").itertuples()),
        curves=plots.learning_curves(results),
        scatters=plots.episode_scatters(results),
        levels=plots.level_curves(summary),
        max_panels=MAX_PANELS,
        films=[(run, path.read_bytes()) for run, path in films if path.exists() and path.stat().st_size],
    )


def _table(env_id: str, cells: pd.DataFrame) -> dict[str, Any]:
    rows: list[Any] = list(cells.itertuples())
    is_ranked = can_rank([row.score for row in rows])
    if is_ranked:
        rows.sort(key=lambda row: -row.score.value)
    return {"env": env_id, "rows": rows, "is_ranked": is_ranked, "winner": clear_winner([row.score for row in rows])}


def _heat_map(cells: pd.DataFrame) -> dict[str, Any]:
    values = [score.value for score in cells["score"]]
    shades: Any = Normalize(min(values, default=0), max(values, default=1))(values) if values else []
    rows: dict[tuple, dict[str, Any]] = {}
    palette: Any = matplotlib.colormaps["viridis"]
    cell: Any
    for cell, value, shade in zip(cells.itertuples(), values, shades, strict=True):
        colours = to_hex(palette(shade)), plots.ink_on(shade)
        rows.setdefault((cell.algo, cell.train_env), {})[cell.eval_env] = (value, *colours)
    return {"columns": list(dict.fromkeys(cells["eval_env"])), "rows": rows}


def _number(value: float) -> str:
    if not math.isfinite(value):
        return "never" if value == math.inf else ""
    return f"{value:,.0f}" if abs(value) >= 10 else f"{value:.2g}"


def _percent(share: float) -> str:
    return "" if math.isnan(share) else f"{share:.0%}"


def _base64(content: bytes) -> str:
    return base64.b64encode(content).decode()
