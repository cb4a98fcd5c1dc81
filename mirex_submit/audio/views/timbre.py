"""Views of the spectral envelope and the level: their distribution, covariance and rate of change."""

import numpy as np

from mirex_submit.audio.analysis import MEL_BAND_COUNT
from mirex_submit.audio.dsp.filterbanks import build_dct_matrix
from mirex_submit.audio.views.base import PERCENTILE_NAMES, Parts, define_view, format_pairs, format_product
from mirex_submit.audio.views.frame_features import FrameFeatures, cache_per_segment
from mirex_submit.audio.views.statistics import (
    average_frames,
    average_rows,
    compute_deltas,
    compute_matrix_log,
    compute_means,
    compute_moving_average,
    normalize_l1,
    normalize_l2,
)
from mirex_submit.datatypes.features import Floats

_SYLLABLE_LENGTH = 6  # frames: 140 ms
_CHANGE_LAGS = (1, 2, 4, 8, 16, 32)  # frames
_DYNAMICS_GROUP_SIZES = (1, 8, 32)  # frames


@cache_per_segment
def _get_cepstra(frames: FrameFeatures) -> Floats:
    """Return all (40, frames) cepstral coefficients."""
    return build_dct_matrix(MEL_BAND_COUNT, MEL_BAND_COUNT) @ frames.log_mel


@cache_per_segment
def _get_wide_bands(frames: FrameFeatures) -> Floats:
    """Return (10, frames) levels in dB."""
    return average_rows(frames.log_mel, 4)


@define_view(format_product("band{}.{}", range(20), PERCENTILE_NAMES))
def extract_levels(frames: FrameFeatures) -> Parts:
    return [frames.windowing.compute_percentiles(average_rows(frames.log_mel, 2)[:, ::2], hop=2)]


@define_view(format_product("{}.c{}", ("mean", "deviation", "change"), range(40)))
def extract_cepstrum(frames: FrameFeatures) -> Parts:
    cepstra = _get_cepstra(frames)
    centered = frames.windowing.center(cepstra).reshape(len(cepstra), -1)
    return [compute_means(cepstra), _compute_log_rms(centered), _compute_log_rms(compute_deltas(cepstra, 1))]


def _compute_log_rms(series: Floats) -> Floats:
    return np.asarray(np.log(np.einsum("rt,rt->r", series, series) / series.shape[1] + 0.01) / 2)


@define_view(format_pairs("c{}", range(20)))
def extract_timbre(frames: FrameFeatures) -> Parts:
    return [frames.windowing.compute_log_covariance(_get_cepstra(frames)[:20], floor=0.1)]


@define_view(format_pairs("c{}", range(16)))
def extract_timbre_change(frames: FrameFeatures) -> Parts:
    smoothed = compute_moving_average(_get_cepstra(frames)[:16], _SYLLABLE_LENGTH)
    return [frames.windowing.compute_log_covariance(compute_deltas(smoothed, _SYLLABLE_LENGTH), floor=0.1)]


@define_view(format_pairs("{}{}", ("rise", "fall"), range(10)))
def extract_rectified_delta_covariance(frames: FrameFeatures) -> Parts:
    deltas = compute_deltas(_get_wide_bands(frames), 2)
    return [frames.windowing.compute_log_covariance(np.maximum(deltas, 0), np.maximum(-deltas, 0), floor=0.01)]


@define_view(format_pairs("c{}", range(14)), format_product("c{}.mean", range(14)))
def extract_onset_timbre(frames: FrameFeatures) -> Parts:
    """Return the log-covariance and mean of the cepstrum of the spectral flux, weighted by onset strength."""
    flux = average_rows(frames.spectral_flux, 2)
    weights = normalize_l1(np.square(np.sqrt(flux).sum(axis=0) ** 2), 1e-3)
    cepstra = build_dct_matrix(14, len(flux)) @ normalize_l2(flux, 1e-3)
    mean = cepstra @ weights
    cepstra -= mean[:, None]
    return [compute_matrix_log((cepstra * weights) @ cepstra.T, 1e-3), mean]


@define_view(format_product("lag{}.{}.band{}", _CHANGE_LAGS, ("size", "peakedness", "skew"), range(10)))
def extract_level_change_moments(frames: FrameFeatures) -> Parts:
    parts = []
    for lag in _CHANGE_LAGS:
        deltas = compute_deltas(_get_wide_bands(frames), lag)
        magnitudes = np.abs(deltas)
        mean, power = compute_means(magnitudes) + 0.01, compute_means(magnitudes * magnitudes) + 1e-4
        parts += [np.log(mean), np.sqrt(power) / mean, compute_means(deltas * magnitudes) / power]
    return parts


@define_view(
    format_product("{}.frames{}.{}", ("level", "change"), _DYNAMICS_GROUP_SIZES, PERCENTILE_NAMES),
    format_product("crest.{}", PERCENTILE_NAMES),
)
def extract_dynamics(frames: FrameFeatures) -> Parts:
    samples = frames.samples
    log_rms = np.log(np.einsum("ts,ts->t", samples, samples) * frames.gain**2 / samples.shape[1] + 1e-7)[None] / 2
    levels = {hop: average_frames(log_rms, hop) for hop in _DYNAMICS_GROUP_SIZES}
    log_crest = np.log(np.abs(samples[::3]).max(axis=1) * frames.gain + 3e-4) - log_rms[:, ::3]
    return [
        *(frames.windowing.compute_percentiles(level, hop) for hop, level in levels.items()),
        *(
            frames.windowing.compute_percentiles(compute_deltas(level, 1), hop, 2 * hop)
            for hop, level in levels.items()
        ),
        frames.windowing.compute_percentiles(log_crest, hop=3),
    ]
