"""``sb3-lunar train``, ``enjoy`` and ``record-video``: the zoo's own scripts, once our names are registered."""

import argparse
import importlib
import runpy
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import yaml
from rl_zoo3.utils import StoreDict

from sb3_lunar import zoo
from sb3_lunar.envs.registration import is_our_lander
from sb3_lunar.typed_yaml import read_yaml
from sb3_lunar.zoo_entries import check_names, check_values


def main(command: str, arguments: list[str]) -> None:
    zoo.register()
    with TemporaryDirectory() as scratch:
        if command == "train":
            arguments = [*arguments, *_conf_option(arguments, Path(scratch))]
        sys.argv = [f"sb3-lunar {command}", *arguments]
        runpy.run_module(f"rl_zoo3.{command.replace('-', '_')}", run_name="__main__")


class _Pairs(StoreDict):
    """The zoo's reading of NAME:VALUE, with an error that names the pair."""

    def __call__(self, parser: Any, namespace: Any, values: Any, option_string: Any = None) -> None:
        pairs: dict[str, Any] = {}
        for pair in values:
            try:
                super().__call__(parser, namespace, [pair])
            except (NameError, SyntaxError) as error:
                raise ValueError(
                    f"{option_string} {pair}: write NAME:VALUE, with the value in Python. "
                    "Text needs quotes of its own, as in \"priority_mode:'rank'\"."
                ) from error
            pairs |= getattr(namespace, self.dest)
        setattr(namespace, self.dest, pairs)


def _conf_option(arguments: list[str], scratch: Path) -> list[str]:
    """A ``-conf`` for the zoo, where its default or its reading of the user's file would be wrong."""
    given = _parse(arguments)
    for package in given.gym_packages:
        importlib.import_module(package)
    entries: Any
    if given.conf_file is None:
        entries = {given.env: zoo.default_entry(given.algo, given.env)}
        zoo_reads_it = not (entries[given.env] and (given.algo in zoo.ALGORITHMS or is_our_lander(given.env)))
    elif given.conf_file.endswith((".yml", ".yaml")):
        entries = read_yaml(Path(given.conf_file))
        if not isinstance(entries, dict):
            raise ValueError(f"{given.conf_file} must hold settings under an env's ID, or under 'default'")
        zoo_reads_it = entries == yaml.safe_load(content := Path(given.conf_file).read_bytes()) and content.isascii()
    else:
        return []
    if given.algo in zoo.ALGORITHMS and (given.conf_file or not zoo_reads_it):
        _check_entry(entries, given)
    if zoo_reads_it:
        return []
    conf = scratch / Path(given.conf_file or f"{given.algo}.yml").name
    conf.write_text(yaml.safe_dump(entries))
    return ["-conf", str(conf)]


def _check_entry(entries: dict[str, Any], given: argparse.Namespace) -> None:
    if not (name := zoo.entry_name(entries, given.env)):
        return  # The zoo says so itself.
    if not isinstance(entries[name], dict):
        raise ValueError(f"{given.conf_file} has no settings under {name}. Are they indented?")
    check_names(given.algo, entries[name] | given.hyperparams)
    check_values(entries[name] | given.hyperparams)


def _parse(arguments: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="sb3-lunar train", add_help=False)
    parser.add_argument("--algo", default="ppo")
    parser.add_argument("--env", default="CartPole-v1")
    parser.add_argument("--gym-packages", nargs="+", default=[])
    parser.add_argument("-conf", "--conf-file")
    for names in (["-params", "--hyperparams"], ["--env-kwargs"], ["--eval-env-kwargs"]):
        parser.add_argument(*names, nargs="+", action=_Pairs, default={})
    return parser.parse_known_args(arguments)[0]
