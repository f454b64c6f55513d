import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces

from sb3_lunar import ActionDelay, ActionFailure, SensorDropout, SensorNoise, Wind
from tests.toys import IMAGE, Noise


class Clock(gym.Env):
    """Every entry counts the steps, soon past the declared space."""

    observation_space = spaces.Box(-1, 1, (3,), np.float32)

    def __init__(self, action_space=None):
        self.action_space = action_space or spaces.Discrete(5, start=1)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.actions = []
        return np.zeros(3, np.float32), {}

    def step(self, action):
        self.actions.append(action)
        return np.full(3, len(self.actions), np.float32), 0.0, False, False, {}


def observe(env, steps, seed=0):
    return np.array([env.reset(seed=seed)[0], *(env.step(1)[0] for _ in range(steps))])


def test_only_noisy_entries_are_clipped():
    assert observe(SensorNoise(Clock(), 0.01, entries=[0]), 5)[-1].tolist() == [1, 5, 5]


def test_stacked_noises_are_independent():
    env = SensorNoise(SensorNoise(Clock(), 0.1), 0.1)
    assert np.std([env.reset(seed=seed)[0] for seed in range(500)]) == pytest.approx(0.1 * 2**0.5, rel=0.06)


def test_unseeded_resets_follow_the_last_seed_and_differ():
    def firsts():
        env = SensorNoise(Clock(), 0.1)
        return [env.reset(seed=seed)[0][0] for seed in (4, None, None)]

    assert firsts() == firsts()
    assert len(set(firsts())) == 3


def test_noisy_images_stay_images():
    env = SensorNoise(Noise(IMAGE), 10)
    obs, info = env.reset(seed=0)
    assert obs in IMAGE
    assert np.std(obs.astype(int) - info["true_state"]) == pytest.approx(10, rel=0.1)


def test_a_lost_reading_repeats_the_last_one_shown():
    seen = observe(SensorDropout(Clock(), 0.3, entries=[0, 1]), 3000)
    is_lost = seen[1:] != np.arange(1, 3001)[:, None]
    assert is_lost.mean(axis=0) == pytest.approx([0.3, 0.3, 0], abs=0.03)
    assert is_lost[:, :2].all(axis=1).mean() == pytest.approx(0.09, abs=0.02)
    assert np.array_equal(seen[1:][is_lost], seen[:-1][is_lost])


def test_delayed_actions_follow_idle_ones_in_every_episode():
    env = ActionDelay(Clock(), 2)
    for _ in range(2):
        env.reset()
        executed = [env.step(action)[4]["executed_action"] for action in (5, 4, 3, 2)]
        assert executed == env.unwrapped.actions == [1, 1, 5, 4]


def test_a_waiting_action_is_safe_from_a_reused_array():
    env, action = ActionDelay(Clock(spaces.Box(-9, 9, (1,))), 1), np.zeros(1, np.float32)
    env.reset()
    for action[0] in (1, 2, 3):
        env.step(action)
    assert np.ravel(env.unwrapped.actions).tolist() == [0, 1, 2]


def test_the_idle_action_can_be_chosen():
    env = ActionFailure(Clock(), 1, idle_action=3)
    observe(env, 2)
    assert env.unwrapped.actions == [3, 3]


@pytest.mark.parametrize(
    ("make", "named"),
    [
        (lambda: SensorNoise(Clock(), -1), "sd"),
        (lambda: SensorNoise(Clock(), 1, entries=[3]), "entries"),
        (lambda: SensorNoise(gym.make("FrozenLake-v1"), 1), "Box"),
        (lambda: SensorDropout(Clock(), float("nan")), "probability"),
        (lambda: ActionFailure(Clock(), 1.5), "probability"),
        (lambda: ActionFailure(Clock(spaces.Box(1, 2, (1,))), 0.5), "idle_action"),
        (lambda: ActionDelay(Clock(), 1.5), "steps"),
        (lambda: Wind(Clock(), 1), "LunarLander"),
        (lambda: Wind(gym.make("LunarLander-v3"), 1, hold=0), "hold"),
    ],
)
def test_what_cannot_work_is_refused_by_name(make, named):
    with pytest.raises(ValueError, match=named):
        make()
