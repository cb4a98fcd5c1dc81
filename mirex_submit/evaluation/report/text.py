"""The ranking as plain text, and the sentences that head the report. Does not import numpy."""

import math
from dataclasses import replace
from functools import partial

from mirex_submit.errors import format_count, format_truncated_list
from mirex_submit.evaluation.metrics.definitions import METRICS, TARGET_TYPE_SPECS
from mirex_submit.evaluation.report.formatting import format_metric, format_p_value, to_printable
from mirex_submit.evaluation.report.table import Table
from mirex_submit.evaluation.report.tables import (
    build_fold_means_table,
    build_learning_curve_table,
    build_outputs_table,
    build_ranking_table,
    build_splits_table,
    is_averaged_over_outputs,
)
from mirex_submit.evaluation.schema import SIGNIFICANCE_LEVEL, EvaluationData

_MAX_ROW_COUNT = 40
_SHORT_TITLES = {"class_normalised": "normalised", "hierarchical": "hierarchical", "interval_coverage": "coverage"}


def format_ranking(evaluation: EvaluationData) -> str:
    ranking = build_ranking_table(evaluation)
    featured_rows = [
        row for row, name in zip(ranking.rows, evaluation.systems, strict=True) if name in evaluation.featured
    ]
    tables = [replace(ranking, rows=featured_rows)]
    if evaluation.target_type == "regression":
        tables.append(build_outputs_table(evaluation))
    if evaluation.target_type != "multiclass":  # a pooled accuracy is nearly the same as its mean over folds
        tables.append(build_fold_means_table(evaluation))
    tables += [build_splits_table(evaluation), build_learning_curve_table(evaluation)]
    tables = [table for table in tables if table.rows]
    lines = [format_dataset_summary(evaluation), evaluation.protocol.filter]
    for table in tables:
        lines += ["", f"{table.title}:"] if len(tables) > 1 else [""]
        lines += _format_table(table)
    lines += ["", format_conclusion(evaluation)]
    if any(cell.style == "significant" for row in featured_rows for cell in row.values()):
        lines.append(
            f"* significantly below the best (p < {SIGNIFICANCE_LEVEL}, paired bootstrap over groups with Holm's "
            "correction)."
        )
    if len(featured_rows) < len(ranking.rows):
        lines.append(
            f"These are the best {len(featured_rows)} of {len(ranking.rows)} runs, so their scores are optimistic. "
            "The report has all runs."
        )
    warnings = [format_confound_warning(evaluation), *evaluation.protocol.notes]
    lines += [f"Note: {warning}" for warning in warnings if warning]
    return "\n".join(map(to_printable, lines))


def format_dataset_summary(evaluation: EvaluationData) -> str:
    unreadable = f" ({len(evaluation.unreadable):,} unreadable)" if evaluation.unreadable else ""
    outputs = format_count(len(evaluation.labels), TARGET_TYPE_SPECS[evaluation.target_type].output_noun)
    return (
        f"{format_count(evaluation.clips, 'clip')}{unreadable} in {format_count(evaluation.groups, 'group')}, "
        f"{outputs}; {evaluation.protocol.method}."
    )


def format_conclusion(evaluation: EvaluationData) -> str:
    """Return the best system's score, and how it compares with chance and with the other systems."""
    metric, spec = evaluation.primary_metric, TARGET_TYPE_SPECS[evaluation.target_type]
    best_name, *other_names = evaluation.systems
    score = evaluation.systems[best_name].metrics.get(metric)
    if score is None or math.isnan(score.value):
        return f"The {METRICS[metric].title} is undefined on these test clips, so the systems are not ranked."
    p_values = {name: p for name in other_names if not math.isnan(p := evaluation.get_p_value(best_name, name))}
    verb = "has"
    if p_values:
        is_tie = evaluation.systems[next(iter(p_values))].metrics[metric].value == score.value
        verb = "ties for the lead with" if is_tie else "leads with"
    format_score = partial(format_metric, metric, with_unit=True)
    pooling = "pooled " if len(evaluation.systems[best_name].folds) > 1 else ""
    averaging = f", averaged over {spec.output_noun}s" if is_averaged_over_outputs(evaluation) else ""
    sentences = [
        f"{best_name} {verb} {pooling}{METRICS[metric].title} {format_score(score.value)}{averaging} "
        f"({spec.chance_predictor} scores {format_score(evaluation.chance)})."
    ]
    if score.value <= evaluation.chance or score.low <= evaluation.chance:
        sentences.append("That is not significantly above chance.")
    similar = [f"{name} (p = {format_p_value(p)})" for name, p in p_values.items() if p >= SIGNIFICANCE_LEVEL]
    if similar:
        listed = "any other system" if len(similar) == len(other_names) > 2 else format_truncated_list(similar)
        sentences.append(f"It does not differ significantly from {listed}.")
    elif p_values:
        restriction = " with this metric" if len(p_values) < len(other_names) else ""
        sentences.append(f"Its lead over every other system{restriction} is significant.")
    return " ".join(sentences)


def format_confound_warning(evaluation: EvaluationData) -> str:
    """Return the file-property baseline's score and the properties responsible, or "" if it is at chance."""
    baseline = evaluation.property_baseline
    if baseline is None or not baseline.above_chance:
        return ""
    format_score = partial(format_metric, baseline.metric, with_unit=True)
    scores = {name: baseline.scores[name].value for name in baseline.above_chance}
    properties = [f"{name} ({format_score(score)} alone)" for name, score in scores.items() if name != "all"]
    baseline_score = max(scores.values())
    system_score = next(iter(evaluation.systems.values())).metrics[baseline.metric].value
    comparison = "at least as high as the best system's"
    if system_score > baseline_score:
        fraction = (baseline_score - baseline.chance) / (system_score - baseline.chance)
        comparison = f"{fraction:.0%} of the way from chance to the best system"
    return (
        f"possible confound: file properties alone give {METRICS[baseline.metric].title} "
        f"{format_score(baseline_score)} (chance: {format_score(baseline.chance)}), which is {comparison}. "
        f"Responsible: {format_truncated_list(properties) or 'several properties together'}."
    )


def _format_table(table: Table) -> list[str]:
    """Return aligned lines. Only the first metric shows its confidence interval, to fit a terminal."""
    rows, columns = table.displayed_rows[:_MAX_ROW_COUNT], table.columns
    interval_column = next((column for column in columns if column.has_bounds), None)
    aligned_columns = []
    for column, cells in zip(columns, zip(*rows, strict=True), strict=True):
        texts = [cell.text for cell in cells]
        if column.key == "p_value":
            texts = [cell.text + (" *" if cell.style == "significant" else "  ") for cell in cells]
        aligned_columns.append(_align([_SHORT_TITLES.get(column.key, column.title), *texts], column.is_text))
        if column == interval_column:
            aligned_columns.append(_align(["95% interval", *(cell.bounds_text for cell in cells)], is_text=False))
    lines = ["  ".join(texts).rstrip() for texts in zip(*aligned_columns, strict=True)]
    if len(rows) < len(table.rows):
        lines.append(f"and {format_count(len(table.rows) - len(rows), 'more row')} in the report.")
    return lines


def _align(texts: list[str], is_text: bool) -> list[str]:
    width = max(map(len, texts))
    return [text.ljust(width) if is_text else text.rjust(width) for text in texts]
