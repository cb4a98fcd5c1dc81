"""MIREX's test: Friedman's test on the systems' ranks, then Tukey-Kramer on the mean ranks.

It uses scipy.special alone, because importing scipy.stats takes longer than `score` takes to run.
"""

from collections.abc import Sequence

import numpy as np
from scipy.special import chdtrc, ndtr

from mirex_submit.datatypes.features import Floats
from mirex_submit.evaluation.metrics.base import compute_rank_ranges
from mirex_submit.evaluation.schema import SIGNIFICANCE_LEVEL, FriedmanResult


def run_friedman_test(system_names: Sequence[str], scores: Floats) -> FriedmanResult | None:
    """Test (block_count, system_count) `scores`, without the rows that contain NaN. Return None below 2 × 2."""
    scores = scores[~np.isnan(scores).any(axis=1)]
    block_count, system_count = scores.shape
    if min(block_count, system_count) < 2:
        return None
    ranks = np.mean(compute_rank_ranges(scores.round(12)), axis=0)
    mean_ranks, variance = ranks.mean(axis=0), ranks.var(axis=1, ddof=1).mean()  # this variance corrects for ties
    statistic = float(block_count * ((mean_ranks - mean_ranks.mean()) ** 2).sum() / variance) if variance else 0.0
    p_value = float(chdtrc(system_count - 1, statistic))
    critical_difference = compute_critical_range(system_count) * float(np.sqrt(variance / block_count))
    rank_by_name = dict(zip(system_names, mean_ranks.tolist(), strict=True))
    worse_names = []
    if p_value < SIGNIFICANCE_LEVEL:
        worse_names = [name for name, rank in rank_by_name.items() if rank - mean_ranks.min() > critical_difference]
    return FriedmanResult(block_count, statistic, p_value, rank_by_name, critical_difference, worse_names)


def compute_critical_range(count: int) -> float:
    """Return the range that `count` standard normal values exceed with probability `SIGNIFICANCE_LEVEL`."""
    maxima, step = np.linspace(-8, 8, 321, retstep=True)
    density = count * step * np.exp(-(maxima**2) / 2) / np.sqrt(2 * np.pi)
    low, high = 0.0, 16.0
    while high - low > 1e-9:
        middle = (low + high) / 2
        probability = density @ (ndtr(maxima) - ndtr(maxima - middle)) ** (count - 1)
        low, high = (middle, high) if probability < 1 - SIGNIFICANCE_LEVEL else (low, middle)
    return low
