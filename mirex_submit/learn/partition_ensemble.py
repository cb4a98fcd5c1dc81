"""For more clips than one kernel matrix can hold: one model per partition of the clips, with averaged scores."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from mirex_submit.datatypes.features import FeatureBlocks, Floats
from mirex_submit.datatypes.serializable import serializable
from mirex_submit.learn.base import FitResult, Predictor, TrainingData
from mirex_submit.model_selection.folds import assign_folds


@serializable("committee")
@dataclass(frozen=True)
class PartitionEnsemble:
    members: tuple[Predictor, ...]

    def decision_function(self, features: FeatureBlocks) -> Floats:
        return np.asarray(np.mean([member.decision_function(features) for member in self.members], axis=0))


def train_partition_ensemble(
    train: Callable[[TrainingData], FitResult], data: TrainingData, *, max_clip_count: int
) -> FitResult:
    """Train sequentially on stratified partitions of about `max_clip_count` clips, in linear time and memory."""
    targets, clip_count = data.targets, len(data.targets)
    member_count = -(-clip_count // max_clip_count)
    partitions = assign_folds(targets, np.arange(clip_count), member_count, seed=data.seed)
    is_shared = np.zeros(clip_count, bool)
    if targets.target_type == "multiclass":  # every member needs a clip of every class
        is_shared = np.bincount(targets.values)[targets.values] < member_count
    out_of_fold_scores = np.full((clip_count, targets.output_count), np.nan)
    members = []
    for partition in range(member_count):
        clip_indices = np.flatnonzero((partitions == partition) | is_shared)
        fit = train(data.take(clip_indices))
        out_of_fold_scores[clip_indices] = fit.out_of_fold_scores
        members.append(fit.predictor)
        train = fit.refit_with_best_params or train
    warning = f"its {clip_count} training clips were divided among {member_count} members, whose scores are averaged"
    best_params = fit.best_params | {"committee": member_count}
    return FitResult(PartitionEnsemble(tuple(members)), out_of_fold_scores, best_params, (warning, *fit.warnings))
