"""SIM1 and SIM2 of Wack et al.: one PCA model per class (Vanden Branden and Hubert, 2005).

A clip has two distances to a class: the orthogonal distance is the norm of its residual, and the score distance is
its Mahalanobis distance within the components.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import product

import numpy as np

from mirex_submit.datatypes.features import FeatureBlocks, Floats, Ints
from mirex_submit.datatypes.serializable import serializable
from mirex_submit.datatypes.splits import Split
from mirex_submit.datatypes.targets import Targets
from mirex_submit.learn.base import FitResult, TrainingData
from mirex_submit.learn.distances import compute_pca
from mirex_submit.learn.grid_search import INNER_FOLD_COUNT, cross_validate, select_best_params
from mirex_submit.learn.preprocessing import QuantileScaler

DEFAULT_VARIANCE, DEFAULT_GAMMA = 0.95, 0.5
VARIANCES = (0.3, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99)  # fractions of a class's variance that its components explain
GAMMAS = (0.0, 0.25, 0.5, 0.6, 0.7, 0.8, 0.9, 1.0)  # weights of the orthogonal distance
_CONFIDENCE = 0.975
_NORMAL_QUANTILE = 1.959963984540054  # at _CONFIDENCE
_MIN_CUTOFF_CLIP_COUNT = 5
_MIN_CUTOFF = 1e-2  # a model that spans every column has only rounding errors as residuals


@serializable("simca.class")
@dataclass(frozen=True)
class ClassPca:
    mean: Floats
    variances: Floats  # (component_count,)
    axes: Floats  # (column_count, component_count)

    @classmethod
    def fit(cls, rows: Floats) -> "ClassPca":
        mean = rows.mean(axis=0, dtype=np.float64)
        return cls(mean, *compute_pca(rows - mean))

    def count_components(self, variance_fractions: Sequence[float]) -> Ints:
        """Return the number of components that explain each fraction of the variance."""
        counts = np.searchsorted(self.variances.cumsum(), np.multiply(variance_fractions, self.variances.sum())) + 1
        return np.asarray(np.minimum(counts, len(self.variances)))

    def compute_distances(self, rows: Floats, component_counts: Ints) -> tuple[Floats, Floats]:
        """Return the orthogonal and the score distances, each (len(component_counts), row_count)."""
        centered = rows - self.mean
        squares = (centered @ self.axes[:, : component_counts.max()]).T ** 2
        is_retained = np.arange(len(squares)) < component_counts[:, None]
        residuals = np.einsum("ij,ij->i", centered, centered) - is_retained @ squares
        return np.sqrt(np.maximum(residuals, 0)), np.sqrt((is_retained / self.variances[: len(squares)]) @ squares)


@serializable("simca")
@dataclass(frozen=True)
class SimcaPredictor:
    scaler: QuantileScaler
    models: tuple[ClassPca, ...]
    orthogonal_cutoffs: Floats  # (class_count,)
    score_cutoffs: Floats  # (class_count,)
    gamma: float

    def decision_function(self, features: FeatureBlocks) -> Floats:
        rows = self.scaler.transform(features.to_matrix())
        distances = [model.compute_distances(rows, np.array([len(model.variances)])) for model in self.models]
        orthogonal, score = np.array(distances)[:, :, 0].transpose(1, 2, 0)
        return _compute_class_scores(orthogonal / self.orthogonal_cutoffs, score / self.score_cutoffs, self.gamma)


def train_simca(data: TrainingData, *, variance: float = DEFAULT_VARIANCE, gamma: float = DEFAULT_GAMMA) -> FitResult:
    return train_simca_grid(data, variances=(variance,), gammas=(gamma,))


def train_simca_grid(
    data: TrainingData, *, variances: Sequence[float] = VARIANCES, gammas: Sequence[float] = GAMMAS
) -> FitResult:
    """Search for the variance fraction and gamma. The orthogonal cutoffs come from out-of-fold distances."""
    matrix, labels = data.features.to_matrix(), data.targets.values
    scaler = QuantileScaler.fit(matrix)
    rows = data.append_validation_rows(
        scaler.transform(matrix), lambda features: scaler.transform(features.to_matrix())
    )

    compute_distances = partial(_compute_split_distances, rows, data.targets, variances)
    distances = cross_validate(compute_distances, data.make_inner_splits(INNER_FOLD_COUNT), data.executor)
    cutoffs = np.array([_compute_orthogonal_cutoffs(orthogonal, labels) for orthogonal in distances[0]])

    def compute_scores(distances: Floats, variance_index: int, gamma_index: int) -> Floats:
        orthogonal, score = distances[:, variance_index]
        return _compute_class_scores(orthogonal / cutoffs[variance_index], score, gammas[gamma_index])

    search_distances, targets = distances, data.targets
    if data.validation:
        search_distances, targets = compute_distances(data.make_validation_split()), data.validation.targets
    grid = product(range(len(variances)), range(len(gammas)))
    correct_counts = [
        data.objective.compute_quality(compute_scores(search_distances, *point), targets) for point in grid
    ]
    best = select_best_params(np.reshape(correct_counts, (len(variances), len(gammas))))
    variance, gamma = variances[best[0]], gammas[best[1]]

    fit_class = partial(_fit_class_model, rows[: len(labels)], labels, variance)
    models = tuple(data.executor.map(fit_class, range(data.targets.output_count)))
    score_cutoffs = _compute_score_cutoffs(np.array([len(model.variances) for model in models]))
    predictor = SimcaPredictor(scaler, models, cutoffs[best[0]], score_cutoffs, gamma)
    return FitResult(predictor, compute_scores(distances, *best), {"variance": variance, "gamma": gamma})


def _compute_class_scores(orthogonal: Floats, score: Floats, gamma: float) -> Floats:
    """Return the negated mixture of two (clip_count, class_count) distances, each divided by its cutoff.

    A class of one clip has no components, so only its orthogonal distance counts. A class that is absent from an
    inner fold (NaN) gets the lowest score.
    """
    distances = gamma * orthogonal + (1 - gamma) * np.where(score > 0, score, orthogonal)
    return -np.where(np.isnan(distances), np.nanmax(distances, axis=1, keepdims=True) + 1, distances)


def _fit_class_model(rows: Floats, labels: Ints, variance: float, class_index: int) -> ClassPca:
    model = ClassPca.fit(rows[labels == class_index])
    count = model.count_components([variance])[0]
    return ClassPca(model.mean, model.variances[:count], model.axes[:, :count].astype(np.float32))


def _compute_split_distances(rows: Floats, targets: Targets, variances: Sequence[float], split: Split) -> Floats:
    """Return (2, len(variances), test_count, class_count): orthogonal distances, and score distances over cutoffs."""
    labels = targets.values[split.train_indices]
    distances = np.full((2, len(variances), len(split.test_indices), targets.output_count), np.nan, np.float32)
    for class_index in np.unique(labels):
        model = ClassPca.fit(rows[split.train_indices[labels == class_index]])
        component_counts = model.count_components(variances)
        orthogonal, score = model.compute_distances(rows[split.test_indices], component_counts)
        distances[..., class_index] = orthogonal, score / _compute_score_cutoffs(component_counts)[:, None]
    return distances


def _compute_score_cutoffs(component_counts: Ints) -> Floats:
    from scipy.special import chdtri

    return np.asarray(np.sqrt(chdtri(np.maximum(component_counts, 1), 1 - _CONFIDENCE)))


def _compute_orthogonal_cutoffs(out_of_fold_distances: Floats, labels: Ints) -> Floats:
    """Return each class's cutoff from its own clips. A class with too few clips gets the cutoff of all clips."""
    powers = out_of_fold_distances[np.arange(len(labels)), labels] ** (2 / 3)  # about normal, by Wilson and Hilferty
    is_known = ~np.isnan(powers)

    def compute_cutoff(sample: Floats) -> float:
        return max(float(sample.mean() + sample.std() * _NORMAL_QUANTILE) ** 1.5, _MIN_CUTOFF)

    pooled = compute_cutoff(powers[is_known]) if is_known.any() else 1.0
    samples = (powers[is_known & (labels == index)] for index in range(out_of_fold_distances.shape[1]))
    return np.array([compute_cutoff(sample) if len(sample) >= _MIN_CUTOFF_CLIP_COUNT else pooled for sample in samples])
