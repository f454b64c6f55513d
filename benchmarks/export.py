"""Export the agents of zoo runs, and score each beside its float policy on episodes that the check did not use."""

import argparse
import tempfile
import time
import timeit
from functools import partial
from pathlib import Path

import gymnasium as gym
import pandas as pd
import torch as th
from rl_zoo3 import ALGOS
from scipy.stats import sem

from sb3_lunar import load_export, zoo
from sb3_lunar.export.exporter import ExportSettings, export_agent
from sb3_lunar.saved import SavedAgent
from sb3_lunar.scoring import episode_seeds, play


def microseconds(model, obs) -> float:
    return min(timeit.repeat(lambda: model.predict(obs, deterministic=True), number=200, repeat=10)) / 200 * 1e6


def measure(model: Path, output: Path, settings: ExportSettings) -> dict:
    saved = SavedAgent(model)
    agent = saved.on(partial(gym.make, saved.env_id, **saved.env_kwargs))
    started = time.perf_counter()
    report = export_agent(agent, output, settings)
    seconds, export = time.perf_counter() - started, load_export(output)
    floats, ints = (play(each, agent.make_env, episode_seeds(200)).returns for each in (agent, export))
    obs, algo = agent.make_env().reset(seed=0)[0], saved.arguments["algo"]
    return {
        "algo": algo,
        "env": saved.env_id,
        "float": floats.mean(),
        "int8": ints.mean(),
        "gap_se": sem(floats - ints),
        "agree_%": 100 * report["action_agreement"],
        "in_float": f"{len(report['float_layers'])}/{len(report['float_layers']) + len(report['int8_layers'])}",
        "float_kB": report["float_bytes"] / 1000,
        "int8_kB": report["bytes"] / 1000,
        "shrink": report["float_bytes"] / report["bytes"],
        "predict_us": microseconds(ALGOS[algo].load(model, device="cpu"), obs),
        "int8_us": microseconds(export, obs),
        "export_s": seconds,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+", type=Path, help="models in zoo run folders")
    parser.add_argument("--all-int8", action="store_true")
    args = parser.parse_args()
    zoo.register()
    th.set_num_threads(1)
    settings = ExportSettings(all_int8=args.all_int8)
    with tempfile.TemporaryDirectory() as folder:
        rows = [measure(model, Path(folder, "policy.onnx"), settings) for model in args.models]
    print(pd.DataFrame(rows).round(2).to_string(index=False))


if __name__ == "__main__":
    main()
