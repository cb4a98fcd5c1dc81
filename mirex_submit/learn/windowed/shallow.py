"""The four systems that classify windows by their 28 shallow descriptors."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, Protocol

import numpy as np

from mirex_submit.datatypes.features import FeatureBlocks, Floats, Ints, RaggedArray
from mirex_submit.datatypes.serializable import serializable
from mirex_submit.datatypes.splits import Split
from mirex_submit.learn.base import FitResult, TrainingData
from mirex_submit.learn.grid_search import cross_validate, expand_to_all_classes
from mirex_submit.learn.preprocessing import StandardScaler
from mirex_submit.learn.windowed.mlp import MAX_EPOCH_COUNT, MlpModel, compute_epoch_count
from mirex_submit.learn.windowed.nearest_neighbor import NearestNeighborModel
from mirex_submit.learn.windowed.polynomial_svm import PolynomialSvm
from mirex_submit.learn.windowed.qda import QdaModel
from mirex_submit.learn.windowed.window_voting import INNER_FOLD_COUNT, aggregate_window_votes, map_clip_batches


class WindowModel(Protocol):
    def decision_function(self, rows: Floats) -> Floats:
        """Return (row_count, class_count) scores."""


class WindowLearnerSpec(NamedTuple):
    name: str
    fit_scaler: Callable[[Floats], StandardScaler]
    fit_model: Callable[[Floats, Ints, int], WindowModel]  # (scaled rows, consecutive class indices, seed)
    max_window_count: int  # more windows are subsampled, since adjacent ones differ by only one bar


@serializable("midi.shallow", block_name="block", present_classes="present", class_count="classes")
@dataclass(frozen=True)
class ShallowPredictor:
    block_name: str
    scaler: StandardScaler
    model: WindowModel
    present_classes: Ints  # the classes that had training clips
    class_count: int

    def decision_function(self, features: FeatureBlocks) -> Floats:
        windows = features.ragged_blocks[self.block_name]

        def score_clips(clip_indices: Ints) -> Floats:
            batch = windows.take(clip_indices)
            window_scores = self.model.decision_function(self.scaler.transform(_compress_values(batch)))
            return aggregate_window_votes(window_scores, batch.offsets)

        vote_fractions = map_clip_batches(score_clips, windows.offsets, self.class_count + windows.values.shape[1])
        return np.maximum(expand_to_all_classes(vote_fractions, self.present_classes, self.class_count), 0)


def _fit_min_max_scaler(values: Floats) -> StandardScaler:
    """Return a scaler that maps each column's training values to [0, 1]."""
    column_indices = StandardScaler.fit(values).column_indices
    low, high = values.min(axis=0)[column_indices].astype(float), values.max(axis=0)[column_indices]
    return StandardScaler(column_indices, low, np.where(high > low, high - low, 1))


NEAREST_NEIGHBOR = WindowLearnerSpec("nearest neighbour", StandardScaler.fit, NearestNeighborModel.fit, 10_000)
BAYES = WindowLearnerSpec("Bayes", StandardScaler.fit, QdaModel.fit, 200_000)
MLP = WindowLearnerSpec("MLP", _fit_min_max_scaler, MlpModel.fit, 50_000)
SVM = WindowLearnerSpec("SVM", _fit_min_max_scaler, PolynomialSvm.fit, 3000)


def train_nearest_neighbor(data: TrainingData) -> FitResult:
    return _train_learner(NEAREST_NEIGHBOR, data)


def train_bayes(data: TrainingData) -> FitResult:
    return _train_learner(BAYES, data)


def train_mlp(data: TrainingData) -> FitResult:
    return _train_learner(MLP, data)


def train_svm(data: TrainingData) -> FitResult:
    return _train_learner(SVM, data)


def _train_learner(learner: WindowLearnerSpec, data: TrainingData) -> FitResult:
    splits = data.make_inner_splits(INNER_FOLD_COUNT)
    out_of_fold_scores = cross_validate(partial(_score_split, learner, data), splits, data.executor)
    (windows,) = data.features.ragged_blocks.values()
    window_count = len(_subsample_windows(windows, data.targets.values, learner.max_window_count))
    warnings = []
    if window_count < len(windows.values):
        warnings.append(
            f"the {learner.name} was trained on evenly spaced windows, at most about {learner.max_window_count:,}"
        )
    if learner is MLP and compute_epoch_count(window_count) < MAX_EPOCH_COUNT:
        warnings.append(f"the MLP ran fewer than {MAX_EPOCH_COUNT} epochs, to limit its number of updates")
    return FitResult(_fit_predictor(learner, data), out_of_fold_scores, {"windows": window_count}, tuple(warnings))


def _score_split(learner: WindowLearnerSpec, data: TrainingData, split: Split) -> Floats:
    predictor = _fit_predictor(learner, data.take(split.train_indices))
    return predictor.decision_function(data.features.take(split.test_indices))


def _fit_predictor(learner: WindowLearnerSpec, data: TrainingData) -> ShallowPredictor:
    ((block_name, windows),) = data.features.ragged_blocks.items()
    present_classes, labels = np.unique(data.targets.values, return_inverse=True)
    window_indices = _subsample_windows(windows, labels, learner.max_window_count)
    rows = _compress_values(windows)[window_indices]
    scaler = learner.fit_scaler(rows)
    model = learner.fit_model(scaler.transform(rows), labels[windows.get_row_clip_indices()[window_indices]], data.seed)
    return ShallowPredictor(block_name, scaler, model, present_classes, data.targets.output_count)


def _compress_values(windows: RaggedArray) -> Floats:
    """Take logarithms: counts and ratios have heavy tails, which would confine most windows to a narrow range."""
    return np.asarray(np.log1p(windows.values))


def _subsample_windows(windows: RaggedArray, labels: Ints, max_count: int) -> Ints:
    """Return the indices of equally many evenly spaced windows per clip, so that long clips do not dominate.

    There are at most about `max_count`. If the clips alone exceed it, they are subsampled, and every class remains.
    """
    window_counts, clips = np.diff(windows.offsets), np.arange(len(labels))
    if len(clips) > max_count:
        stratified_sample = np.argsort(labels, kind="stable")[np.arange(max_count) * len(clips) // max_count]
        clips = np.union1d(stratified_sample, np.unique(labels, return_index=True)[1])
    per_clip = int(np.clip(max_count // len(clips), 1, np.ceil(window_counts.mean())))
    indices_in_clip = (2 * np.arange(per_clip) + 1) * window_counts[clips, None] // (2 * per_clip)
    return np.ravel(windows.offsets[clips, None] + indices_in_clip)
