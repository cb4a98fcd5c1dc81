"""A baseline that predicts the targets from file properties alone, such as duration and sample rate.

It is an additive model with one lookup table per property, fitted by backfitting, so its cost is linear.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from mirex_submit.datatypes.features import Ints
from mirex_submit.datatypes.predictions import PredictionMatrix
from mirex_submit.datatypes.targets import Targets

_MAX_BIN_COUNT = 16
_PRIOR_CLIP_COUNT = 2  # shrinks the value of a bin with few clips towards 0
_PASS_COUNT = 3

PropertyValues = Sequence[float | str | None]


def collect_varying_properties(properties: Sequence[Mapping[str, float | str]]) -> dict[str, PropertyValues]:
    """Return the value per clip of each property that differs between clips."""
    names = dict.fromkeys(name for clip in properties for name in clip)
    columns: dict[str, PropertyValues] = {name: [_round_value(clip.get(name)) for clip in properties] for name in names}
    return {name: values for name, values in columns.items() if len(set(values)) > 1}


def _round_value(value: float | str | None) -> float | str | None:
    """Keep two significant digits: a codec's padding changes a duration by milliseconds, which no feature measures."""
    return float(f"{value:.2g}") if isinstance(value, int | float) else value


def encode_property(values: PropertyValues, train_rows: Ints) -> Ints:
    """Return a bin per clip: a quantile of the training clips for a number, a category for text."""
    if any(isinstance(value, str) for value in values):
        categories: Ints = np.unique(np.array(values, str), return_inverse=True)[1]
        return categories
    numbers = np.nan_to_num(np.array(values, float), nan=-1)
    bin_count = min(_MAX_BIN_COUNT, max(2, len(train_rows) // 10))
    edges = np.unique(np.quantile(numbers[train_rows], np.arange(1, bin_count) / bin_count))
    # A value that many clips share, such as 30 s, equals an edge and gets a bin of its own.
    bins: Ints = np.searchsorted(edges, numbers, "left") + np.searchsorted(edges, numbers, "right")
    return bins


def predict_from_properties(
    bins: Sequence[Ints], targets: Targets, train_rows: Ints, test_rows: Ints
) -> PredictionMatrix:
    """Fit to `train_rows` and predict `test_rows`. `bins` holds one array from `encode_property` per property."""
    train_values = targets.values[train_rows]
    if targets.target_type == "multiclass":
        train_values = np.equal.outer(train_values, np.arange(targets.output_count))
    mean = train_values.mean(axis=0)
    residuals, estimates = train_values - mean, np.tile(mean, (len(test_rows), 1))
    for property_bins in [*bins] * (_PASS_COUNT if len(bins) > 1 else 1):
        train_bins, bin_count = property_bins[train_rows], property_bins.max() + 1
        sums = np.column_stack([np.bincount(train_bins, column, bin_count) for column in residuals.T])
        table = sums / (np.bincount(train_bins, minlength=bin_count)[:, None] + _PRIOR_CLIP_COUNT)
        residuals -= table[train_bins]
        estimates += table[property_bins[test_rows]]
    row_indices = np.arange(len(test_rows))
    if targets.target_type == "regression":
        return PredictionMatrix(row_indices, estimates)
    decisions = estimates.argmax(axis=1) if targets.target_type == "multiclass" else estimates > 0.5
    return PredictionMatrix(row_indices, decisions, estimates.clip(0, 1))
