"""The symmetric Kullback-Leibler divergence between Gaussians, for all pairs in one matrix product."""

import math

import numpy as np

from mirex_submit.datatypes.features import Floats

# Added to each covariance's diagonal, since silence and very short clips have singular covariances.
_RELATIVE_RIDGE = 1e-3  # as a fraction of the mean variance
_MIN_RIDGE = 1e-6


def compute_kl_terms(gaussians: Floats) -> Floats:
    """Return the input of `compute_kl_divergences`. Each row is a mean and a covariance's upper triangle."""
    size = (math.isqrt(9 + 8 * gaussians.shape[1]) - 3) // 2
    rows, columns = np.triu_indices(size)
    means = gaussians[:, :size].astype(np.float64)
    covariances = np.empty((len(means), size, size))
    covariances[:, rows, columns] = covariances[:, columns, rows] = gaussians[:, size:]
    ridges = _RELATIVE_RIDGE * np.einsum("nii->n", covariances) / size + _MIN_RIDGE
    covariances += ridges[:, None, None] * np.eye(size)
    precisions = np.linalg.inv(covariances)
    precision_means = np.einsum("nij,nj->ni", precisions, means)
    second_moments = covariances[:, rows, columns] + means[:, rows] * means[:, columns]
    packed_precisions = precisions[:, rows, columns] * np.where(rows == columns, 1, 2)
    offsets = np.einsum("ni,ni->n", precision_means, means)[:, None] - size
    return np.hstack([second_moments, means, np.ones_like(offsets), packed_precisions, -2 * precision_means, offsets])


def compute_kl_divergences(first_terms: Floats, second_terms: Floats) -> Floats:
    """Return tr(Σ1Σ2⁻¹) + tr(Σ2Σ1⁻¹) + Δμᵀ(Σ1⁻¹ + Σ2⁻¹)Δμ − 2d for each pair of rows, as float32."""
    swapped_terms = np.roll(first_terms, first_terms.shape[1] // 2, axis=1)
    return np.asarray(np.maximum((swapped_terms @ second_terms.T).astype(np.float32), 0))
