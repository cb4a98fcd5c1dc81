"""Statistics over analysis windows of a fixed duration, whose expected values do not depend on a clip's duration."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mirex_submit.audio.views.statistics import compute_matrix_log, compute_percentiles, subtract_mean
from mirex_submit.datatypes.features import Floats


class Windowing(NamedTuple):
    """Evenly spaced windows that cover a series, with as little overlap as possible.

    `hop` and `span` are the spacing and the extent of a series' columns, in frames of 23 ms.
    """

    length: int | None  # frames; None for one window over the whole series

    def split(self, series: Floats, hop: int = 1, span: int | None = None) -> Floats:
        """Return `series` (..., columns) as (..., windows, columns per window). A short series is one window."""
        column_count = series.shape[-1]
        width = column_count if self.length is None else (self.length - (span or hop)) // hop + 1
        if column_count <= width:
            return series[..., None, :]
        last_index = (column_count - 1) // width
        starts = [index * (column_count - width) // last_index for index in range(last_index + 1)]
        return np.concatenate([series[..., None, start : start + width] for start in starts], axis=-2)

    def center(self, series: Floats, hop: int = 1) -> Floats:
        """Return the (rows, windows, columns per window) deviations from each window's mean."""
        windows = self.split(series, hop)
        return subtract_mean(windows.reshape(-1, windows.shape[-1])).reshape(windows.shape)

    def compute_percentiles(self, series: Floats, hop: int = 1, span: int | None = None) -> Floats:
        """Return the mean of the windows' percentiles."""
        return average_windows(compute_percentiles(self.split(series, hop, span)))

    def compute_covariance(self, series: Floats, hop: int = 1) -> Floats:
        """Return the mean of the windows' covariances."""
        centered = self.center(series, hop).reshape(len(series), -1)
        return np.asarray(centered @ centered.T / centered.shape[1])

    def compute_log_covariance(self, *series: Floats, floor: float, hop: int = 1) -> Floats:
        """Return `compute_matrix_log` of the covariance of the rows of all `series`."""
        return compute_matrix_log(self.compute_covariance(np.concatenate(series), hop), floor)


def average_windows(values: NDArray[Any], axis: int = -2) -> NDArray[Any]:
    """Return the mean along `axis`, with less overhead than `numpy.mean`."""
    return np.asarray(values.sum(axis=axis) / values.shape[axis])
