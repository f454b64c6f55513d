"""Score Gymnasium's scripted pilot in each condition, as a yardstick, and draw the conditions for the docs."""

import argparse
from functools import partial
from pathlib import Path

import gymnasium as gym
import numpy as np
from gymnasium.envs.box2d.lunar_lander import heuristic
from PIL import Image, ImageDraw

from sb3_lunar import StateFilter
from sb3_lunar.envs.registration import ENV_IDS
from sb3_lunar.scoring import episode_seeds, play


class Pilot:
    def __init__(self) -> None:
        self.env = gym.make("LunarLander-v3")

    def predict(self, observations: np.ndarray, state: None, deterministic: bool) -> tuple[list[int], None]:
        return [heuristic(self.env, obs) for obs in observations], None


def picture(env_id: str) -> Image.Image:
    """A frame of the pilot's flight, with the true path in white and the observed positions in yellow."""
    env = gym.make(env_id, render_mode="rgb_array")
    _, info = env.reset(seed=4)
    observed, true = [], []
    while len(true) < 70 or not (info.get("action_failed", True) or len(true) > 90):
        obs, _, _, _, info = env.step(heuristic(env, info["true_state"]))
        frame = env.render()
        for path, state in ((observed, obs), (true, info["true_state"])):
            path.append((300 + 300 * state[0], 282 - 200 * state[1]))
    image = Image.fromarray(frame)
    pen = ImageDraw.Draw(image)
    pen.line(true, "white")
    if observed != true:
        for point in observed:
            pen.circle(point, 2, "yellow")
    pen.text((12, 10), env_id.removeprefix("LunarLander").removesuffix("-v0"), "white", font_size=28)
    return image.resize((300, 200), Image.Resampling.LANCZOS)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--picture", type=Path, help="where to save the sheet of pictures")
    args = parser.parse_args()
    if args.picture:
        sheet = Image.new("RGB", (3 * 304 - 4, 3 * 204 - 4), "grey")
        for index, env_id in enumerate(ENV_IDS[:9]):
            sheet.paste(picture(env_id), (index % 3 * 304, index // 3 * 204))
        sheet.quantize(128).save(args.picture, optimize=True)
    print(f"{'':30} pilot  with StateFilter")
    for env_id in ENV_IDS:
        makers = [partial(gym.make, env_id)]
        if "sensor_noise" in gym.spec(env_id).kwargs or "Randomized" in env_id:
            makers.append(lambda env_id=env_id: StateFilter(gym.make(env_id)))
        scores = [play(Pilot(), make, episode_seeds(100)).returns.mean() for make in makers]
        print(f"{env_id:30}", *(f"{score:6.0f}" for score in scores))


if __name__ == "__main__":
    main()
