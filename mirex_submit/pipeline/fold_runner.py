"""Trains and tests each run on each split. A task returns only predictions, so that no model outlives its task."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import NamedTuple

import numpy as np

from mirex_submit.datatypes.features import Bools, FeatureBlocks, Ints
from mirex_submit.datatypes.splits import Split
from mirex_submit.datatypes.targets import Targets
from mirex_submit.evaluation.runs import FoldResult, SystemRun
from mirex_submit.learn.permutation_importance import compute_permutation_importance
from mirex_submit.learn.predictor import CalibratedPredictor, train_predictor
from mirex_submit.learn.user_estimator import UserEstimator, fit_user_estimator
from mirex_submit.parallel.runtime import Runtime
from mirex_submit.parallel.threads import Executor, SerialExecutor
from mirex_submit.pipeline.dataset import ExtractedDataset
from mirex_submit.pipeline.requests import RunConfig

# Above this, local folds run sequentially: each holds a copy of its features, and its own tasks fill the cores.
MAX_PARALLEL_CLIP_COUNT = 8000


class Fold(NamedTuple):
    split: Split  # of the listed clips
    groups: Ints  # of the readable training clips, then of the readable validation clips


def run_folds(
    runs: Sequence[RunConfig],
    targets: Targets,
    folds: Sequence[Fold],
    dataset: ExtractedDataset,
    runtime: Runtime,
    *,
    seed: int,
    with_importance: bool = True,
) -> list[SystemRun]:
    runner = _FoldRunner(
        runs,
        [dataset.select_features(dataset.get_feature_sets(run)) for run in runs],
        dataset.is_readable,
        targets,
        folds,
        seed,
        with_importance,
        runtime.nested_executor,
    )
    is_large = max(len(fold.groups) for fold in folds) > MAX_PARALLEL_CLIP_COUNT
    executor = SerialExecutor() if is_large and not runtime.cluster else runtime.executor
    tasks = list(product(range(len(runs)), range(len(folds))))
    results = list(runtime.show_progress(executor.map(runner.run_fold, tasks), len(tasks), "evaluating", unit="fold"))
    return [
        SystemRun(run.name, results[start : start + len(folds)], run.system + run.name_suffix, run.window)
        for run, start in zip(runs, range(0, len(tasks), len(folds)), strict=True)
    ]


@dataclass(frozen=True)
class _FoldRunner:
    """The data that all tasks share. It is sent to a cluster once."""

    runs: Sequence[RunConfig]
    run_features: Sequence[FeatureBlocks]  # each has one row per readable clip
    is_readable: Bools
    targets: Targets
    folds: Sequence[Fold]
    seed: int
    with_importance: bool
    executor: Executor

    def run_fold(self, task: tuple[int, int]) -> FoldResult:
        run_index, fold_index = task
        run, features, (split, groups) = self.runs[run_index], self.run_features[run_index], self.folds[fold_index]
        rows = np.cumsum(self.is_readable) - 1
        train_indices, validation_indices, test_indices = (
            indices[self.is_readable[indices]]
            for indices in (split.train_indices, split.validation_indices, split.test_indices)
        )
        start_time = time.perf_counter()
        fit_indices = np.concatenate([train_indices, validation_indices]) if run.estimator is None else train_indices
        fit_targets, output_indices = self.targets.take(fit_indices).drop_absent_classes()
        predictor = self._fit_predictor(run, features.take(rows[fit_indices]), fit_targets, groups, len(train_indices))
        predict_time = time.perf_counter()
        test_features, test_targets = features.take(rows[test_indices]), self.targets.take(test_indices)
        predictions = predictor.predict(test_features, self.executor)
        result = FoldResult(
            split.test_indices,
            predictions.reindex(test_indices, output_indices, self.targets.output_count),
            split.repeat_index,
            predictor.best_params,
            seconds=(predict_time - start_time, time.perf_counter() - predict_time),
            train_clip_count=len(train_indices),
        )
        if not (isinstance(predictor, CalibratedPredictor) and len(test_indices)):
            return result
        result = replace(result, warnings=predictor.warnings)
        if self.with_importance:
            importance, count = compute_permutation_importance(predictor, test_features, test_targets, seed=self.seed)
            result = replace(result, importance=importance, importance_sample_count=count)
        if (member_predictions := predictor.predict_members(test_features)) is not None:
            correct_counts = (output_indices[member_predictions] == test_targets.values).sum(axis=1)
            result = replace(result, member_correct_counts=tuple(correct_counts.tolist()))
        return result

    def _fit_predictor(
        self, run: RunConfig, features: FeatureBlocks, targets: Targets, groups: Ints, train_count: int
    ) -> CalibratedPredictor | UserEstimator:
        """The rows after the first `train_count` are validation clips."""
        if run.estimator is not None:
            return fit_user_estimator(run.estimator, features, targets, groups[:train_count])
        indices = np.arange(train_count, len(targets))
        return train_predictor(
            run.system, features, targets, groups, validation_indices=indices, seed=self.seed, executor=self.executor
        )
