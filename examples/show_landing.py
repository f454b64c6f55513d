"""Score the latest fast_dqn lander in a zoo log folder, and save a GIF of a landing."""

import argparse
from functools import partial
from pathlib import Path

import gymnasium as gym
import numpy as np
from rl_zoo3 import get_latest_run_id

from sb3_lunar import FastDQN
from sb3_lunar.film import film
from sb3_lunar.scoring import episode_seeds, play

ENV_ID = "LunarLander-v3"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--gif", type=Path, default=Path("landing.gif"))
    args = parser.parse_args()
    runs = args.folder / "fast_dqn"
    model = FastDQN.load(runs / f"{ENV_ID}_{get_latest_run_id(str(runs), ENV_ID)}" / f"{ENV_ID}.zip")

    seeds = episode_seeds(100)
    returns = play(model, partial(gym.make, ENV_ID), seeds).returns
    print(f"Score over {len(seeds)} episodes: {returns.mean():.1f} (sd {returns.std():.1f}); 200 counts as solved")

    median = np.argsort(returns)[len(seeds) // 2]
    args.gif.write_bytes(film(model, gym.make(ENV_ID, render_mode="rgb_array"), seeds[median], width=480))
    print(f"The median episode, which scored {returns[median]:.0f}, is in {args.gif}")


if __name__ == "__main__":
    main()
