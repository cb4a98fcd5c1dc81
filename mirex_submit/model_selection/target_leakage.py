"""Detects external feature columns that leak the targets: row indices and near copies of the targets."""

import math
from typing import NamedTuple

import numpy as np

from mirex_submit.datatypes.features import Bools, Floats, Ints
from mirex_submit.datatypes.targets import Targets

_MAX_CLIP_COUNT = 2000  # sampled evenly
_MIN_INDEX_CLIP_COUNT = 10
_MIN_AGREEMENT = 0.9  # the fraction of clips on which a near copy matches its class's value
_TOLERANCE = 0.05  # of the typical step between the classes' values
_MIN_CORRELATION = {"multilabel": 0.95, "regression": 0.98}


class TargetLeak(NamedTuple):
    column_indices: list[int]
    cause: str


def find_leaking_columns(table: Floats, row_indices: Ints, targets: Targets) -> TargetLeak | None:
    """Check a (row_count, column_count) table, in which clip i of `targets` has the row `row_indices[i]`."""
    sample = slice(None, None, math.ceil(len(row_indices) / _MAX_CLIP_COUNT))
    row_indices, targets = row_indices[sample], targets.take(sample).drop_absent_classes()[0]
    values = table[row_indices]
    if len(values) >= _MIN_INDEX_CLIP_COUNT:
        is_unique_integer = (values == np.round(values)).all(axis=0)
        is_unique_integer[is_unique_integer] = np.diff(np.sort(values[:, is_unique_integer], axis=0), axis=0).all(
            axis=0
        )
        for column in np.flatnonzero(is_unique_integer).tolist():
            if _is_row_index(table[:, column], row_indices, targets):
                return TargetLeak([column], "a row index or an id")
    # With few clips and many columns, some column matches the targets by chance.
    if len(values) < 8 + 2 * math.log2(values.shape[1]):
        return None
    is_copy = (_find_class_codes if targets.target_type == "multiclass" else _find_correlated_columns)(values, targets)
    return TargetLeak(np.flatnonzero(is_copy).tolist(), "nearly a copy of the targets") if is_copy.any() else None


def _is_row_index(column: Floats, row_indices: Ints, targets: Targets) -> bool:
    """Return whether distinct integers count the rows, follow the table's or list's order, or sort the classes."""
    values = column[row_indices]
    if np.ptp(column) < 1.1 * len(column):
        return True
    if any(abs(np.sign(np.diff(ordered)).mean()) == 1 for ordered in (values, values[np.argsort(row_indices)])):
        return True
    if targets.target_type != "multiclass" or len(values) < 5 * targets.output_count:
        return False
    return bool(np.count_nonzero(np.diff(targets.values[np.argsort(values)])) < targets.output_count)


def _find_class_codes(values: Floats, targets: Targets) -> Bools:
    """Mark the columns that are almost constant within each class, if together they identify most classes."""
    if len(values) < 3 * targets.output_count:
        return np.zeros(values.shape[1], bool)
    medians = np.stack([np.median(values[targets.values == index], axis=0) for index in range(targets.output_count)])
    steps = np.diff(np.sort(medians, axis=0), axis=0)
    tolerances = _TOLERANCE * steps.sum(axis=0) / np.maximum(np.count_nonzero(steps, axis=0), 1)
    matches = np.abs(values - medians[targets.values]) < tolerances
    # Classes count equally, so that a column that is usually zero does not pass for a rare class's indicator.
    class_weights = 1 / (targets.output_count * np.bincount(targets.values)[targets.values])
    is_code: Bools = class_weights @ matches >= _MIN_AGREEMENT
    # A real feature may identify one class, as a time signature does a waltz.
    code_count = len(np.unique(np.round(medians[:, is_code] / (4 * tolerances[is_code])), axis=0))
    return is_code & (code_count > max(1, 0.75 * targets.output_count))


def _find_correlated_columns(values: Floats, targets: Targets) -> Bools:
    outputs = targets.values
    if targets.target_type == "multilabel":  # a sparse column can match a rare tag by chance
        positive_counts = outputs.sum(axis=0)
        outputs = outputs[:, np.minimum(positive_counts, len(outputs) - positive_counts) >= 5]
    correlations = _normalize_columns(outputs).T @ _normalize_columns(values)
    is_correlated: Bools = np.abs(correlations).max(axis=0, initial=0) >= _MIN_CORRELATION[targets.target_type]
    return is_correlated


def _normalize_columns(values: Floats) -> Floats:
    centered = values - values.mean(axis=0, dtype=np.float64)
    normalized: Floats = centered / np.maximum(np.linalg.norm(centered, axis=0), 1e-300)
    return normalized
