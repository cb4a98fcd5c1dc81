"""The support vector machine of the paper's Table 2: the kernel (x·y)², with C = 1."""

from dataclasses import dataclass

import numpy as np

from mirex_submit.datatypes.features import Floats, Ints
from mirex_submit.datatypes.serializable import serializable
from mirex_submit.learn.distances import map_chunks
from mirex_submit.learn.libsvm import SvmSolution, fit_multiclass_svm


@serializable("midi.quadratic", support_vectors="vectors", solution="machine")
@dataclass(frozen=True)
class PolynomialSvm:
    support_vectors: Floats
    solution: SvmSolution

    @classmethod
    def fit(cls, rows: Floats, labels: Ints, seed: int) -> "PolynomialSvm":
        """Fit to rows scaled to [0, 1]."""
        solution = fit_multiclass_svm(_compute_quadratic_kernel(rows, rows), labels, int(labels.max()) + 1, cost=1)
        return cls(rows[solution.support_indices], solution)

    def decision_function(self, rows: Floats) -> Floats:
        return map_chunks(
            lambda chunk: self.solution.decision_function(_compute_quadratic_kernel(rows[chunk], self.support_vectors)),
            len(rows),
            column_count=len(self.support_vectors) + self.solution.class_count**2,
        )


def _compute_quadratic_kernel(first: Floats, second: Floats) -> Floats:
    products: Floats = first.astype(float) @ second.astype(float).T
    return np.square(products, out=products)
