import math

import pytest

from sb3_lunar.common.returns import ReturnWindow, rewards_to_go
from sb3_lunar.common.targets import epsilon_greedy_value


def test_rewards_to_go():
    assert rewards_to_go([1, 2, 3], 0.5) == [2.75, 3.5, 3]


def test_a_window_closes_after_n_steps():
    window = ReturnWindow(3, 0.5)
    closed = [window.add(step, reward, False, False) for step, reward in zip("abcd", [1, 2, 3, 4], strict=True)]
    assert closed == [[], [], [("a", 2.75, 0.125)], [("b", 4.5, 0.125)]]


@pytest.mark.parametrize("n", [3, math.inf])
@pytest.mark.parametrize(("terminated", "discounts"), [(True, (0, 0)), (False, (0.25, 0.5))])
def test_an_episodes_end_closes_every_window_and_leaves_nothing(n, terminated, discounts):
    window = ReturnWindow(n, 0.5)
    for _ in range(2):
        window.add("a", 1, False, False)
        assert window.add("b", 2, terminated, not terminated) == [("a", 2, discounts[0]), ("b", 2, discounts[1])]


def test_epsilon_greedy_value():
    assert epsilon_greedy_value(best=4, mean=2, epsilon=0.5) == 3
