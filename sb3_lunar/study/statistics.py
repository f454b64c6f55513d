"""Statistics over training seeds (Agarwal et al., 2021). A seed counts once, however many episodes scored it."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import stats

# Below this, a bootstrap has too few distinct resamples for its interval to mean much.
MIN_SEEDS_TO_RANK = 5
RESAMPLES = 2000
# Training episodes in the running mean, as in SB3's logs.
WINDOW = 100

iqm = partial(stats.trim_mean, proportiontocut=0.25)


class Estimate(NamedTuple):
    """A statistic and its 95% percentile bootstrap interval, which one seed does not have."""

    value: float
    low: float
    high: float
    seeds: int


def estimate(scores: ArrayLike) -> Estimate:
    return bootstrap(partial(iqm, axis=-1), [scores])


def bootstrap(statistic: Callable[..., np.ndarray], samples: Sequence[ArrayLike]) -> Estimate:
    """Each sample is resampled by itself. ``statistic`` takes them all, and reduces their last axis."""
    # Sorted, so that the order of the seeds does not move the interval.
    values = [np.sort(np.asarray(sample, dtype=float)) for sample in samples]
    value, seeds = float(statistic(*values)), min(map(len, values))
    if seeds < 2:
        return Estimate(value, np.nan, np.nan, seeds)
    options = {"n_resamples": RESAMPLES, "batch": 500, "method": "percentile", "vectorized": True, "rng": 0}
    low, high = stats.bootstrap(values, lambda *resampled, axis: statistic(*resampled), **options).confidence_interval
    return Estimate(value, float(low), float(high), seeds)


def can_rank(estimates: list[Estimate]) -> bool:
    return len(estimates) > 1 and min(each.seeds for each in estimates) >= MIN_SEEDS_TO_RANK


def clear_winner(estimates: list[Estimate]) -> int | None:
    """The one whose interval lies above all the others, if there are seeds enough to say."""
    if not can_rank(estimates):
        return None
    best = max(range(len(estimates)), key=lambda index: estimates[index].value)
    others = estimates[:best] + estimates[best + 1 :]
    return best if estimates[best].low > max(each.high for each in others) else None


def episodes_to_reach(returns: pd.Series, goal: float) -> int | None:
    """How many training episodes it took until their running mean reached the goal."""
    return next((int(row) + 1 for row in np.flatnonzero(returns.rolling(WINDOW).mean() >= goal)), None)
