"""Drawing the gust and a failed engine on rendered frames."""

from typing import Any

import gymnasium as gym
import numpy as np
from PIL import Image, ImageDraw

from sb3_lunar.envs.perturbations import Reset, Step
from sb3_lunar.envs.physics import hull_pixel, lander_of

WIND_COLOUR, FAILURE_COLOUR = (80, 200, 255), (255, 40, 40)
PIXELS_PER_NEWTON = 3


class Overlay(gym.Wrapper):
    """Shows the last step's wind as an arrow from the hull, and a failed engine as a cross below it."""

    def __init__(self, env: gym.Env) -> None:
        super().__init__(env)
        self._wind, self._failed = 0.0, False

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> Reset:
        self._wind, self._failed = 0.0, False
        return self.env.reset(seed=seed, options=options)

    def step(self, action: Any) -> Step:
        result = self.env.step(action)
        self._wind, self._failed = result[4].get("wind", 0.0), result[4].get("action_failed", False)
        return result

    def render(self) -> Any:
        frame: Any = self.env.render()
        if not (self._wind or self._failed):
            return frame
        image = Image.fromarray(frame)
        pen = ImageDraw.Draw(image)
        x, y = hull_pixel(lander_of(self))
        y = max(y, 8)  # The lander starts on the frame's top edge.
        if self._wind:
            head = 8 if self._wind > 0 else -8
            tip = x + self._wind * PIXELS_PER_NEWTON
            pen.line([(x, y), (tip, y)], WIND_COLOUR, width=3)
            pen.polygon([(tip, y - 6), (tip, y + 6), (tip + head, y)], WIND_COLOUR)
        if self._failed:
            for side in (-8, 8):
                pen.line([(x - side, y + 16), (x + side, y + 32)], FAILURE_COLOUR, width=4)
        return np.array(image)
