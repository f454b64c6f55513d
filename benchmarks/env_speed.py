"""Time a step of each perturbed lander beside LunarLander-v3's, on the same random flights."""

import statistics
import time

import gymnasium as gym
import numpy as np

from sb3_lunar.envs.registration import ENV_IDS

# Few enough steps to stay in the air, where a step is cheapest and so a wrapper's share is largest.
STEPS, FLIGHTS = 50, 200


def seconds_for_a_flight(env: gym.Env, seed: int) -> float:
    actions = np.random.default_rng(seed).integers(4, size=STEPS)
    env.reset(seed=seed)
    started = time.perf_counter()
    for action in actions:
        env.step(action)
    return time.perf_counter() - started


def main() -> None:
    envs = {env_id: gym.make(env_id) for env_id in ("LunarLander-v3", *ENV_IDS)}
    flights = [{env_id: seconds_for_a_flight(env, seed) for env_id, env in envs.items()} for seed in range(FLIGHTS)]
    micros = {env_id: statistics.median(flight[env_id] for flight in flights) / STEPS * 1e6 for env_id in envs}
    for env_id, each in micros.items():
        print(f"{env_id:30}{each:6.1f} us {each / micros['LunarLander-v3']:6.2f}x")


if __name__ == "__main__":
    main()
