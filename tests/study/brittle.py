"""Envs for a study's ``gym_packages``, which fail in the ways that runs do."""

import os
import signal

import gymnasium as gym
from gymnasium.envs.classic_control import CartPoleEnv


class Raising(CartPoleEnv):
    def step(self, action):
        raise RuntimeError("the <pole> snapped")


class Crashing(CartPoleEnv):
    def step(self, action):
        os.kill(os.getpid(), signal.SIGKILL)


gym.register("Raising-v0", f"{__name__}:Raising")
gym.register("Crashing-v0", f"{__name__}:Crashing")
