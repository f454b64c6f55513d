"""What an agent's episodes count."""

from types import SimpleNamespace

import gymnasium as gym
from stable_baselines3 import A2C
from stable_baselines3.common.atari_wrappers import EpisodicLifeEnv
from stable_baselines3.common.monitor import Monitor

from sb3_lunar.agent import DEFAULT_TIME_LIMIT, Agent
from sb3_lunar.scoring import play
from tests.toys import Chain


def played(make_env):
    agent = Agent(A2C("MlpPolicy", make_env(), seed=0).policy, make_env)
    episodes = play(agent, agent.make_env, [0])
    return episodes.returns[0], episodes.lengths[0]


class Steady(Chain):
    """Pays 1 for each of its steps, and loses a life at every third."""

    def __init__(self, steps):
        self.ale, self.steps = SimpleNamespace(lives=lambda: 9 - self.position // 3), steps

    def step(self, action):
        self.position += 1
        return self.states[0], 1.0, self.position == self.steps, False, {}


def test_the_score_is_the_envs_own_reward():
    assert played(lambda: gym.wrappers.TransformReward(Monitor(Steady(5)), lambda reward: 100 * reward)) == (5, 5)


def test_a_lost_life_does_not_end_the_game():
    assert played(lambda: EpisodicLifeEnv(Monitor(Steady(8))))[0] == 8


def test_an_endless_env_gets_a_time_limit():
    assert played(lambda: Steady(None)) == (DEFAULT_TIME_LIMIT, DEFAULT_TIME_LIMIT)
