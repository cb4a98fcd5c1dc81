"""From annotated clips to a model."""

from collections.abc import Sequence

import numpy as np

from mirex_submit.datatypes.clips import Clip, TargetType
from mirex_submit.datatypes.targets import Targets
from mirex_submit.errors import UsageError, format_truncated_list, log_warning
from mirex_submit.learn.novelty import fit_novelty_detector
from mirex_submit.learn.predictor import train_predictor
from mirex_submit.learn.systems import SYSTEMS
from mirex_submit.model_selection.training_index import TrainingSetIndex
from mirex_submit.parallel.runtime import Runtime
from mirex_submit.pipeline.dataset import ExtractedDataset
from mirex_submit.pipeline.external_features import reject_target_leakage
from mirex_submit.pipeline.feature_plan import FeaturePlan, plan_features
from mirex_submit.pipeline.features import load_features
from mirex_submit.pipeline.grouping import group_rows
from mirex_submit.pipeline.model import Model
from mirex_submit.pipeline.requests import TrainingRequest

_WINDOWED_NOVELTY_FEATURE_SETS = ("score",)  # the novelty detector needs one row per clip


def plan_training_features(request: TrainingRequest, runtime: Runtime) -> FeaturePlan:
    [run] = request.features.runs
    if SYSTEMS[run.system].is_windowed:
        run = run._replace(builtin_feature_sets=run.builtin_feature_sets + _WINDOWED_NOVELTY_FEATURE_SETS)
    return plan_features(request.features._replace(runs=[run]), runtime)


def run_training(request: TrainingRequest, runtime: Runtime) -> Model:
    plan = plan_training_features(request, runtime)
    return train_model(request, plan, load_features(request.clips, plan, runtime, test_clips=()), runtime)


def train_model(request: TrainingRequest, plan: FeaturePlan, dataset: ExtractedDataset, runtime: Runtime) -> Model:
    """Train on `dataset`, whose validation clips come after its training clips."""
    [run] = request.features.runs
    clips = dataset.clips
    train_count = sum(clip.subset != "validation" for clip in clips)
    _check_readable_clips(request, clips, train_count)
    targets = Targets.from_clips(clips, request.target_type)
    reject_target_leakage(plan.tables, clips, targets)
    groups = group_rows(dataset, np.arange(len(clips)), use_metadata=request.use_metadata_groups)
    feature_sets = dataset.get_feature_sets(run)
    predictor = train_predictor(
        run.system,
        dataset.select_features(feature_sets),
        targets,
        groups,
        validation_indices=np.arange(train_count, len(clips)),
        seed=request.seed,
        executor=runtime.executor,
    )
    for warning in predictor.warnings:
        log_warning(f"{run.name}: {warning}")
    novelty_sets = _WINDOWED_NOVELTY_FEATURE_SETS if SYSTEMS[run.system].is_windowed else feature_sets
    train_rows = slice(train_count)
    novelty_features = dataset.select_features(novelty_sets).take(train_rows)
    labels = [_format_annotation(clip, request.target_type) for clip in clips]
    return Model(
        system=run.system,
        feature_sets=feature_sets,
        novelty_feature_sets=novelty_sets,
        feature_config=dataset.config,
        predictor=predictor,
        novelty_detector=fit_novelty_detector(
            predictor, novelty_features, targets.take(train_rows), groups[train_rows], seed=request.seed
        ),
        training_index=TrainingSetIndex.from_clips(clips, labels, dataset.fingerprints, dataset.metadata),
        unreadable=dataset.unreadable,
        provenance=request.provenance,
    )


def _check_readable_clips(request: TrainingRequest, readable_clips: Sequence[Clip], train_count: int) -> None:
    if not train_count:
        raise UsageError("none of the training clips could be read. The errors above give the causes.")
    if train_count == len(readable_clips) and request.clips[-1].subset == "validation":
        raise UsageError("none of the validation clips could be read. The errors above give the causes.")
    trained_labels = {clip.label for clip in readable_clips[:train_count]}
    if missing_labels := sorted(filter(None, {clip.label for clip in request.clips} - trained_labels)):
        log_warning(
            f"no readable training clip has the label {format_truncated_list(missing_labels)}; it is never predicted"
        )


def _format_annotation(clip: Clip, target_type: TargetType) -> str:
    values = (clip.values or {}).items()
    if target_type == "multilabel":
        return "; ".join(sorted(tag for tag, value in values if value))
    return clip.label or "; ".join(f"{name}={value:g}" for name, value in values)
