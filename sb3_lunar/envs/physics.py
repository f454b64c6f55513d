"""The one module that touches Box2D, because Gymnasium plans to change its physics engine."""

from typing import Any

import gymnasium as gym
from gymnasium.envs.box2d.lunar_lander import SCALE, VIEWPORT_H, LunarLander


def make_lander(**kwargs: Any) -> LunarLander:
    return LunarLander(**kwargs)


def is_lander(env: gym.Env) -> bool:
    return isinstance(env.unwrapped, LunarLander)


def lander_of(env: gym.Env) -> Any:
    if not is_lander(env):
        raise ValueError(f"This wrapper needs a LunarLander, not {env.unwrapped}")
    return env.unwrapped


def push_if_airborne(lander: Any, force: float) -> float:
    """Push the hull sideways for one step, unless a leg is down. Returns the force applied, in newtons."""
    if not force or lander.legs[0].ground_contact or lander.legs[1].ground_contact:
        return 0.0
    lander.lander.ApplyForceToCenter((force, 0.0), True)
    return force


def hull_pixel(lander: Any) -> tuple[float, float]:
    """Where the hull is in a rendered frame: (column, row)."""
    x, y = lander.lander.position
    return x * SCALE, VIEWPORT_H - y * SCALE
