"""Fusion for more clips than one kernel matrix can hold, in time and memory that grow linearly.

The clips are divided into leaves of neighbors. Within a leaf the kernel is exact; between leaves it is replaced by its
linear term Φ·Φᵀ. This is the partially independent conditional approximation of Snelson and Ghahramani (2007). With D
as the block-diagonal rest plus the ridge, Woodbury's identity gives

    (Φ·Φᵀ + D)⁻¹ = D⁻¹ − U·Uᵀ,  where U = D⁻¹·Φ·L⁻ᵀ and L·Lᵀ = I + Φᵀ·D⁻¹·Φ.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from mirex_submit.datatypes.features import FeatureBlocks, Floats, Ints
from mirex_submit.datatypes.serializable import serializable
from mirex_submit.learn.base import TrainingData
from mirex_submit.learn.fusion.kernels import (
    ViewKernel,
    compute_fused_kernel,
    compute_gram_matrix,
    convert_kernel_to_distances,
    get_kernel_degree,
    get_train_points,
    transform_blocks,
)
from mirex_submit.learn.fusion.linear_term import MAX_PCA_ROW_COUNT, LinearTerm
from mirex_submit.learn.fusion.partition_tree import PartitionTree, build_partition_tree
from mirex_submit.learn.fusion.ridge import RidgeProblem, invert_regularized_kernel
from mirex_submit.learn.sampling import subsample_indices
from mirex_submit.parallel.threads import SerialExecutor

if TYPE_CHECKING:
    from scipy.sparse import csr_array

MAX_LEAF_SIZE = 3000
_MAX_GROUP_SIZE = 6000  # a larger group is left out in parts, since its system of equations is dense
_CHUNK_SIZE = 2048


@serializable("fusion.local")
@dataclass(frozen=True)
class LocalFusionPredictor:
    views: dict[str, ViewKernel]
    linear_term: LinearTerm
    tree: PartitionTree
    leaves: tuple[Ints, ...]  # the training clips of each leaf
    coefficients: Floats  # (training_clip_count, output_count)
    linear_coefficients: Floats  # (leaf_count, feature_count, output_count), for the clips outside each leaf
    offsets: Floats  # (output_count,)

    def decision_function(self, features: FeatureBlocks) -> Floats:
        scores = np.empty((len(features), len(self.offsets)), np.float32)
        for leaf, rows, kernel, linear_features in self._compute_leaf_kernels(features):
            scores[rows] = (
                kernel @ self.coefficients[self.leaves[leaf]] + linear_features @ self.linear_coefficients[leaf]
            )
        return scores + self.offsets

    def compute_distances(self, features: FeatureBlocks) -> Floats:
        """Training clips outside a clip's leaf get the distance of a kernel value of 0."""
        kernel = np.zeros((len(features), len(self.coefficients)), np.float32)
        for leaf, rows, leaf_kernel, _ in self._compute_leaf_kernels(features):
            kernel[np.ix_(rows, self.leaves[leaf])] = leaf_kernel
        return convert_kernel_to_distances(kernel)

    def mix_outputs(self, mixing: Floats) -> "LocalFusionPredictor":
        return replace(
            self, coefficients=self.coefficients @ mixing, linear_coefficients=self.linear_coefficients @ mixing
        )

    def _compute_leaf_kernels(self, features: FeatureBlocks) -> Iterator[tuple[int, Ints, Floats, Floats]]:
        """Yield each leaf with its rows of `features`, their kernel with its clips, and their linear features."""
        points = transform_blocks(self.views, features)
        linear_features = self.linear_term.transform(points)
        leaf_indices = self.tree.find_leaves(linear_features[:, self.linear_term.leading_columns])
        for leaf in np.unique(leaf_indices):
            rows = np.flatnonzero(leaf_indices == leaf)
            row_points = {name: values[rows] for name, values in points.items()}
            train_points = get_train_points(self.views, self.leaves[leaf])
            yield (
                leaf,
                rows,
                compute_fused_kernel(row_points, train_points, self.linear_term.weights, self.linear_term.degree),
                linear_features[rows],
            )


def fit_local_fusion(
    views: dict[str, ViewKernel], weights: dict[str, float], ridge: float, problem: RidgeProblem, data: TrainingData
) -> tuple[LocalFusionPredictor, Floats]:
    """Return the predictor, and the leave-one-group-out scores under the approximate kernel."""
    clip_indices = np.arange(len(data.targets))
    sample = subsample_indices(clip_indices, MAX_PCA_ROW_COUNT, seed=data.seed)
    linear_term = LinearTerm.fit(
        get_train_points(views, sample), weights, get_kernel_degree(views, data.targets.target_type)
    )

    def compute_features(indices: Ints) -> Floats:
        return linear_term.transform(get_train_points(views, indices))

    chunks = np.array_split(clip_indices, -(-len(clip_indices) // _CHUNK_SIZE))
    leading_features = data.executor.map(lambda chunk: compute_features(chunk)[:, linear_term.leading_columns], chunks)
    tree, leaves = build_partition_tree(np.concatenate(list(leading_features)), MAX_LEAF_SIZE)
    coefficients, inverse = _solve_woodbury(views, linear_term, leaves, ridge, problem, data)
    residuals = np.empty_like(coefficients)
    batches = list(_limit_batch_sizes(problem.group_batches, inverse.positions))
    solve_batch = partial(inverse.solve_group_blocks, coefficients)
    for batch, values in zip(batches, data.executor.map(solve_batch, batches), strict=True):
        residuals[batch] = values
    leaf_terms = np.array(list(data.executor.map(lambda leaf: compute_features(leaf).T @ coefficients[leaf], leaves)))
    predictor = LocalFusionPredictor(
        views, linear_term, tree, tuple(leaves), coefficients, leaf_terms.sum(axis=0) - leaf_terms, problem.offsets
    )
    return predictor, problem.centered_targets - residuals + problem.offsets


@dataclass(frozen=True)
class _KernelInverse:
    """The entries of A = D⁻¹ − U·Uᵀ within groups."""

    local_entries: "csr_array"  # those of D⁻¹, with rows and columns in the order of the leaves
    positions: Ints  # (clip_count,) each clip's index in that order
    factor: Floats  # (clip_count, feature_count): U

    def solve_group_blocks(self, values: Floats, batch: Ints) -> Floats:
        """Return A[g, g]⁻¹·values[g] for each group g, which is a row of `batch`."""
        positions, factors = self.positions[batch.ravel()], self.factor[batch]
        local_blocks = self.local_entries[positions][:, positions].toarray().reshape(*batch.shape, *batch.shape)
        return np.linalg.solve(np.einsum("gigj->gij", local_blocks) - factors @ factors.mT, values[batch])


def _solve_woodbury(
    views: Mapping[str, ViewKernel],
    linear_term: LinearTerm,
    leaves: list[Ints],
    ridge: float,
    problem: RidgeProblem,
    data: TrainingData,
) -> tuple[Floats, _KernelInverse]:
    """Return the coefficients A·targets, and what leaving out a group needs of A."""
    from scipy.linalg import cholesky, solve_triangular
    from scipy.sparse import block_diag, csr_array

    groups, targets = np.empty(len(data.targets), np.int64), problem.centered_targets
    for batch in problem.group_batches:
        groups[batch] = batch[:, :1]

    def solve_leaf(leaf: Ints) -> tuple[csr_array, Floats, Floats, Floats]:
        points = get_train_points(views, leaf)
        features = linear_term.transform(points)
        rest = compute_gram_matrix(points, linear_term.weights, linear_term.degree, SerialExecutor())
        rest -= features @ features.T
        inverse = invert_regularized_kernel(rest, ridge)
        solved_features = inverse @ features
        entries = csr_array(inverse * np.equal.outer(groups[leaf], groups[leaf]))
        return entries, inverse @ targets[leaf], solved_features, features.T @ solved_features

    feature_count = 1 + sum(axes.shape[1] for axes in linear_term.axes.values())
    factor, capacitance = np.empty((len(targets), feature_count), np.float32), np.eye(feature_count)
    coefficients, leaf_entries = np.empty_like(targets), []
    for leaf, result in zip(leaves, data.executor.map(solve_leaf, leaves), strict=True):
        entries, coefficients[leaf], factor[leaf], capacitance_term = result
        leaf_entries.append(entries)
        capacitance += capacitance_term
    whitener = solve_triangular(cholesky((capacitance + capacitance.T) / 2), np.eye(feature_count)).astype(np.float32)
    for leaf, rows in zip(leaves, data.executor.map(lambda leaf: factor[leaf] @ whitener, leaves), strict=True):
        factor[leaf] = rows
    coefficients -= factor @ (factor.T @ targets)
    return coefficients, _KernelInverse(block_diag(leaf_entries, "csr"), np.argsort(np.concatenate(leaves)), factor)


def _limit_batch_sizes(group_batches: list[Ints], positions: Ints) -> Iterator[Ints]:
    """Yield batches of about _CHUNK_SIZE clips. An oversized group is divided so that neighbors stay together."""
    for batch in group_batches:
        if batch.shape[1] <= _MAX_GROUP_SIZE:
            yield from np.array_split(batch, min(len(batch), -(-batch.size // _CHUNK_SIZE)))
            continue
        for group in batch:
            sorted_group = group[None, np.argsort(positions[group])]
            yield from np.array_split(sorted_group, -(-len(group) // _MAX_GROUP_SIZE), axis=1)
