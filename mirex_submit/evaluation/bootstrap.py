"""Confidence intervals and paired tests, by a bootstrap over groups.

A group is drawn with all its clips in all repeats, and every system is scored on the same resamples. The bootstrap
gives standard errors, which Student's t turns into intervals and p-values: percentiles are too narrow for few groups,
and too coarse for the small p-values that Holm's correction needs.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import stdtr, stdtrit

from mirex_submit.datatypes.features import Floats, Ints
from mirex_submit.evaluation.metrics.base import CaseWeights, MetricSet, average_defined, divide
from mirex_submit.evaluation.metrics.definitions import METRICS, Metric
from mirex_submit.evaluation.runs import Cases, GroundTruth
from mirex_submit.evaluation.schema import SIGNIFICANCE_LEVEL, ConfidenceInterval

MAX_GROUP_COUNT = 2000  # more groups are merged at random into this many, which estimates the same variance
_MAX_RESAMPLE_COUNT = 2000
_MIN_RESAMPLE_COUNT = 250
_MAX_TAG_OPERATION_COUNT = 25_000_000  # clips × tags × resamples, to which the time of ROC-AUC is proportional
_MIN_DEGREES_OF_FREEDOM = 0.1
_EPSILON = 1e-12


class ResampledRun(NamedTuple):
    metrics: dict[str, ConfidenceInterval]
    outputs: dict[str, dict[str, ConfidenceInterval]]  # by output name, then metric name
    deviations: dict[str, Floats]  # by metric, (resample_count,): the resampled values minus their mean
    group_losses: Floats  # (group_count,)

    def get_value(self, metric: str) -> float:
        return self.metrics[metric].value if metric in self.metrics else np.nan


@dataclass(frozen=True)
class GroupBootstrap:
    """The resamples of the groups of one set of test clips."""

    truth: GroundTruth
    metric_set: MetricSet
    group_indices: Ints  # (clip_count,), valid for the test clips
    group_weights: Floats  # (group_count, 1 + resample_count); column 0 is the original sample
    group_sizes: Ints  # (group_count,)

    @classmethod
    def from_test_indices(
        cls, truth: GroundTruth, metric_set: MetricSet, test_indices: Ints, *, seed: int
    ) -> "GroupBootstrap":
        rng = np.random.default_rng(seed)
        test_indices = np.unique(test_indices)
        group_indices = np.zeros_like(truth.groups)
        _, group_indices[test_indices] = np.unique(truth.groups[test_indices], return_inverse=True)
        if group_indices.max() >= MAX_GROUP_COUNT:
            group_indices = rng.permutation(group_indices.max() + 1)[group_indices] % MAX_GROUP_COUNT
        group_sizes = np.bincount(group_indices[test_indices])
        resample_count = _MAX_RESAMPLE_COUNT
        if truth.targets.target_type == "multilabel":
            affordable_count = _MAX_TAG_OPERATION_COUNT // (len(test_indices) * truth.targets.output_count)
            resample_count = min(max(affordable_count, _MIN_RESAMPLE_COUNT), _MAX_RESAMPLE_COUNT)
        weights = np.c_[np.ones(len(group_sizes)), _draw_group_counts(rng, len(group_sizes), resample_count)]
        return cls(truth, metric_set, group_indices, weights, group_sizes)

    @property
    def effective_group_count(self) -> Floats:
        return _compute_effective_count(self.group_sizes)

    def resample(self, cases: Cases) -> ResampledRun:
        group_indices = self.group_indices[cases.clip_indices]
        weights = CaseWeights(group_indices, self.group_weights, is_bootstrap=True)
        values = self.metric_set.compute_metrics(cases, weights)
        targets, clip_count = self.truth.targets, int(self.group_sizes.sum())
        observation_count = clip_count * targets.values[0].size
        metrics = {
            name: _compute_intervals(METRICS[name], samples[None], self.effective_group_count, observation_count)[0]
            for name, samples in values.overall.items()
        }
        # The interval of a rare class or tag depends on the few groups that have it.
        support = self.metric_set.count_support(cases, group_indices)
        intervals = {
            name: _compute_intervals(METRICS[name], samples, _compute_effective_count(support), clip_count)
            for name, samples in values.per_output.items()
        }
        outputs = {
            output_name: {name: metric_intervals[index] for name, metric_intervals in intervals.items()}
            for index, output_name in enumerate(targets.output_names)
            if support[index].any() or targets.target_type != "multiclass"
        }
        deviations = {name: np.nan_to_num(_center(samples[1:])) for name, samples in values.overall.items()}
        group_losses = np.bincount(group_indices, self.metric_set.compute_losses(cases)) / np.bincount(group_indices)
        return ResampledRun(metrics, outputs, deviations, group_losses)

    def compute_p_values(self, runs: Sequence[ResampledRun], metric: str) -> Floats:
        """Return the (run_count, run_count) uncorrected two-sided p-values. They are NaN without the metric."""
        resample_count = self.group_weights.shape[1] - 1
        values = np.array([run.get_value(metric) for run in runs])
        deviations = np.stack([run.deviations.get(metric, np.zeros(resample_count)) for run in runs])
        covariance = deviations @ deviations.T / (resample_count - 1)
        variance = covariance.diagonal() + covariance.diagonal()[:, None] - 2 * covariance
        variance *= _compute_bessel_correction(self.effective_group_count)
        statistics = np.abs(values - values[:, None]) / np.sqrt(np.maximum(variance, _EPSILON))
        p_values = 2 * stdtr(_compute_degrees_of_freedom(self.effective_group_count), -statistics)
        # The lowest p-value of a sign test on the groups in which two runs differ is a lower bound for any test.
        losses = np.stack([run.group_losses for run in runs])
        differing_counts = np.stack([np.count_nonzero(losses != row, axis=1) for row in losses])
        bounded: Floats = np.maximum(p_values, 0.5 ** (differing_counts - 1.0)).clip(max=1)
        return bounded

    def compare_all_pairs(self, runs: Sequence[ResampledRun], metric: str) -> Floats:
        """Return `compute_p_values`, corrected for all pairs by Holm's method."""
        p_values = self.compute_p_values(runs, metric)
        rows, columns = np.triu_indices(len(runs), 1)
        p_values[rows, columns] = p_values[columns, rows] = adjust_p_values_holm(p_values[rows, columns])
        return p_values


def adjust_p_values_holm(p_values: Floats) -> Floats:
    """Return p-values adjusted for the family-wise error rate. A NaN stays NaN, and does not count as a test."""
    order = np.argsort(p_values)
    test_count = np.count_nonzero(~np.isnan(p_values))
    adjusted = np.empty_like(p_values)
    adjusted[order] = np.maximum.accumulate(p_values[order] * (test_count - np.arange(len(order))))
    return adjusted.clip(max=1)


def _compute_intervals(
    metric: Metric, samples: Floats, group_counts: Floats, observation_count: int
) -> list[ConfidenceInterval]:
    """Return an interval within the metric's range for each row of `samples`, whose column 0 is the estimate."""
    values = samples[:, 0]
    variance = average_defined(_center(samples[:, 1:]) ** 2, axis=1) * _compute_bessel_correction(group_counts)
    quantile = stdtrit(_compute_degrees_of_freedom(group_counts), 1 - SIGNIFICANCE_LEVEL / 2)
    if metric.is_fraction:
        bounds = _compute_wilson_bounds(values, variance, quantile, group_counts, observation_count)
    else:
        margins = np.where(group_counts > 1, quantile * np.sqrt(variance), np.nan)
        bounds = _compute_transformed_bounds(metric, values, margins)
    return [ConfidenceInterval(*row) for row in np.c_[values, bounds.T].tolist()]


def _compute_wilson_bounds(
    values: Floats, variance: Floats, quantile: Floats, group_counts: Floats, observation_count: int
) -> Floats:
    """Return Wilson's (2, row_count) bounds for the effective sample size that gives `variance` (Korn and Graubard).

    Unlike value ± t × error, they stay between 0 and 1, and do not coincide when no clip is wrong.
    """
    binomial_variance = np.maximum(values * (1 - values), 0)
    sample_sizes = np.where(
        np.minimum(binomial_variance, variance) > _EPSILON,
        np.minimum(divide(binomial_variance, variance), observation_count),
        group_counts,
    )
    shrinkage = divide(quantile**2, sample_sizes)
    half_widths = np.sqrt(shrinkage * binomial_variance + shrinkage**2 / 4)
    bounds: Floats = (values + shrinkage / 2 + np.stack([-half_widths, half_widths])) / (1 + shrinkage)
    return bounds.clip(0, 1)


def _compute_transformed_bounds(metric: Metric, values: Floats, margins: Floats) -> Floats:
    """Return (2, row_count) bounds by the delta method: on Fisher's z, or on the log distance to a one-sided limit."""
    offsets = np.stack([-margins, margins])
    with np.errstate(all="ignore"):  # a value at its limit is replaced below, and a bound may be infinite
        if np.isfinite([metric.minimum, metric.maximum]).all():
            bounds = np.tanh(np.arctanh(values) + offsets / (1 - values**2))
        else:
            limit = metric.minimum if np.isfinite(metric.minimum) else metric.maximum
            bounds = limit + (values - limit) * np.exp(offsets / (values - limit))
    return np.where(np.isin(values, [metric.minimum, metric.maximum]), values, bounds)


def _center(samples: Floats) -> Floats:
    return samples - average_defined(samples, axis=-1)[..., None]


def _compute_effective_count(group_sizes: Floats | Ints) -> Floats:
    """Return Kish's effective number of groups, along the last axis."""
    return divide(group_sizes.sum(axis=-1) ** 2, (group_sizes**2).sum(axis=-1), 0)


def _compute_bessel_correction(group_counts: Floats) -> Floats:
    return divide(group_counts, np.maximum(group_counts - 1, _EPSILON))


def _compute_degrees_of_freedom(group_counts: Floats) -> Floats:
    return np.maximum(group_counts - 1, _MIN_DEGREES_OF_FREEDOM)


def _draw_group_counts(rng: np.random.Generator, group_count: int, resample_count: int) -> Ints:
    """Return the (group_count, resample_count) number of times that each group is drawn."""
    cells = rng.integers(group_count, size=(group_count, resample_count)) * resample_count + np.arange(resample_count)
    return np.bincount(cells.ravel(), minlength=cells.size).reshape(cells.shape)
