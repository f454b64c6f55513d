"""An episode as a GIF."""

import io
from typing import Any

import gymnasium as gym
import numpy as np
from PIL import Image

from sb3_lunar.scoring import play

MAX_FRAMES, FRAMES_PER_SECOND = 200, 25


def film(model: Any, env: gym.Env, seed: int, width: int) -> bytes:
    """One greedy episode, in an env that renders to arrays. A long one plays faster."""
    camera = _Camera(env, width)
    play(model, lambda: camera, [seed])
    first, *rest = camera.frames
    durations = [1000 // FRAMES_PER_SECOND] * len(rest) + [1000]
    first.save(stream := io.BytesIO(), "GIF", save_all=True, append_images=rest, duration=durations, loop=0)
    return stream.getvalue()


class _Camera(gym.Wrapper):
    def __init__(self, env: gym.Env, width: int) -> None:
        super().__init__(env)
        self.frames: list[Image.Image] = []
        self._width, self._steps = width, 0
        self._stride = max(1, round(env.metadata.get("render_fps", 0) / FRAMES_PER_SECOND))

    def step(self, action: Any) -> Any:
        if self._steps % self._stride == 0:
            frame = Image.fromarray(np.asarray(self.env.render()))
            size = self._width, max(1, frame.height * self._width // frame.width)
            self.frames.append(frame.resize(size, Image.Resampling.BOX).quantize(32, Image.Quantize.FASTOCTREE))
        if len(self.frames) > MAX_FRAMES:
            self.frames, self._stride = self.frames[::2], 2 * self._stride
        self._steps += 1
        return self.env.step(action)
