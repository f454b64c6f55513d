"""The statistics behind docs/results.md, and that the page follows from the studies' results."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from benchmarks.claims import Check, chance_of_less, gap
from sb3_lunar.study.statistics import Estimate

ROOT = Path(__file__).parents[2]


def test_a_gap_resamples_each_stratum_by_itself():
    # Resampled together, the two strata would give an interval. Apart, neither varies.
    assert gap([[0, 0], [10, 10]], [[1, 1], [1, 1]]) == (4, 4, 4, 2)
    # Resamples of (0, 0, 9) average 0 with chance 8/27, and 9 with chance 1/27.
    assert gap([[5, 5, 5]], [[0, 0, 9]]) == (2, -4, 5, 3)


def test_the_chance_of_less_counts_ties_half():
    # Of the four pairs, two are less, one is more, and one ties at "never".
    assert chance_of_less([[1, np.inf]], [[2, np.inf]]).value == 62.5
    assert chance_of_less([[1, 2], [7, 8]], [[3, 4], [5, 6]]) == (50, 50, 50, 2)


@pytest.mark.parametrize(
    ("low", "high", "above", "below"),
    [
        (11, 20, "Holds", "Does not hold"),
        (0, 9, "Does not hold", "Holds"),
        (9, 20, "Too close to call", "Too close to call"),
        (0, 10, "Too close to call", "Too close to call"),
    ],
)
def test_verdicts_follow_the_intervals(low, high, above, below):
    result = Estimate((low + high) / 2, low, high, 5)
    assert (Check("", result, 10).verdict, Check("", result, 10, is_below=True).verdict) == (above, below)


def test_the_page_is_what_the_results_give(tmp_path):
    subprocess.run([sys.executable, ROOT / "benchmarks/results.py", "--output", tmp_path], check=True)
    page = (tmp_path / "results.md").read_text(encoding="utf-8")
    assert page == (ROOT / "docs/results.md").read_text(encoding="utf-8")
    assert all(f"images/{path.name}" in page for path in (tmp_path / "images").iterdir())
