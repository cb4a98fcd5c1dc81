"""The report's plots."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from mirex_submit.evaluation.metrics.definitions import METRICS
from mirex_submit.evaluation.report.formatting import format_metric
from mirex_submit.evaluation.report.plotting import (
    COLORS,
    REFERENCE_LINE,
    RenderedFigure,
    add_legend,
    create_figure,
    get_line_style,
    measure_width_inches,
    save_figure,
    set_row_labels,
    shorten_label,
    use_report_style,
)
from mirex_submit.evaluation.report.tables import MAX_ANNOTATED_CLASS_COUNT
from mirex_submit.evaluation.schema import ConfidenceInterval, EvaluationData, SystemResults

_MAX_TICK_LABEL_COUNT = 60
_MAX_PANEL_COUNT = 12
_MAX_BLOCK_COUNT = 10
_MIN_BIN_CASE_COUNT = 10


def render_figures(evaluation: EvaluationData) -> dict[str, RenderedFigure]:
    """Return the evaluation's figures by file stem."""
    with use_report_style():
        return {name: save_figure(figure) for name, figure in _draw_figures(evaluation)}


def _draw_figures(evaluation: EvaluationData) -> Iterator[tuple[str, Figure]]:
    systems, metric = evaluation.featured_systems, evaluation.primary_metric
    scored = {name: system for name, system in systems.items() if metric in system.metrics}
    best_name, best = next(iter(scored.items()))
    if len(scored) > 1:
        intervals = {name: system.metrics[metric] for name, system in scored.items()}
        yield "ranking", _draw_intervals(intervals, metric, chance=evaluation.chance)
    if window_scores := _get_window_scores(evaluation):
        yield "windows", _draw_window_sweep(window_scores, metric)
    if any(system.learning_curve for system in scored.values()):
        yield "learning_curve", _draw_learning_curves(scored, metric)
    if evaluation.target_type == "multiclass":
        for rank, (name, system) in enumerate(systems.items(), 1):
            yield f"confusion_{rank}", _draw_confusion(name, system)
    elif evaluation.target_type == "multilabel":
        if intervals := _get_tag_scores(evaluation, best):
            chance = evaluation.chance if metric == "roc_auc" else math.nan  # other metrics' chance depends on the tag
            yield "tags", _draw_intervals(intervals, metric, chance=chance, title=best_name)
    else:
        yield "scatter", _draw_scatter(evaluation.scatter_points, best_name, best)
    if any(system.calibration for system in systems.values()):
        yield "calibration", _draw_calibration(systems, is_multilabel=evaluation.target_type == "multilabel")
    if importances := {name: system.importance for name, system in systems.items() if system.importance}:
        yield "importance", _draw_importance(importances)


def _get_tag_scores(evaluation: EvaluationData, system: SystemResults) -> dict[str, ConfidenceInterval]:
    """Return the defined values of the primary metric on the most frequent tags, in descending order."""
    tags = sorted(evaluation.labels, key=lambda tag: -evaluation.labels[tag])[:_MAX_TICK_LABEL_COUNT]
    scores = {tag: system.outputs[tag][evaluation.primary_metric] for tag in tags}
    defined_tags = [tag for tag, score in scores.items() if not math.isnan(score.value)]
    return {tag: scores[tag] for tag in sorted(defined_tags, key=lambda tag: -scores[tag].value)}


def _draw_intervals(
    intervals: dict[str, ConfidenceInterval], metric: str, *, chance: float = math.nan, title: str = ""
) -> Figure:
    figure, (axes,) = create_figure(6.5, 0.9 + 0.2 * len(intervals))
    values, lows, highs = _to_plot_units(metric, list(intervals.values()))
    positions = np.arange(len(intervals))
    axes.hlines(positions, lows, highs, color=COLORS[0])
    axes.plot(values, positions, "o", color=COLORS[0])
    label = f"{_format_axis_label(metric)}, with 95% confidence intervals"
    if not math.isnan(chance):
        axes.axvline(chance * _get_scale(metric), **REFERENCE_LINE)
        label += "; dashed: chance"
    set_row_labels(axes, list(intervals))
    axes.grid(axis="x")
    axes.set(xlabel=label, title=shorten_label(title))
    return figure


def _get_window_scores(evaluation: EvaluationData) -> dict[str, dict[int, ConfidenceInterval]]:
    scores: dict[str, dict[int, ConfidenceInterval]] = defaultdict(dict)
    for system in evaluation.systems.values():
        if system.window:
            scores[system.series][system.window] = system.metrics[evaluation.primary_metric]
    return {name: dict(sorted(by_window.items())) for name, by_window in scores.items() if len(by_window) > 1}


def _draw_window_sweep(scores: dict[str, dict[int, ConfidenceInterval]], metric: str) -> Figure:
    figure, (axes,) = create_figure(6.5, 3.4)
    for index, by_window in enumerate(scores.values()):
        axes.plot(list(by_window), _to_plot_units(metric, list(by_window.values()))[0], **get_line_style(index))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.set(xlabel="window (bars)", ylabel=_format_axis_label(metric))
    add_legend(figure, axes, list(scores))
    return figure


def _draw_learning_curves(systems: dict[str, SystemResults], metric: str) -> Figure:
    figure, (axes,) = create_figure(5.5, 3.2)
    curves = {name: system.learning_curve for name, system in systems.items() if system.learning_curve}
    for index, curve in enumerate(curves.values()):
        clip_counts, style = np.array([point.train_clip_count for point in curve]), get_line_style(index)
        # The systems are shifted by at most 1.5% of the axis, so that their intervals do not hide each other.
        clip_counts += 0.03 * clip_counts.max() * ((index + 0.5) / len(curves) - 0.5)
        values, lows, highs = _to_plot_units(metric, [point.metrics[metric] for point in curve])
        axes.plot(clip_counts, values, marker="o", **style)
        axes.vlines(clip_counts, lows, highs, color=style["color"], linewidth=0.8)
    axes.grid(axis="y")
    axes.set(xlabel="training clips per fold", ylabel=_format_axis_label(metric), xlim=(0, None))
    add_legend(figure, axes, list(curves))
    return figure


def _draw_confusion(name: str, system: SystemResults) -> Figure:
    labels = list(system.confusion)
    columns = [*labels, *sorted({label for row in system.confusion.values() for label in row} - set(labels))]
    column_indices = {label: index for index, label in enumerate(columns)}
    counts = np.zeros((len(labels), len(columns)), np.int32)
    for row, label in zip(counts, labels, strict=True):
        for predicted, count in system.confusion[label].items():
            row[column_indices[predicted]] = count
    if system.answered < system.cases:
        counts = np.c_[counts, [system.labels[label].unanswered for label in labels]]
        columns.append("(no prediction)")
    fractions = (counts / counts.sum(axis=1, keepdims=True)).astype(np.float32)
    has_tick_labels = len(columns) <= _MAX_TICK_LABEL_COUNT
    margin = max(map(measure_width_inches, columns)) if has_tick_labels else 0
    size = min(1.6 + 0.3 * len(columns), 9) + margin
    figure, (axes,) = create_figure(size, size)
    axes.imshow(fractions, cmap="Blues", vmin=0, vmax=1, aspect="auto", interpolation_stage="data")
    if len(labels) <= MAX_ANNOTATED_CLASS_COUNT:
        for y, x in np.argwhere(counts).tolist():
            color = "white" if fractions[y, x] > 0.55 else "black"
            axes.text(x, y, str(counts[y, x]), ha="center", va="center", color=color, size=8, in_layout=False)
    if has_tick_labels:
        set_row_labels(axes, labels)
        axes.set_xticks(
            range(len(columns)), map(shorten_label, columns), rotation=45, ha="right", rotation_mode="anchor"
        )
    accuracy = format_metric("accuracy", system.metrics["accuracy"].value, with_unit=True)
    axes.set(title=f"{shorten_label(name)}: {accuracy}", xlabel="predicted label", ylabel="true label")
    return figure


def _draw_scatter(points_by_target: dict[str, list[tuple[float, float]]], name: str, system: SystemResults) -> Figure:
    targets = list(points_by_target)[:_MAX_PANEL_COUNT]
    figure, panels = create_figure(3.2, 3.2, panel_count=len(targets), max_column_count=3)
    for axes, target in zip(panels, targets, strict=True):
        points = np.reshape(points_by_target[target], (-1, 2))
        axes.plot(*points.T, "o", color=COLORS[0], markersize=3, markeredgewidth=0, alpha=0.5)
        if points.size:
            axes.plot(*[[points.min(), points.max()]] * 2, **REFERENCE_LINE)
        title = f"{shorten_label(target)}: R² = {format_metric('r2', system.outputs[target]['r2'].value)}"
        axes.set(title=title, xlabel="annotated", ylabel=f"predicted by {shorten_label(name)}")
    return figure


def _draw_calibration(systems: dict[str, SystemResults], *, is_multilabel: bool) -> Figure:
    figure, (reliability, selective) = create_figure(3.6, 3, panel_count=2)
    calibrations = {name: system.calibration for name, system in systems.items() if system.calibration}
    reliability.plot([0, 100], [0, 100], **REFERENCE_LINE)
    for index, calibration in enumerate(calibrations.values()):
        min_case_count = min(_MIN_BIN_CASE_COUNT, sum(entry.cases for entry in calibration.bins) / 10)
        points = [(entry.confidence, entry.accuracy) for entry in calibration.bins if entry.cases >= min_case_count]
        reliability.plot(*100 * np.reshape(points, (-1, 2)).T, marker="o", **get_line_style(index))
        selective.plot(
            *100 * np.array([calibration.shares_kept, calibration.accuracy_when_kept]), **get_line_style(index)
        )
    outcome, unit = ("tags present (%)", "clip-tag pairs") if is_multilabel else ("accuracy (%)", "clips")
    reliability.set(xlabel="predicted probability (%)", ylabel=outcome)
    selective.set(xlabel=f"{unit} kept, most probable first (%)", ylabel="precision (%)" if is_multilabel else outcome)
    add_legend(figure, selective, list(calibrations))
    return figure


def _draw_importance(importances: dict[str, dict[str, float]]) -> Figure:
    row_count = min(max(map(len, importances.values())), _MAX_BLOCK_COUNT)
    figure, panels = create_figure(4.8, 0.9 + 0.18 * row_count, panel_count=len(importances), sharex=True)
    for axes, (name, importance) in zip(panels, importances.items(), strict=True):
        blocks = list(importance)[:row_count]
        axes.barh(range(len(blocks)), [100 * importance[block] for block in blocks], color=COLORS[0])
        set_row_labels(axes, blocks, row_count)
        axes.set(title=shorten_label(name), xlabel="importance (%)")
    return figure


def _get_scale(metric: str) -> int:
    return 100 if METRICS[metric].is_fraction else 1


def _to_plot_units(metric: str, intervals: Sequence[ConfidenceInterval]) -> Any:
    """Return the (3, interval_count) values, lower bounds and upper bounds."""
    return _get_scale(metric) * np.array([(interval.value, interval.low, interval.high) for interval in intervals]).T


def _format_axis_label(metric: str) -> str:
    return METRICS[metric].title + (" (%)" if METRICS[metric].is_fraction else "")
