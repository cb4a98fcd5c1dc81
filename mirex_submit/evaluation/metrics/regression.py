"""Regression metrics per target, and their means over targets.

A case without a prediction is scored as the mean of the tested values, and is outside its interval.
"""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mirex_submit.datatypes.features import Floats, Ints
from mirex_submit.datatypes.targets import Targets
from mirex_submit.evaluation.metrics.base import (
    CaseWeights,
    Disagreements,
    MetricValues,
    average_defined,
    divide,
    sum_by_group,
)
from mirex_submit.evaluation.runs import Cases

_MIN_RELATIVE_VARIANCE = 1e-10  # a lower variance, relative to the mean square, is the rounding error of a constant
_MIN_OUTLIER_RESIDUAL = 2  # in units of the RMSE


@dataclass(frozen=True)
class RegressionMetrics:
    targets: Targets

    def compute_metrics(self, cases: Cases, weights: CaseWeights) -> MetricValues:
        y_pred = _impute_predictions(cases)
        case_counts = weights.sum_columns(np.ones((len(cases), 1)))

        def compute_mean(values: NDArray[Any]) -> Floats:
            return divide(weights.sum_columns(values), case_counts)

        def compute_moments(values: Floats) -> tuple[Floats, Floats]:
            mean, mean_square = compute_mean(values), compute_mean(values**2)
            variance = mean_square - mean**2
            return mean, np.where(variance > _MIN_RELATIVE_VARIANCE * mean_square, variance, 0)

        # Centering avoids cancellation for targets with a large offset, such as years.
        centered_true, centered_pred = cases.y_true - cases.y_true.mean(axis=0), y_pred - y_pred.mean(axis=0)
        true_mean, true_variance = compute_moments(centered_true)
        pred_mean, pred_variance = compute_moments(centered_pred)
        covariance = compute_mean(centered_true * centered_pred) - true_mean * pred_mean
        correlation = divide(covariance, np.sqrt(true_variance * pred_variance), 0).clip(-1, 1)
        mean_squared_error = compute_mean((cases.y_true - y_pred) ** 2)
        per_target = {
            "r2": 1 - divide(mean_squared_error, true_variance),
            "rmse": np.sqrt(mean_squared_error),
            "pearson_r": np.where(true_variance > 0, correlation, np.nan),
        }
        if cases.intervals is not None:
            is_covered = (cases.intervals[..., 0] <= cases.y_true) & (cases.y_true <= cases.intervals[..., 1])
            per_target["interval_coverage"] = compute_mean(is_covered & cases.is_predicted[:, None])
        return MetricValues({name: average_defined(values) for name, values in per_target.items()}, per_target)

    def compute_losses(self, cases: Cases) -> Floats:
        squared_errors = (cases.y_true - _impute_predictions(cases)) ** 2
        losses: Floats = divide(squared_errors, cases.y_true.var(axis=0), 0).mean(axis=1)
        return losses

    def count_support(self, cases: Cases, group_indices: Ints) -> Floats:
        return sum_by_group(np.ones_like(cases.y_true), group_indices)

    def make_chance_cases(self, cases: Cases) -> Cases:
        return replace(cases, is_predicted=np.zeros(len(cases), bool))

    def compute_calibration(self, cases: Cases) -> None:
        """Return None: the metric "interval_coverage" measures a regression's calibration."""

    def find_disagreements(self, cases: Cases) -> Disagreements:
        residuals = np.abs(cases.y_true - cases.y_pred) * cases.is_predicted[:, None]
        rmse = np.sqrt((residuals**2).sum(axis=0) / max(cases.is_predicted.sum(), 1))
        strengths = divide(residuals, rmse, 0)
        is_outlier = (strengths > _MIN_OUTLIER_RESIDUAL) & (np.ptp(cases.y_true, axis=0) > 0)
        case_indices, target_indices = np.nonzero(is_outlier)
        return Disagreements(case_indices, target_indices, strengths[is_outlier], cases.y_pred[is_outlier])

    def format_disagreement(self, clip_index: int, output_index: int, predicted: float) -> tuple[str, str, str]:
        values = self.targets.values[:, output_index]
        decimal_count = max(2 - math.floor(math.log10(np.ptp(values))), 0)  # three digits of the target's range
        return f"{values[clip_index]:z.10g}", f"{predicted:z.{decimal_count}f}", self.targets.output_names[output_index]


def _impute_predictions(cases: Cases) -> Floats:
    return np.where(cases.is_predicted[:, None], cases.y_pred, cases.y_true.mean(axis=0))
