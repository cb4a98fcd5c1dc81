"""The inputs of an evaluation: the ground truth, and each system's predictions by fold.

Clip indices refer to `GroundTruth.clips`, and output indices to `GroundTruth.targets.output_names`.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mirex_submit.datatypes.clips import Clip
from mirex_submit.datatypes.features import Floats, Ints
from mirex_submit.datatypes.predictions import PredictionMatrix
from mirex_submit.datatypes.splits import NO_INDICES
from mirex_submit.datatypes.targets import Targets
from mirex_submit.errors import UsageError

MAX_CLASS_COUNT = 2000


@dataclass(frozen=True)
class GroundTruth:
    clips: Sequence[Clip]
    targets: Targets  # may have classes that are only trained on or only predicted
    groups: Ints  # (clip_count,): clips that are not independent of each other have the same index


@dataclass(frozen=True)
class FoldResult:
    """One system on one fold. A prediction file gives only the first three fields."""

    test_indices: Ints
    predictions: PredictionMatrix  # of some or all of `test_indices`
    repeat_index: int = 0
    best_params: dict[str, Any] = field(default_factory=dict)
    importance: dict[str, float] = field(default_factory=dict)
    importance_sample_count: int = 0
    member_correct_counts: tuple[int, ...] = ()  # for each of `best_params["members"]`
    seconds: tuple[float, float] | None = None  # to train, to predict
    warnings: tuple[str, ...] = ()
    train_clip_count: int = 0


@dataclass(frozen=True)
class SystemRun:
    """One system on all folds."""

    name: str
    folds: Sequence[FoldResult]
    system_name: str  # shared by runs that differ only in the window
    window: int | None = None
    unassigned_indices: Ints = field(default_factory=lambda: NO_INDICES)  # clips with no prediction and no known fold
    has_decisions: bool = True  # False for tag affinities that no threshold applies to


@dataclass(frozen=True)
class Cases:
    """A run's folds, concatenated: one row per test clip and repeat. Rows without a prediction hold zeros."""

    clip_indices: Ints
    fold_indices: Ints  # the fold count for an unassigned clip
    is_predicted: NDArray[np.bool_]
    y_true: NDArray[Any]  # in the layout of `Targets.values`
    y_pred: NDArray[Any]
    scores: Floats | None = None  # multiclass: (case_count,), the highest probability; multilabel: one per tag
    intervals: Floats | None = None  # regression: (case_count, output_count, 2)
    has_decisions: bool = True

    def __len__(self) -> int:
        return len(self.clip_indices)


def validate_class_count(clips: Sequence[Clip], targets: Targets) -> None:
    if targets.target_type == "multiclass" and targets.output_count > MAX_CLASS_COUNT:
        raise UsageError(
            f"{clips[0].source_location}: the list has {targets.output_count:,} different labels, and an evaluation "
            f"allows {MAX_CLASS_COUNT:,}. Select the label column with --columns, or set --target-type."
        )


def pool_cases(run: SystemRun, targets: Targets) -> Cases:
    index_arrays = [*(fold.test_indices for fold in run.folds), run.unassigned_indices]
    clip_indices = np.concatenate(index_arrays)
    fold_indices = np.repeat(np.arange(len(index_arrays)), [len(indices) for indices in index_arrays])
    y_true = targets.values[clip_indices]
    is_predicted, y_pred = np.zeros(len(y_true), bool), np.zeros_like(y_true)
    scores = intervals = None
    for fold_index, fold in enumerate(run.folds):
        predictions = fold.predictions
        if not len(predictions.clip_indices):
            continue
        row_by_clip = np.full(len(targets), -1)
        row_by_clip[predictions.clip_indices] = np.arange(len(predictions.clip_indices))
        case_indices = np.flatnonzero((fold_indices == fold_index) & (row_by_clip[clip_indices] >= 0))
        rows = row_by_clip[clip_indices[case_indices]]
        is_predicted[case_indices] = True
        y_pred[case_indices] = predictions.values[rows]
        if predictions.scores is not None:
            scores = np.zeros(y_true.shape) if scores is None else scores
            is_multiclass = targets.target_type == "multiclass"
            scores[case_indices] = (predictions.scores.max(axis=1) if is_multiclass else predictions.scores)[rows]
        if predictions.intervals is not None:
            intervals = np.zeros((*y_true.shape, 2)) if intervals is None else intervals
            intervals[case_indices] = predictions.intervals[rows]
    return Cases(clip_indices, fold_indices, is_predicted, y_true, y_pred, scores, intervals, run.has_decisions)
