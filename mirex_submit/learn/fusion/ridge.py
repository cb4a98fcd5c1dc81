"""Kernel ridge regression, with leave-one-group-out scores in closed form.

With A = (kernel + ridge·I)⁻¹ and coefficients c = A·targets, the fit without a group g has the residuals
A[g, g]⁻¹·c[g] on that group.
"""

from typing import NamedTuple

import numpy as np

from mirex_submit.datatypes.features import Bools, Floats, Ints
from mirex_submit.datatypes.targets import Targets
from mirex_submit.learn.base import OBJECTIVES


class RidgeProblem(NamedTuple):
    centered_targets: Floats  # (clip_count, output_count)
    offsets: Floats  # (output_count,) means of the encoded targets
    group_batches: list[Ints]  # clip indices, as one (group_count, group_size) array per group size
    is_testable: Bools  # (clip_count,) whether the clip's out-of-fold score is meaningful

    @classmethod
    def from_targets(cls, targets: Targets, groups: Ints) -> "RidgeProblem":
        """If no clip is testable without its group, the groups are ignored and single clips are left out."""
        objective = OBJECTIVES[targets.target_type]
        if not objective.find_testable_clips(targets, groups).any():
            groups = np.arange(len(targets))
        encoded = objective.encode_targets(targets)
        offsets = encoded.mean(axis=0)
        _, group_indices, sizes = np.unique(groups, return_inverse=True, return_counts=True)
        order = np.argsort(group_indices, kind="stable")
        batches = [order[sizes[group_indices[order]] == size].reshape(-1, size) for size in np.unique(sizes)]
        return cls(encoded - offsets, offsets, batches, objective.find_testable_clips(targets, groups))

    def append_validation_rows(self, row_count: int) -> "RidgeProblem":
        """Append rows that form the only left-out group. Their scores are then those of a fit to the other rows."""
        indices = np.arange(len(self.centered_targets) + row_count)
        is_validation = indices >= len(self.centered_targets)
        targets = np.pad(self.centered_targets, ((0, row_count), (0, 0)))  # these scores do not depend on the padding
        return RidgeProblem(targets, self.offsets, [indices[None, is_validation]], is_validation)


class RidgeSolution(NamedTuple):
    inverse: Floats  # A
    coefficients: Floats  # (clip_count, output_count), like the next two
    residuals: Floats  # the targets minus their leave-one-group-out estimates
    out_of_fold_scores: Floats


def invert_regularized_kernel(kernel: Floats, ridge: float) -> Floats:
    """Return (kernel + ridge·I)⁻¹ from the lower triangle of a float32 kernel, which is overwritten."""
    from scipy.linalg import lapack

    kernel[np.diag_indices_from(kernel)] += ridge
    factor, status = lapack.spotrf(kernel.T, overwrite_a=True)
    if status:
        raise np.linalg.LinAlgError(f"the fused kernel with ridge {ridge:g} is not positive definite")
    inverse: Floats = lapack.spotri(factor, overwrite_c=True)[0].T
    inverse += np.tril(inverse, -1).T
    return inverse


def solve_kernel_ridge(kernel: Floats, ridge: float, problem: RidgeProblem) -> RidgeSolution:
    """Fit to the lower triangle of a float32 kernel, which is overwritten."""
    inverse = invert_regularized_kernel(kernel, ridge)
    coefficients = inverse @ problem.centered_targets
    residuals = _solve_group_blocks(inverse, coefficients, problem)
    return RidgeSolution(inverse, coefficients, residuals, problem.centered_targets - residuals + problem.offsets)


def compute_kernel_gradient(solution: RidgeSolution, score_gradient: Floats, problem: RidgeProblem) -> Floats:
    """Return a loss's gradient in each entry of kernel + ridge·I, from its gradient in the out-of-fold scores."""
    inverse = solution.inverse
    adjoints = _solve_group_blocks(inverse, score_gradient, problem)
    within_group_terms = np.zeros_like(inverse)
    for batch in problem.group_batches:
        within_group_terms[batch] = solution.residuals[batch] @ adjoints[batch].mT @ inverse[batch]
    return inverse @ (adjoints @ solution.coefficients.T - within_group_terms)


def _solve_group_blocks(inverse: Floats, values: Floats, problem: RidgeProblem) -> Floats:
    """Return A[g, g]⁻¹·values[g] for every group g."""
    solved = np.zeros_like(values)
    for batch in problem.group_batches:
        solved[batch] = np.linalg.solve(inverse[batch[:, :, None], batch[:, None]], values[batch])
    return solved
