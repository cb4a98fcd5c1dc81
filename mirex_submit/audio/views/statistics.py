"""Operations that the views share. A series is (rows, frames)."""

from functools import cache, lru_cache

import numpy as np

from mirex_submit.datatypes.features import Floats, Ints
from mirex_submit.jit import jit

PERCENTILES = (5, 25, 50, 75, 95)
EPSILON = 1e-9


def compute_percentiles(series: Floats) -> Floats:
    """Return the PERCENTILES along the last axis, by the nearest rank."""
    return np.sort(series).take(_get_percentile_ranks(series.shape[-1]), axis=-1)


def compute_means(series: Floats) -> Floats:
    """Return the means along the last axis. The matrix product is faster than `numpy.mean`."""
    return np.asarray(series @ _get_uniform_weights(series.shape[-1]))


def subtract_mean(series: Floats) -> Floats:
    return series - compute_means(series)[..., None]


def normalize_l1(series: Floats, floor: float = EPSILON) -> Floats:
    """Divide each frame of a non-negative `series` by its sum plus `floor`."""
    return np.asarray(series / (series.sum(axis=0) + floor))


def normalize_l2(series: Floats, floor: float = EPSILON) -> Floats:
    """Divide each frame by its Euclidean norm plus `floor`."""
    return np.asarray(series / (np.sqrt(np.einsum("rt,rt->t", series, series)) + floor))


def average_rows(series: Floats, group_size: int) -> Floats:
    """Return the mean of each group of `group_size` consecutive rows."""
    return np.asarray(series.reshape(-1, group_size, series.shape[1]).sum(axis=1) / group_size)


def average_frames(series: Floats, group_size: int) -> Floats:
    """Return the mean of each complete group of `group_size` consecutive frames."""
    averages = np.empty((len(series), series.shape[1] // group_size), np.float32)
    _fill_frame_averages(np.ascontiguousarray(series), group_size, averages)
    return averages


def compute_moving_average(series: Floats, width: int) -> Floats:
    """Return the mean of each window of `width` frames, at a hop of one frame."""
    window_count = series.shape[1] - width + 1
    return np.asarray(sum(series[:, start : start + window_count] for start in range(width)) / width)


def compute_deltas(series: Floats, lag: int) -> Floats:
    return series[:, lag:] - series[:, :-lag]


def compute_matrix_log(matrix: Floats, floor: float) -> Floats:
    """Return the upper triangle of log(matrix + floor·I), in which Euclidean distances compare covariances."""
    eigenvalues, eigenvectors = np.linalg.eigh(matrix)
    logarithm = (eigenvectors * np.log(np.maximum(eigenvalues, 0) + floor)) @ eigenvectors.T
    return np.asarray(logarithm.take(_get_upper_triangle_indices(len(matrix))))


def compute_modulation_spectra(series: Floats, window_length: int) -> tuple[Floats, Floats]:
    """Return the cosine and sine coefficients (rows, windows, window_length / 2), without DC, at 50% overlap."""
    hop = window_length // 2
    halves = series[:, : series.shape[1] // hop * hop].reshape(len(series), -1, hop)
    windows = np.concatenate([halves[:, :-1], halves[:, 1:]], axis=2).reshape(-1, window_length)
    cosine, sine = ((windows @ basis).reshape(len(series), -1, hop) for basis in _build_fourier_bases(window_length))
    return cosine, sine


def build_triangular_filterbank(centers: tuple[float, ...], spacing: float, point_count: int) -> Floats:
    """Return (point_count, centers) filters, each with a sum of 1, on the points `spacing`, 2·`spacing` and so on."""
    edges = (centers[0] ** 2 / centers[1], *centers, centers[-1] ** 2 / centers[-2])
    points = spacing * np.arange(1, point_count + 1)
    filters = np.transpose([np.interp(points, edges[index : index + 3], [0, 1, 0]) for index in range(len(centers))])
    return normalize_l1(filters).astype(np.float32)


@lru_cache(64)
def _get_percentile_ranks(count: int) -> Ints:
    return np.array([round((count - 1) * percentile / 100) for percentile in PERCENTILES])


@lru_cache(64)
def _get_uniform_weights(count: int) -> Floats:
    return np.full(count, 1 / count, np.float32)


@cache
def _get_upper_triangle_indices(size: int) -> Ints:
    return np.flatnonzero(np.tri(size).T)


@cache
def _build_fourier_bases(length: int) -> tuple[Floats, Floats]:
    """Return the (length, length / 2) matrices that subtract the mean, apply a Hann window and transform."""
    angles = 2 * np.pi / length * np.outer(np.arange(1, length // 2 + 1), np.arange(length))
    window = np.hanning(length)
    cosine, sine = (subtract_mean(wave(angles) * window).T.astype(np.float32) for wave in (np.cos, np.sin))
    return cosine, sine


@jit
def _fill_frame_averages(series: Floats, group_size: int, averages: Floats) -> None:
    for row in range(len(series)):
        source, target = series[row], averages[row]
        target[:] = 0
        for offset in range(group_size):
            for frame in range(len(target)):
                target[frame] += source[np.uint64(frame * group_size + offset)] / np.float32(group_size)
