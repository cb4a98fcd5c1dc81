"""Views of the spectrum's fine structure: spectral contrast, and the steadiness and glide of the partials."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from mirex_submit.audio.analysis import SAMPLE_RATE, TONAL_FRAME_LENGTH, TONAL_FRAME_RATE
from mirex_submit.audio.views.base import PERCENTILE_NAMES, Parts, define_view, format_pairs, format_product
from mirex_submit.audio.views.frame_features import TONAL_HOP, FrameFeatures, cache_per_segment
from mirex_submit.audio.views.statistics import (
    average_rows,
    build_triangular_filterbank,
    compute_deltas,
    compute_modulation_spectra,
)
from mirex_submit.datatypes.features import Floats, Ints
from mirex_submit.jit import jit

_EDGES_HZ = (40, 150, 260, 410, 620, 930, 1360, 1960, 2800, 4000, 5600, 7750, 9900)
_EDGE_BINS = np.rint(np.array(_EDGES_HZ) * TONAL_FRAME_LENGTH / SAMPLE_RATE).astype(np.int64)
_BAND_NAMES = [f"{low}-{high}Hz" for low, high in pairwise(_EDGES_HZ)]
_WIDE_BAND_NAMES = [f"{low}-{high}Hz" for low, high in pairwise(_EDGES_HZ[::2])]
_WINDOW_LENGTH = 64  # tonal frames: 3 s
_RATES_HZ = (0.7, 1.2, 2, 3, 4.2, 5.5, 7, 9)
_RATE_FILTERBANK = build_triangular_filterbank(_RATES_HZ, TONAL_FRAME_RATE / _WINDOW_LENGTH, _WINDOW_LENGTH // 2)
_PARTIAL_RADIUS = 3  # bins
_RING_SIZE = 8  # rows; must exceed 2 * _PARTIAL_RADIUS + 1
_ENERGY_FLOOR = 1e-6  # of partials at the noise floor


class _Motion(NamedTuple):
    """The partials of each band, between consecutive tonal frames: (bands, tonal frames - 1)."""

    glide: Floats  # positive for a rising frequency
    steadiness: Floats  # the correlation of the two frames


class _Texture(NamedTuple):
    """`valley`, `mean` and `peak` are the logs of the power means of each band's magnitudes, of order -1/2, 1 and 2."""

    valley: Floats  # (12, tonal frames)
    mean: Floats
    peak: Floats
    motion: _Motion  # in 12 bands
    wide_motion: _Motion  # in 6 bands
    wide_energy: Floats  # (6, tonal frames), of the partials


@cache_per_segment
def _get_texture(frames: FrameFeatures) -> _Texture:
    sums = np.zeros((6, len(_BAND_NAMES), frames.tonal_magnitude.shape[1]), np.float32)
    _accumulate_band_sums(np.ascontiguousarray(frames.tonal_magnitude), _EDGE_BINS, sums)
    sums /= np.diff(_EDGE_BINS).astype(np.float32)[:, None]
    wide_sums = [average_rows(term, 2) for term in sums[3:]]
    return _Texture(
        valley=-2 * np.log(sums[0]),
        mean=np.log(sums[1]),
        peak=np.log(sums[2]) / 2,
        motion=_compute_motion(*sums[3:]),
        wide_motion=_compute_motion(*wide_sums),
        wide_energy=wide_sums[0],
    )


def _compute_motion(energy: Floats, lagged_product: Floats, flow: Floats) -> _Motion:
    pair_energy = energy[:, 1:] + energy[:, :-1] + _ENERGY_FLOOR
    return _Motion(-flow[:, :-1] / pair_energy, 2 * lagged_product[:, :-1] / pair_energy)


@define_view(format_product("{}.{}.{}", ("valleys", "peaks"), _BAND_NAMES, PERCENTILE_NAMES))
def extract_contrast(frames: FrameFeatures) -> Parts:
    texture = _get_texture(frames)
    contrasts = texture.mean - texture.valley, texture.peak - texture.mean
    return [frames.windowing.compute_percentiles(contrast, TONAL_HOP) for contrast in contrasts]


@define_view(format_pairs("{}.{}", ("contrast", "level"), _BAND_NAMES))
def extract_contrast_covariance(frames: FrameFeatures) -> Parts:
    texture = _get_texture(frames)
    return [
        frames.windowing.compute_log_covariance(
            4 * np.log(texture.peak - texture.valley + 0.05), texture.peak, floor=1e-3, hop=TONAL_HOP
        )
    ]


@define_view(format_pairs("{}.{}", ("steadiness", "growth"), _BAND_NAMES))
def extract_stability_covariance(frames: FrameFeatures) -> Parts:
    texture = _get_texture(frames)
    return [
        frames.windowing.compute_log_covariance(
            texture.motion.steadiness, compute_deltas(texture.peak, 1) / 2, floor=1e-3, hop=TONAL_HOP
        )
    ]


@define_view(format_product("{}.{}.{}", ("signed", "size"), _BAND_NAMES, PERCENTILE_NAMES))
def extract_glide(frames: FrameFeatures) -> Parts:
    glide = _get_texture(frames).motion.glide
    signed, absolute = (frames.windowing.compute_percentiles(series, TONAL_HOP) for series in (glide, np.abs(glide)))
    return [signed, np.log(absolute + 3e-3)]


@define_view(format_pairs("{}.{}", ("glide", "steadiness", "level"), _WIDE_BAND_NAMES))
def extract_glide_covariance(frames: FrameFeatures) -> Parts:
    texture = _get_texture(frames)
    glide, steadiness = texture.wide_motion
    level = np.log(texture.wide_energy[:, 1:] + _ENERGY_FLOOR) / 5
    return [frames.windowing.compute_log_covariance(np.abs(glide), steadiness, level, floor=1e-4, hop=TONAL_HOP)]


@define_view(format_product("{}.{}.{}Hz", ("glide", "steadiness"), _WIDE_BAND_NAMES, _RATES_HZ))
def extract_vibrato_spectra(frames: FrameFeatures) -> Parts:
    cosine, sine = compute_modulation_spectra(np.concatenate(_get_texture(frames).wide_motion), _WINDOW_LENGTH)
    return [np.log((cosine**2 + sine**2).mean(axis=1) @ _RATE_FILTERBANK + 1e-4)]


@jit
def _accumulate_band_sums(magnitudes: Floats, edge_bins: Ints, sums: Floats) -> None:
    """Add six terms of each bin to `sums` (6, bands, frames): magnitude to the powers -1/2, 1 and 2, then 3 products.

    The partials are the square root of `magnitudes`, high-pass filtered along frequency. The products are their energy,
    their product with the next frame, and their time derivative times their frequency derivative, as in optical flow.
    """
    frame_count = magnitudes.shape[1]
    roots, partials = np.zeros((_RING_SIZE, frame_count), np.float32), np.zeros((_RING_SIZE, frame_count), np.float32)
    band = 0
    for lookahead_row in range(edge_bins[0] - _PARTIAL_RADIUS - 1, edge_bins[-1] + _PARTIAL_RADIUS + 1):
        source, newest = magnitudes[lookahead_row], roots[lookahead_row % _RING_SIZE]
        for frame in range(frame_count):
            newest[frame] = np.sqrt(source[frame])
        row = lookahead_row - _PARTIAL_RADIUS - 1
        center, oldest = roots[(row + 1) % _RING_SIZE], roots[(row + 1 - _PARTIAL_RADIUS) % _RING_SIZE]
        above = partials[(row + 1) % _RING_SIZE]
        for frame in range(frame_count):
            above[frame] = (center[frame] + center[frame] - oldest[frame] - newest[frame]) * np.float32(1 / 3)
        if row < edge_bins[0]:
            continue
        band += row == edge_bins[band + 1]
        root, current, below = roots[row % _RING_SIZE], partials[row % _RING_SIZE], partials[(row - 1) % _RING_SIZE]
        inverse_root, linear, squared = sums[0, band], sums[1, band], sums[2, band]
        for frame in range(frame_count):
            magnitude = root[frame] * root[frame]
            inverse_root[frame] += np.float32(1) / root[frame]
            linear[frame] += magnitude
            squared[frame] += magnitude * magnitude
        energy, lagged_product, flow = sums[3, band], sums[4, band], sums[5, band]
        for frame in range(frame_count):
            energy[frame] += current[frame] * current[frame]
        for frame in range(frame_count - 1):
            slope = above[frame] - below[frame] + above[frame + 1] - below[frame + 1]
            lagged_product[frame] += current[frame] * current[frame + 1]
            flow[frame] += (current[frame + 1] - current[frame]) * slope
