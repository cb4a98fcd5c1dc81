"""What tags and numeric targets share: every clip has a value for every output."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from mirex_submit.datatypes.features import Bools, Floats, Ints
from mirex_submit.datatypes.targets import Targets


def standardize_columns(values: NDArray[Any]) -> tuple[Floats, Floats, Floats]:
    """Return the float64 standard scores, the means and the scales. A constant column has the scale 1."""
    values = values.astype(np.float64)
    ranges = np.ptp(values, axis=0)
    is_constant = ranges == 0
    means = np.where(is_constant, values[0], values.mean(axis=0))
    ranges[is_constant] = 1
    scales = ranges * np.where(is_constant, 1, ((values - means) / ranges).std(axis=0))  # squares cannot overflow
    return (values - means) / scales, means, scales


class MultiOutputObjective:
    def find_testable_clips(self, targets: Targets, groups: Ints) -> Bools:
        return np.full(len(targets), np.ptp(groups) > 0)

    def compute_margin(self, scores: Floats, targets: Targets) -> Floats:
        """Return the mean covariance of the scores with the standardized targets."""
        return np.asarray((scores * standardize_columns(targets.values)[0]).mean(axis=(-2, -1)))

    def compute_independent_fraction(self, values: NDArray[Any]) -> float:
        """Return the effective number of independent columns, as a fraction of the non-constant ones.

        It scales a likelihood that is summed over outputs, so that correlated outputs do not count as more evidence.
        """
        standard_scores = standardize_columns(values)[0]
        correlations = standard_scores.T @ standard_scores / len(values)
        return float(max(correlations.trace(), 1) / max((correlations**2).sum(), 1))
