"""The codes, profile and edge spectra of audio. model_selection/signatures.py defines the blocks."""

from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mirex_submit.audio.analysis import SAMPLE_RATE, SegmentAnalysis
from mirex_submit.datatypes.features import Floats, Ints
from mirex_submit.jit import jit
from mirex_submit.model_selection.signatures import (
    CODE_BIT_COUNT,
    CODE_FRAME_RATE,
    CODES,
    EDGE_NORM,
    EDGES,
    FRAMES_PER_CODE,
    PROFILE,
    build_sign_matrix,
    encode_frames,
    pack_profile,
)

_CODE_BINS = slice(10, 234)  # of `tonal_magnitude`: 100 to 2500 Hz, which every codec preserves
_FINE_BIN_COUNT, _BIN_COUNT = 202, 906  # up to 2.2 kHz the profile has every bin, then bands up to 9.8 kHz
_BINS_PER_BAND = 16
_LAG_COUNT = 64  # of the onset autocorrelation: 1.5 s
_PROFILE_COLUMN_COUNT = 426
_MIN_PROFILE_SECONDS = 0.5
_EDGE_LENGTH, _EDGE_BINS = 1024, slice(2, 114)  # 46 ms; up to 2.4 kHz
# Asymmetric, so that the samples next to the cut have the most weight.
_EDGE_WINDOW = np.sin(np.pi * np.linspace(0, 1, _EDGE_LENGTH) ** 0.6) ** 2


class SegmentSignature(NamedTuple):
    codes: Ints  # (code_count,), padded with zeros to the segment's duration
    half_statistics: Floats  # (2, _PROFILE_COLUMN_COUNT)
    edge_spectra: Floats  # (2, bin_count) of unit norm


def compute_segment_signature(analysis: SegmentAnalysis) -> SegmentSignature | None:
    """Return None for a segment that is too short to identify."""
    duration_seconds = len(analysis.samples) / SAMPLE_RATE
    if duration_seconds < _MIN_PROFILE_SECONDS:
        return None
    codes = encode_frames(_build_code_projection() @ analysis.tonal_magnitude.T[_CODE_BINS])
    code_count = round(duration_seconds * CODE_FRAME_RATE / FRAMES_PER_CODE)
    return SegmentSignature(
        np.pad(codes, (0, code_count - len(codes))),
        np.stack([_compute_statistics(analysis, half) for half in (0, 1)]),
        _compute_edge_spectra(analysis.samples),
    )


def build_signature_blocks(segments: Sequence[SegmentSignature]) -> dict[str, NDArray[Any]]:
    """Return a file's blocks from its segments, in order. Without segments they are zeros, which match nothing."""
    if not segments:
        edge_spectra = np.zeros((2, _EDGE_BINS.stop - _EDGE_BINS.start))
        segments = [SegmentSignature(np.zeros(0, np.uint32), np.zeros((2, _PROFILE_COLUMN_COUNT)), edge_spectra)]
    edges = np.concatenate([segments[0].edge_spectra[0], segments[-1].edge_spectra[1]])
    return {
        CODES: np.concatenate([segment.codes for segment in segments])[:, None],
        PROFILE: pack_profile(np.mean([segment.half_statistics for segment in segments], axis=0)),
        EDGES: np.round(EDGE_NORM * edges).astype(np.int8),
    }


def _compute_statistics(analysis: SegmentAnalysis, half: int) -> Floats:
    """Return the mean spectrum, the variability of each mel band and the rhythm of the first or second half."""
    magnitudes, log_mel = np.ascontiguousarray(analysis.tonal_magnitude.T), np.ascontiguousarray(analysis.log_mel.T)
    spectrum = 2 * np.log(_compute_mean_roots(magnitudes[:_BIN_COUNT], *_get_half_range(magnitudes.shape[1], half)))
    variability, onsets = _measure_variability(log_mel, *_get_half_range(log_mel.shape[1], half))
    onsets -= onsets.mean()
    autocorrelation = np.correlate(np.pad(onsets, (0, _LAG_COUNT)), onsets)
    return np.concatenate(
        [
            spectrum[2:_FINE_BIN_COUNT],
            spectrum[_FINE_BIN_COUNT:].reshape(-1, _BINS_PER_BAND).mean(axis=1),
            np.log(variability + 0.1),
            autocorrelation[1:] / (autocorrelation[0] + 1e-9),
        ]
    )


def _get_half_range(frame_count: int, half: int) -> tuple[int, int]:
    middle = (frame_count + 1) // 2
    return (middle, frame_count) if half else (0, middle)


@jit
def _compute_mean_roots(magnitudes: Floats, start: int, stop: int) -> Floats:
    """Return the mean square root of each row over the frames from `start` to `stop`."""
    means = np.empty(len(magnitudes), np.float32)
    for index in range(len(magnitudes)):
        row, total = magnitudes[index][start:stop], np.float32(0)
        for frame in range(len(row)):
            total += np.sqrt(row[frame])
        means[index] = total / len(row)
    return means


@jit
def _measure_variability(log_mel: Floats, start: int, stop: int) -> tuple[Floats, Floats]:
    """Return the variability of the (band_count, frame_count) levels, and the mean rise per frame.

    The variability is each band's mean absolute change. Then, for the difference between each two adjacent bands, it is
    the mean absolute change, and the standard deviation.
    """
    band_count, step_count = len(log_mel), stop - start - 1
    variability, onsets = np.empty(3 * band_count - 2, np.float32), np.zeros(step_count, np.float32)
    for band in range(band_count):
        levels, change_sum = log_mel[band][start:stop], np.float32(0)
        for frame in range(step_count):
            change = levels[frame + 1] - levels[frame]
            change_sum += abs(change)
            onsets[frame] += max(change, np.float32(0))
        variability[band] = change_sum / step_count
    for band in range(band_count - 1):
        slopes = log_mel[band + 1][start:stop] - log_mel[band][start:stop]
        change_sum, total, square_sum = np.float32(0), np.float32(0), np.float32(0)
        for frame in range(step_count):
            offset = slopes[frame + 1] - slopes[0]  # limits cancellation in the variance
            change_sum += abs(slopes[frame + 1] - slopes[frame])
            total += offset
            square_sum += offset * offset
        variability[band_count + band] = change_sum / step_count
        variability[2 * band_count - 1 + band] = abs(square_sum / len(slopes) - (total / len(slopes)) ** 2) ** 0.5
    return variability, onsets / np.float32(band_count)


def _compute_edge_spectra(samples: Floats) -> Floats:
    edges = np.stack([samples[:_EDGE_LENGTH], samples[: -_EDGE_LENGTH - 1 : -1]])
    spectra = np.sqrt(np.abs(np.fft.rfft(edges * _EDGE_WINDOW)[:, _EDGE_BINS]) + 1e-6)
    smoothing = _build_smoothing_matrix(spectra.shape[1], 7)
    spectra /= (spectra @ smoothing) ** 0.7
    spectra -= spectra @ smoothing
    return np.asarray(spectra / (np.linalg.norm(spectra, axis=1, keepdims=True) + 1e-6))


@cache
def _build_code_projection() -> Floats:
    """Return (CODE_BIT_COUNT, bin_count) random directions that ignore the spectral envelope and offset its slope."""
    bins = np.arange(_CODE_BINS.start, _CODE_BINS.stop)
    signs = build_sign_matrix(b"codes", CODE_BIT_COUNT, len(bins))
    signs = signs @ _build_smoothing_matrix(len(bins), 1).T  # single bins depend on where the frames fall
    return np.asarray((signs - signs @ _build_smoothing_matrix(len(bins), 12).T) * bins**0.5, np.float32)


@cache
def _build_smoothing_matrix(size: int, radius: int) -> Floats:
    """Return the matrix whose product with a row vector is its moving average."""
    is_near = np.abs(np.subtract.outer(np.arange(size), np.arange(size))) <= radius
    return np.asarray(is_near / is_near.sum(axis=0))
