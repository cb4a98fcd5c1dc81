"""For reviewing predictions: each clip's most similar training clip, and whether it is unlike all of them."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from mirex_submit.datatypes.features import Bools, FeatureBlocks, Floats, Ints
from mirex_submit.datatypes.predictions import PredictionMatrix
from mirex_submit.datatypes.serializable import serializable
from mirex_submit.datatypes.targets import Targets
from mirex_submit.learn.distances import compute_pca, compute_squared_distances, map_chunks
from mirex_submit.learn.predictor import CalibratedPredictor
from mirex_submit.learn.preprocessing import QuantileScaler, StandardScaler
from mirex_submit.learn.range_detector import RangeDetector
from mirex_submit.learn.sampling import subsample_indices

_MAX_SAMPLE_COUNT = 1000
_MAX_REFERENCE_SAMPLE_COUNT = 128
_MAX_COMPONENT_COUNT = 128
# In the search, the distance to a training clip whose annotation contradicts the prediction is this much longer.
_DISAGREEMENT_PENALTY = 0.25
_PCA_OUTLIER_THRESHOLD = 2  # in reference distances


class Neighbors(NamedTuple):
    """Each field is (clip_count,)."""

    indices: Ints  # of training clips
    distances: Floats  # 0 for a training clip itself, and about 1 for a typical clip of a new group
    is_outlier: Bools


@runtime_checkable
class DistanceModel(Protocol):
    """A predictor that compares a clip with every training clip implements this, and so explains itself."""

    def compute_distances(self, features: FeatureBlocks) -> Floats:
        """Return the (clip_count, training_clip_count) distances."""


@serializable("novelty.projection")
@dataclass(frozen=True)
class ProjectedDistanceModel:
    """The distance between quantile-normalized features, as in the SVM's kernel, on their principal components."""

    scaler: QuantileScaler
    axes: Floats  # (column_count, component_count)
    points: Floats  # (training_clip_count, component_count)

    @classmethod
    def fit(cls, features: FeatureBlocks, sample_rows: Floats) -> "ProjectedDistanceModel":
        scaler = QuantileScaler.fit(sample_rows)
        axes = compute_pca(scaler.transform(sample_rows), max_component_count=_MAX_COMPONENT_COUNT)[1]
        model = cls(scaler, axes.astype(np.float32), np.empty(0))
        points = map_chunks(lambda chunk: model._project(features.take(chunk)), len(features), column_count=len(axes))
        return replace(model, points=points.astype(np.float32))

    def compute_distances(self, features: FeatureBlocks) -> Floats:
        return np.sqrt(compute_squared_distances(self._project(features), self.points.astype(np.float64)))

    def _project(self, features: FeatureBlocks) -> Floats:
        return np.asarray(self.scaler.transform(features.to_matrix()) @ self.axes, np.float64)


@serializable("novelty")
@dataclass(frozen=True)
class NeighborIndex:
    distance_model: ProjectedDistanceModel | None  # None if the predictor is a DistanceModel
    reference_distance: float  # the median distance from a training clip to the nearest clip of another group
    target_values: NDArray[Any]  # of the training clips, as in `Targets.values`
    range_detector: RangeDetector

    def find_neighbors(self, predictor: CalibratedPredictor, features: FeatureBlocks, outputs: Floats) -> Neighbors:
        model = self.distance_model or predictor.predictor
        assert isinstance(model, DistanceModel)

        def search_chunk(chunk: slice) -> Floats:
            clips = features.take(chunk)
            distances = model.compute_distances(clips)
            indices = (distances * (1 + _DISAGREEMENT_PENALTY * self._compute_disagreement(outputs[chunk]))).argmin(1)
            is_outlier = self.range_detector.find_outliers(clips.to_matrix())
            return np.column_stack([indices, distances[np.arange(len(clips)), indices], is_outlier])

        column_count = len(self.target_values) + len(self.range_detector.scales)
        indices, distances, is_outlier = map_chunks(search_chunk, len(features), column_count=column_count).T
        return Neighbors(indices.astype(np.int64), distances / self.reference_distance, is_outlier > 0)

    def _compute_disagreement(self, outputs: Floats) -> Floats:
        """Return (clip_count, training_clip_count) values: 0 for the best annotation, 1 for an average or worse one."""
        if self.target_values.ndim == 1:
            return np.asarray(outputs.argmax(axis=1)[:, None] != self.target_values, np.float32)
        values = self.target_values.astype(np.float64)
        minimums, ranges = values.min(axis=0), np.ptp(values, axis=0)
        ranges[ranges == 0] = 1
        errors = compute_squared_distances((outputs - minimums) / ranges, (values - minimums) / ranges)
        errors -= errors.min(axis=1, keepdims=True)
        return np.asarray(np.minimum(errors / np.maximum(errors.mean(axis=1, keepdims=True), 1e-12), 1))


@serializable("atlas", reference_distance="usual_distance")
@dataclass(frozen=True)
class PcaNeighborIndex:
    """The index of older model files: one distance, on standardized features, finds neighbors and outliers."""

    scaler: StandardScaler
    axes: Floats  # (column_count, component_count)
    points: Floats  # (training_clip_count, component_count)
    reference_distance: float

    def find_neighbors(self, predictor: CalibratedPredictor, features: FeatureBlocks, outputs: Floats) -> Neighbors:
        def search_chunk(chunk: slice) -> Floats:
            rows = self.scaler.transform(features.take(chunk).to_matrix()).clip(-1e6, 1e6)
            points = rows @ self.axes
            residuals = np.maximum((rows**2).sum(axis=1) - (points**2).sum(axis=1), 0)
            distances = compute_squared_distances(points, self.points) + residuals[:, None]
            return np.column_stack([distances.argmin(axis=1), distances.min(axis=1)])

        indices, squared_distances = map_chunks(search_chunk, len(features), column_count=len(self.points)).T
        distances = np.sqrt(squared_distances) / max(self.reference_distance, 1e-9)
        return Neighbors(indices.astype(np.int64), distances, distances > _PCA_OUTLIER_THRESHOLD)


NoveltyDetector = NeighborIndex | PcaNeighborIndex


def fit_novelty_detector(
    predictor: CalibratedPredictor, features: FeatureBlocks, targets: Targets, groups: Ints, *, seed: int
) -> NoveltyDetector:
    """Fit to the dense blocks of the clips that `predictor` was trained on, in the same order."""
    sample = subsample_indices(np.arange(len(features)), _MAX_SAMPLE_COUNT, seed=seed)
    if not np.ptp(groups[sample]):
        groups = np.arange(len(groups))
    sample_rows = features.take(sample).to_matrix()
    model: object = predictor.predictor
    if not isinstance(model, DistanceModel):
        model = ProjectedDistanceModel.fit(features, sample_rows)
    reference_sample = subsample_indices(sample, _MAX_REFERENCE_SAMPLE_COUNT, seed=seed)
    distances = model.compute_distances(features.take(reference_sample))
    min_distances = np.where(groups[reference_sample, None] == groups, np.inf, distances).min(axis=1)
    nonzero_distances = min_distances[min_distances > 1e-3 * distances.max()]  # duplicates would give a median of 0
    return NeighborIndex(
        model if isinstance(model, ProjectedDistanceModel) else None,
        float(np.median(nonzero_distances)) if len(nonzero_distances) else 1.0,
        targets.values,
        RangeDetector.fit(sample_rows, groups[sample]),
    )


def find_neighbors(
    detector: NoveltyDetector, predictor: CalibratedPredictor, features: FeatureBlocks, predictions: PredictionMatrix
) -> Neighbors:
    """Find each clip's nearest training clip, preferring those whose annotation agrees with its prediction."""
    return detector.find_neighbors(predictor, features, predictions.outputs)
