"""Env steps per second of REINFORCE beside SB3's A2C, and of tabular SARSA beside SB3's DQN, on one thread."""

import statistics
import time

import torch as th
from stable_baselines3 import A2C, DQN
from stable_baselines3.common.env_util import make_vec_env

from sb3_lunar import REINFORCE, SARSA

# A2C's default network, for both.
NETWORK = {"net_arch": [64, 64], "activation_fn": th.nn.Tanh}
OUR_NETWORK = {**NETWORK, "layer_norm": False}
# (env, number of envs, steps, ours, theirs)
PAIRS = [
    *(
        (
            "LunarLander-v3",
            n_envs,
            steps,
            lambda envs: REINFORCE("MlpPolicy", envs, policy_kwargs=OUR_NETWORK, seed=0, device="cpu"),
            lambda envs: A2C("MlpPolicy", envs, policy_kwargs=NETWORK, seed=0, device="cpu"),
        )
        for n_envs, steps in ((1, 8_000), (8, 24_000))
    ),
    (
        "CliffWalking-v1",
        1,
        10_000,
        lambda envs: SARSA("TabularPolicy", envs, seed=0),
        lambda envs: DQN("MlpPolicy", envs, seed=0, device="cpu"),
    ),
]


def steps_per_second(model, steps: int) -> float:
    started = time.perf_counter()
    return model.learn(steps).num_timesteps / (time.perf_counter() - started)


def main() -> None:
    th.set_num_threads(1)
    for env_id, n_envs, steps, *makers in PAIRS:
        rounds = [
            [make(make_vec_env(env_id, n_envs, env_kwargs={"render_mode": None})) for make in makers] for _ in range(3)
        ]
        rates = [[steps_per_second(model, steps) for model in pair] for pair in rounds]
        ours, theirs = (statistics.median(each) for each in zip(*rates, strict=True))
        names = [type(model).__name__ for model in rounds[0]]
        print(f"{env_id}, {n_envs} envs: {names[0]} {ours:,.0f}, {names[1]} {theirs:,.0f}: {ours / theirs:.1f}x")


if __name__ == "__main__":
    main()
