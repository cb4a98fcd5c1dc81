"""A trained system with its output names and calibration."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from mirex_submit.datatypes.clips import TargetType
from mirex_submit.datatypes.features import FeatureBlocks, Floats, Ints
from mirex_submit.datatypes.predictions import PredictionMatrix
from mirex_submit.datatypes.serializable import serializable
from mirex_submit.datatypes.splits import NO_INDICES
from mirex_submit.datatypes.targets import Targets
from mirex_submit.errors import UsageError, format_truncated_list
from mirex_submit.learn.base import OBJECTIVES, Predictor, TrainingData, ValidationData
from mirex_submit.learn.grid_search import MAX_SEARCH_CLIP_COUNT
from mirex_submit.learn.objectives.base import Calibrator
from mirex_submit.learn.objectives.multiclass import SoftmaxCalibrator
from mirex_submit.learn.partition_ensemble import train_partition_ensemble
from mirex_submit.learn.systems import SYSTEMS, get_system
from mirex_submit.learn.windowed.weighted_ensemble import WeightedVotingEnsemble
from mirex_submit.parallel.threads import Executor, SerialExecutor

_BATCH_SIZE = 2048


@serializable(
    "classifier",
    output_names="labels",
    best_params="chosen",
    warnings="notes",
    out_of_fold_outputs="held_out",
    inverse_temperature="sharpness",
)
@dataclass(frozen=True)
class CalibratedPredictor:
    output_names: tuple[str, ...]
    predictor: Predictor
    best_params: dict[str, Any]
    warnings: tuple[str, ...]
    out_of_fold_outputs: Floats  # (clip_count, output_count), each row from a fit that was not trained on the clip
    calibrator: Calibrator | None = None
    inverse_temperature: float = 1.0  # older model files store this in place of `calibrator`
    target_type: TargetType = "multiclass"
    trained_outputs: Ints | None = None  # the index of each score's output, if only validation clips have some class

    @property
    def trained_output_names(self) -> tuple[str, ...]:
        indices = range(len(self.output_names)) if self.trained_outputs is None else self.trained_outputs
        return tuple(self.output_names[index] for index in indices)

    def predict(self, features: FeatureBlocks, executor: Executor | None = None) -> PredictionMatrix:
        return self._calibrate(_compute_scores(self.predictor, features, len(self.trained_output_names), executor))

    def predict_members(self, features: FeatureBlocks) -> Ints | None:
        """Return the (member_count, clip_count) classes that a voting ensemble's members predict, or else None."""
        if not (isinstance(self.predictor, WeightedVotingEnsemble) and len(features)):
            return None
        classes: Ints = self.predictor.compute_member_scores(features).argmax(axis=2)
        return classes if self.trained_outputs is None else self.trained_outputs[classes]

    def _calibrate(self, scores: Floats) -> PredictionMatrix:
        predictions = (self.calibrator or SoftmaxCalibrator(self.inverse_temperature)).predict(scores)
        if self.trained_outputs is None:
            return predictions
        return predictions.reindex(predictions.clip_indices, self.trained_outputs, len(self.output_names))


def train_predictor(
    system: str,
    features: FeatureBlocks,
    targets: Targets,
    groups: Ints,
    *,
    seed: int,
    executor: Executor,
    validation_indices: Ints = NO_INDICES,
    **fixed: Any,
) -> CalibratedPredictor:
    """Train `system` and calibrate it. `fixed` is passed to the system's trainer.

    The rows in `validation_indices` select the hyperparameters and fit the calibration, and are not trained on.
    Without any, inner cross-validation that divides no group does both. A class without a training row scores 0.
    """
    train_indices = np.setdiff1d(np.arange(len(targets)), validation_indices)
    train_targets, trained_outputs = targets.take(train_indices).drop_absent_classes()
    _validate_targets(system, train_targets)
    objective, warnings = OBJECTIVES[targets.target_type], []
    is_prefix = train_indices[-1] == len(train_indices) - 1  # then a slice avoids a copy of the features
    train_features = features.take(slice(len(train_indices)) if is_prefix else train_indices)
    normalized_targets = objective.normalize_targets(train_targets, train_targets)
    data = TrainingData(train_features, normalized_targets, groups[train_indices], seed, executor)

    usable_indices, validation_targets = _select_validation_targets(targets, validation_indices, trained_outputs)
    if ignored_count := len(validation_indices) - len(usable_indices):
        warnings.append(f"{ignored_count} validation clips were ignored, because no training clip has their label")
    if len(usable_indices):
        sample = objective.subsample_clips(validation_targets, MAX_SEARCH_CLIP_COUNT, seed=seed)
        sample_targets = objective.normalize_targets(validation_targets.take(sample), train_targets)
        data = replace(data, validation=ValidationData(features.take(usable_indices[sample]), sample_targets))
    elif targets.target_type != "regression":
        warnings += _check_single_group_outputs(data)

    spec = get_system(system)
    train = partial(spec.load_trainer(), **fixed)
    if spec.max_clip_count and len(train_indices) > spec.max_clip_count:
        fit = train_partition_ensemble(train, data, max_clip_count=spec.max_clip_count)
    else:
        fit = train(data)

    scores = np.empty((len(targets), len(trained_outputs)), fit.out_of_fold_scores.dtype)
    scores[train_indices] = fit.out_of_fold_scores
    validation_features = features.take(validation_indices)
    scores[validation_indices] = _compute_scores(fit.predictor, validation_features, len(trained_outputs), executor)
    if data.validation:
        calibrator = objective.fit_calibrator(scores[usable_indices], validation_targets, train_targets)
    else:
        scored = np.flatnonzero(~np.isnan(fit.out_of_fold_scores).any(axis=1))
        calibrator = objective.fit_calibrator(fit.out_of_fold_scores[scored], train_targets.take(scored), train_targets)
    predictor = CalibratedPredictor(
        targets.output_names,
        fit.predictor,
        fit.best_params,
        (*fit.warnings, *warnings),
        out_of_fold_outputs=scores,
        calibrator=calibrator,
        target_type=targets.target_type,
        trained_outputs=trained_outputs if len(trained_outputs) < targets.output_count else None,
    )
    predictions = predictor._calibrate(np.nan_to_num(scores))  # a clip without a score gets uniform probabilities
    outputs = predictions.values if predictions.scores is None else predictions.scores.astype(np.float16)
    return replace(predictor, out_of_fold_outputs=outputs)


def _compute_scores(
    predictor: Predictor, features: FeatureBlocks, score_count: int, executor: Executor | None
) -> Floats:
    batches = [features.take(slice(start, start + _BATCH_SIZE)) for start in range(0, len(features), _BATCH_SIZE)]
    executor = executor if executor and len(batches) > 1 else SerialExecutor()
    return np.concatenate([np.empty((0, score_count)), *executor.map(predictor.decision_function, batches)])


def _validate_targets(system: str, targets: Targets) -> None:
    if targets.target_type not in get_system(system).target_types:
        names = ", ".join(name for name, spec in SYSTEMS.items() if targets.target_type in spec.target_types)
        raise UsageError(f"{system} is a multiclass system. For --target-type {targets.target_type}, use: {names}.")
    if targets.target_type == "multiclass" and targets.output_count == 1:
        raise UsageError(
            f"all readable training clips have one class, '{targets.output_names[0]}'. "
            "Training needs at least two labels."
        )
    if len(targets) < 2:
        raise UsageError(f"training needs at least 2 readable clips, and got n_samples={len(targets)}.")
    if not targets.output_count:
        raise UsageError("no training clip has a tag or a numeric target. Check the list's columns.")


def _select_validation_targets(targets: Targets, indices: Ints, trained_outputs: Ints) -> tuple[Ints, Targets]:
    """Return the validation rows whose class is trained, and their targets as indices into `trained_outputs`."""
    if targets.target_type != "multiclass":
        return indices, targets.take(indices)
    indices = indices[np.isin(targets.values[indices], trained_outputs)]
    class_names = tuple(targets.output_names[index] for index in trained_outputs)
    return indices, Targets("multiclass", class_names, np.searchsorted(trained_outputs, targets.values[indices]))


def _check_single_group_outputs(data: TrainingData) -> list[str]:
    """Return a warning if a class or a tag has several clips and all of them are in one group."""
    is_multiclass, names = data.targets.target_type == "multiclass", []
    for index, name in enumerate(data.targets.output_names):
        groups = data.groups[data.targets.values == index if is_multiclass else data.targets.values[:, index]]
        if len(groups) > 1 and not np.ptp(groups):
            names.append(f"'{name}'")
    if not names:
        return []
    return [
        f"the training clips of {format_truncated_list(names)} share one group, so inner cross-validation cannot "
        f"test that {'label' if is_multiclass else 'tag'} on another group, and its probabilities are unreliable"
    ]
