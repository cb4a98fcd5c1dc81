"""Filterbanks, the DCT and spectral moments. Spectra are float32 with one column per frame."""

from functools import cache

import numpy as np

from mirex_submit.datatypes.features import Floats
from mirex_submit.jit import jit


def apply_filterbank(filterbank: Floats, magnitudes: Floats) -> Floats:
    """Return `filterbank @ magnitudes**2` for a sparse `filterbank` (bands, bins)."""
    powers = np.zeros((len(filterbank), magnitudes.shape[1]), np.float32)
    _accumulate_powers(filterbank, magnitudes, powers)
    return powers


def build_rectangular_filterbank(edges_hz: tuple[float, ...], frequencies_hz: Floats) -> Floats:
    """Return (bands, bins) filters from each edge to the next. The last band has no upper edge."""
    band_indices = np.searchsorted(edges_hz, frequencies_hz, side="right") - 1
    return np.equal.outer(np.arange(len(edges_hz)), band_indices).astype(np.float32)


@cache
def build_dct_matrix(coefficient_count: int, band_count: int) -> Floats:
    """Return the first `coefficient_count` rows of the orthonormal DCT-II of size `band_count`."""
    # scipy.fft.dct is equivalent, but importing it would delay every worker.
    basis = np.cos(np.outer(np.arange(coefficient_count), np.arange(band_count) + 0.5) * np.pi / band_count)
    return np.asarray(basis / np.linalg.norm(basis, axis=1, keepdims=True), np.float32)


def compute_shape_moments(values: Floats, row_spacing: float) -> dict[str, Floats]:
    """Return the spread, skewness and excess kurtosis of each column of `values`, as a distribution over its rows."""
    sums = np.zeros((5, values.shape[1]), np.float32)
    _accumulate_moments(values, sums[0], sums[1], sums[2], sums[3], sums[4])
    second, third, fourth = sums[2:] / sums[0]
    return {
        "spread": second * np.float32(row_spacing**2),
        "skewness": third / (second * np.sqrt(second)),
        "kurtosis": fourth / (second * second) - 3,
    }


@jit
def _accumulate_powers(filterbank: Floats, magnitudes: Floats, powers: Floats) -> None:
    for row in range(len(magnitudes)):
        for band in range(len(filterbank)):
            weight = filterbank[band, row]
            if weight != 0:
                for frame in range(magnitudes.shape[1]):
                    powers[band, frame] += weight * magnitudes[row, frame] * magnitudes[row, frame]


@jit
def _accumulate_moments(
    values: Floats, total: Floats, centroid: Floats, second: Floats, third: Floats, fourth: Floats
) -> None:
    """Write each column's sum, centroid and unnormalized central moments to the zeroed (frames,) outputs."""
    for row in range(len(values)):
        for frame in range(len(total)):
            total[frame] += values[row, frame]
            centroid[frame] += np.float32(row) * values[row, frame]
    for frame in range(len(total)):
        centroid[frame] /= total[frame]
    for row in range(len(values)):
        for frame in range(len(total)):
            offset = np.float32(row) - centroid[frame]
            term = values[row, frame] * offset * offset
            second[frame] += term
            third[frame] += term * offset
            fourth[frame] += term * offset * offset
