"""Runs an evaluation: features, groups, splits, systems, baselines, metrics and output files."""

import re
import time
from collections.abc import Sequence

import numpy as np

from mirex_submit.datatypes.features import Ints
from mirex_submit.datatypes.splits import Split
from mirex_submit.datatypes.targets import Targets
from mirex_submit.errors import UsageError
from mirex_submit.evaluation.results import Evaluation
from mirex_submit.evaluation.runs import GroundTruth, validate_class_count
from mirex_submit.evaluation.summary import summarize_runs
from mirex_submit.model_selection.folds import subsample_groups
from mirex_submit.model_selection.graph import NO_PAIRS
from mirex_submit.model_selection.groups import resolve_groups
from mirex_submit.model_selection.splits import check_untrained_classes, make_cv_splits, validate_groups
from mirex_submit.parallel.runtime import Runtime
from mirex_submit.pipeline.confounds import run_property_baselines
from mirex_submit.pipeline.dataset import ExtractedDataset
from mirex_submit.pipeline.evaluation_files import write_evaluation_files
from mirex_submit.pipeline.external_features import reject_target_leakage
from mirex_submit.pipeline.feature_plan import plan_features
from mirex_submit.pipeline.features import load_features
from mirex_submit.pipeline.fold_runner import Fold, run_folds
from mirex_submit.pipeline.grouping import group_listed_clips, group_rows
from mirex_submit.pipeline.protocol import build_protocol, get_block_descriptions, get_system_descriptions
from mirex_submit.pipeline.requests import EvaluationRequest, RunConfig


def run_evaluation(request: EvaluationRequest, runtime: Runtime) -> Evaluation:
    training, clips = request.training, request.training.clips
    targets = Targets.from_clips(clips, training.target_type)
    validate_class_count(clips, targets)
    if not request.splits:  # reject groups that rule out the folds before hours of extraction
        listed_groups = resolve_groups(clips, [{}] * len(clips), NO_PAIRS, use_metadata=False).group_indices
        validate_groups(clips, targets, listed_groups, request.fold_count, np.arange(len(clips)))

    start_time = time.perf_counter()
    plan = plan_features(training.features, runtime)
    test_clips = [clips[index] for split in request.splits for index in split.test_indices] or clips
    dataset = load_features(clips, plan, runtime, test_clips=test_clips)
    feature_seconds = time.perf_counter() - start_time
    readable_indices = np.flatnonzero(dataset.is_readable)
    reject_target_leakage(plan.tables, dataset.clips, targets.take(readable_indices))

    grouping, recording_pairs = group_listed_clips(
        clips, dataset, use_metadata=training.use_metadata_groups, high_precision=bool(request.splits)
    )
    truth = GroundTruth(clips, targets, grouping.group_indices)
    folds = _make_folds(request, truth, dataset)
    splits = [fold.split for fold in folds]
    warnings = check_untrained_classes(targets, splits, readable_indices)
    run_configs = _expand_sources(training.features.runs, dataset)
    subsampled_folds = {  # before any training, since a fraction may be too small
        fraction: [_subsample_fold(fold, truth, dataset, fraction, training.seed) for fold in folds]
        for fraction in request.train_fractions
        if fraction < 1
    }
    runs = run_folds(run_configs, targets, folds, dataset, runtime, seed=training.seed)
    warnings += dict.fromkeys(
        f"{run.system_name}: {text}" for run in runs for fold in run.folds for text in fold.warnings
    )

    learning_curve_runs = {
        fraction: run_folds(run_configs, targets, subsets, dataset, runtime, seed=training.seed, with_importance=False)
        for fraction, subsets in subsampled_folds.items()
    }
    if 1 in request.train_fractions:
        learning_curve_runs[1.0] = runs
    evaluation = summarize_runs(
        truth,
        runs,
        build_protocol(request, dataset, grouping, recording_pairs, splits, warnings),
        ancestors=request.ancestors,
        unreadable=dataset.unreadable,
        offline=dataset.offline_paths,
        property_runs=run_property_baselines(dataset, targets, splits),
        learning_curve_runs=learning_curve_runs,
        provenance=training.provenance,
        system_descriptions=get_system_descriptions(run_configs, dataset),
        block_descriptions=get_block_descriptions(plan, dataset),
        feature_seconds=feature_seconds,
    )
    if request.output_directory is not None:
        write_evaluation_files(request, evaluation, truth, grouping, splits, runs)
    return evaluation


def _make_folds(request: EvaluationRequest, truth: GroundTruth, dataset: ExtractedDataset) -> list[Fold]:
    if not request.splits:
        validate_groups(
            truth.clips, truth.targets, truth.groups, request.fold_count, np.flatnonzero(dataset.is_readable)
        )
        splits = make_cv_splits(
            truth.targets, truth.groups, request.fold_count, request.repeat_count, seed=request.training.seed
        )
        return [
            Fold(split, _renumber_groups(truth.groups[dataset.is_readable][dataset.get_rows(split.train_indices)]))
            for split in splits
        ]
    folds = []
    for number, listed_split in enumerate(request.splits, 1):
        train_indices, test_indices, validation_indices = (np.array(indices, np.int64) for indices in listed_split)
        split = Split(train_indices, test_indices, validation_indices)
        for name, indices in (("training", train_indices), ("validation", validation_indices)):
            if len(indices) and not dataset.is_readable[indices].any():
                raise UsageError(f"split {number}: none of the {name} clips could be read, for the causes above.")
        # In a given split a test clip could connect two training groups, so they are resolved without the test clips.
        rows = dataset.get_rows(np.concatenate([split.train_indices, split.validation_indices]))
        folds.append(Fold(split, group_rows(dataset, rows, use_metadata=request.training.use_metadata_groups)))
    return folds


def _renumber_groups(groups: Ints) -> Ints:
    """Number the groups from 0 in order of first appearance, as `train` would on the same list."""
    _, first_rows, inverse = np.unique(groups, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first_rows))[inverse]


def _subsample_fold(fold: Fold, truth: GroundTruth, dataset: ExtractedDataset, fraction: float, seed: int) -> Fold:
    train_indices = fold.split.train_indices[dataset.is_readable[fold.split.train_indices]]
    is_kept = np.ones(len(fold.groups), bool)
    is_kept[: len(train_indices)] = np.isin(
        train_indices, subsample_groups(truth.targets, truth.groups, train_indices, fraction, seed=seed)
    )
    split = fold.split._replace(train_indices=train_indices[is_kept[: len(train_indices)]])
    if len(split.train_indices) < 2:
        raise UsageError(f"--train-fractions {fraction:g} leaves a fold with one training clip. Use a larger fraction.")
    return Fold(split, _renumber_groups(fold.groups[is_kept]))


def _expand_sources(runs: Sequence[RunConfig], dataset: ExtractedDataset) -> list[RunConfig]:
    """Replace each run of `--use each` with one run per table and encoder."""
    suffixes: dict[str, str] = {}
    for feature_set, source_name in dataset.source_names.items():
        name = re.sub(r"[^\w.-]+", "_", source_name)[:60]  # it becomes a directory name
        while f"-{name}-only".casefold() in {"-own-only", *map(str.casefold, suffixes.values())}:
            name += f"-{len(suffixes) + 1}"
        suffixes[feature_set] = f"-{name}-only"
    expanded = [run for run in runs if run.use != "each"]
    for run in runs:
        if run.use == "each":
            expanded += [run._replace(source=source, name_suffix=suffix) for source, suffix in suffixes.items()]
    return expanded
