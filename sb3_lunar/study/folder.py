"""A study's output folder. A file that is there is whole, and only one study writes at a time."""

import json
import shutil
from pathlib import Path
from typing import Any, Self

from filelock import FileLock, Timeout

from sb3_lunar.checks import check_format
from sb3_lunar.files import write_whole
from sb3_lunar.study.plan import Run
from sb3_lunar.study.tasks import FILM, TRAINING, Outcome

FORMAT_VERSION = 1
REPORT, RESULTS, _MANIFEST = "report.html", "results.csv", "study.json"


class StudyFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._lock = FileLock(path / ".lock")

    def __enter__(self) -> Self:
        self.path.mkdir(parents=True, exist_ok=True)
        try:
            self._lock.acquire(blocking=False)
        except Timeout:
            raise ValueError(f"Another study is running in {self.path}. Wait for it, or use another folder.") from None
        try:
            self._claim()
        except BaseException:
            self._lock.release()
            raise
        return self

    def __exit__(self, *_: Any) -> None:
        self._lock.release()

    def _claim(self) -> None:
        manifest = self.path / _MANIFEST
        if manifest.exists():
            label = json.loads(manifest.read_bytes())
            if "format_version" not in label:
                raise ValueError(f"{self.path} has a {_MANIFEST} that no study wrote. Use another folder.")
            check_format(str(self.path), label["format_version"], FORMAT_VERSION)
        elif foreign := [name for name in (REPORT, RESULTS) if (self.path / name).exists()]:
            raise ValueError(f"{self.path} has a {foreign[0]} that no study wrote. Use another folder.")
        else:
            write_whole(manifest, json.dumps({"format_version": FORMAT_VERSION}).encode())

    def file(self, run: Run, name: str) -> Path:
        return self.path / run.folder / name

    def record(self, run: Run, name: str) -> dict[str, Any]:
        """A JSON file of the run's, or nothing if it has not been made."""
        path = self.file(run, name)
        try:
            return json.loads(path.read_bytes()) if path.exists() else {}
        except ValueError as error:
            raise ValueError(f"{path} is damaged. Delete it, and it will be made again.") from error

    def is_trained(self, run: Run) -> bool:
        return self.file(run, TRAINING).exists()

    def missing(self, run: Run) -> list[str]:
        """The files that assessing the run has still to make."""
        names = [condition.file() for condition in run.conditions] + [FILM] * run.is_filmed
        if run.export:
            names += [run.export.report, *(condition.file(run.export) for condition in run.conditions)]
        return [name for name in names if not (self.is_trained(run) and self.file(run, name).exists())]

    def agent_files(self, run: Run) -> dict[str, bytes]:
        """What a worker needs in order to play the run's agent."""
        model = self.file(run, run.model)
        paths = [model, *model.with_suffix("").glob("*"), *([self.file(run, run.export.file)] if run.export else [])]
        return {each.relative_to(self.file(run, "")).as_posix(): each.read_bytes() for each in paths if each.is_file()}

    def store(self, run: Run, outcome: Outcome, log_name: str) -> None:
        if not self.is_trained(run):
            shutil.rmtree(self.file(run, ""), ignore_errors=True)
        for name, content in {log_name: outcome.log.encode(errors="replace"), **outcome.files}.items():
            write_whole(self.file(run, name), content)
