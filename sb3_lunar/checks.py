"""Checks of users' settings, with messages that name the argument."""

import difflib
import inspect
import math
from collections.abc import Collection
from numbers import Integral, Real
from typing import Any


def check_number(name: str, value: Any, low: float = -math.inf, high: float = math.inf) -> None:
    """Require a finite number from ``low`` to ``high``."""
    is_number = isinstance(value, Real) and not isinstance(value, bool)
    if not (is_number and math.isfinite(value) and low <= value <= high):
        raise ValueError(f"{name} must be a finite number{_bounds(low, high)}, not {value!r}")


def check_integer(name: str, value: Any, low: float, high: float = math.inf) -> None:
    """Require an integer from ``low`` to ``high``."""
    is_integer = isinstance(value, Integral) and not isinstance(value, bool)
    if not (is_integer and low <= value <= high):
        raise ValueError(f"{name} must be an integer{_bounds(low, high)}, not {value!r}")


def check_schedule(name: str, value: Any, low: float, high: float = math.inf) -> None:
    """Require such a number, or a schedule that starts at one."""
    check_number(name, value(1.0) if callable(value) else value, low, high)


def check_choice(name: str, value: Any, choices: Collection[Any]) -> None:
    if value not in list(choices):
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}")


def check_name(kind: str, name: Any, names: Collection[str]) -> None:
    """Require one of many names, and offer the nearest."""
    if not (isinstance(name, str) and name in names):
        by_lower_case = {each.lower(): each for each in names}
        nearest = difflib.get_close_matches(str(name).lower(), by_lower_case, n=1, cutoff=0)
        raise ValueError(f"{name!r} is not {kind}." + "".join(f" Did you mean {by_lower_case[x]!r}?" for x in nearest))


def arguments_of(maker: Any) -> set[str]:
    """A function's public arguments; or a constructor's, with those that its ``**kwargs`` pass on."""
    bases: Any = getattr(maker, "__mro__", ())
    names: set[str] = set()
    for function in [base.__init__ for base in bases if "__init__" in vars(base)] or [maker]:
        parameters = inspect.signature(function).parameters.values()
        names |= {each.name for each in parameters if each.kind not in (each.VAR_KEYWORD, each.VAR_POSITIONAL)}
        if not any(each.kind is each.VAR_KEYWORD for each in parameters):
            break
    return {name for name in names if name != "self" and not name.startswith("_")}


def check_format(what: str, version: int, latest: int) -> None:
    if version > latest:
        raise ValueError(f"{what} has format {version}, which needs a later sb3-lunar. This one reads up to {latest}.")


def check_switches(**switches: Any) -> None:
    """Require booleans: the text "False" would switch a part on."""
    for name, value in switches.items():
        check_choice(name, value, (True, False))


def _bounds(low: float, high: float) -> str:
    if math.isfinite(high):
        return f" from {low} to {high}"
    return f" of at least {low}" if math.isfinite(low) else ""
