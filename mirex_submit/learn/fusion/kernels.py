"""One Gaussian kernel per feature block, without hyperparameters. A block with its kernel is called a view."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mirex_submit.datatypes.clips import TargetType
from mirex_submit.datatypes.features import FeatureBlocks, Floats, Ints
from mirex_submit.datatypes.serializable import serializable
from mirex_submit.learn.distances import compute_pca, compute_squared_distances
from mirex_submit.learn.fusion.sources import get_source_type
from mirex_submit.learn.preprocessing import QuantileScaler, StandardScaler
from mirex_submit.parallel.threads import Executor

# These are approximately normal. Other columns may have heavy tails, and are normalized by their quantiles.
_STANDARDIZED_SOURCE_TYPES = ("views", "embedding", "score")
_MAX_STANDARD_SCORE = 3
_MAX_DAMPED_AXIS_COUNT, _MAX_PCA_ROW_COUNT = 32, 1000
# After damping; one column has a variance of 1. Numeric targets tend to follow the leading components.
_MAX_AXIS_VARIANCES: dict[TargetType, float] = {"multiclass": 8, "multilabel": 8, "regression": 32}
_NORM_OFFSET = 3  # rows with a much smaller norm, as in a narrow block, keep their differences in norm
_MEAN_SQUARED_DISTANCE = 0.8  # between two training clips
_NARROW_COLUMN_COUNT = 6  # a block this narrow is densely sampled, so its kernel's exponent is doubled
_GRAM_CHUNK_SIZE = 256

# The fused kernel is the weighted sum of the views' kernels to this power, which adds interactions between views.
_KERNEL_DEGREES: dict[TargetType, int] = {"multiclass": 1, "multilabel": 3, "regression": 2}
_MIN_INTERACTION_COLUMN_COUNT = 64  # with fewer columns in all, a power only makes the kernel too narrow


@serializable("fusion.view")
@dataclass(frozen=True)
class ViewKernel:
    """Maps a block to points, between which the kernel is exp(−distance²)."""

    scaler: StandardScaler | QuantileScaler
    axes: Floats  # (column_count, axis_count); x − x·axes·axesᵀ damps the leading principal components
    scale: float
    points: NDArray[Any]  # (training_clip_count, column_count), as float32 or in units of `quantization_step`
    quantization_step: float | None = None

    @classmethod
    def fit(cls, block_name: str, block: Floats, target_type: TargetType) -> "ViewKernel":
        is_standardized = get_source_type(block_name) in _STANDARDIZED_SOURCE_TYPES
        scaler = StandardScaler.fit(block) if is_standardized else QuantileScaler.fit(block)
        rows = _clip_outliers(scaler.transform(block))
        # Many correlated columns, such as those that follow brightness, would otherwise dominate the distance.
        step = math.ceil(len(rows) / _MAX_PCA_ROW_COUNT)
        variances, axes = compute_pca(rows[::step], max_component_count=_MAX_DAMPED_AXIS_COUNT)
        axes = (axes * np.sqrt(1 - (1 + variances / _MAX_AXIS_VARIANCES[target_type]) ** -0.5)).astype(np.float32)
        points = _whiten_and_normalize(rows, axes)
        mean_squared_distance = 2 * float(points.var(axis=0).sum())
        expected_distance = _MEAN_SQUARED_DISTANCE * (1 + _NARROW_COLUMN_COUNT / points.shape[1])
        scale = math.sqrt(expected_distance / mean_squared_distance) if mean_squared_distance > 1e-9 else 0.0
        return cls(scaler, axes, scale, points * scale)

    def quantize(self) -> "ViewKernel":
        """Return this view with int8 points, which take a quarter of the space."""
        step = float(np.abs(self.points).max()) / 127 or 1.0
        return replace(self, points=np.rint(self.points / step).astype(np.int8), quantization_step=step)

    def transform(self, block: Floats) -> Floats:
        points = _whiten_and_normalize(_clip_outliers(self.scaler.transform(block)), self.axes) * self.scale
        step = self.quantization_step
        return points if step is None else np.rint(points / step) * step  # a training clip maps to its own point

    def get_points(self, clip_indices: Ints | slice) -> Floats:
        points = self.points[clip_indices]
        return points if self.quantization_step is None else points * np.float32(self.quantization_step)


def get_kernel_degree(views: Mapping[str, ViewKernel], target_type: TargetType) -> int:
    column_count = sum(view.points.shape[1] for view in views.values())
    return _KERNEL_DEGREES[target_type] if column_count >= _MIN_INTERACTION_COLUMN_COUNT else 1


def transform_blocks(views: Mapping[str, ViewKernel], features: FeatureBlocks) -> dict[str, Floats]:
    return {name: view.transform(features.blocks[name]) for name, view in views.items()}


def get_train_points(views: Mapping[str, ViewKernel], clip_indices: Ints | slice = slice(None)) -> dict[str, Floats]:
    return {name: view.get_points(clip_indices) for name, view in views.items()}


def compute_rbf_kernel(first: Floats, second: Floats, weight: float = 1) -> Floats:
    """Return `weight` times the (len(first), len(second)) kernel between two sets of points."""
    distances = compute_squared_distances(first, second)
    return np.exp(np.subtract(math.log(weight), distances, out=distances), out=distances)


def compute_fused_kernel(
    first: Mapping[str, Floats], second: Mapping[str, Floats], weights: Mapping[str, float], degree: int
) -> Floats:
    """Return the weighted sum of the views' kernels to the power `degree`, from points by block name."""
    terms = (compute_rbf_kernel(first[name], second[name], weight) for name, weight in weights.items())
    kernel = next(terms)
    for term in terms:
        kernel += term
    return np.power(kernel, degree, out=kernel)


def compute_gram_matrix(
    points: Mapping[str, Floats], weights: Mapping[str, float], degree: int, executor: Executor
) -> Floats:
    """Return the fused kernel of `points` with themselves. Only its lower triangle is complete."""
    clip_count = len(next(iter(points.values())))
    kernel = np.zeros((clip_count, clip_count), np.float32)

    def compute_rows(chunk: slice) -> Floats:
        row_points = {name: values[chunk] for name, values in points.items()}
        return compute_fused_kernel(
            row_points, {name: values[: chunk.stop] for name, values in points.items()}, weights, degree
        )

    chunks = [slice(start, start + _GRAM_CHUNK_SIZE) for start in range(0, clip_count, _GRAM_CHUNK_SIZE)]
    for chunk, values in zip(chunks, executor.map(compute_rows, chunks), strict=True):
        kernel[chunk, : chunk.stop] = values
    return kernel


def convert_kernel_to_distances(kernel: Floats) -> Floats:
    """Return the distances in the fused kernel's feature space, in which every clip has unit norm."""
    return np.asarray(np.sqrt(np.maximum(2 - 2 * kernel, 0)))


def _clip_outliers(rows: Floats) -> Floats:
    return rows.clip(-_MAX_STANDARD_SCORE, _MAX_STANDARD_SCORE)


def _whiten_and_normalize(rows: Floats, axes: Floats) -> Floats:
    """Damp the leading components and scale toward unit norm, so that an average clip is not near all the others."""
    damped = rows - rows @ axes @ axes.T
    return np.asarray(damped / np.sqrt(np.einsum("ij,ij->i", damped, damped) + _NORM_OFFSET**2)[:, None])
