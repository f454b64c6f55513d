"""Model files that say what they are, and that a failed save cannot spoil."""

import json
import zipfile
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any, ClassVar, Self

from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.save_util import open_path

from sb3_lunar.checks import arguments_of, check_format, check_name
from sb3_lunar.files import whole_file

FORMAT_VERSION = 1
_LOAD_ARGUMENTS = arguments_of(BaseAlgorithm.load)


class Stored(BaseAlgorithm):
    """A mixin for our algorithms. Classes of one ``family`` load each other's files."""

    family: ClassVar[str]

    def save(self, path: Any, *args: Any, **kwargs: Any) -> None:
        self.sb3_lunar = {"format_version": FORMAT_VERSION, "family": self.family}
        with destination(path, ".zip") as file:
            super().save(file, *args, **kwargs)

    @classmethod
    def load(cls, path: Any, *args: Any, **kwargs: Any) -> Self:
        data = _saved_data(path)
        family = _family(path, data)
        if family != cls.family:
            raise ValueError(f"{path} holds a model from {family or 'outside sb3-lunar'}, not from {cls.family}")
        # SB3 sets any other argument as an attribute, so a misspelt one would change nothing.
        for name in kwargs.keys() - _LOAD_ARGUMENTS:
            check_name(f"a setting of {cls.__name__}", name, arguments_of(cls) | data.keys())
        return super().load(path, *args, **kwargs)


def saved_family(path: Any) -> str | None:
    """Which of our algorithms saved a model, if any did."""
    return _family(path, _saved_data(path))


def _family(path: Any, data: dict[str, Any]) -> str | None:
    label = data.get("sb3_lunar")
    if label is None:
        return None
    check_format(str(path), label["format_version"], FORMAT_VERSION)
    return label["family"]


def _saved_data(path: Any) -> dict[str, Any]:
    """A model's attributes, with none unpickled."""
    with open_path(path, "r", suffix="zip") if isinstance(path, str | Path) else nullcontext(path) as file:
        try:
            with zipfile.ZipFile(file) as archive:
                return json.loads(archive.read("data"))
        except (zipfile.BadZipFile, KeyError, ValueError) as error:
            raise ValueError(f"{path} is cut short, or is not a saved model") from error


def destination(path: Any, suffix: str) -> AbstractContextManager:
    """As in SB3, a name with no suffix is given one, and an open file is used as it is."""
    if not isinstance(path, str | Path):
        return nullcontext(path)
    return whole_file(Path(path) if Path(path).suffix else Path(f"{path}{suffix}"))
