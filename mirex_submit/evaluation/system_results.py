"""The results of one run: pooled, by fold and by output."""

from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean
from typing import Any

import numpy as np

from mirex_submit.evaluation.bootstrap import GroupBootstrap, ResampledRun
from mirex_submit.evaluation.metrics.base import CaseWeights, average_defined
from mirex_submit.evaluation.metrics.multiclass import compute_confusion
from mirex_submit.evaluation.runs import Cases, FoldResult, SystemRun, pool_cases
from mirex_submit.evaluation.schema import (
    ClassMetrics,
    ConfidenceInterval,
    EnsembleMemberResult,
    EvaluationProtocol,
    FoldMetrics,
    LearningCurvePoint,
    SystemResults,
)

_MULTICLASS_FIELDS = ("accuracy", "class_normalised", "macro_f1", "hierarchical")


def summarize_system(
    run: SystemRun,
    cases: Cases,
    resampled: ResampledRun,
    bootstrap: GroupBootstrap,
    protocol: EvaluationProtocol,
    *,
    description: str,
    learning_curve: list[LearningCurvePoint],
) -> SystemResults:
    targets = bootstrap.truth.targets
    is_multiclass = targets.target_type == "multiclass"
    folds = _summarize_folds(run, cases, bootstrap, protocol)
    fold_metrics = [fold.metrics for fold in folds]
    target_names = targets.output_names if targets.target_type == "regression" else ()
    metrics_by_target = {name: [fold.outputs[name] for fold in folds] for name in target_names}
    return SystemResults(
        **_select_multiclass_fields(resampled.metrics),
        metrics=resampled.metrics,
        fold_means=_compute_fold_means(fold_metrics),
        deviation=_compute_fold_deviations(fold_metrics),
        target_fold_means={name: _compute_fold_means(metrics) for name, metrics in metrics_by_target.items()},
        target_deviation={name: _compute_fold_deviations(metrics) for name, metrics in metrics_by_target.items()},
        cases=len(cases),
        answered=int(cases.is_predicted.sum()),
        series=run.system_name,
        window=run.window,
        description=description,
        outputs=resampled.outputs,
        folds=folds,
        labels=_summarize_classes(cases, resampled, targets.output_names) if is_multiclass else {},
        confusion=compute_confusion(cases, targets.output_names) if is_multiclass else {},
        calibration=bootstrap.metric_set.compute_calibration(cases),
        importance=_average_importance(run.folds),
        importance_cases=sum(fold.importance_sample_count for fold in run.folds),
        members=_summarize_members(run.folds, len(cases)),
        learning_curve=learning_curve,
    )


def _compute_fold_means(fold_metrics: Sequence[dict[str, float]]) -> dict[str, float]:
    return {name: float(average_defined(np.array([fold[name] for fold in fold_metrics]))) for name in fold_metrics[0]}


def _compute_fold_deviations(fold_metrics: Sequence[dict[str, float]]) -> dict[str, float]:
    """Return the standard deviation of each metric that is defined in at least two folds."""
    arrays = {name: np.array([fold[name] for fold in fold_metrics]) for name in fold_metrics[0]}
    return {name: float(np.nanstd(values, ddof=1)) for name, values in arrays.items() if np.isfinite(values).sum() > 1}


def _select_multiclass_fields(metrics: dict[str, Any]) -> dict[str, Any]:
    return {name: metrics.get(name) for name in _MULTICLASS_FIELDS}


def _summarize_folds(
    run: SystemRun, cases: Cases, bootstrap: GroupBootstrap, protocol: EvaluationProtocol
) -> list[FoldMetrics]:
    fold_count = len(run.folds)
    # One sample per fold, in which that fold has weight 1. The last row is that of the unassigned clips.
    weights = CaseWeights(cases.fold_indices, np.eye(fold_count + 1, fold_count))
    values = bootstrap.metric_set.compute_metrics(cases, weights)
    folds = []
    for fold_index, fold in enumerate(run.folds):
        metrics = {name: float(samples[fold_index]) for name, samples in values.overall.items()}
        outputs = {
            output_name: {name: float(samples[index, fold_index]) for name, samples in values.per_output.items()}
            for index, output_name in enumerate(bootstrap.truth.targets.output_names)
            if bootstrap.truth.targets.target_type != "multiclass"
        }
        needs_intervals = protocol.has_given_splits and fold_count > 1
        folds.append(
            FoldMetrics(
                clips=len(fold.test_indices),
                **_select_multiclass_fields(metrics),
                chosen=fold.best_params,
                metrics=metrics,
                outputs=outputs,
                intervals=_resample_fold(replace(run, folds=[fold]), bootstrap, protocol) if needs_intervals else {},
            )
        )
    return folds


def _resample_fold(
    run: SystemRun, bootstrap: GroupBootstrap, protocol: EvaluationProtocol
) -> dict[str, ConfidenceInterval]:
    truth, metric_set = bootstrap.truth, bootstrap.metric_set
    cases = pool_cases(run, truth.targets)
    fold_bootstrap = GroupBootstrap.from_test_indices(truth, metric_set, cases.clip_indices, seed=protocol.seed)
    return fold_bootstrap.resample(cases).metrics


def _summarize_classes(cases: Cases, resampled: ResampledRun, class_names: Sequence[str]) -> dict[str, ClassMetrics]:
    missing_counts = np.bincount(cases.y_true[~cases.is_predicted], minlength=len(class_names)).tolist()
    return {
        name: ClassMetrics(metrics["recall"].value, metrics["precision"].value, metrics["f1"].value, missing_count)
        for name, missing_count in zip(class_names, missing_counts, strict=True)
        if (metrics := resampled.outputs.get(name))
    }


def _average_importance(folds: Sequence[FoldResult]) -> dict[str, float]:
    blocks = {block for fold in folds for block in fold.importance}
    means = {block: fmean(fold.importance[block] for fold in folds if block in fold.importance) for block in blocks}
    return dict(sorted(means.items(), key=lambda item: (-item[1], item[0])))


def _summarize_members(folds: Sequence[FoldResult], case_count: int) -> list[EnsembleMemberResult]:
    folds = [fold for fold in folds if fold.member_correct_counts]
    return [
        EnsembleMemberResult(
            name=params_by_fold[0]["name"],
            window=params_by_fold[0]["window"],
            errors=fmean(params["errors"] for params in params_by_fold),
            authority=fmean(params["authority"] for params in params_by_fold),
            accuracy=sum(fold.member_correct_counts[index] for fold in folds) / case_count,
        )
        for index, params_by_fold in enumerate(zip(*(fold.best_params["members"] for fold in folds), strict=True))
    ]
