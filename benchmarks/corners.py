"""Time every algorithm beside its SB3 counterpart, in the corners where one could be slow. One thread.

Each figure is the counterpart's time divided by ours, so one below 1 is a slow corner.
"""

import argparse
import io
import subprocess
import sys
import tempfile
import time
import timeit
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np
import pandas as pd
import torch as th
import yaml
from equal_work import fill
from runs import TRAIN
from sb3_contrib import QRDQN
from stable_baselines3 import A2C, DQN
from stable_baselines3.common.callbacks import EvalCallback
from stable_baselines3.common.env_util import make_vec_env

from sb3_lunar import PERDQN, REINFORCE, SARSA, DoubleDQN, DuelingDQN, ExpectedSARSA, FastDQN, Rainbow, VanillaDQN, zoo

IMAGE = gym.spaces.Box(0, 255, (4, 84, 84), np.uint8)
DICT = gym.spaces.Dict({name: gym.spaces.Box(-1, 1, (4,)) for name in ("position", "speed")})
# ours -> (its class, its policy_kwargs, its counterpart). QR-DQN is given as many outputs per action as ours has.
PAIRS: dict[str, tuple[Any, dict, Any]] = {
    "vanilla_dqn": (VanillaDQN, {}, DQN),
    "double_dqn": (DoubleDQN, {}, DQN),
    "dueling_dqn": (DuelingDQN, {}, DQN),
    "per_dqn": (PERDQN, {}, DQN),
    "fast_dqn": (FastDQN, {"n_atoms": 16}, QRDQN),
    "rainbow": (Rainbow, {"n_atoms": 51}, QRDQN),
    "quantile": (VanillaDQN, {"head": "quantile", "n_quantiles": 51}, QRDQN),
    "sarsa": (SARSA, {}, A2C),
    "expected_sarsa": (ExpectedSARSA, {}, A2C),
    "reinforce": (REINFORCE, {}, A2C),
}


class Replayed(gym.Env):
    """Stands in for an env with other observations, at next to no cost."""

    action_space = gym.spaces.Discrete(4)

    def __init__(self, observation_space: gym.Space) -> None:
        self.observation_space = observation_space
        self.episode = [observation_space.sample() for _ in range(51)]

    def reset(self, **_: Any) -> tuple:
        self.steps = 0
        return self.episode[0], {}

    def step(self, action: int) -> tuple:
        self.steps += 1
        return self.episode[self.steps], float(action), self.steps == 50, False, {}


class Corner(NamedTuple):
    steps: int = 1600
    n_envs: int = 1
    width: int = 64
    policy: str = "MlpPolicy"
    make_env: Callable[[], gym.Env] = partial(gym.make, "LunarLander-v3")
    buffer_size: int = 10_000


CORNERS = {
    "1 env": Corner(),
    "16 envs": Corner(6400, 16),
    "64 envs": Corner(12_800, 64),
    "1024 wide": Corner(200, width=1024),
    "images": Corner(100, policy="CnnPolicy", make_env=partial(Replayed, IMAGE), buffer_size=500),
    "Dict": Corner(1000, policy="MultiInputPolicy", make_env=partial(Replayed, DICT)),
    "10M stored": Corner(buffer_size=10_000_000),
}


def settings(cls: Any, policy_kwargs: dict, corner: Corner) -> dict[str, Any]:
    policy_kwargs = {**policy_kwargs, "net_arch": [corner.width] * 2}
    replay = {"buffer_size": corner.buffer_size, "learning_starts": 0, "batch_size": 32, "train_freq": 4}
    return {"policy": corner.policy, "policy_kwargs": policy_kwargs, **(replay if issubclass(cls, DQN | QRDQN) else {})}


def make(cls: Any, policy_kwargs: dict, corner: Corner) -> Any:
    envs = make_vec_env(corner.make_env, corner.n_envs)
    return cls(env=envs, seed=0, device="cpu", **settings(cls, policy_kwargs, corner)).learn(50)


def per_step(cls: Any, policy_kwargs: dict, corner: Corner) -> float:
    model = make(cls, policy_kwargs, corner)
    if corner.buffer_size > 1_000_000 and hasattr(model, "replay_buffer"):
        fill(model)
    started = time.process_time()
    steps = model.learn(corner.steps).num_timesteps
    return (time.process_time() - started) / steps


def calls(cls: Any, policy_kwargs: dict) -> dict[str, float]:
    """Seconds for each call that users make on a trained model."""
    model = make(cls, policy_kwargs, Corner())
    one = model.observation_space.sample()
    many = np.stack([one] * 1000)
    model.save(saved := io.BytesIO())
    evaluation = EvalCallback(make_vec_env(Corner().make_env), eval_freq=1, n_eval_episodes=3, verbose=0)
    evaluation.init_callback(model)

    def best(call: Callable[[], Any], number: int) -> float:
        return min(timeit.repeat(call, number=number, repeat=5)) / number

    def evaluate() -> float:
        before, started = sum(evaluation.eval_env.env_method("get_total_steps")), time.process_time()
        evaluation.on_step()
        return (time.process_time() - started) / (sum(evaluation.eval_env.env_method("get_total_steps")) - before)

    @th.no_grad()
    def stock_values() -> np.ndarray:
        policy = model.policy
        network = policy.q_net if cls is DQN else policy.quantile_net if cls is QRDQN else policy.predict_values
        policy.set_training_mode(False)
        return network(policy.obs_to_tensor(one)[0]).numpy()

    values = partial(model.q_values, one) if hasattr(model, "q_values") else stock_values
    return {
        "predict": best(partial(model.predict, one, deterministic=True), 100),
        "predict 1,000": best(partial(model.predict, many, deterministic=True), 10),
        "q_values": np.nan if cls is REINFORCE else best(values, 100),
        "save": best(lambda: model.save(io.BytesIO()), 1),
        "load": best(lambda: cls.load(io.BytesIO(saved.getvalue()), device="cpu"), 1),
        "evaluation": min(evaluate() for _ in range(3)),
    }


def command(cls: Any, policy_kwargs: dict) -> float:
    """Seconds for a short run with the zoo's evaluations: ours through our command, theirs through the zoo's."""
    name = next((name for name, each in zoo.ALGORITHMS.items() if each is cls), None)
    launcher = TRAIN if name else (sys.executable, "-m", "rl_zoo3.train")
    with tempfile.TemporaryDirectory() as folder:
        conf = Path(folder, "conf.yml")
        conf.write_text(yaml.safe_dump({"default": {"n_timesteps": 4000, **settings(cls, policy_kwargs, Corner())}}))
        options = ["--algo", name or cls.__name__.lower(), "--env", "LunarLander-v3", "-conf", conf, "-f", folder]
        options += ["--seed", "0", "--num-threads", "1", "--eval-freq", "2000", "--device", "cpu"]
        started = time.perf_counter()
        subprocess.run([*launcher, *options], check=True, capture_output=True)
        return time.perf_counter() - started


def measure(cls: Any, policy_kwargs: dict, chosen: list[str]) -> pd.Series:
    seconds = {name: per_step(cls, policy_kwargs, corner) for name, corner in CORNERS.items() if name in chosen}
    seconds |= calls(cls, policy_kwargs) if "calls" in chosen else {}
    return pd.Series(seconds | ({"command": command(cls, policy_kwargs)} if "command" in chosen else {}))


def main() -> None:
    everything = [*CORNERS, "calls", "command"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--algos", nargs="+", choices=PAIRS, default=list(PAIRS))
    parser.add_argument("--corners", nargs="+", choices=everything, default=everything)
    args = parser.parse_args()
    th.set_num_threads(1)
    theirs: dict[str, pd.Series] = {}
    ratios = {}
    for name in args.algos:
        cls, policy_kwargs, counterpart = PAIRS[name]
        outputs = policy_kwargs.get("n_atoms") or policy_kwargs.get("n_quantiles")
        label = f"{counterpart.__name__} {outputs or ''}"
        if label not in theirs:
            theirs[label] = measure(counterpart, {"n_quantiles": outputs} if outputs else {}, args.corners)
        ratios[name] = theirs[label] / measure(cls, policy_kwargs, args.corners)
    print(pd.DataFrame(ratios).round(1).to_string())
    print("\nThe counterparts, in µs per env step or per call")
    print((1e6 * pd.DataFrame(theirs)).round().to_string())


if __name__ == "__main__":
    main()
