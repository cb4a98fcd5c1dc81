"""A unit vector that identifies duplicates of a recording: the slow modulation of its spectrum over the whole file.

Only frequencies below 2.5 kHz are used, which every codec and sample rate preserves. The mean spectrum, which clips by
one artist share, and the level, which clips with the same fades share, are removed. Models store these values.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mirex_submit.audio.analysis import SAMPLE_RATE, TONAL_FRAME_LENGTH, SegmentAnalysis
from mirex_submit.datatypes.features import FINGERPRINT_SIZE, Floats, Ints
from mirex_submit.model_selection.signatures import build_sign_matrix

_BINS = slice(10, 234)  # 100 to 2500 Hz
_FREQUENCIES_HZ = np.arange(_BINS.start, _BINS.stop) * SAMPLE_RATE / TONAL_FRAME_LENGTH
_INTERVALS_PER_SEGMENT = 64
_COSINE_COUNT = 16  # DCT coefficients over the file's duration
_DIFFERENCE_LAG_BINS = 8  # slightly more than the width of a partial
_CENTROID_WEIGHT = 3e-3


class SegmentFingerprint(NamedTuple):
    spectra: Floats  # (bin_count, interval_count): the normalized mean spectrum of consecutive intervals
    frame_counts: Ints  # (interval_count,)
    centroid_hz: float


def compute_segment_fingerprint(analysis: SegmentAnalysis) -> SegmentFingerprint:
    magnitudes = analysis.tonal_magnitude.T[_BINS]
    frame_count = magnitudes.shape[1]
    interval_count = min(_INTERVALS_PER_SEGMENT, frame_count)
    frame_intervals = np.arange(frame_count) * interval_count // frame_count
    frame_counts = np.bincount(frame_intervals)
    averaging_matrix = np.zeros((frame_count, interval_count), np.float32)
    averaging_matrix[np.arange(frame_count), frame_intervals] = 1 / frame_counts[frame_intervals]
    spectra = magnitudes @ averaging_matrix
    norms = np.linalg.norm(spectra, axis=0)
    power = np.square(spectra.mean(axis=1), dtype=np.float64)
    centroid_hz = float(_FREQUENCIES_HZ @ power / power.sum())
    return SegmentFingerprint(spectra / np.hypot(norms, 0.1 * norms.mean()), frame_counts, centroid_hz)


def compute_fingerprint(segments: Sequence[SegmentFingerprint]) -> Floats:
    """Return a file's (FINGERPRINT_SIZE,) fingerprint from its non-silent segments, or zeros if there are none."""
    if not segments:
        return np.zeros(FINGERPRINT_SIZE, np.float32)
    frame_counts = np.concatenate([segment.frame_counts for segment in segments])
    weights = frame_counts / frame_counts.sum()
    cosines = np.cos(np.pi * np.outer(weights.cumsum() - weights / 2, np.arange(1, _COSINE_COUNT + 1)))
    cosines = (weights[:, None] * (cosines - weights @ cosines)).astype(np.float32)
    boundaries = np.cumsum([len(segment.frame_counts) for segment in segments[:-1]], dtype=np.int64)
    modulation = np.zeros((len(_FREQUENCIES_HZ), _COSINE_COUNT), np.float32)
    for segment, segment_cosines in zip(segments, np.split(cosines, boundaries), strict=True):
        modulation += segment.spectra @ segment_cosines
    # Differences between nearby bins keep the partials and remove the spectral tilt that unrelated clips share.
    modulation = (modulation[_DIFFERENCE_LAG_BINS:] - modulation[:-_DIFFERENCE_LAG_BINS]).T
    norms = np.linalg.norm(modulation, axis=1, keepdims=True)
    whitened = modulation * np.sqrt(norms.mean() / (norms + np.float32(1e-12)))
    projections = build_sign_matrix(b"fingerprint", _COSINE_COUNT, FINGERPRINT_SIZE // _COSINE_COUNT, whitened.shape[1])
    vector = np.einsum("wpb,wb->wp", projections, whitened).ravel()
    # A stationary tone has no modulation, so its frequency identifies it.
    vector = vector + _CENTROID_WEIGHT * np.cos(segments[0].centroid_hz * np.linspace(0.01, 2, FINGERPRINT_SIZE))
    return np.asarray(vector / np.linalg.norm(vector), np.float32)
