"""Small envs with known values, and helpers that several test files share."""

import gymnasium as gym
import numpy as np
import torch as th
from gymnasium import spaces

HEADS = ["scalar", "categorical", "histogram", "quantile"]
VECTOR = spaces.Box(-np.inf, np.inf, (1,), np.float32)
IMAGE = spaces.Box(0, 255, (36, 36, 1), np.uint8)
# name -> (policy, observation space)
OBSERVATIONS = {
    "box": ("MlpPolicy", spaces.Box(-1, 1, (3,), np.float64)),
    "discrete": ("MlpPolicy", spaces.Discrete(5)),
    "image": ("CnnPolicy", IMAGE),
    "dict": (
        "MultiInputPolicy",
        spaces.Dict({"image": IMAGE, "vector": spaces.Box(-1, 1, (2,), np.float32), "cell": spaces.Discrete(3)}),
    ),
}


class Chain(gym.Env):
    """Three states in a row. Action 1 pays ``good`` and action 0 pays ``bad``; both move on."""

    observation_space = spaces.Box(0, 1, (3,), np.float32)
    action_space = spaces.Discrete(2)
    states = np.eye(3, dtype=np.float32)

    def __init__(self, good=1.0, bad=0.0):
        self.rewards = (bad, good)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.position = 0
        return self.states[0], {}

    def step(self, action):
        self.position += 1
        return self.states[self.position % 3], self.rewards[action], self.position == 3, False, {}

    def optimal_q(self, gamma):
        later = self.rewards[1] * np.array([gamma + gamma**2, gamma, 0])
        return later[:, None] + np.array(self.rewards)


class Endless(gym.Env):
    """One state for ever, with Gaussian rewards, cut by a time limit."""

    observation_space = VECTOR

    def __init__(self, mean, sd=0.0, n_actions=1):
        self.mean, self.sd = mean, sd
        self.action_space = spaces.Discrete(n_actions)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.steps = 0
        return np.ones(1, np.float32), {}

    def step(self, action):
        self.steps += 1
        return np.ones(1, np.float32), self.np_random.normal(self.mean, self.sd), False, self.steps == 10, {}


class Noise(gym.Env):
    """Random observations from any space. The reward is the action."""

    action_space = spaces.Discrete(3)

    def __init__(self, observation_space):
        self.observation_space = observation_space

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.observation_space.seed(int(self.np_random.integers(2**31)))
        return self.observation_space.sample(), {}

    def step(self, action):
        return self.observation_space.sample(), float(action), self.np_random.random() < 0.1, False, {}


def add_step(buffer, obs, reward=0.0, terminated=False, truncated=False, action=0):
    """Store one step from ``obs`` to ``obs + 1``. Each argument is a number, or one number per env."""
    obs, reward, terminated, truncated, action = (
        np.broadcast_to(each, buffer.n_envs) for each in (obs, reward, terminated, truncated, action)
    )
    infos = [{"TimeLimit.truncated": bool(each)} for each in truncated]
    buffer.add(obs[:, None], obs[:, None] + 1, action, reward, terminated | truncated, infos)


def same_weights(first, second):
    pairs = zip(first.policy.state_dict().values(), second.policy.state_dict().values(), strict=True)
    return all(th.equal(*pair) for pair in pairs)
