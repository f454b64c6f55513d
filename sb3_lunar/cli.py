"""The ``sb3-lunar`` command. Heavy imports wait until a subcommand needs them."""

import argparse
import gc
import importlib
import os
import sys
import sysconfig
import traceback
from pathlib import Path
from types import ModuleType

import gymnasium as gym
import yaml

# subcommand -> (the module whose main() runs it, help)
_COMMANDS = {
    "train": ("zoo_commands", "train an agent, or tune its hyperparameters"),
    "enjoy": ("zoo_commands", "watch or score a trained agent"),
    "record-video": ("zoo_commands", "film a trained agent"),
    "export": ("export.command", "write a policy as an int8 ONNX file"),
    "study": ("study.command", "train and score a grid of agents, and write a report"),
}
_PACKAGE = Path(__file__).parent
# What bad input raises, here and in the libraries.
_REFUSALS = (
    *(ValueError, TypeError, AssertionError, OSError, ImportError, MemoryError, FloatingPointError, RuntimeError),
    *(gym.error.Error, yaml.YAMLError),
)
# The zoo looks up names from a file, and runs parts of it as Python. From our own code, these mean a bug.
_BAD_NAMES = (NameError, AttributeError)


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="sb3-lunar",
        description="RL Zoo, with sb3-lunar's algorithms and envs.",
        epilog="Each command has its own --help. The first three take the zoo's flags.",
    )
    commands = parser.add_subparsers(dest="command", required=True)
    for name, (_, summary) in _COMMANDS.items():
        commands.add_parser(name, help=summary, add_help=False)
    command = parser.parse_args(sys.argv[1:2]).command
    # As under `python -m rl_zoo3.train`, a YAML file can name the user's own modules.
    sys.path.insert(0, os.getcwd())
    try:
        _import_quickly(f"sb3_lunar.{_COMMANDS[command][0]}").main(command, sys.argv[2:])
    except KeyboardInterrupt:
        sys.exit(130)
    except (*_REFUSALS, *_BAD_NAMES) as error:
        if sys.flags.dev_mode or _needs_its_traceback(error):
            raise
        sys.exit(f"sb3-lunar {command}: {str(error) or repr(error)}")


def _import_quickly(name: str) -> ModuleType:
    """Libraries make many lasting objects, and searching them for garbage takes a quarter of the start."""
    gc.disable()
    module = importlib.import_module(name)
    gc.freeze()
    gc.enable()
    return module


def _needs_its_traceback(error: Exception) -> bool:
    """Whether it is a bug: one in the user's code, or in ours."""
    files = [Path(frame.filename) for frame in traceback.extract_tb(error.__traceback__)]
    # The package's __getattr__ refuses a misspelt name.
    if isinstance(error, _BAD_NAMES) and files[-1].is_relative_to(_PACKAGE) and files[-1].name != "__init__.py":
        return True
    libraries = [str(_PACKAGE), *(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib"))]
    return any(file.is_file() and not any(map(file.is_relative_to, libraries)) for file in files)
