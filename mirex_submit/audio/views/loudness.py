"""Views of the loudness spectrum: its shape, its flux, and its sustained and transient parts."""

import numpy as np

from mirex_submit.audio.analysis import BIN_WIDTH_HZ, MEL_BAND_COUNT, MEL_EDGES_HZ
from mirex_submit.audio.views.base import PERCENTILE_NAMES, Parts, define_view, format_product
from mirex_submit.audio.views.frame_features import FrameFeatures
from mirex_submit.audio.views.statistics import average_rows, compute_deltas, compute_means
from mirex_submit.audio.views.windows import average_windows

_BAND_POSITIONS = np.arange(MEL_BAND_COUNT, dtype=np.float32) / MEL_BAND_COUNT
_MOMENT_WEIGHTS = np.stack([_BAND_POSITIONS**order for order in range(3)])
_SHAPE_NAMES = ("loudness", "centroid", "spread", "amplitude_centroid", "flatness")
_BINS_PER_BAND = (MEL_EDGES_HZ[2:] - MEL_EDGES_HZ[:-2]) / (2 * BIN_WIDTH_HZ)
_POWER_WEIGHTS = np.stack([_BINS_PER_BAND, _BINS_PER_BAND * MEL_EDGES_HZ[1:-1] / 1000])  # power; power·kHz
_SUSTAIN_RADIUS = 4  # frames: 93 ms


@define_view(
    format_product("{}.{}", (*_SHAPE_NAMES, "flux"), PERCENTILE_NAMES), format_product("{}.change", _SHAPE_NAMES)
)
def extract_spectral_shape(frames: FrameFeatures) -> Parts:
    total, first_moment, second_moment = _MOMENT_WEIGHTS @ frames.loudness
    centroid = first_moment / total
    spread = np.sqrt(np.maximum(second_moment / total - centroid**2, 1e-6))
    amplitudes = frames.loudness**2
    amplitude_total, amplitude_moment = _MOMENT_WEIGHTS[:2] @ amplitudes
    flatness_db = compute_means(frames.log_mel.T) - 10 * np.log10(np.einsum("bt,bt->t", amplitudes, amplitudes))
    series = np.stack([total, centroid, spread, amplitude_moment / amplitude_total, flatness_db])
    return [
        frames.windowing.compute_percentiles(series),
        frames.windowing.compute_percentiles(np.log(frames.spectral_flux.sum(axis=0) + 0.01)),
        np.log(compute_means(np.abs(compute_deltas(series, 1))) + 1e-4),
    ]


@define_view(
    format_product("rise.band{}.{}", range(10), PERCENTILE_NAMES[2:]),
    format_product("change.band{}.{}", range(10), PERCENTILE_NAMES[::2]),
    format_product("loudness.band{}", range(10)),
)
def extract_flux(frames: FrameFeatures) -> Parts:
    rises = average_rows(frames.spectral_flux[:, ::2], 4)
    changes = average_rows(np.abs(frames.loudness[:, 1::2] - frames.loudness[:, :-1:2]), 4)
    return [
        np.sqrt(frames.windowing.compute_percentiles(rises, hop=2)[:, 2:]),  # the lower percentiles are often 0
        np.sqrt(frames.windowing.compute_percentiles(changes, hop=2)[:, ::2]),
        average_rows(compute_means(frames.loudness)[:, None], 4),
    ]


@define_view(format_product("d{}.{}.{}", range(3), ("mean", "deviation"), ("power", "hfc", "flux")))
def extract_power(frames: FrameFeatures) -> Parts:
    """Return the log mean and log deviation of three linear-scale series, and of their absolute differences."""
    amplitudes = (frames.loudness / 10) ** 2
    flux = np.sqrt(_BINS_PER_BAND @ compute_deltas(amplitudes, 1) ** 2)
    windows = frames.windowing.split(np.vstack([_POWER_WEIGHTS @ amplitudes[:, 1:] ** 2, flux]))
    statistics = []
    for _ in range(3):
        means = compute_means(windows)
        statistics += [means, np.sqrt(compute_means((windows - means[..., None]) ** 2))]
        windows = np.abs(windows[..., 1:] - windows[..., :-1])
    return [average_windows(np.log(np.array(statistics) + 1e-5), axis=-1)]


@define_view(format_product("{}.band{}", ("sustained", "transient"), range(20)))
def extract_sustain(frames: FrameFeatures) -> Parts:
    """Return the log mean of the loudness that persists for _SUSTAIN_RADIUS in both directions, and of the rest."""
    width = 2 * _SUSTAIN_RADIUS
    current = frames.loudness[:, _SUSTAIN_RADIUS:-_SUSTAIN_RADIUS]
    sustained = compute_means(np.minimum(np.minimum(frames.loudness[:, :-width], frames.loudness[:, width:]), current))
    return [np.log(average_rows(part[:, None], 2) + 0.01) for part in (sustained, compute_means(current) - sustained)]
