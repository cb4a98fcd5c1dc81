"""RCA1 and RCA2 of Wack et al.: nearest neighbors under α·KL + (1 − α)·Euclidean distance in a learned space."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from mirex_submit.datatypes.features import FeatureBlocks, Floats, Ints
from mirex_submit.datatypes.serializable import serializable
from mirex_submit.datatypes.splits import Split
from mirex_submit.datatypes.targets import Targets
from mirex_submit.learn.base import FitResult, TrainingData
from mirex_submit.learn.distances import compute_pca, compute_squared_distances, map_chunks
from mirex_submit.learn.grid_search import INNER_FOLD_COUNT, Grid, search_grid
from mirex_submit.learn.kl_divergence import compute_kl_divergences, compute_kl_terms
from mirex_submit.learn.preprocessing import QuantileScaler

DEFAULT_DIMENSION_COUNT, DEFAULT_NEIGHBOR_COUNT = 20, 5
DIMENSION_COUNTS = (2, 5, 10, 15, 20)
ALPHAS = (0.0, 0.1, 0.3, 0.5, 0.7, 0.9, 1.0)
NEIGHBOR_COUNTS = (1, 3, 5, 9, 15, 25)
_GAUSSIAN_BLOCK = "gaussian/mfcc"
_MAX_PCA_COMPONENT_COUNT = 80
_MAX_TASK_TEST_COUNT = 600
_SHRINKAGE = 0.1  # as a fraction of the mean within-class variance
_MAX_MEDIAN_SAMPLE_COUNT = 300  # clips from which a median distance is estimated


@serializable("rca", median_divergence="typical_divergence", neighbor_count="neighbours")
@dataclass(frozen=True)
class RcaPredictor:
    scaler: QuantileScaler
    mean: Floats
    projection: Floats  # (column_count, Q), scaled so that the median distance between training clips is 1
    points: Floats  # (training_clip_count, Q)
    gaussians: Floats | None  # the training clips' MFCC Gaussians
    median_divergence: float
    labels: Ints
    alpha: float
    neighbor_count: int

    def decision_function(self, features: FeatureBlocks) -> Floats:
        def score_chunk(chunk: slice) -> Floats:
            distances = self.compute_distances(features.take(chunk))
            return _compute_knn_votes(distances, self.labels, self.labels.max() + 1, [self.neighbor_count]).squeeze(0)

        return map_chunks(score_chunk, len(features), column_count=len(self.points))

    def compute_distances(self, features: FeatureBlocks) -> Floats:
        rows = self.scaler.transform(features.to_matrix(exclude=["gaussian"])) - self.mean
        distances = (1 - self.alpha) * np.sqrt(compute_squared_distances(rows @ self.projection, self.points))
        if self.gaussians is not None:
            terms = compute_kl_terms(features.blocks[_GAUSSIAN_BLOCK])
            distances += self.alpha * compute_kl_divergences(terms, self._train_terms)
        return distances

    @cached_property
    def _train_terms(self) -> Floats:
        return compute_kl_terms(np.asarray(self.gaussians)) / self.median_divergence


def train_rca(
    data: TrainingData, *, dimension_count: int = DEFAULT_DIMENSION_COUNT, neighbor_count: int = DEFAULT_NEIGHBOR_COUNT
) -> FitResult:
    """Search only for α."""
    return train_rca_grid(data, dimension_counts=(dimension_count,), neighbor_counts=(neighbor_count,))


def train_rca_grid(
    data: TrainingData,
    *,
    dimension_counts: Sequence[int] = DIMENSION_COUNTS,
    alphas: Sequence[float] = ALPHAS,
    neighbor_counts: Sequence[int] = NEIGHBOR_COUNTS,
) -> FitResult:
    """Search for Q, α and k. Without MFCC Gaussians among the features, α is 0."""
    matrix, labels = data.features.to_matrix(exclude=["gaussian"]), data.targets.values
    scaler = QuantileScaler.fit(matrix)
    rows = scaler.transform(matrix)
    mean = rows.mean(axis=0)
    rows -= mean
    _, axes = compute_pca(rows, max_component_count=_MAX_PCA_COMPONENT_COUNT)
    if not axes.size:  # all clips are identical
        axes = np.ones((rows.shape[1], 1))
    components = data.append_validation_rows(
        rows @ axes, lambda features: (scaler.transform(features.to_matrix(exclude=["gaussian"])) - mean) @ axes
    )

    gaussians = data.features.blocks.get(_GAUSSIAN_BLOCK)
    if gaussians is None:
        kl_terms, median_divergence, alphas = None, 1.0, (0.0,)
    else:
        kl_terms = compute_kl_terms(data.append_validation_rows(gaussians, lambda other: other.blocks[_GAUSSIAN_BLOCK]))
        sample = _subsample_rows(kl_terms[: len(rows)])
        median_divergence = _compute_median_distance(compute_kl_divergences(sample, sample))

    score_split = partial(_score_split, components, kl_terms, median_divergence, data.targets)
    splits = [
        Split(split.train_indices, test_indices)  # bounds the size of a task's distance matrices
        for split in data.make_inner_splits(INNER_FOLD_COUNT)
        for test_indices in np.array_split(split.test_indices, -(-len(split.test_indices) // _MAX_TASK_TEST_COUNT))
    ]
    search = search_grid(data, (dimension_counts, alphas, neighbor_counts), score_split, splits)
    dimension_count, alpha, neighbor_count = search.best_values

    projection = (axes @ fit_rca_projections(components[: len(rows)], labels, [dimension_count])[0]).astype(np.float32)
    points = _project_rows(rows, projection)
    predictor = RcaPredictor(
        scaler, mean, projection, points, gaussians, median_divergence, labels, alpha, neighbor_count
    )
    best_params = {"Q": projection.shape[1], "alpha": alpha, "k": neighbor_count}
    return FitResult(predictor, search.out_of_fold_scores, best_params, search.warnings)


def fit_rca_projections(rows: Floats, labels: Ints, dimension_counts: Sequence[int]) -> list[Floats]:
    """Return, for each Q, the (column_count, Q) Fisher reduction followed by within-class whitening.

    Fisher's criterion ranks only class_count − 1 directions; the others follow by total variance. Each projection
    is scaled so that the median distance between rows is 1.
    """
    _, class_indices, class_sizes = np.unique(labels, return_inverse=True, return_counts=True)
    centered = rows - rows.mean(axis=0)
    class_means = np.zeros((len(class_sizes), rows.shape[1]))
    np.add.at(class_means, class_indices, centered / class_sizes[class_indices, None])
    residuals = centered - class_means[class_indices]
    within_scatter = residuals.T @ residuals / len(rows)
    within_scatter += (_SHRINKAGE * np.trace(within_scatter) / rows.shape[1] + 1e-6) * np.eye(rows.shape[1])

    whitener = _compute_inverse_square_root(within_scatter)
    between_scatter = whitener @ (class_means.T * class_sizes) @ class_means @ whitener
    discriminant_axes = whitener @ np.linalg.eigh(between_scatter)[1][:, ::-1]
    fisher_axes, other_axes = np.split(discriminant_axes, [len(class_sizes) - 1], axis=1)
    other_axes = np.linalg.qr(other_axes)[0]
    other_components = centered @ other_axes
    axes = np.hstack([fisher_axes, other_axes @ np.linalg.eigh(other_components.T @ other_components)[1][:, ::-1]])

    projections: list[Floats] = []
    for dimension_count in dimension_counts:
        reduction = axes[:, :dimension_count]
        projection = reduction @ _compute_inverse_square_root(reduction.T @ within_scatter @ reduction)
        points = _subsample_rows(centered) @ projection
        projections.append(projection / _compute_median_distance(np.sqrt(compute_squared_distances(points, points))))
    return projections


def _score_split(
    components: Floats,
    kl_terms: Floats | None,
    median_divergence: float,
    targets: Targets,
    grid: Grid,
    split: Split,
) -> Floats:
    """Return (Q, α, k, test_count, class_count) scores."""
    dimension_counts, alphas, neighbor_counts = grid
    train, test = split.train_indices, split.test_indices
    labels = targets.values[train]
    divergences = None if kl_terms is None else compute_kl_divergences(kl_terms[test], kl_terms[train])
    scores = []
    for projection in fit_rca_projections(components[train], labels, dimension_counts):
        points = _project_rows(components, projection)
        euclidean = np.sqrt(compute_squared_distances(points[test], points[train]))
        mixtures = (
            euclidean if divergences is None else (1 - alpha) * euclidean + alpha / median_divergence * divergences
            for alpha in alphas
        )
        scores.append([_compute_knn_votes(mix, labels, targets.output_count, neighbor_counts) for mix in mixtures])
    return np.array(scores)


def _compute_knn_votes(distances: Floats, labels: Ints, class_count: int, neighbor_counts: Sequence[int]) -> Floats:
    """Return (k, clip_count, class_count) votes. A fraction for each class's nearest clip breaks ties."""
    max_rank = min(max(*neighbor_counts, *NEIGHBOR_COUNTS), distances.shape[1])
    rows = np.arange(len(distances))
    neighbors = np.argpartition(distances, max_rank - 1, axis=1)[:, :max_rank]
    neighbors = neighbors[rows[:, None], distances[rows[:, None], neighbors].argsort(axis=1, kind="stable")]
    sorted_distances = distances[rows[:, None], neighbors] + 1e-6
    scores = np.zeros((len(neighbor_counts), len(distances), class_count), np.float32)
    for rank in reversed(range(max_rank)):
        scores[:, rows, labels[neighbors[:, rank]]] = 0.99 * sorted_distances[:, 0] / sorted_distances[:, rank]
    for rank in range(max_rank):
        scores[:, rows, labels[neighbors[:, rank]]] += np.greater(neighbor_counts, rank)[:, None]
    return scores


def _project_rows(rows: Floats, projection: Floats) -> Floats:
    return np.asarray(rows @ projection, np.float32)


def _compute_inverse_square_root(covariance: Floats) -> Floats:
    variances, axes = np.linalg.eigh(covariance)
    return np.asarray(axes / np.sqrt(variances) @ axes.T)


def _subsample_rows(rows: Floats) -> Floats:
    return rows[:: 1 + len(rows) // _MAX_MEDIAN_SAMPLE_COUNT]


def _compute_median_distance(distances: Floats) -> float:
    nonzero_distances = distances[distances > 1e-5]
    return float(np.median(nonzero_distances)) if len(nonzero_distances) else 1.0
