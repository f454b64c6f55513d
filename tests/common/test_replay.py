import numpy as np
import pytest
from gymnasium import spaces
from hypothesis import given
from hypothesis import strategies as st

from sb3_lunar import PrioritizedReplayBuffer
from sb3_lunar.common.replay import MultiStepReplayBuffer
from tests.toys import VECTOR, add_step

both_buffers = pytest.mark.parametrize("cls", [MultiStepReplayBuffer, PrioritizedReplayBuffer])


def make(cls=MultiStepReplayBuffer, size=8, n_steps=3, **kwargs):
    return cls(size, VECTOR, spaces.Discrete(2), "cpu", n_steps=n_steps, gamma=0.5, **kwargs)


def targets_by_obs(buffer, value=10):
    batch = buffer.sample(2000)
    targets = batch.rewards + batch.discounts * (1 - batch.dones) * value
    return dict(zip(batch.observations.flatten().tolist(), targets.flatten().tolist(), strict=True))


@both_buffers
@pytest.mark.parametrize("earlier_steps", [0, 6, 7], ids=["start", "wraps-late", "wraps-early"])
def test_three_step_return(cls, earlier_steps):
    buffer = make(cls)
    for step in range(earlier_steps):
        add_step(buffer, -1 - step, reward=100)
    for step, reward in enumerate([1, 2, 3, 100]):
        add_step(buffer, step, reward)
    assert targets_by_obs(buffer)[0] == 4.0


@both_buffers
@pytest.mark.parametrize(("ending", "expected"), [("truncated", 4.5), ("terminated", 2.0)])
def test_a_return_stops_at_the_end_of_its_episode(cls, ending, expected):
    buffer = make(cls)
    add_step(buffer, 0, 1)
    add_step(buffer, 1, 2, **{ending: True})
    add_step(buffer, 5, 100)
    assert targets_by_obs(buffer)[0] == expected


@both_buffers
@given(rows=st.integers(1, 9), n_envs=st.integers(1, 3), n=st.integers(1, 12), steps=st.integers(1, 25))
def test_returns_match_a_plain_loop(cls, rows, n_envs, n, steps):
    rng, buffer = np.random.default_rng(steps), make(cls, rows * n_envs, n, n_envs=n_envs)
    rewards, endings = rng.integers(-9, 9, (steps, n_envs)), rng.integers(8, size=(steps, n_envs))
    for step in range(steps):
        add_step(buffer, 100 * np.arange(n_envs) + step, rewards[step], endings[step] == 0, endings[step] == 1)
    batch = buffer.sample(50)
    for obs, _, next_obs, done, reward, discount in zip(*batch[:6], strict=True):
        env, first = divmod(int(obs), 100)
        last = first
        while last - first + 1 < n and last + 1 < steps and endings[last, env] > 1:
            last += 1
        assert first >= steps - rows
        assert reward == sum(0.5**k * rewards[first + k, env] for k in range(last - first + 1))
        assert (next_obs, discount) == (100 * env + last + 1, 0.5 ** (last - first + 1))
        assert done == (endings[last, env] == 0)


def test_dict_observations_take_n_step_returns():
    space = spaces.Dict({"x": VECTOR, "cell": spaces.Discrete(9)})
    buffer = MultiStepReplayBuffer(8, space, spaces.Discrete(2), "cpu", n_steps=3, gamma=0.5)
    for step in range(3):
        obs, next_obs = ({"x": np.full((1, 1), at), "cell": np.full(1, at)} for at in (step, step + 1))
        buffer.add(obs, next_obs, np.zeros(1), np.full(1, step + 1), np.zeros(1), [{}])
    batch = buffer.sample(100)
    first = batch.observations["cell"] == 0
    assert set(batch.rewards[first].tolist()) == {2.75}
    assert set(batch.next_observations["x"][first].tolist()) == {3}


def test_augmentation_changes_half_of_a_batch_and_nothing_stored():
    buffer = make()
    add_step(buffer, 1, reward=7)
    batch = buffer.sample(10, augment=lambda obs, actions, next_obs: (-obs, 1 - actions, -next_obs))
    rows = [[part.item() for part in row] for row in zip(*batch[:3], batch.rewards, strict=True)]
    assert sorted(rows) == [[-1, 1, -2, 7]] * 5 + [[1, 0, 2, 7]] * 5
    assert buffer.sample(10).observations.unique().tolist() == [1]


@both_buffers
def test_an_empty_buffer_refuses(cls):
    with pytest.raises(ValueError, match="empty"):
        make(cls).sample(1)
