"""A low-rank part of the fused kernel, as explicit features.

A view's kernel is exp(−|x|²)·exp(−|y|²)·(1 + 2x·y + ...). The points have small norms, so the two terms shown are most
of it. Every term is positive semidefinite, so the rest is too, even if x·y is limited to some principal components.
Likewise, the d-th power of (constant + linear + rest) contains constantᵈ + d·constantᵈ⁻¹·linear.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from mirex_submit.datatypes.features import Floats, Ints
from mirex_submit.datatypes.serializable import serializable
from mirex_submit.learn.distances import compute_pca

MAX_COMPONENT_COUNT = 3072  # over all views. Training time grows with its square
MAX_PCA_ROW_COUNT = 2048
_LEADING_COLUMN_COUNT = 256


@serializable("fusion.linear")
@dataclass(frozen=True)
class LinearTerm:
    axes: dict[str, Floats]  # by block name, (column_count, component_count) with orthonormal columns
    weights: dict[str, float]
    degree: int
    leading_columns: Ints  # the output columns with the most variance

    @classmethod
    def fit(cls, points: Mapping[str, Floats], weights: dict[str, float], degree: int) -> "LinearTerm":
        """Keep the components with the most weighted variance, whichever view they belong to."""
        pcas = {name: compute_pca(points[name]) for name in weights}
        variances = {name: weights[name] * pcas[name][0] for name in weights}
        cutoff = np.sort(np.concatenate([[0], *variances.values()]))[-MAX_COMPONENT_COUNT - 1 :][0]
        axes = {name: pcas[name][1][:, variances[name] > cutoff].astype(np.float32) for name in weights}
        column_variances = np.concatenate([[0], *(values[values > cutoff] for values in variances.values())])
        return cls(axes, weights, degree, np.argsort(-column_variances, kind="stable")[:_LEADING_COLUMN_COUNT])

    def transform(self, points: Mapping[str, Floats]) -> Floats:
        """Return rows whose dot products are the constant and linear terms of the fused kernel."""
        constant: Floats = np.zeros((1, 1), np.float32)
        linear_columns = []
        for name, axes in self.axes.items():
            factors = np.exp(-np.einsum("ij,ij->i", points[name], points[name]))[:, None]
            constant = constant + self.weights[name] * factors
            linear_columns.append(points[name] @ axes * (math.sqrt(2 * self.degree * self.weights[name]) * factors))
        features = np.hstack([constant, *linear_columns], dtype=np.float32)
        features *= constant ** (self.degree - 1)
        return features
