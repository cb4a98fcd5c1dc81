"""Column scalers. Each drops the columns that are constant in training."""

from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from mirex_submit.datatypes.features import Floats, Ints
from mirex_submit.datatypes.serializable import serializable

_MAX_KNOT_COUNT = 64


def _find_varying_columns(values: Floats) -> Ints:
    """Return the non-constant columns, or the first if all are constant, so that no later matrix is empty."""
    column_indices = np.flatnonzero(values.max(axis=0) > values.min(axis=0))
    return column_indices if len(column_indices) else np.zeros(1, np.int64)


@serializable("standardiser", column_indices="columns", scale="deviation")
@dataclass(frozen=True)
class StandardScaler:
    """Gives each column zero mean and unit variance."""

    column_indices: Ints
    mean: Floats
    scale: Floats

    @classmethod
    def fit(cls, values: Floats) -> "StandardScaler":
        column_indices = _find_varying_columns(values)
        scale = values.std(axis=0, dtype=np.float64)[column_indices]
        return cls(column_indices, values.mean(axis=0, dtype=np.float64)[column_indices], np.where(scale > 0, scale, 1))

    def transform(self, values: Floats) -> Floats:
        """Return (row_count, len(column_indices)) values of the input's dtype."""
        return ((values[:, self.column_indices] - self.mean) / self.scale).astype(values.dtype)


@serializable("gaussianiser", column_indices="columns", normal_scores="levels")
@dataclass(frozen=True)
class QuantileScaler:
    """Maps each column through its training quantiles to a standard normal. Values beyond them are clipped."""

    column_indices: Ints
    knots: Floats  # (len(column_indices), knot_count) training quantiles
    normal_scores: Floats  # the output at each knot

    @classmethod
    def fit(cls, values: Floats) -> "QuantileScaler":
        column_indices = _find_varying_columns(values)
        knot_count = min(_MAX_KNOT_COUNT, len(values))
        probabilities = (np.arange(knot_count) + 0.5) / knot_count
        ranks = (probabilities * len(values)).astype(int)
        sorted_values = np.sort(np.ascontiguousarray(values.T[column_indices]), axis=1)
        knots = np.ascontiguousarray(sorted_values[:, ranks])
        knots[:, 0], knots[:, -1] = sorted_values[:, 0], sorted_values[:, -1]  # keeps a rare value distinct
        normal_quantiles = np.array([NormalDist().inv_cdf(probability) for probability in probabilities])
        # A run of equal knots gets the mean of its normal quantiles.
        is_run_start = np.ones(knots.shape, bool)
        is_run_start[:, 1:] = knots[:, 1:] != knots[:, :-1]
        run_indices = is_run_start.cumsum() - 1
        run_means = np.bincount(run_indices, np.tile(normal_quantiles, len(column_indices))) / np.bincount(run_indices)
        return cls(column_indices, knots, run_means[run_indices].reshape(knots.shape).astype(np.float32))

    def transform(self, values: Floats) -> Floats:
        """Return (row_count, len(column_indices)) values of the input's dtype."""
        scaled = np.empty((len(self.column_indices), len(values)), values.dtype)
        for index, column_index in enumerate(self.column_indices):
            scaled[index] = np.interp(values[:, column_index], self.knots[index], self.normal_scores[index])
        return np.ascontiguousarray(scaled.T)
