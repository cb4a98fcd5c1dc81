"""The reliability of predicted probabilities."""

import numpy as np
from numpy.typing import ArrayLike

from mirex_submit.datatypes.features import Floats
from mirex_submit.evaluation.schema import Calibration, CalibrationBin

_BIN_COUNT = 10
_KEPT_FRACTIONS = np.arange(1, 21) / 20


def compute_calibration(confidence: Floats, is_correct: ArrayLike) -> Calibration:
    """Compare `confidence` with accuracy in bins of equal width. A negative confidence marks a missing prediction."""
    outcomes = np.asarray(is_correct, np.float64)
    is_predicted = confidence >= 0
    bin_indices = np.minimum(confidence[is_predicted] * _BIN_COUNT, _BIN_COUNT - 1).astype(int)
    confidence_sums = np.bincount(bin_indices, confidence[is_predicted])
    correct_counts = np.bincount(bin_indices, outcomes[is_predicted])
    bins = [
        CalibrationBin(int(count), float(confidence_sums[index] / count), float(correct_counts[index] / count))
        for index, count in enumerate(np.bincount(bin_indices))
        if count
    ]
    error = float(np.abs(confidence_sums - correct_counts).sum() / max(len(bin_indices), 1))
    return Calibration(error, bins, _KEPT_FRACTIONS.tolist(), _compute_selective_accuracy(confidence, outcomes))


def _compute_selective_accuracy(confidence: Floats, outcomes: Floats) -> list[float]:
    """Return the accuracy on the most confident cases for each of `_KEPT_FRACTIONS`, interpolated within ties."""
    _, level_indices, tie_counts = np.unique(-confidence, return_inverse=True, return_counts=True)
    kept_counts = _KEPT_FRACTIONS * len(outcomes)
    cumulative_correct = np.r_[0, np.bincount(level_indices, outcomes).cumsum()]
    correct_counts = np.interp(kept_counts, np.r_[0, tie_counts.cumsum()], cumulative_correct)
    return list(map(float, correct_counts / kept_counts))
