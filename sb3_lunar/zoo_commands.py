"""``sb3-lunar train``, ``enjoy`` and ``record-video``: the zoo's own scripts, once our names are registered."""

import argparse
import importlib
import runpy
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import yaml

from sb3_lunar import zoo
from sb3_lunar.envs.registration import is_our_lander
from sb3_lunar.typed_yaml import read_yaml


def main(command: str, arguments: list[str]) -> None:
    zoo.register()
    with TemporaryDirectory() as scratch:
        if command == "train":
            arguments = [*arguments, *_conf_option(arguments, Path(scratch))]
        sys.argv = [f"sb3-lunar {command}", *arguments]
        runpy.run_module(f"rl_zoo3.{command.replace('-', '_')}", run_name="__main__")


def _conf_option(arguments: list[str], scratch: Path) -> list[str]:
    """A ``-conf`` for the zoo, where its default or its reading of the user's file would be wrong."""
    parser = argparse.ArgumentParser(prog="sb3-lunar train", add_help=False)
    parser.add_argument("--algo", default="ppo")
    parser.add_argument("--env", default="CartPole-v1")
    parser.add_argument("--gym-packages", nargs="+", default=[])
    parser.add_argument("-conf", "--conf-file")
    given = parser.parse_known_args(arguments)[0]
    for package in given.gym_packages:
        importlib.import_module(package)
    entries: Any
    if given.conf_file is None:
        entry = zoo.default_entry(given.algo, given.env)
        if not (entry and (given.algo in zoo.ALGORITHMS or is_our_lander(given.env))):
            return []
        entries = {given.env: entry}
    elif given.conf_file.endswith((".yml", ".yaml")):
        entries = read_yaml(Path(given.conf_file))
        if not isinstance(entries, dict):
            raise ValueError(f"{given.conf_file} must hold settings under an env's ID, or under 'default'")
        if entries == yaml.safe_load(content := Path(given.conf_file).read_bytes()) and content.isascii():
            return []
    else:
        return []
    conf = scratch / Path(given.conf_file or f"{given.algo}.yml").name
    conf.write_text(yaml.safe_dump(entries))
    return ["-conf", str(conf)]
