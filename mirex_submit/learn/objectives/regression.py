"""Numeric targets. Systems are trained on standard scores; the calibrator restores the units and adds intervals."""

from dataclasses import dataclass, replace

import numpy as np

from mirex_submit.datatypes.features import Floats, Ints
from mirex_submit.datatypes.predictions import PredictionMatrix
from mirex_submit.datatypes.serializable import serializable
from mirex_submit.datatypes.targets import Targets
from mirex_submit.learn.objectives.base import Loss
from mirex_submit.learn.objectives.multi_output import MultiOutputObjective, standardize_columns
from mirex_submit.learn.sampling import subsample_indices

_INTERVAL_QUANTILES = (0.05, 0.95)
_MIN_QUANTILE_RESIDUAL_COUNT = 19  # the range of fewer residuals covers less than 90%
_MIN_RESIDUAL_VARIANCE = 1e-3  # of standardized targets


@serializable("calibrator.regression")
@dataclass(frozen=True)
class RegressionCalibrator:
    means: Floats  # (target_count,)
    scales: Floats  # (target_count,)
    interval_offsets: Floats  # (target_count, 2) bounds relative to the estimate, in the target's units

    def predict(self, scores: Floats) -> PredictionMatrix:
        estimates = scores * self.scales + self.means
        intervals = estimates[:, :, None] + self.interval_offsets
        return PredictionMatrix(np.arange(len(scores)), estimates, intervals=intervals)


class RegressionObjective(MultiOutputObjective):
    def normalize_targets(self, targets: Targets, train_targets: Targets) -> Targets:
        _, means, scales = standardize_columns(train_targets.values)
        return replace(targets, values=(targets.values - means) / scales)

    def encode_targets(self, targets: Targets) -> Floats:
        return targets.values.astype(np.float32)

    def subsample_clips(self, targets: Targets, max_count: int, *, seed: int) -> Ints:
        return subsample_indices(np.arange(len(targets)), max_count, seed=seed)

    def compute_quality(self, scores: Floats, targets: Targets) -> Floats:
        """Return the negated mean squared error."""
        return np.asarray(-((scores - targets.values) ** 2).mean(axis=(-2, -1)))

    def make_loss(self, initial_scores: Floats, targets: Targets) -> Loss:
        """Return the Gaussian loss, with each target's variance fitted to `initial_scores`."""
        initial_errors = initial_scores - targets.values
        initial_precisions = 1 / np.maximum((initial_errors**2).mean(axis=0), _MIN_RESIDUAL_VARIANCE)
        weight = self.compute_independent_fraction(initial_errors)
        error_count = (initial_errors**2 * initial_precisions).sum()  # a constant target adds nothing

        def compute_loss(scores: Floats, log_precision: float) -> tuple[float, Floats, float]:
            errors = scores - targets.values
            gradient = weight * initial_precisions * np.exp(log_precision) * errors
            squared_error = np.vdot(gradient, errors)
            loss = (squared_error - weight * error_count * log_precision) / 2
            return loss, gradient.astype(np.float32), (squared_error - weight * error_count) / 2

        return compute_loss

    def fit_calibrator(self, scores: Floats, targets: Targets, train_targets: Targets) -> RegressionCalibrator:
        """The interval is conformal: a new residual lies between these two quantiles with a probability of 90%."""
        _, means, scales = standardize_columns(train_targets.values)
        residuals = (targets.values - means) / scales - scores
        if len(residuals) >= _MIN_QUANTILE_RESIDUAL_COUNT:
            low, high = np.quantile(residuals, _INTERVAL_QUANTILES, axis=0, method="weibull")
        else:
            from scipy.special import stdtrit

            high = stdtrit(len(residuals), _INTERVAL_QUANTILES[1]) * np.sqrt((residuals**2).mean(axis=0))
            low = -high
        offsets = np.column_stack([np.minimum(low, 0), np.maximum(high, 0)])  # an interval contains its estimate
        return RegressionCalibrator(means, scales, offsets * scales[:, None])
