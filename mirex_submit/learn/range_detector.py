"""Detects clips that are unlike the training clips, by how far their features lie outside the training range.

Each column contributes its excess over the range, in standard deviations and with a cap. Unusual music exceeds the
range far in a few columns. Speech and noise exceed it in many, so they have a much higher mean excess.
"""

from dataclasses import dataclass

import numpy as np

from mirex_submit.datatypes.features import Bools, Floats, Ints
from mirex_submit.datatypes.serializable import serializable

_MAX_EXCESS = 3  # in standard deviations
# The threshold is this multiple of this quantile of the training clips' mean excess over the other groups' range.
_THRESHOLD_FACTOR, _THRESHOLD_QUANTILE = 1.75, 0.98


@serializable("novelty.range")
@dataclass(frozen=True)
class RangeDetector:
    minimums: Floats  # (column_count,), like the next two
    maximums: Floats
    scales: Floats  # infinite for a column that is constant in training, which is thereby ignored
    threshold: float

    @classmethod
    def fit(cls, rows: Floats, groups: Ints) -> "RangeDetector":
        """`groups` has at least two distinct values."""
        scales = rows.std(axis=0, dtype=np.float64)
        scales[scales == 0] = np.inf
        excess = np.zeros(len(rows))
        for values in rows, -rows:
            # Only the group that holds a column's maximum can exceed the other groups' range.
            holds_maximum = groups[:, None] == groups[values.argmax(axis=0)]
            excess += _compute_mean_excess(values, np.where(holds_maximum, -np.inf, values).max(axis=0), scales)
        threshold = _THRESHOLD_FACTOR * float(np.quantile(excess, _THRESHOLD_QUANTILE))
        return cls(rows.min(axis=0), rows.max(axis=0), scales, threshold)

    def find_outliers(self, rows: Floats) -> Bools:
        excess = _compute_mean_excess(rows, self.maximums, self.scales)
        return np.asarray(excess + _compute_mean_excess(-rows, -self.minimums, self.scales) > self.threshold)


def _compute_mean_excess(rows: Floats, maximums: Floats, scales: Floats) -> Floats:
    return np.asarray(((rows.astype(np.float64) - maximums) / scales).clip(0, _MAX_EXCESS).mean(axis=1))
