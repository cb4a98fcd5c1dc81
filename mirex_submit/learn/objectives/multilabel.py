"""Any number of tags per clip: a logistic calibration and a decision threshold per tag."""

from dataclasses import dataclass

import numpy as np

from mirex_submit.datatypes.features import Bools, Floats, Ints
from mirex_submit.datatypes.predictions import PredictionMatrix
from mirex_submit.datatypes.serializable import serializable
from mirex_submit.datatypes.targets import Targets
from mirex_submit.learn.objectives.base import Loss
from mirex_submit.learn.objectives.multi_output import MultiOutputObjective, standardize_columns

# Gaussian priors on a tag's slope, in logits per standard deviation of its scores, and on its intercept.
_SLOPE_MEAN, _SLOPE_SIGMA, _INTERCEPT_SIGMA = 0.8, 0.5, 2.0
_MIN_SLOPE = 0.01  # calibration must not reverse a tag's ranking
_NEWTON_STEP_COUNT = 10
_MAX_CALIBRATION_SCORE_COUNT = 2_000_000
# The best F1 for a tag that is not learned comes from giving it to every clip, so rare tags have a minimum threshold.
_MIN_THRESHOLD_LOGIT = 0.2  # above the tag's prevalence
_MAX_MIN_THRESHOLD = 0.25
_MIN_POSITIVE_COUNT = 2  # a tag with fewer training clips cannot be tested, and has the threshold 0.5


def sigmoid(logits: Floats) -> Floats:
    return np.asarray(np.exp(-np.logaddexp(0, -logits)))


@serializable("calibrator.tags")
@dataclass(frozen=True)
class TagCalibrator:
    slopes: Floats  # (tag_count,), like the other two
    intercepts: Floats
    thresholds: Floats  # on the probability

    def predict(self, scores: Floats) -> PredictionMatrix:
        probabilities = sigmoid(scores * self.slopes + self.intercepts)
        return PredictionMatrix(np.arange(len(scores)), probabilities >= self.thresholds, probabilities)


class MultilabelObjective(MultiOutputObjective):
    def normalize_targets(self, targets: Targets, train_targets: Targets) -> Targets:
        return targets

    def encode_targets(self, targets: Targets) -> Floats:
        return targets.values.astype(np.float32)

    def subsample_clips(self, targets: Targets, max_count: int, *, seed: int) -> Ints:
        """Take random clips from the tags in round-robin order. The clips without a tag count as one more tag."""
        shuffled = np.random.default_rng(seed).permutation(len(targets))
        tags = np.column_stack([targets.values, ~targets.values.any(axis=1)])[shuffled]
        ranks = np.where(tags, tags.cumsum(axis=0, dtype=np.int32), len(tags)).min(axis=1)
        return np.sort(shuffled[np.argsort(ranks, kind="stable")[:max_count]])

    def compute_quality(self, scores: Floats, targets: Targets) -> Floats:
        """Return the sum of the tags' ROC-AUCs, up to a constant."""
        from scipy.stats import rankdata

        positive_counts = targets.values.sum(axis=0)
        pair_counts = np.maximum(positive_counts * (len(targets) - positive_counts), 1)
        return np.asarray(((rankdata(scores, axis=-2) * targets.values).sum(axis=-2) / pair_counts).sum(axis=-1))

    def make_loss(self, initial_scores: Floats, targets: Targets) -> Loss:
        """Return the logistic loss, with each tag's slope and intercept fitted to `initial_scores`."""
        tags, means = targets.values, initial_scores.mean(axis=0)
        initial_slopes, intercepts = _fit_logistic(initial_scores, tags, _compute_prevalence_logits(tags))
        intercepts = intercepts + initial_slopes * means
        weight = self.compute_independent_fraction(tags)

        def compute_loss(scores: Floats, log_precision: float) -> tuple[float, Floats, float]:
            slopes = initial_slopes * np.exp(log_precision)
            logits = (scores - means) * slopes + intercepts
            gradient = (weight * slopes * (sigmoid(logits) - tags)).astype(np.float32)
            loss = weight * np.logaddexp(0, np.where(tags, -logits, logits)).sum()
            return loss, gradient, np.vdot(gradient, scores - means)

        return compute_loss

    def fit_calibrator(self, scores: Floats, targets: Targets, train_targets: Targets) -> TagCalibrator:
        step = 1 + scores.size // _MAX_CALIBRATION_SCORE_COUNT
        scores, tags = scores[::step], targets.values[::step]
        prevalence_logits = _compute_prevalence_logits(train_targets.values)
        slopes, intercepts = _fit_logistic(scores, tags, prevalence_logits)
        min_thresholds = np.minimum(sigmoid(prevalence_logits + _MIN_THRESHOLD_LOGIT), _MAX_MIN_THRESHOLD)
        thresholds = np.maximum(_compute_f1_thresholds(sigmoid(scores * slopes + intercepts)), min_thresholds)
        thresholds[train_targets.values.sum(axis=0) < _MIN_POSITIVE_COUNT] = 0.5
        return TagCalibrator(slopes, intercepts, thresholds)


def _compute_prevalence_logits(tags: Bools) -> Floats:
    return np.asarray(np.log((tags.sum(axis=0) + 0.5) / ((~tags).sum(axis=0) + 0.5)))


def _fit_logistic(scores: Floats, tags: Bools, prior_intercepts: Floats) -> tuple[Floats, Floats]:
    """Return each tag's maximum a posteriori slope and intercept, by Newton's method on all tags at once."""
    inputs, means, scales = standardize_columns(scores)
    slopes, intercepts = np.zeros(tags.shape[1]), prior_intercepts.copy()
    for _ in range(_NEWTON_STEP_COUNT):
        probabilities = sigmoid(inputs * slopes + intercepts)
        errors, variances = probabilities - tags, probabilities * (1 - probabilities)
        slope_gradient = (errors * inputs).sum(axis=0) + (slopes - _SLOPE_MEAN) / _SLOPE_SIGMA**2
        intercept_gradient = errors.sum(axis=0) + (intercepts - prior_intercepts) / _INTERCEPT_SIGMA**2
        slope_curvature = (variances * inputs**2).sum(axis=0) + _SLOPE_SIGMA**-2
        intercept_curvature = variances.sum(axis=0) + _INTERCEPT_SIGMA**-2
        cross_curvature = (variances * inputs).sum(axis=0)
        determinant = slope_curvature * intercept_curvature - cross_curvature**2
        slope_step = (intercept_curvature * slope_gradient - cross_curvature * intercept_gradient) / determinant
        # A full step from a slope of 0 overshoots for a rare tag that is well separated.
        slope_step = slopes - np.maximum(slopes - slope_step.clip(-1, 1), _MIN_SLOPE)
        slopes -= slope_step
        intercepts -= ((intercept_gradient - cross_curvature * slope_step) / intercept_curvature).clip(-2, 2)
    return slopes / scales, intercepts - slopes * means / scales


def _compute_f1_thresholds(probabilities: Floats) -> Floats:
    """Return half of each tag's best expected F1, which is the threshold that attains it (Lipton et al., 2014).

    The expectation under the calibrated probabilities is much less noisy than the F1 observed on a few positives.
    """
    true_positives = -np.sort(-probabilities, axis=0).cumsum(axis=0)
    predicted_counts = np.arange(1, len(probabilities) + 1)[:, None]
    return np.asarray((true_positives / (predicted_counts + true_positives[-1])).max(axis=0))
