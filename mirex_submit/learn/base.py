"""The input and output of every system.

A system is a function `train(data: TrainingData, **parameters) -> FitResult`. Its predictor is a serializable record
that needs only numpy, so that a saved model loads quickly and under any version of scikit-learn.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Protocol

import numpy as np

from mirex_submit.datatypes.clips import TargetType
from mirex_submit.datatypes.features import FeatureBlocks, Floats, Ints
from mirex_submit.datatypes.splits import Split
from mirex_submit.datatypes.targets import Targets
from mirex_submit.learn.objectives.base import Objective
from mirex_submit.learn.objectives.multiclass import MulticlassObjective
from mirex_submit.learn.objectives.multilabel import MultilabelObjective
from mirex_submit.learn.objectives.regression import RegressionObjective
from mirex_submit.model_selection.folds import assign_folds
from mirex_submit.parallel.threads import Executor, SerialExecutor

OBJECTIVES: dict[TargetType, Objective] = {
    "multiclass": MulticlassObjective(),
    "multilabel": MultilabelObjective(),
    "regression": RegressionObjective(),
}


class ValidationData(NamedTuple):
    """Clips that select hyperparameters in place of inner folds. Nothing else may be fitted to them."""

    features: FeatureBlocks
    targets: Targets


@dataclass(frozen=True)
class TrainingData:
    """The clips that a system is trained on. Every class has a clip, and numeric targets are standardized."""

    features: FeatureBlocks
    targets: Targets
    groups: Ints  # (clip_count,); clips with equal values share an inner fold
    seed: int = 0
    executor: Executor = field(default_factory=SerialExecutor)
    validation: ValidationData | None = None

    def __getstate__(self) -> dict[str, Any]:
        """Omit the executor when a task is sent to a cluster: its threads or connection belong to this process."""
        return vars(self) | {"executor": SerialExecutor()}

    @property
    def objective(self) -> Objective:
        return OBJECTIVES[self.targets.target_type]

    def take(self, clip_indices: Ints) -> "TrainingData":
        """Return a subset of the clips, in which a class may have no clip."""
        features, targets = self.features.take(clip_indices), self.targets.take(clip_indices)
        return replace(self, features=features, targets=targets, groups=self.groups[clip_indices])

    def append_validation_rows(self, rows: Floats, transform: Callable[[FeatureBlocks], Floats]) -> Floats:
        """Return the training clips' `rows`, followed by `transform` of the validation clips if there are any."""
        return rows if self.validation is None else np.concatenate([rows, transform(self.validation.features)])

    def make_validation_split(self) -> Split:
        """Return the split of the rows of `append_validation_rows`."""
        validation_count = len(self.validation.targets) if self.validation else 0
        return Split(np.arange(len(self.targets)), len(self.targets) + np.arange(validation_count))

    def make_inner_splits(self, fold_count: int) -> list[Split]:
        """Return at most `fold_count` stratified splits that test each clip once and divide no group.

        A rare class may be absent from `train_indices`. The clips of a class that has a single group are divided,
        since no parameters could classify them otherwise. So are all clips if they form a single group.
        """
        is_ungrouped = ~self.objective.find_testable_clips(self.targets, self.groups)
        groups = np.where(is_ungrouped, self.groups.max() + 1 + np.arange(len(self.groups)), self.groups)
        folds = assign_folds(self.targets, groups, fold_count, seed=self.seed)
        return [Split(np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)) for fold in np.unique(folds)]


class Predictor(Protocol):
    def decision_function(self, features: FeatureBlocks) -> Floats:
        """Return finite, uncalibrated (clip_count, output_count) scores."""


@dataclass(frozen=True)
class FitResult:
    predictor: Predictor
    out_of_fold_scores: Floats  # (clip_count, output_count), each row from a fit without that clip; NaN if none
    best_params: dict[str, Any] = field(default_factory=dict)  # JSON values, for the report
    warnings: tuple[str, ...] = ()  # such as an approximation that was made
    refit_with_best_params: "Callable[[TrainingData], FitResult] | None" = None  # trains without another search
