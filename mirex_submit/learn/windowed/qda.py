"""The paper's Bayes classifier: one full-covariance Gaussian per class, with uniform priors."""

from dataclasses import dataclass

import numpy as np

from mirex_submit.datatypes.features import Floats, Ints
from mirex_submit.datatypes.serializable import serializable

SHRINKAGE = 0.1  # of each covariance toward the identity, so that it is invertible even for one window


@serializable("midi.gaussians", log_normalizers="log_heights")
@dataclass(frozen=True)
class QdaModel:
    means: Floats  # (class_count, column_count)
    whiteners: Floats  # (class_count, column_count, column_count)
    log_normalizers: Floats  # (class_count,) −log(det Σ) / 2

    @classmethod
    def fit(cls, rows: Floats, labels: Ints, seed: int) -> "QdaModel":
        """Fit to standardized rows."""
        rows_by_class = [rows[labels == label].astype(float) for label in range(labels.max() + 1)]
        covariances = np.array([np.atleast_2d(np.cov(class_rows.T, bias=True)) for class_rows in rows_by_class])
        variances, axes = np.linalg.eigh(covariances)
        variances = (1 - SHRINKAGE) * variances + SHRINKAGE
        means = np.array([class_rows.mean(axis=0) for class_rows in rows_by_class])
        return cls(means, axes / np.sqrt(variances)[:, None], -np.log(variances).sum(axis=1) / 2)

    def decision_function(self, rows: Floats) -> Floats:
        """Return log-likelihoods, up to a constant."""
        gaussians = zip(self.means, self.whiteners, strict=True)
        distances = [(((rows - mean) @ whitener) ** 2).sum(axis=1) for mean, whitener in gaussians]
        return np.asarray(self.log_normalizers - np.stack(distances, axis=1) / 2)
