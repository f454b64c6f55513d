"""A study's records, as tables."""

from typing import Any

import numpy as np
import pandas as pd

from sb3_lunar.study.folder import StudyFolder
from sb3_lunar.study.plan import Condition, Export, Run, Study
from sb3_lunar.study.statistics import estimate, iqm
from sb3_lunar.study.tasks import TRAINING

# A run's folder -> the file that could not be made -> why not
type Errors = dict[str, dict[str, str]]

CELL = ["algo", "train_env", "eval_env"]
_NUMBERS = [
    *("mean_return", "sd_return", "mean_length", "landing_rate", "crash_rate", "landing_length", "episodes"),
    *("episodes_to_goal", "seconds_to_goal", "train_seconds", "level", "int8_mean_return", "int8_bytes", "float_bytes"),
]


class Results:
    """``table`` has a row for each run and evaluation env. Where scoring failed, it has the cause and no score."""

    def __init__(self, study: Study, folder: StudyFolder, errors: Errors) -> None:
        self.study, self.folder = study, folder
        self.training = {run.folder: folder.record(run, TRAINING) for run in study.runs}
        self.failures = [
            (run, cause) for run in study.runs for cause in dict.fromkeys(errors.get(run.folder, {}).values())
        ]
        rows = []
        for run in study.runs:
            export = folder.record(run, run.export.report) if run.export else {}
            rows += [self._row(run, each, export, errors.get(run.folder, {})) for each in run.conditions]
        columns = [*CELL, "seed", *_NUMBERS, "swept", "zoo_algo", "folder", "error"]
        self.table = pd.DataFrame(rows, columns=columns).astype(dict.fromkeys(_NUMBERS, float))

    def returns(self, run: Run, condition: Condition, export: Export | None = None) -> list[float]:
        return self.folder.record(run, condition.file(export)).get("returns", [])

    def csv(self) -> str:
        table = self.table.copy()
        for column in table.columns.difference([*_NUMBERS, "seed"]):
            # A spreadsheet would run these as formulas.
            table[column] = table[column].fillna("").astype(str).str.replace(r"^(?=\s*[=+\-@])", "'", regex=True)
        return table.to_csv(index=False, lineterminator="\n")

    def summary(self) -> pd.DataFrame:
        """A row for each algorithm, training env and evaluation env, over the seeds that have a score."""
        scored = self.table.dropna(subset="mean_return")
        never = {"episodes_to_goal": np.inf, "seconds_to_goal": np.inf}
        cells = scored.fillna(never).assign(variance=scored["sd_return"] ** 2).groupby(CELL, sort=False)
        summary = cells.agg(
            variance=("variance", "mean"),
            **{name: (name, "mean") for name in ("mean_length", "landing_rate", "crash_rate")},
            **{name: (name, "median") for name in (*never, "train_seconds", "int8_bytes", "float_bytes")},
            **{name: (name, "first") for name in ("swept", "level")},
        )
        summary["sd_return"] = np.sqrt(summary.pop("variance"))
        summary["score"] = pd.Series([estimate(scores) for _, scores in cells["mean_return"]], summary.index, object)
        # Only if every seed has one, or it would not be comparable with the float score.
        summary["int8_score"] = [np.nan if each.isna().any() else iqm(each) for _, each in cells["int8_mean_return"]]
        return summary.reset_index()

    def _row(self, run: Run, condition: Condition, export: dict[str, Any], errors: dict[str, str]) -> dict[str, Any]:
        training, scores = self.training[run.folder], self.folder.record(run, condition.file())
        int8_files = [run.export.report, condition.file(run.export)] if run.export else []
        causes = map(errors.get, (TRAINING, condition.file(), *int8_files))
        row = {
            **dict(zip(CELL, (run.name, run.spec.id, condition.name), strict=True)),
            "seed": run.seed,
            **{name: training.get(name) for name in ("episodes_to_goal", "seconds_to_goal")},
            "train_seconds": training.get("seconds"),
            "swept": condition.argument,
            "level": condition.level,
            "int8_bytes": export.get("bytes"),
            "float_bytes": export.get("float_bytes"),
            "zoo_algo": run.algo,
            "folder": run.folder,
            "error": next(filter(None, causes), None),
        }
        if scores:
            returns, outcomes = np.array(scores["returns"]), scores["outcomes"]
            row |= {"mean_return": returns.mean(), "sd_return": returns.std(), "episodes": len(returns)}
            row["mean_length"] = np.mean(scores["lengths"])
            if any(outcomes):
                row["landing_rate"], row["crash_rate"] = (
                    outcomes.count(x) / len(returns) for x in ("landed", "crashed")
                )
            if "landed" in outcomes:
                row["landing_length"] = np.mean(scores["lengths"], where=np.array(outcomes) == "landed")
        if export and (int8_returns := self.returns(run, condition, run.export)):
            row["int8_mean_return"] = np.mean(int8_returns)
        return row
