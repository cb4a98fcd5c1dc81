"""Aggregation of frame-level series into statistics, and of a long file's segments into one row."""

from collections.abc import Sequence

import numpy as np

from mirex_submit.audio.schema import STATISTICS, TABLE1, get_column_names
from mirex_submit.datatypes.features import Floats
from mirex_submit.jit import jit

# The mean of 70 and 140 BPM, or of tunings on either side of the quarter tone, is wrong for both segments.
_MEDIAN_POOLED_COLUMNS = ("bpm", "tuning_frequency")


def compute_statistics(series: Floats) -> Floats:
    """Return the eight STATISTICS of each row of `series`, concatenated. A statistic of no values is 0."""
    rows = np.ascontiguousarray(np.atleast_2d(series), np.float32)
    statistics = np.zeros((len(rows), len(STATISTICS)), np.float32)
    if rows.size:
        statistics[:, 2], statistics[:, 3] = rows.min(axis=1), rows.max(axis=1)
        _fill_means_and_variances(rows, statistics)
    return statistics.ravel()


def compute_mean_and_covariance(frames: Floats) -> Floats:
    """Return the mean of `frames` (frames, columns), then the upper triangle of their covariance in row-major order."""
    mean = frames.mean(axis=0, dtype=np.float64)
    centered = frames - mean
    covariance = centered.T @ centered / len(frames)
    return np.concatenate([mean, covariance[np.triu_indices(len(mean))]], dtype=np.float32)


def pool_segments(segments: Sequence[dict[str, Floats]], lengths: Sequence[int]) -> dict[str, Floats]:
    """Return each block's mean over `segments`, weighted by `lengths`, so that no value grows with the duration."""
    if len(segments) == 1:
        return segments[0]
    pooled = {}
    for block_name in segments[0]:
        rows = np.stack([segment[block_name] for segment in segments])
        pooled[block_name] = np.average(rows, axis=0, weights=lengths).astype(np.float32)
        if block_name not in TABLE1:
            continue
        for index, column_name in enumerate(get_column_names(block_name)):
            if column_name in _MEDIAN_POOLED_COLUMNS:
                pooled[block_name][index] = np.quantile(rows[:, index], 0.5, weights=lengths, method="inverted_cdf")
    return pooled


@jit
def _fill_means_and_variances(rows: Floats, statistics: Floats) -> None:
    """Write the mean and variance of each row, and of its absolute first and second differences, to `statistics`."""
    values, differences = np.empty(rows.shape[1]), np.empty(rows.shape[1])
    for row in range(len(rows)):
        for index in range(len(values)):
            values[index] = differences[index] = rows[row, index]
        for order in range(min(3, len(values))):
            count = len(values) - order
            total = squared_total = 0.0
            for index in range(count):
                total += values[index]
            mean = total / count
            for index in range(count):
                squared_total += (values[index] - mean) * (values[index] - mean)
            column = 2 * order + 2 if order else 0
            statistics[row, column], statistics[row, column + 1] = mean, squared_total / count
            for index in range(count - 1):
                differences[index] = differences[index + 1] - differences[index]
                values[index] = abs(differences[index])
