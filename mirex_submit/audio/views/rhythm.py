"""Views of rhythm, from the autocorrelation of onset envelopes in several bands and from inter-onset intervals.

"tempo", "pulse" and "gaps" depend on the tempo; "rhythm_scale" and "metre" are invariant to it.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from mirex_submit.audio.analysis import FRAME_RATE, MEL_BAND_COUNT, TONAL_FRAME_RATE
from mirex_submit.audio.dsp.beats import find_local_maxima
from mirex_submit.audio.views.base import Parts, define_view, format_product
from mirex_submit.audio.views.frame_features import FrameFeatures, cache_per_segment
from mirex_submit.audio.views.statistics import build_triangular_filterbank, compute_means, subtract_mean
from mirex_submit.audio.views.windows import average_windows
from mirex_submit.datatypes.features import Floats

_BANDS = {"bass": range(4), "low": range(4, 14), "middle": range(14, 28), "high": range(28, 40), "all": range(40)}
_BAND_INDICES = {name: index for index, name in enumerate(_BANDS)}
_BAND_WEIGHTS = np.array(
    [np.bincount(mel_bands, minlength=MEL_BAND_COUNT) / len(mel_bands) for mel_bands in _BANDS.values()], np.float32
)
_BAND_PAIRS = (("bass", "middle"), ("bass", "high"))
_FIRST_BANDS, _SECOND_BANDS = np.transpose([[_BAND_INDICES[name] for name in pair] for pair in _BAND_PAIRS])

_LAGS_PER_FRAME = 4
_LAGS_PER_SECOND = _LAGS_PER_FRAME * FRAME_RATE
_LAG_COUNT = 1400  # 8 s
_TEMPO_LAGS_MS = tuple(round(90 * 2 ** (step / 7)) for step in range(36))
_TEMPO_FILTERBANK = build_triangular_filterbank(_TEMPO_LAGS_MS, 1000 / _LAGS_PER_SECOND, _LAG_COUNT - 1)
_OCTAVE_EDGES_MS = (60, 120, 240, 480, 960, 1920, 3840, 7680)
_OCTAVE_EDGE_LAGS = [round(edge_ms * _LAGS_PER_SECOND / 1000) for edge_ms in _OCTAVE_EDGES_MS]
_SCALE_COUNT = 32

_BEAT_PERIODS = np.arange(0.3 * _LAGS_PER_SECOND, _LAGS_PER_SECOND, 0.25)  # lags: 200 to 60 BPM
_BEAT_MULTIPLE_LAGS = np.rint(np.outer((0.5, 1, 2, 3, 4, 6, 8), _BEAT_PERIODS)).astype(int)
_BEAT_PRIOR = np.exp(-0.5 * np.log2(_BEAT_PERIODS / (_LAGS_PER_SECOND / 2)) ** 2)
# Lags in twelfths of the beat period.
_AUTOCORRELATION_TWELFTHS = (2, 3, 4, 6, 8, 9, 12, 15, 16, 18, 20, 21, 24, 30, 36, 42, 48, 60, 72, 84, 96)
_CROSS_CORRELATION_TWELFTHS = (-18, -12, -9, -6, -4, -3, 0, 3, 4, 6, 9, 12, 18, 24)

_ONSET_THRESHOLD = 0.3  # standard deviations
_INTERVAL_BANDS = ("all", "bass", "high")
_INTERVALS_MS = tuple(round(46.4 * 2 ** (step / 2.6)) for step in range(14))
_INTERVAL_RATIOS = tuple(round(2 ** (step / 3), 2) for step in range(-6, 7))


def _build_scale_basis() -> Floats:
    """Return the scale transform's real and imaginary parts (2, lags, _SCALE_COUNT). Tempo changes only its phase."""
    seconds = np.arange(1, _LAG_COUNT) / _LAGS_PER_SECOND
    taper = np.interp(seconds, (0.06, 0.12, 3, 6), (0, 1, 1, 0)) / np.sqrt(seconds) / _LAGS_PER_SECOND
    angles = np.outer(np.log(seconds), 1.5 * np.arange(_SCALE_COUNT))
    return np.array([np.cos(angles) * taper[:, None], np.sin(angles) * taper[:, None]], np.float32)


_SCALE_BASIS = _build_scale_basis()


class _Correlations(NamedTuple):
    window_auto: Floats  # (bands, windows, _LAG_COUNT)
    auto: Floats  # (bands, _LAG_COUNT), averaged over the windows
    cross: Floats  # (band pairs, lags); negative indices are negative lags


def _standardize_rows(series: Floats) -> Floats:
    """Return `series` (..., frames) with zero mean and unit variance along the last axis."""
    centered = subtract_mean(series.reshape(-1, series.shape[-1]))
    return np.asarray(centered / np.sqrt(compute_means(centered**2) + 1e-6)[..., None]).reshape(series.shape)


@cache_per_segment
def _get_onset_envelopes(frames: FrameFeatures) -> Floats:
    """Return the (bands, frames) onset envelopes."""
    return _BAND_WEIGHTS @ frames.spectral_flux


@cache_per_segment
def _get_correlations(frames: FrameFeatures) -> _Correlations:
    envelopes = _standardize_rows(frames.windowing.split(_get_onset_envelopes(frames)))
    frame_count = envelopes.shape[-1]
    min_fft_size = frame_count + _LAG_COUNT // _LAGS_PER_FRAME
    fft_size = 256 * (min_fft_size // 256 + 1) if frames.is_length_invariant else 1 << min_fft_size.bit_length()
    spectra = np.fft.rfft(envelopes, fft_size)
    cross_spectra = average_windows(spectra[_FIRST_BANDS].conj() * spectra[_SECOND_BANDS])
    auto, cross = (np.fft.irfft(part, _LAGS_PER_FRAME * fft_size) for part in (spectra * spectra.conj(), cross_spectra))
    overlap = np.maximum(1 - np.arange(_LAG_COUNT, dtype=np.float32) / (_LAGS_PER_FRAME * frame_count), 0.3)
    auto = auto[..., :_LAG_COUNT] * (_LAGS_PER_FRAME / frame_count) / overlap
    return _Correlations(auto, average_windows(auto), cross * (_LAGS_PER_FRAME / frame_count))


@define_view(format_product("{}.{}ms", _BANDS, _TEMPO_LAGS_MS))
def extract_tempo(frames: FrameFeatures) -> Parts:
    return [_get_correlations(frames).auto[:, 1:] @ _TEMPO_FILTERBANK]


@define_view(format_product("{}ms.{}.{}", _OCTAVE_EDGES_MS[:-1], ("max", "min", "deviation"), _BANDS))
def extract_pulse(frames: FrameFeatures) -> Parts:
    auto = _get_correlations(frames).window_auto
    rows = auto.reshape(-1, _LAG_COUNT)
    parts = []
    for start, stop in pairwise(_OCTAVE_EDGE_LAGS):
        octave = rows[:, start:stop]
        parts += [octave.max(axis=1), octave.min(axis=1), np.sqrt(compute_means(subtract_mean(octave) ** 2))]
    return [average_windows(np.reshape(parts, (-1, auto.shape[1])), axis=1)]


@define_view(format_product("{}.scale{}", _BANDS, range(_SCALE_COUNT)))
def extract_rhythm_scale(frames: FrameFeatures) -> Parts:
    auto = _get_correlations(frames).window_auto
    magnitudes = np.hypot(*(auto.reshape(-1, _LAG_COUNT)[:, 1:] @ _SCALE_BASIS))
    return [average_windows(np.sqrt(magnitudes).reshape(len(auto), -1, _SCALE_COUNT))]


@define_view(
    format_product("{}.{}/12", _BANDS, _AUTOCORRELATION_TWELFTHS),
    format_product("{0[0]}-{0[1]}.{1}/12", _BAND_PAIRS, _CROSS_CORRELATION_TWELFTHS),
)
def extract_meter(frames: FrameFeatures) -> Parts:
    _, auto, cross = _get_correlations(frames)
    period_scores = auto[_BAND_INDICES["all"], _BEAT_MULTIPLE_LAGS].sum(axis=0) * _BEAT_PRIOR
    twelfth = _BEAT_PERIODS[period_scores.argmax()] / 12
    return [
        auto[:, [round(twelfth * count) for count in _AUTOCORRELATION_TWELFTHS]],
        cross[:, [round(twelfth * count) for count in _CROSS_CORRELATION_TWELFTHS]],
    ]


@define_view(
    format_product(
        "{}.{}",
        (*_INTERVAL_BANDS, "notes"),
        ["rate", *format_product("{}ms", _INTERVALS_MS), *format_product("x{}", _INTERVAL_RATIOS)],
    )
)
def extract_inter_onset_intervals(frames: FrameFeatures) -> Parts:
    """Return the log onset rate, and histograms of the inter-onset intervals and of successive intervals' ratios."""
    band_envelopes = _standardize_rows(_get_onset_envelopes(frames))
    roots = np.sqrt(frames.semitone_amplitudes)
    note_flux = np.maximum(roots[:, 2:] - np.maximum(roots[:, 1:-1], roots[:, :-2]), 0).sum(axis=0)
    sources = [(band_envelopes[_BAND_INDICES[name]], FRAME_RATE) for name in _INTERVAL_BANDS]
    parts = []
    for envelope, frame_rate in (*sources, (_standardize_rows(note_flux), TONAL_FRAME_RATE)):
        onsets = find_local_maxima(envelope, _ONSET_THRESHOLD)
        rise, fall = envelope[onsets] - envelope[onsets - 1], envelope[onsets] - envelope[onsets + 1]
        log_intervals = np.log2(np.diff(onsets + 0.5 * (rise - fall) / (rise + fall)) * 1000 / frame_rate)
        parts.append(np.log([len(onsets) * frame_rate / len(envelope) + 0.2]))
        # A fixed pseudocount, and the square root of a rare bin, would both be biased by the number of onsets.
        pseudocount, floor = (len(envelope) / frame_rate / 30, 0.01) if frames.is_length_invariant else (1, 0)
        for values, centers in (log_intervals, _INTERVALS_MS), (np.diff(log_intervals), _INTERVAL_RATIOS):
            parts.append(np.sqrt(_compute_soft_histogram(values, centers) / (len(values) + pseudocount) + floor))
    return parts


def _compute_soft_histogram(log2_values: Floats, centers: tuple[float, ...]) -> Floats:
    """Return the sum of a Gaussian kernel over `log2_values` at each of the geometrically spaced `centers`."""
    log2_centers = np.log2(centers)
    distances = (log2_values - log2_centers[:, None]) / (log2_centers[1] - log2_centers[0])
    return np.asarray(np.exp(-np.minimum(distances**2, 50)).sum(axis=1))
