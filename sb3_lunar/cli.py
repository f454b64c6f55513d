"""The ``sb3-lunar`` command. Heavy imports wait until a subcommand needs them."""

import argparse
import importlib
import os
import runpy
import sys

import gymnasium as gym
import yaml

# subcommand -> (the zoo's module, help)
_ZOO_COMMANDS = {
    "train": ("rl_zoo3.train", "train an agent, or tune its hyperparameters"),
    "enjoy": ("rl_zoo3.enjoy", "watch or score a trained agent"),
    "record-video": ("rl_zoo3.record_video", "film a trained agent"),
}
# subcommand -> help. Each has a module, sb3_lunar.NAME.command.
_OWN_COMMANDS = {
    "export": "write a policy as an int8 ONNX file",
    "study": "train and score a grid of agents, and write a report",
}


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="sb3-lunar",
        description="RL Zoo, with sb3-lunar's algorithms and envs.",
        epilog="Each command has its own --help. The first three take the zoo's flags.",
    )
    commands = parser.add_subparsers(dest="command", required=True)
    for name, (_, summary) in _ZOO_COMMANDS.items():
        commands.add_parser(name, help=summary, add_help=False)
    for name, summary in _OWN_COMMANDS.items():
        commands.add_parser(name, help=summary, add_help=False)
    command = parser.parse_args(sys.argv[1:2]).command
    # As under `python -m rl_zoo3.train`, a YAML file can name the user's own modules.
    sys.path.insert(0, os.getcwd())
    if command in _ZOO_COMMANDS:
        _run_zoo(command, sys.argv[2:])
        return
    try:
        importlib.import_module(f"sb3_lunar.{command}.command").main(sys.argv[2:])
    except (ValueError, OSError, ModuleNotFoundError, gym.error.Error, yaml.YAMLError) as error:
        sys.exit(f"sb3-lunar {command}: {error}")


def _run_zoo(command: str, arguments: list[str]) -> None:
    from sb3_lunar import zoo

    zoo.register()
    if command != "train":
        _run_module(command, arguments)
        return
    parser = argparse.ArgumentParser(prog="sb3-lunar train", add_help=False)
    parser.add_argument("--algo", default="ppo")
    parser.add_argument("--env", default="")
    parser.add_argument("--gym-packages", nargs="+", default=[])
    given = parser.parse_known_args(arguments)[0]
    for package in given.gym_packages:
        importlib.import_module(package)
    with zoo.default_conf(given.algo, given.env) as conf:
        # It goes first, so that the user's own -conf wins.
        _run_module(command, ["-conf", conf, *arguments] if conf else arguments)


def _run_module(command: str, arguments: list[str]) -> None:
    sys.argv = [f"sb3-lunar {command}", *arguments]
    runpy.run_module(_ZOO_COMMANDS[command][0], run_name="__main__")
