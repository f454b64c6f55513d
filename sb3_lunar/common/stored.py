"""Model files that say what they are, and that a failed save cannot spoil."""

import json
import zipfile
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any, ClassVar, Self

from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.save_util import open_path

from sb3_lunar.checks import check_format
from sb3_lunar.files import whole_file

FORMAT_VERSION = 1


class Stored(BaseAlgorithm):
    """A mixin for our algorithms. Classes of one ``family`` load each other's files."""

    family: ClassVar[str]

    def save(self, path: Any, *args: Any, **kwargs: Any) -> None:
        self.sb3_lunar = {"format_version": FORMAT_VERSION, "family": self.family}
        with destination(path, ".zip") as file:
            super().save(file, *args, **kwargs)

    @classmethod
    def load(cls, path: Any, *args: Any, **kwargs: Any) -> Self:
        family = saved_family(path)
        if family != cls.family:
            raise ValueError(f"{path} holds a model from {family or 'outside sb3-lunar'}, not from {cls.family}")
        return super().load(path, *args, **kwargs)


def saved_family(path: Any) -> str | None:
    """Which of our algorithms saved a model, if any did. This unpickles nothing."""
    with open_path(path, "r", suffix="zip") if isinstance(path, str | Path) else nullcontext(path) as file:
        try:
            with zipfile.ZipFile(file) as archive:
                label = json.loads(archive.read("data")).get("sb3_lunar")
        except (zipfile.BadZipFile, KeyError, ValueError) as error:
            raise ValueError(f"{path} is cut short, or is not a saved model") from error
    if label is None:
        return None
    check_format(str(path), label["format_version"], FORMAT_VERSION)
    return label["family"]


def destination(path: Any, suffix: str) -> AbstractContextManager:
    """As in SB3, a name with no suffix is given one, and an open file is used as it is."""
    if not isinstance(path, str | Path):
        return nullcontext(path)
    return whole_file(Path(path) if Path(path).suffix else Path(f"{path}{suffix}"))
