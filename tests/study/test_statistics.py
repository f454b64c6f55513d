import numpy as np
import pytest

from sb3_lunar.study.statistics import Estimate, clear_winner, estimate


@pytest.mark.parametrize(
    ("scores", "expected"), [([1, 2, 6], 3), ([-500, 1, 2, 6, 900], 3), ([0, 0, 2, 4, 6, 8, 99, 99], 5), ([7], 7)]
)
def test_iqm_drops_a_quarter_at_each_end(scores, expected):
    assert estimate(scores).value == expected


def test_intervals_match_the_exact_bootstrap():
    # Resamples of (0, 0, 9) hold no 9 with chance 8/27, and three with chance 1/27, which is above 2.5%.
    assert estimate([0, 0, 9]) == (3, 0, 9, 3)
    # Of five, the 9s are Binomial(5, 0.2), and one is trimmed. Three or more have chance 5.8%, four or more 0.7%.
    assert estimate([0, 0, 0, 0, 9]) == (0, 0, 6, 5)
    assert np.isnan(estimate([7]).low)


def test_a_winner_needs_seeds_and_a_gap():
    assert clear_winner([Estimate(1, 0, 2, 5), Estimate(4, 3, 5, 5)]) == 1
    assert clear_winner([Estimate(1, 0, 3.5, 5), Estimate(4, 3, 5, 5)]) is None
    assert clear_winner([Estimate(1, 0, 2, 4), Estimate(4, 3, 5, 5)]) is None
