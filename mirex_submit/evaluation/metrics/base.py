"""The interface of a target type's metrics.

Each metric is a function of weighted cases, so that one definition serves a run, its folds and its bootstrap resamples.
"""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import csr_array

from mirex_submit.datatypes.features import Floats, Ints
from mirex_submit.evaluation.runs import Cases
from mirex_submit.evaluation.schema import Calibration


@dataclass(frozen=True)
class CaseWeights:
    """Several samples of the cases. The cases of one group have the same weight in a sample."""

    group_indices: Ints  # (case_count,)
    group_weights: Floats  # (group_count, sample_count)
    is_bootstrap: bool = False  # if so, the samples after the first only estimate a variance, and may be approximated

    def take(self, case_mask: NDArray[np.bool_]) -> "CaseWeights":
        return replace(self, group_indices=self.group_indices[case_mask])

    def sum_columns(self, values: NDArray[Any]) -> Floats:
        """Return the (column_count, sample_count) weighted sums of (case_count, column_count) `values`."""
        sums: Floats = sum_by_group(values, self.group_indices, len(self.group_weights)) @ self.group_weights
        return sums

    def sum_bins(self, bin_indices: Ints, bin_count: int, values: ArrayLike = 1) -> Floats:
        """Return the (bin_count, sample_count) weighted sums of each case's value in its bin."""
        case_values = np.full(len(bin_indices), values, np.float64)
        table = csr_array((case_values, (bin_indices, self.group_indices)), (bin_count, len(self.group_weights)))
        sums: Floats = table @ self.group_weights
        return sums


class MetricValues(NamedTuple):
    """By metric name. A value is NaN where the metric is undefined."""

    overall: dict[str, Floats]  # (sample_count,)
    per_output: dict[str, Floats]  # (output_count, sample_count)


class Disagreements(NamedTuple):
    """The predictions that contradict an annotation, one per element."""

    case_indices: Ints
    output_indices: Ints  # the predicted class, or the tag or target in question
    strengths: Floats  # a probability; for regression, the residual divided by the RMSE
    predicted_values: NDArray[Any]


class MetricSet(Protocol):
    def compute_metrics(self, cases: Cases, weights: CaseWeights) -> MetricValues: ...

    def compute_losses(self, cases: Cases) -> Floats:
        """Return a (case_count,) loss, which tells whether two systems differ on a case."""

    def count_support(self, cases: Cases, group_indices: Ints) -> Floats:
        """Return the (output_count, group_count) number of cases that have each class, tag or target."""

    def make_chance_cases(self, cases: Cases) -> Cases:
        """Return the same cases with the best constant prediction."""

    def compute_calibration(self, cases: Cases) -> Calibration | None: ...

    def find_disagreements(self, cases: Cases) -> Disagreements: ...

    def format_disagreement(self, clip_index: int, output_index: int, predicted: float) -> tuple[str, str, str | None]:
        """Return the annotation, the prediction, and the name of the tag or target."""


def sum_by_group(values: NDArray[Any], group_indices: Ints, group_count: int = 0) -> Floats:
    """Return the (column_count, group_count) sums of (case_count, column_count) `values`."""
    return np.stack([np.bincount(group_indices, column, group_count) for column in np.ascontiguousarray(values.T)])


def divide(numerator: ArrayLike, denominator: NDArray[Any], default: float = np.nan) -> Floats:
    """Return the quotient, or `default` where `denominator` is not positive."""
    quotient = np.full(np.broadcast(numerator, denominator).shape, default, np.float64)
    np.divide(numerator, denominator, out=quotient, where=denominator > 0)
    return quotient


def average_defined(values: Floats, axis: int = 0) -> Floats:
    """Return `np.nanmean`, without its warning where every value is NaN."""
    return divide(np.nansum(values, axis=axis), np.sum(~np.isnan(values), axis=axis))


def compute_precision_recall_f1(true_positives: Floats, positives: Floats, predicted: Floats) -> dict[str, Floats]:
    """Return metrics from weighted counts. They are NaN without positives; precision is 0 without predictions."""
    metrics = {
        "precision": divide(true_positives, predicted, 0),
        "recall": divide(true_positives, positives),
        "f1": divide(2 * true_positives, positives + predicted),
    }
    return {name: np.where(positives > 0, values, np.nan) for name, values in metrics.items()}


def compute_rank_ranges(values: Floats) -> tuple[Ints, Ints]:
    """Return the lowest and highest rank that each value ties for within its row. The largest value has rank 1.

    These are `scipy.stats.rankdata`'s "min" and "max". Importing scipy.stats takes longer than `score` takes to run.
    """
    order = np.argsort(-values, axis=1)
    sorted_values = np.take_along_axis(values, order, axis=1)
    column_count = values.shape[1]
    ranks = np.arange(1, column_count + 1)
    is_boundary = np.pad(sorted_values[:, 1:] != sorted_values[:, :-1], ((0, 0), (1, 1)), constant_values=True)
    lowest = np.maximum.accumulate(np.where(is_boundary[:, :-1], ranks, 0), axis=1)
    highest = np.minimum.accumulate(np.where(is_boundary[:, 1:], ranks, column_count)[:, ::-1], axis=1)[:, ::-1]
    inverse_order = np.argsort(order, axis=1)
    return np.take_along_axis(lowest, inverse_order, axis=1), np.take_along_axis(highest, inverse_order, axis=1)
