"""Means and deviations over time, accumulated window by window so that memory does not grow with a clip's length."""

from collections.abc import Iterable

import numpy as np

from mirex_submit.datatypes.features import Floats

# By layer name: (3, unit_count) weighted sums of 1, the values and their squares. A layer that has no time axis has no
# squares. Those of several windows can be added.
Moments = dict[str, Floats]


def build_moments(weight: float, means: Floats, variances: Floats | None = None) -> Floats:
    means = means.astype(np.float64)
    squares = [] if variances is None else [variances + means**2]
    return np.asarray(weight * np.stack([np.ones_like(means), means, *squares]))


def pool_moments(window_moments: Iterable[Moments]) -> dict[str, Floats]:
    """Return each layer's means and any deviations, as (1 or 2, unit_count)."""
    totals: Moments = {}
    for moments in window_moments:
        totals = {name: totals.get(name, 0) + values for name, values in moments.items()}
    pooled = {}
    for name, values in totals.items():
        statistics = values[1:] / values[0]
        statistics[1:] = np.sqrt(np.maximum(statistics[1:] - statistics[0] ** 2, 0))
        pooled[name] = statistics.astype(np.float32)
    return pooled
