"""Statistics that the views share. None grows with the length of a piece, and each is 0 for an empty input."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from mirex_submit.datatypes.features import Floats, Ints

# Scalars and arrays by name. The columns of an array are named NAME_0, NAME_1 and so on.
NamedFeatures = dict[str, Any]

_PERCENTILES = (5, 25, 50, 75, 95)


def compute_mean(values: np.ndarray, weights: np.ndarray | None = None) -> float:
    if weights is None:
        return float(values.sum()) / max(len(values), 1)
    return float(values @ weights) / max(float(weights.sum()), 1e-9)


def normalize_hellinger(counts: np.ndarray) -> Floats:
    """Return the square roots of the proportions, whose Euclidean distance is proportional to Hellinger's."""
    return np.asarray(np.sqrt(counts / max(counts.sum(), 1e-9)))


def compute_histogram(bin_indices: Ints, bin_count: int, weights: Floats | None = None) -> Floats:
    """Return a Hellinger-normalized (bin_count,) histogram. The last bin includes all larger indices."""
    return normalize_hellinger(np.bincount(np.minimum(bin_indices, bin_count - 1), weights, bin_count))


def compute_soft_histogram(name: str, values: np.ndarray, centers: Sequence[float] | Floats) -> NamedFeatures:
    """Return a Hellinger-normalized histogram in which each value is split linearly between its two nearest bins."""
    positions = np.interp(values, centers, np.arange(len(centers)))
    lower = positions.astype(np.int64)
    bin_count = len(centers) + 1
    counts = np.bincount(lower, 1 + lower - positions, bin_count) + np.bincount(lower + 1, positions - lower, bin_count)
    histogram = normalize_hellinger(counts)
    return {f"{name}_near_{center:.3g}": value for center, value in zip(centers, histogram, strict=False)}


def compute_moments(name: str, values: np.ndarray, weights: np.ndarray | None = None) -> NamedFeatures:
    """Return the mean and the standard deviation."""
    mean = compute_mean(values, weights)
    return {f"{name}_mean": mean, f"{name}_deviation": compute_mean((values - mean) ** 2, weights) ** 0.5}


def summarize_distribution(name: str, values: np.ndarray) -> NamedFeatures:
    """Return the mean, the standard deviation and five percentiles."""
    sorted_values = np.sort(values) if len(values) else np.zeros(1)
    percentiles = {f"{name}_p{rank}": sorted_values[len(sorted_values) * rank // 100] for rank in _PERCENTILES}
    return compute_moments(name, values) | percentiles


def compute_correlation(x: np.ndarray, y: np.ndarray) -> float:
    x, y = x - compute_mean(x), y - compute_mean(y)
    return float(x @ y / max(np.sqrt((x @ x) * (y @ y)), 1e-9))


def compute_entropy(counts: np.ndarray) -> float:
    """Return the entropy in bits."""
    probabilities = counts[counts > 0] / max(counts.sum(), 1e-9)
    return float(-probabilities @ np.log2(probabilities))
