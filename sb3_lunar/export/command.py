"""``sb3-lunar export``."""

import argparse
import importlib
import sys
import warnings
from functools import partial
from pathlib import Path
from statistics import mean, stdev


def main(command: str, arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(
        f"sb3-lunar {command}", description="Write a policy as an int8 ONNX file, checked."
    )
    parser.add_argument("model", nargs="?", type=Path, help="a saved model; or give --algo, --env and -f")
    parser.add_argument("--env", help="the env to score on (default for a zoo run's model: the one it trained on)")
    parser.add_argument("-o", "--output", type=Path, help="default: beside the model")
    parser.add_argument("--episodes", type=int, default=400, help="the most to play with each candidate")
    parser.add_argument("--tolerance", type=float, help="the loss of score that passes (default: 1%%)")
    parser.add_argument("--all-int8", action="store_true", help="quantize every layer, even if the score falls")
    parser.add_argument("--gym-packages", nargs="+", default=[], help="modules that register envs")
    run = parser.add_argument_group("a zoo run")
    run.add_argument("--algo")
    run.add_argument("-f", "--folder", default="logs")
    run.add_argument("--exp-id", type=int, default=0, help="default: the latest")
    run.add_argument("--load-best", action="store_true")
    other = parser.add_argument_group("a model from outside the zoo")
    other.add_argument("--vec-normalize", type=Path, metavar="FILE", help="its saved VecNormalize")
    other.add_argument("--env-wrapper", metavar="YAML", help="its wrappers, written as in a zoo file")
    other.add_argument("--frame-stack", type=int, metavar="N", help="its VecFrameStack")
    args = parser.parse_args(arguments)
    if args.model is None and not (args.algo and args.env):
        parser.error("give a saved model, or a zoo run with --algo and --env")
    _export(args)


def _export(args: argparse.Namespace) -> None:
    import gymnasium as gym
    import torch as th
    import yaml

    from sb3_lunar.export.exporter import ExportSettings, ExportWarning, export_agent, summary
    from sb3_lunar.saved import SavedAgent

    th.set_num_threads(1)
    for package in args.gym_packages:
        importlib.import_module(package)
    settings = ExportSettings(args.episodes, args.tolerance, args.all_int8)
    model, default_output = _locate(args)
    wrappers = {"env_wrapper": yaml.safe_load(args.env_wrapper or ""), "frame_stack": args.frame_stack}
    saved = SavedAgent(model, args.vec_normalize, **{key: value for key, value in wrappers.items() if value})
    env_id = args.env or saved.env_id
    if env_id is None:
        raise ValueError("Give --env: the export is checked by playing it")
    output = args.output or default_output
    with warnings.catch_warnings(action="ignore", category=ExportWarning):  # It is printed below.
        report = export_agent(saved.on(partial(gym.make, env_id, **saved.kwargs_for(env_id))), output, settings)
    print(summary(output, report))
    # Outside the zoo, a model's file does not say which wrappers it had.
    trained = saved.training_returns
    if not saved.arguments and len(trained) > 1 and report["float_score"] < mean(trained) - stdev(trained):
        print(
            f"The model scored {mean(trained):.5g} in training, and far less here. If it trained behind wrappers, "
            "give them with --vec-normalize, --env-wrapper or --frame-stack, and export again.",
            file=sys.stderr,
        )


def _locate(args: argparse.Namespace) -> tuple[Path, Path]:
    """The model, and the default output."""
    from huggingface_sb3 import EnvironmentName
    from rl_zoo3.utils import get_model_path

    from sb3_lunar.export.callback import BEST, FINAL

    if args.model is not None:
        # As in SB3, the ".zip" may be left out.
        model = args.model if args.model.is_file() or args.model.suffix == ".zip" else Path(f"{args.model}.zip")
        return model, model.with_suffix(".onnx")
    _, path, folder = get_model_path(args.exp_id, args.folder, args.algo, EnvironmentName(args.env), args.load_best)
    return Path(path), Path(folder, BEST if args.load_best else FINAL)
