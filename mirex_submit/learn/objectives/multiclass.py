"""One class per clip: softmax probabilities with a fitted temperature, which never changes the predicted class."""

from dataclasses import dataclass

import numpy as np

from mirex_submit.datatypes.features import Bools, Floats, Ints
from mirex_submit.datatypes.predictions import PredictionMatrix
from mirex_submit.datatypes.serializable import serializable
from mirex_submit.datatypes.targets import Targets
from mirex_submit.learn.objectives.base import Loss

_MAX_CALIBRATION_SCORE_COUNT = 200_000
# If the initial scores are no better than chance, a fitted inverse temperature is near 0 and the gradient vanishes.
_MIN_LOSS_INVERSE_TEMPERATURE = 4


def softmax(scores: Floats, inverse_temperature: float) -> Floats:
    weights = np.exp((scores - scores.max(axis=1, keepdims=True)).astype(np.float64) * inverse_temperature)
    return np.asarray(weights / weights.sum(axis=1, keepdims=True))


def fit_inverse_temperature(scores: Floats, labels: Ints) -> float:
    """Return the factor on (clip_count, class_count) `scores` that maximizes the likelihood of `labels`."""
    step = 1 + scores.size // _MAX_CALIBRATION_SCORE_COUNT
    scores, labels = scores[::step], labels[::step]
    median_range = float(np.median(np.ptp(scores, axis=1))) if len(scores) else 0.0
    if median_range <= 0:
        return 1.0
    # Label smoothing as in Platt scaling: n correct predictions justify a probability of only about 1 − 1/n.
    smoothing = 1 / (len(labels) + 2)

    def compute_loss(inverse_temperature: float) -> float:
        log_probabilities = np.log(softmax(scores, inverse_temperature) + smoothing**2)
        log_likelihoods = log_probabilities[np.arange(len(labels)), labels]
        return float(-((1 - smoothing) * log_likelihoods + smoothing * log_probabilities.mean(axis=1)).mean())

    coarse_optimum = min(2.0 ** np.arange(-5, 11) / median_range, key=compute_loss)
    return float(min(coarse_optimum * 2 ** np.linspace(-1, 1, 25), key=compute_loss))


@serializable("calibrator.softmax")
@dataclass(frozen=True)
class SoftmaxCalibrator:
    inverse_temperature: float

    def predict(self, scores: Floats) -> PredictionMatrix:
        probabilities = softmax(scores, self.inverse_temperature)
        return PredictionMatrix(np.arange(len(scores)), probabilities.argmax(axis=1), probabilities)


class MulticlassObjective:
    def normalize_targets(self, targets: Targets, train_targets: Targets) -> Targets:
        return targets

    def encode_targets(self, targets: Targets) -> Floats:
        # Ridge regression shrinks the scores of rare classes most. Larger targets compensate for that.
        labels, class_count = targets.values, targets.output_count
        magnitudes = np.sqrt(len(labels) / class_count / np.bincount(labels)[labels])
        return np.asarray(np.equal.outer(labels, np.arange(class_count)) * magnitudes[:, None], np.float32)

    def find_testable_clips(self, targets: Targets, groups: Ints) -> Bools:
        group_counts = np.bincount(np.unique(np.stack([targets.values, groups]), axis=1)[0])
        return np.asarray(group_counts[targets.values] > 1)

    def subsample_clips(self, targets: Targets, max_count: int, *, seed: int) -> Ints:
        """Take random clips from the classes in round-robin order."""
        labels = targets.values
        shuffled = np.random.default_rng(seed).permutation(len(labels))
        by_class = shuffled[np.argsort(labels[shuffled], kind="stable")]
        ranks_in_class = np.arange(len(labels)) - np.searchsorted(labels[by_class], labels[by_class])
        return np.sort(by_class[np.argsort(ranks_in_class, kind="stable")[:max_count]])

    def compute_quality(self, scores: Floats, targets: Targets) -> Floats:
        """Return the number of correct clips."""
        return np.asarray((scores.argmax(axis=-1) == targets.values).sum(axis=-1))

    def compute_margin(self, scores: Floats, targets: Targets) -> Floats:
        """Return the mean margin of the true class over the average class."""
        return np.asarray((scores[..., np.arange(len(targets)), targets.values] - scores.mean(axis=-1)).mean(axis=-1))

    def make_loss(self, initial_scores: Floats, targets: Targets) -> Loss:
        """Return the cross-entropy, with each clip weighted by the inverse square root of its class's size."""
        labels = targets.values
        clip_weights = 1 / np.sqrt(np.bincount(labels)[labels])
        clip_weights *= len(labels) / clip_weights.sum()
        one_hot = np.equal.outer(labels, np.arange(targets.output_count))
        initial_factor = max(fit_inverse_temperature(initial_scores, labels), _MIN_LOSS_INVERSE_TEMPERATURE)

        def compute_loss(scores: Floats, log_precision: float) -> tuple[float, Floats, float]:
            inverse_temperature = initial_factor * np.exp(log_precision)
            probabilities = softmax(scores, inverse_temperature)
            gradient = (inverse_temperature * clip_weights[:, None] * (probabilities - one_hot)).astype(np.float32)
            return -clip_weights @ np.log(probabilities[one_hot] + 1e-300), gradient, np.vdot(gradient, scores)

        return compute_loss

    def fit_calibrator(self, scores: Floats, targets: Targets, train_targets: Targets) -> SoftmaxCalibrator:
        return SoftmaxCalibrator(fit_inverse_temperature(scores, targets.values))
