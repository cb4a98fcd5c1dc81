"""The one definition of each table, for the terminal, HTML, CSV, LaTeX and pandas. Does not import numpy."""

import math
from collections.abc import Callable, Iterable, Mapping
from itertools import combinations

from mirex_submit.evaluation.metrics.definitions import METRICS, TARGET_TYPE_SPECS, get_output_metric
from mirex_submit.evaluation.report.formatting import format_metric, format_params, format_percent
from mirex_submit.evaluation.report.table import EMPTY_CELL, Cell, CellStyle, Table
from mirex_submit.evaluation.schema import SIGNIFICANCE_LEVEL, ConfidenceInterval, EvaluationData

MAX_ANNOTATED_CLASS_COUNT = 20  # of a confusion matrix whose cells show their counts

Row = dict[str, Cell]


def build_tables(evaluation: EvaluationData) -> dict[str, Table]:
    """Return the tables that have rows, by file stem."""
    tables = {name: build_table(evaluation) for name, build_table in TABLE_BUILDERS.items()}
    return {name: table for name, table in tables.items() if table.rows}


def build_ranking_table(evaluation: EvaluationData) -> Table:
    spec, systems = TARGET_TYPE_SPECS[evaluation.target_type], evaluation.systems
    p_values = evaluation.p_values[evaluation.primary_metric][0]
    has_missing = any(system.answered < system.cases for system in systems.values())
    rows = []
    rank_by_value: dict[float | None, int] = {}  # systems with equal scores share a rank
    for index, (name, system) in enumerate(systems.items()):
        score = system.metrics.get(evaluation.primary_metric)
        rank = rank_by_value.setdefault(score.value if score else None, index + 1)
        row = {"rank": Cell.from_number(rank), "system": Cell.from_text(name)}
        row |= _make_interval_cells(system.metrics, _get_ranking_metrics(evaluation))
        if len(systems) > 1:
            row["p_value"] = Cell.from_p_value(p_values[index]) if index else EMPTY_CELL
        if has_missing or not evaluation.is_trained:
            row["answered"] = Cell(system.answered, f"{system.answered} of {system.cases}")
        rows.append(row)
    averaging = f" and averaged over {spec.output_noun}s" if is_averaged_over_outputs(evaluation) else ""
    caption = (
        f"{'Pooled' if evaluation.target_type == 'regression' else 'In percent, pooled'} over all test clips"
        f"{averaging}, with 95% confidence intervals."
    )
    if has_missing:
        caption += f" A clip without a prediction {spec.missing_prediction_rule}."
    if len(systems) > 1:
        caption += f" The p-value is that of the difference in {METRICS[evaluation.primary_metric].title}."
    titles = {"rank": "", "p_value": "p vs best", "answered": "predicted"}
    return Table("Pooled over all test clips", caption, rows, titles)


def build_fold_means_table(evaluation: EvaluationData) -> Table:
    """Return a row per system, or for regression a row per system and target."""
    rows = []
    for name, system in evaluation.featured_systems.items():
        if len(system.folds) < 2:
            continue
        row = {"system": Cell.from_text(name)}
        if evaluation.target_type != "regression":
            rows.append(row | _make_mean_cells(system.fold_means, system.deviation, _get_ranking_metrics(evaluation)))
        for target, means in system.target_fold_means.items():
            cells = _make_mean_cells(means, system.target_deviation[target], means)
            rows.append(row | {"target": Cell.from_text(target)} | cells)
    caption = (
        "Each metric is computed per fold and then averaged, as in most papers; SD is its standard deviation over "
        "folds. Other tables are pooled unless they say otherwise."
    )
    return Table("Mean over folds", caption, rows, {f"{metric}_sd": "SD" for metric in METRICS})


def build_splits_table(evaluation: EvaluationData) -> Table:
    rows = [
        {"system": Cell.from_text(name), "split": Cell.from_number(number), "clips": Cell.from_number(fold.clips)}
        | _make_interval_cells(fold.intervals, _get_ranking_metrics(evaluation))
        for name, system in evaluation.featured_systems.items()
        for number, fold in enumerate(system.folds, 1)
        if fold.intervals
    ]
    return Table("Each split", "Each given split alone, with 95% confidence intervals.", rows, {})


def build_outputs_table(evaluation: EvaluationData) -> Table:
    noun = TARGET_TYPE_SPECS[evaluation.target_type].output_noun
    rows = [
        {noun: Cell.from_text(output), "system": Cell.from_text(name), "clips": Cell.from_number(clip_count)}
        | _make_interval_cells(system.outputs[output], system.outputs[output])
        for name, system in evaluation.featured_systems.items()
        for output, clip_count in evaluation.labels.items()
    ]
    return Table(f"Pooled per {noun}", "Over all test clips, with 95% confidence intervals.", rows, {})


def _build_output_comparison_table(evaluation: EvaluationData) -> Table:
    noun, metric = TARGET_TYPE_SPECS[evaluation.target_type].output_noun, get_output_metric(evaluation.primary_metric)
    systems = evaluation.featured_systems
    style: CellStyle = "heat" if METRICS[metric].is_fraction else "number"
    rows = [
        {noun: Cell.from_text(output), "clips": Cell.from_number(clip_count)}
        | {
            f"{metric}/{name}": Cell.from_metric(metric, system.outputs[output][metric].value, style)
            for name, system in systems.items()
            if metric in system.outputs[output]
        }
        for output, clip_count in evaluation.labels.items()
    ]
    caption, titles = f"Each system's {METRICS[metric].title}.", {f"{metric}/{name}": name for name in systems}
    return Table(f"Systems compared per {noun}", caption, rows if len(systems) > 1 else [], titles)


def _build_systems_table(evaluation: EvaluationData) -> Table:
    descriptions = {s.series if s.window else name: s.description for name, s in evaluation.featured_systems.items()}
    rows = [
        {"system": Cell.from_text(name), "description": Cell.from_text(description)}
        for name, description in descriptions.items()
        if description
    ]
    return Table("Systems", "", rows, {})


def _build_metrics_table(evaluation: EvaluationData) -> Table:
    rows = [
        {"system": Cell.from_text(name), "metric": Cell(metric, METRICS[metric].title, "text")}
        | {"pooled": Cell.from_interval(metric, interval)}
        | {"fold_mean": Cell.from_metric(metric, system.fold_means[metric])}
        | {"fold_deviation": Cell.from_metric(metric, system.deviation.get(metric, math.nan))}
        for name, system in evaluation.featured_systems.items()
        for metric, interval in system.metrics.items()
    ]
    caption = "Each metric pooled over all test clips, and its mean and standard deviation over folds."
    is_repetitive = evaluation.target_type != "multilabel"  # only tagging has metrics that the ranking lacks
    return Table("All metrics", caption, rows, {"fold_deviation": "SD"}, is_collapsed=is_repetitive)


def _build_baseline_table(evaluation: EvaluationData) -> Table:
    baseline, rows, caption = evaluation.property_baseline, [], ""
    if baseline:
        rows = [
            {
                "property": Cell.from_text(name),
                baseline.metric: Cell.from_interval(baseline.metric, score),
                "p_value": Cell.from_p_value(baseline.p_values[name]),
            }
            for name, score in baseline.scores.items()
        ]
        caption = (
            "Models that see only properties of the files, on the same folds. Chance is "
            f"{format_metric(baseline.metric, baseline.chance, with_unit=True)}. A property above chance is a "
            "confound: a system can score well by detecting it."
        )
    return Table("File-property baseline", caption, rows, {"p_value": "p vs chance"})


def _build_differences_table(evaluation: EvaluationData) -> Table:
    rows = []
    for (name, system), (other_name, other) in combinations(evaluation.featured_systems.items(), 2):
        row = {"system": Cell.from_text(name), "other_system": Cell.from_text(other_name)}
        for metric in evaluation.p_values:
            if metric in system.metrics and metric in other.metrics:
                row[metric] = Cell.from_metric(metric, system.metrics[metric].value - other.metrics[metric].value)
                row[f"{metric}_p"] = Cell.from_p_value(evaluation.get_p_value(name, other_name, metric))
        rows.append(row)
    caption = (
        "The first system minus the other. Each p-value is from a paired bootstrap over groups, with Holm's "
        f"correction for all pairs of runs, and is marked if it is below {SIGNIFICANCE_LEVEL}."
    )
    titles = {f"{metric}_p": "p" for metric in evaluation.p_values}
    titles |= {metric: f"Δ {METRICS[metric].title}" for metric in evaluation.p_values}
    return Table("Paired differences", caption, rows, titles)


def _build_friedman_table(evaluation: EvaluationData) -> Table:
    rows, titles = [], {"statistic": "χ²", "p_value": "p"}
    nouns = {"labels": f"{TARGET_TYPE_SPECS[evaluation.target_type].output_noun}s", "folds": "folds"}
    for block_type, test in evaluation.friedman.items():
        row = {
            "ranked_on": Cell.from_text(f"{test.blocks} {nouns[block_type]}"),
            "statistic": Cell.from_number(test.statistic, ".2f"),
            "p_value": Cell.from_p_value(test.p),
            "critical_difference": Cell.from_number(test.critical_difference, ".2f"),
        }
        for name in evaluation.featured:
            rank = test.mean_ranks[name]
            row[f"mean_rank/{name}"] = Cell(rank, f"{rank:.2f}", "significant" if name in test.behind else "number")
            titles[f"mean_rank/{name}"] = name
        rows.append(row)
    caption = (
        "Mean ranks, where 1 is the best. If Friedman's test is significant, a rank is marked where it exceeds "
        "the best by Tukey-Kramer's critical difference. With few folds or labels, the test has little power."
    )
    return Table("MIREX's Friedman test", caption, rows, titles)


def build_learning_curve_table(evaluation: EvaluationData) -> Table:
    rows = [
        {
            "system": Cell.from_text(name),
            "train_fraction": Cell.from_number(point.train_fraction, "g"),
            "train_clip_count": Cell.from_number(point.train_clip_count, ",.0f"),
        }
        | _make_interval_cells(point.metrics, _get_ranking_metrics(evaluation))
        for name, system in evaluation.featured_systems.items()
        for point in system.learning_curve
    ]
    caption = "The same test clips at each size, with 95% confidence intervals. Training clips are the mean per fold."
    return Table(
        "Scores by training set size", caption, rows, {"train_clip_count": "training clips"}, is_collapsed=True
    )


def _build_confusion_table(evaluation: EvaluationData) -> Table:
    rows = []
    for name, system in evaluation.featured_systems.items():
        system_rows = []
        for label, counts in system.confusion.items():
            case_count = sum(counts.values()) + system.labels[label].unanswered
            system_rows += [
                {
                    "system": Cell.from_text(name),
                    "label": Cell.from_text(label),
                    "predicted": Cell.from_text(predicted),
                    "count": Cell.from_number(count),
                    "fraction": _make_percent_cell(count / case_count),
                }
                for predicted, count in counts.items()
            ]
        rows += sorted(system_rows, key=lambda row: (row["label"] == row["predicted"], -float(row["count"].value)))
    is_repetitive = len(evaluation.labels) <= MAX_ANNOTATED_CLASS_COUNT  # the figures show the counts
    caption = "The nonzero cells of each system's confusion matrix, with its most frequent errors first."
    return Table("Confusion counts", caption, rows, {"fraction": "% of the label"}, is_collapsed=is_repetitive)


def _build_label_errors_table(evaluation: EvaluationData) -> Table:
    is_regression = evaluation.target_type == "regression"
    rows = []
    for candidate in evaluation.suspects:
        row = {"path": Cell.from_text(candidate.path, "path")}
        if any(other.group for other in evaluation.suspects):
            row["group"] = Cell.from_text(candidate.group or "")
        if candidate.output is not None:
            row[TARGET_TYPE_SPECS[evaluation.target_type].output_noun] = Cell.from_text(candidate.output)
        for key, text in (("annotated", candidate.label), ("predicted", candidate.predicted)):
            row[key] = Cell(float(text), text) if is_regression else Cell.from_text(text)
        if is_regression:
            row["residual"] = Cell.from_number(candidate.confidence, ".1f")
        elif any(system.calibration for system in evaluation.systems.values()):
            row["confidence"] = _make_percent_cell(candidate.confidence)
        if len(evaluation.featured) > 1:
            row["agreement"] = _make_percent_cell(candidate.agreement)
        rows.append(row)
    titles = {
        "path": "clip",
        "residual": "error / RMSE",
        "confidence": "confidence (%)",
        "agreement": "systems that predict it (%)",
    }
    caption = (
        "The annotations that the predictions contradict most strongly, with at most three clips per group. Listen to "
        "a clip before you change its annotation: the prediction may be the error."
    )
    if len(evaluation.featured) > 1:
        caption += " Values are means over the systems, with 0 for one that does not make this prediction."
    return Table("Likely annotation errors", caption, rows, titles)


def _build_calibration_table(evaluation: EvaluationData) -> Table:
    rows = [
        {"system": Cell.from_text(name), "calibration_error": _make_percent_cell(system.calibration.error)}
        for name, system in evaluation.featured_systems.items()
        if system.calibration
    ]
    caption = "The distance from the diagonal in percentage points, averaged over ten bins weighted by their cases."
    return Table("Expected calibration error", caption, rows, {})


def _build_overlap_table(evaluation: EvaluationData) -> Table:
    overlap = evaluation.overlap
    if overlap is None:
        return Table("", "", [], {})
    keys = [f"shared/{name}" for name in overlap.systems]
    rows = [
        {"system": Cell.from_text(name)}
        | {key: _make_percent_cell(value)._replace(style="heat") for key, value in zip(keys, values, strict=True)}
        for name, values in zip(overlap.systems, overlap.shared, strict=True)
    ]
    caption = (
        "Of the clips that either system misclassifies, the percentage that both do. Systems with a low value could "
        f"be combined. Clips that all systems misclassify: {overlap.all_wrong:,}; that none does: "
        f"{overlap.all_right:,}."
    )
    return Table("Error overlap", caption, rows, dict(zip(keys, overlap.systems, strict=True)))


def _build_importance_table(evaluation: EvaluationData) -> Table:
    rows: dict[str, Row] = {}
    max_importance: dict[str, float] = {}
    for name, system in evaluation.featured_systems.items():
        for block, importance in system.importance.items():
            row = rows.setdefault(block, {"block": Cell.from_text(block)})
            if evaluation.block_descriptions:
                row["description"] = Cell.from_text(evaluation.block_descriptions.get(block, ""))
            row[f"importance/{name}"] = _make_percent_cell(importance)
            max_importance[block] = max(importance, max_importance.get(block, importance))
    titles = {f"importance/{name}": name for name in evaluation.featured}
    caption = "Each block's importance, in percent. A cell is empty if the system does not use the block."
    blocks = sorted(rows, key=lambda block: -max_importance[block])
    return Table("Feature blocks", caption, [rows[block] for block in blocks], titles)


def _build_members_table(evaluation: EvaluationData) -> Table:
    rows = [
        {
            "system": Cell.from_text(name),
            "member": Cell.from_text(member.name),
            "window": Cell.from_number(member.window),
            "errors": Cell.from_number(member.errors, ".1f"),
            "vote_weight": Cell.from_number(member.authority, "z.2f"),
            "accuracy": Cell.from_metric("accuracy", member.accuracy),
        }
        for name, system in evaluation.featured_systems.items()
        for member in system.members
    ]
    caption = (
        "A member's errors in the inner cross-validation set its vote weight; both are means over folds. Accuracy is "
        "the member's own, on the test clips."
    )
    return Table("Ensemble members", caption, rows, {})


def _build_folds_table(evaluation: EvaluationData) -> Table:
    rows = []
    for name, system in evaluation.featured_systems.items():
        for number, fold in enumerate(system.folds, 1):
            row = {"system": Cell.from_text(name), "fold": Cell.from_number(number)}
            row["clips"] = Cell.from_number(fold.clips)
            for metric in _get_ranking_metrics(evaluation):
                row[metric] = Cell.from_metric(metric, fold.metrics.get(metric, math.nan))
            if fold.chosen:
                row["parameters"] = Cell.from_text(format_params(fold.chosen))
            rows.append(row)
    caption = "Hyperparameters are selected without the fold's test clips. results.json has them in full."
    return Table("Each fold", caption if evaluation.is_trained else "", rows, {}, is_collapsed=True)


def _build_unreadable_table(evaluation: EvaluationData) -> Table:
    causes = evaluation.unreadable | dict.fromkeys(evaluation.offline, "offline: features from the cache")
    rows = [{"path": Cell.from_text(path), "cause": Cell.from_text(cause)} for path, cause in causes.items()]
    return Table("Unreadable and offline clips", "", rows, {})


def is_averaged_over_outputs(evaluation: EvaluationData) -> bool:
    return evaluation.target_type != "multiclass" and len(evaluation.labels) > 1


def _get_ranking_metrics(evaluation: EvaluationData) -> list[str]:
    """Return the metrics that at least one system has, with the one that orders the ranking first."""
    names = dict.fromkeys([evaluation.primary_metric, *TARGET_TYPE_SPECS[evaluation.target_type].ranking_metrics])
    return [name for name in names if any(name in system.metrics for system in evaluation.systems.values())]


def _make_interval_cells(intervals: Mapping[str, ConfidenceInterval], metrics: Iterable[str]) -> Row:
    return {metric: Cell.from_interval(metric, intervals.get(metric)) for metric in metrics}


def _make_mean_cells(means: Mapping[str, float], deviations: Mapping[str, float], metrics: Iterable[str]) -> Row:
    return {
        key: Cell.from_metric(metric, values.get(metric, math.nan))
        for metric in metrics
        for key, values in ((metric, means), (f"{metric}_sd", deviations))
    }


def _make_percent_cell(fraction: float) -> Cell:
    return Cell(fraction, format_percent(fraction))


TABLE_BUILDERS: dict[str, Callable[[EvaluationData], Table]] = {
    "ranking": build_ranking_table,
    "fold_means": build_fold_means_table,
    "splits": build_splits_table,
    "systems": _build_systems_table,
    "property_baseline": _build_baseline_table,
    "differences": _build_differences_table,
    "friedman": _build_friedman_table,
    "learning_curve": build_learning_curve_table,
    "output_comparison": _build_output_comparison_table,
    "outputs": build_outputs_table,
    "confusion": _build_confusion_table,
    "label_errors": _build_label_errors_table,
    "calibration": _build_calibration_table,
    "overlap": _build_overlap_table,
    "importance": _build_importance_table,
    "members": _build_members_table,
    "metrics": _build_metrics_table,
    "folds": _build_folds_table,
    "unreadable": _build_unreadable_table,
}
