"""Computes every result of an evaluation from the systems' predictions."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from statistics import fmean
from typing import Any

import numpy as np

from mirex_submit.datatypes.features import Ints
from mirex_submit.datatypes.targets import Targets
from mirex_submit.errors import format_count, format_truncated_list
from mirex_submit.evaluation.bootstrap import GroupBootstrap, ResampledRun
from mirex_submit.evaluation.error_analysis import compute_error_overlap, find_label_error_candidates
from mirex_submit.evaluation.friedman import run_friedman_test
from mirex_submit.evaluation.metrics.base import MetricSet
from mirex_submit.evaluation.metrics.definitions import TARGET_TYPE_SPECS, get_output_metric
from mirex_submit.evaluation.metrics.hierarchy import Ancestors, build_credit_matrix
from mirex_submit.evaluation.metrics.multiclass import MulticlassMetrics
from mirex_submit.evaluation.metrics.multilabel import MultilabelMetrics
from mirex_submit.evaluation.metrics.regression import RegressionMetrics
from mirex_submit.evaluation.property_baseline import compare_properties_with_chance
from mirex_submit.evaluation.results import Evaluation
from mirex_submit.evaluation.runs import Cases, GroundTruth, SystemRun, pool_cases
from mirex_submit.evaluation.schema import (
    MAX_FEATURED_COUNT,
    EvaluationProtocol,
    FriedmanResult,
    LearningCurvePoint,
    SystemResults,
    Timing,
)
from mirex_submit.evaluation.system_results import summarize_system

_MAX_SCATTER_POINT_COUNT = 1000


def summarize_runs(
    truth: GroundTruth,
    runs: Sequence[SystemRun],
    protocol: EvaluationProtocol,
    *,
    ancestors: Ancestors | None = None,
    unreadable: Mapping[str, str] | None = None,
    offline: Sequence[str] = (),
    property_runs: Mapping[str, SystemRun] | None = None,
    learning_curve_runs: Mapping[float, Sequence[SystemRun]] | None = None,
    provenance: Mapping[str, Any] | None = None,
    system_descriptions: Mapping[str, str] | None = None,
    block_descriptions: Mapping[str, str] | None = None,
    feature_seconds: float | None = None,
) -> Evaluation:
    """Score and compare `runs`. They, `property_runs` and `learning_curve_runs` must have the same test clips."""
    targets, spec = truth.targets, TARGET_TYPE_SPECS[truth.targets.target_type]
    metric_set = build_metric_set(targets, ancestors)
    cases = {run.name: pool_cases(run, targets) for run in runs}
    first_cases = cases[runs[0].name]
    test_indices = np.unique(first_cases.clip_indices)
    bootstrap = GroupBootstrap.from_test_indices(truth, metric_set, test_indices, seed=protocol.seed)
    resampled = {name: bootstrap.resample(run_cases) for name, run_cases in cases.items()}
    primary_metric = max(spec.compared_metrics, key=lambda name: sum(name in run.metrics for run in resampled.values()))
    runs = sorted(runs, key=lambda run: -np.nan_to_num(resampled[run.name].get_value(primary_metric), nan=-np.inf))

    descriptions = system_descriptions or {}
    learning_curves = _summarize_learning_curves(learning_curve_runs or {}, bootstrap)
    systems = {
        run.name: summarize_system(
            run,
            cases[run.name],
            resampled[run.name],
            bootstrap,
            protocol,
            description=descriptions.get(run.name, descriptions.get(run.system_name, "")),
            learning_curve=learning_curves.get(run.name, []),
        )
        for run in runs
    }
    featured_cases = {name: cases[name] for name in _select_featured_names(runs)}
    has_overlap = targets.target_type == "multiclass" and len(featured_cases) > 1
    chance_run = bootstrap.resample(metric_set.make_chance_cases(first_cases))
    blocks = {block for system in systems.values() for block in system.importance}
    warnings = _build_warnings(targets, test_indices, len(unreadable or {}), offline)
    return Evaluation(
        protocol=replace(protocol, notes=[*protocol.notes, *warnings]),
        target_type=targets.target_type,
        primary_metric=primary_metric,
        clips=len(test_indices),
        groups=len(np.unique(truth.groups[test_indices])),
        labels=_count_clips_by_output(metric_set, targets, first_cases),
        chance=chance_run.get_value(primary_metric),
        systems=systems,
        featured=list(featured_cases),
        p_values={
            metric: bootstrap.compare_all_pairs([resampled[name] for name in systems], metric).tolist()
            for metric in spec.compared_metrics
        },
        friedman=_run_friedman_tests(runs, systems, primary_metric),
        overlap=compute_error_overlap(metric_set, featured_cases) if has_overlap else None,
        suspects=find_label_error_candidates(truth, metric_set, list(featured_cases.values())),
        property_baseline=(
            compare_properties_with_chance(
                bootstrap, _resample_runs(property_runs, bootstrap), chance_run, primary_metric
            )
            if property_runs
            else None
        ),
        unreadable=dict(unreadable or {}),
        offline=list(offline),
        block_descriptions={block: text for block, text in (block_descriptions or {}).items() if block in blocks},
        provenance=dict(provenance or {}),
        timing=Timing(feature_seconds, _sum_seconds(runs)),
        scatter_points=_sample_scatter_points(targets, cases[runs[0].name], seed=protocol.seed),
    )


def build_metric_set(targets: Targets, ancestors: Ancestors | None = None) -> MetricSet:
    if targets.target_type == "multilabel":
        return MultilabelMetrics(targets)
    if targets.target_type == "regression":
        return RegressionMetrics(targets)
    credit = None if ancestors is None else build_credit_matrix(targets.output_names, ancestors)
    return MulticlassMetrics(targets, credit)


def _resample_runs(runs: Mapping[str, SystemRun], bootstrap: GroupBootstrap) -> dict[str, ResampledRun]:
    return {name: bootstrap.resample(pool_cases(run, bootstrap.truth.targets)) for name, run in runs.items()}


def _summarize_learning_curves(
    runs_by_fraction: Mapping[float, Sequence[SystemRun]], bootstrap: GroupBootstrap
) -> dict[str, list[LearningCurvePoint]]:
    curves = defaultdict(list)
    for fraction in sorted(runs_by_fraction):
        for run in runs_by_fraction[fraction]:
            metrics = bootstrap.resample(pool_cases(run, bootstrap.truth.targets)).metrics
            train_clip_count = fmean(fold.train_clip_count for fold in run.folds)
            curves[run.name].append(LearningCurvePoint(float(fraction), train_clip_count, metrics))
    return curves


def _count_clips_by_output(metric_set: MetricSet, targets: Targets, cases: Cases) -> dict[str, int]:
    """Return the number of test clips of each output, without the classes that have none."""
    is_repeat = np.ones(len(cases), np.int64)
    is_repeat[np.unique(cases.clip_indices, return_index=True)[1]] = 0
    counts = zip(targets.output_names, metric_set.count_support(cases, is_repeat)[:, 0], strict=True)
    return {name: int(count) for name, count in counts if count or targets.target_type != "multiclass"}


def _build_warnings(targets: Targets, test_indices: Ints, unreadable_count: int, offline: Sequence[str]) -> list[str]:
    spec, warnings = TARGET_TYPE_SPECS[targets.target_type], []
    if unreadable_count:
        warnings.append(
            f"{format_count(unreadable_count, 'clip')} could not be read. Where tested, each "
            f"{spec.missing_prediction_rule}."
        )
    if offline:
        warnings.append(
            f"cached features were used for {format_count(len(offline), 'offline clip')}, whose files could not be "
            f"checked for changes: {format_truncated_list(offline, max_count=1)}. results.json has the list."
        )
    if targets.target_type != "multiclass":
        values = targets.values[test_indices]
        constant_names = [repr(targets.output_names[i]) for i in np.flatnonzero((values == values[0]).all(axis=0))]
        if constant_names:
            warnings.append(
                f"every test clip has the same value for {format_count(len(constant_names), spec.output_noun)}: "
                f"{format_truncated_list(constant_names)}. Metrics that are then undefined are left out of the means."
            )
    return warnings


def _select_featured_names(ranked_runs: Sequence[SystemRun]) -> list[str]:
    if len(ranked_runs) <= MAX_FEATURED_COUNT:
        return [run.name for run in ranked_runs]
    best_name_by_system: dict[str, str] = {}
    for run in ranked_runs:
        best_name_by_system.setdefault(run.system_name, run.name)
    return list(best_name_by_system.values())[:MAX_FEATURED_COUNT]


def _run_friedman_tests(
    runs: Sequence[SystemRun], systems: Mapping[str, SystemResults], metric: str
) -> dict[str, FriedmanResult]:
    if not all(metric in system.metrics for system in systems.values()):
        return {}
    output_metric = get_output_metric(metric)
    scores = {"labels": [[output[output_metric].value for output in s.outputs.values()] for s in systems.values()]}
    # Later repeats test the same clips again, so their folds are not independent blocks.
    first_repeats = [[fold.test_indices for fold in run.folds if fold.repeat_index == 0] for run in runs]
    reference = first_repeats[0]
    is_disjoint = np.bincount(np.concatenate(reference)).max() == 1  # given splits may overlap
    is_shared = all(
        len(folds) == len(reference) and all(map(np.array_equal, folds, reference)) for folds in first_repeats
    )
    if is_disjoint and is_shared:
        scores["folds"] = [[fold.metrics[metric] for fold in s.folds[: len(reference)]] for s in systems.values()]
    tests = {block_type: run_friedman_test(list(systems), np.array(rows).T) for block_type, rows in scores.items()}
    return {block_type: test for block_type, test in tests.items() if test}


def _sum_seconds(runs: Sequence[SystemRun]) -> dict[str, tuple[float, float]]:
    return {
        run.name: (sum(train for train, _ in seconds), sum(predict for _, predict in seconds))
        for run in runs
        if (seconds := [fold.seconds for fold in run.folds if fold.seconds])
    }


def _sample_scatter_points(targets: Targets, cases: Cases, *, seed: int) -> dict[str, list[tuple[float, float]]]:
    if targets.target_type != "regression":
        return {}
    rows = np.random.default_rng(seed).permutation(np.flatnonzero(cases.is_predicted))[:_MAX_SCATTER_POINT_COUNT]
    return {
        name: list(zip(cases.y_true[rows, index].tolist(), cases.y_pred[rows, index].tolist(), strict=True))
        for index, name in enumerate(targets.output_names)
    }
