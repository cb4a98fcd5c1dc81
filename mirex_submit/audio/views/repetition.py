"""Views of repetition, from the self-similarity matrices of several series at a hop of 186 ms."""

from functools import lru_cache

import numpy as np

from mirex_submit.audio.views.base import PERCENTILE_NAMES, Parts, define_view, format_product
from mirex_submit.audio.views.frame_features import FrameFeatures, cache_per_segment
from mirex_submit.audio.views.statistics import (
    average_frames,
    average_rows,
    compute_deltas,
    compute_means,
    compute_moving_average,
    compute_percentiles,
    normalize_l2,
)
from mirex_submit.audio.views.windows import average_windows
from mirex_submit.datatypes.features import Floats, Ints

_SERIES_NAMES = ("notes", "pitch_classes", "chord_shapes", "levels")
_PART_SERIES_NAMES = ("bass", "middle", "treble", "onsets", "timbre")
_HOP = 8  # frames of 23 ms
_MIN_LAG = 6  # hops; similarity at a shorter lag is continuation, not repetition
_REPORTED_LAGS = (1, 2, 3, 6, 11, 20)
_STATISTIC_NAMES = [
    *format_product("lag{}", _REPORTED_LAGS),
    "period.max",
    *format_product("{}.{}", ("period", "best_match", "best_passage", "passage"), PERCENTILE_NAMES),
    "variety",
    "dominance",
]
_DRIFT_LAGS = (2, 4, 8, 16, 28)  # hops: 0.37 to 5.2 s
_DRIFT_SERIES_NAMES = ("notes", "pitch_classes", "onsets")
_ANGLES = np.outer(np.arange(1, 7), np.arange(12)) * np.pi / 6
_CHROMA_DFT = np.array([np.cos(_ANGLES), np.sin(_ANGLES)], np.float32)


@cache_per_segment
def _get_series(frames: FrameFeatures) -> dict[str, Floats]:
    notes = average_frames(frames.note_roots, 2)
    chroma = average_frames(frames.chroma, 2)
    log_mel = average_frames(frames.log_mel, _HOP)
    return {
        "notes": notes,
        "pitch_classes": chroma,
        "chord_shapes": np.hypot(*(_CHROMA_DFT @ chroma)),  # invariant to transposition
        "levels": log_mel,
        "bass": notes[:36],
        "middle": notes[36:60],
        "treble": notes[60:],
        "onsets": average_frames(average_rows(frames.spectral_flux, 2), _HOP),
        "timbre": compute_deltas(log_mel.T, 2).T,
    }


@define_view(format_product("{}.{}", _SERIES_NAMES, _STATISTIC_NAMES))
def extract_repetition(frames: FrameFeatures) -> Parts:
    return [_summarize_self_similarity(_get_series(frames)[name], frames) for name in _SERIES_NAMES]


@define_view(format_product("{}.{}", _PART_SERIES_NAMES, _STATISTIC_NAMES))
def extract_part_repetition(frames: FrameFeatures) -> Parts:
    return [_summarize_self_similarity(_get_series(frames)[name], frames) for name in _PART_SERIES_NAMES]


@define_view(
    format_product("lag{}.{}", _DRIFT_LAGS, [*format_product("band{}", range(10)), *_DRIFT_SERIES_NAMES]),
)
def extract_drift(frames: FrameFeatures) -> Parts:
    """Return the log mean distance at each lag: absolute for the bands' levels, and cosine for the other series."""
    series = _get_series(frames)
    levels = compute_moving_average(average_rows(series["levels"], 4), 2)
    unit_series = [normalize_l2(compute_moving_average(series[name], 2)) for name in _DRIFT_SERIES_NAMES]
    parts = []
    for lag in _DRIFT_LAGS:
        similarities = [
            np.einsum("rt,rt", unit[:, lag:], unit[:, :-lag]) / (unit.shape[1] - lag) for unit in unit_series
        ]
        parts += [compute_means(np.abs(compute_deltas(levels, lag))) + 0.05, 1.01 - np.array(similarities)]
    return [np.log(part) for part in parts]


def _summarize_self_similarity(series: Floats, frames: FrameFeatures) -> Floats:
    """Return the _STATISTIC_NAMES of the cosine self-similarity within each window of `series`, averaged."""
    centered = frames.windowing.center(series, _HOP)
    row_count, window_count, frame_count = centered.shape
    windows = normalize_l2(centered.reshape(row_count, -1), 1e-3).reshape(centered.shape).swapaxes(0, 1)
    indices = _get_lag_matrix_indices(frame_count, is_circular=not frames.is_length_invariant)
    similarities = windows.mT @ windows
    lag_matrices = similarities.reshape(window_count, -1).take(indices, axis=1)
    lag_means, distant = compute_means(lag_matrices), lag_matrices[:, _MIN_LAG:-_MIN_LAG]
    periods = lag_means[:, _MIN_LAG : frame_count // 2 + 1]
    passages = (distant[..., :-6] + distant[..., 2:-4] + distant[..., 4:-2] + distant[..., 6:]) / 4  # of 7 frames
    distributions = periods, distant.max(axis=1), passages.max(axis=1), passages[:, ::2, ::4].reshape(window_count, -1)
    # Both products have the same eigenvalues, and in a short window `similarities` is often the smaller one.
    use_similarities = frames.is_length_invariant and frame_count < row_count
    scatter = (similarities if use_similarities else windows @ windows.mT) / frame_count
    squared_scatter = (scatter @ scatter).reshape(window_count, -1)
    concentration = squared_scatter[:, :: scatter.shape[1] + 1].sum(axis=1, keepdims=True).astype(float) + 1e-3
    statistics = [
        lag_means.take(_REPORTED_LAGS, axis=1),
        periods.max(axis=1, keepdims=True),
        *map(compute_percentiles, distributions),
        -np.log(concentration),
        np.sqrt(np.vecdot(squared_scatter, squared_scatter)[:, None], dtype=float) / concentration,
    ]
    return average_windows(np.concatenate(statistics, axis=1))


@lru_cache(4)
def _get_lag_matrix_indices(frame_count: int, *, is_circular: bool) -> Ints:
    """Return the (lags, frames) indices into a flat self-similarity matrix. The second half of the lags is negative.

    A lag that leaves the series wraps around if `is_circular`. Otherwise it changes its sign, because wrapping would
    misalign the periods in much of a short window.
    """
    frames = np.arange(frame_count)
    lags = np.where(frames <= frame_count // 2, frames, frames - frame_count)[:, None]
    is_forward = is_circular | ((frames + lags >= 0) & (frames + lags < frame_count))
    return np.asarray(frames * frame_count + np.where(is_forward, frames + lags, frames - lags) % frame_count)
