"""Tuning frequency, key strength and chord strength (Gómez 2006)."""

import numpy as np

from mirex_submit.audio.analysis import HPCP_BIN_COUNT, TONAL_FRAME_RATE, SegmentAnalysis
from mirex_submit.audio.descriptors import DescriptorValues
from mirex_submit.datatypes.features import Floats

_TONICS = ("C", "C#", "D", "D#", "E", "F", "F#", "G", "G#", "A", "A#", "B")
KEY_NAMES = tuple(f"{tonic} {mode}" for mode in ("major", "minor") for tonic in _TONICS)

# The basic pitch space of Lerdahl (2001): one point each for being a semitone, in the scale, in the triad, the root or
# fifth, and the root. The minor scale is the natural one.
_MAJOR_PROFILE = (5, 1, 2, 1, 3, 2, 1, 4, 1, 2, 1, 2)
_MINOR_PROFILE = (5, 1, 2, 3, 1, 2, 1, 4, 2, 1, 2, 1)
_MAJOR_TRIAD = (1, 0, 0, 0, 1, 0, 0, 1, 0, 0, 0, 0)
_MINOR_TRIAD = (1, 0, 0, 1, 0, 0, 0, 1, 0, 0, 0, 0)
_KEY_HARMONIC_COUNT = 6  # those that lie near a semitone
_CHORD_RADIUS = round(TONAL_FRAME_RATE)  # tonal frames, for a window of 2 s


def _standardize_columns(columns: Floats) -> Floats:
    centered = columns - columns.mean(axis=0)
    return np.asarray(centered / np.maximum(np.linalg.norm(centered, axis=0), 1e-9), np.float32)


def _build_templates(*modes: tuple[int, ...], harmonic_count: int) -> Floats:
    """Return the transpositions (24, 12) in the order of KEY_NAMES, with harmonic h at an amplitude of 1/h."""
    with_harmonics = np.sum(
        [np.roll(modes, round(12 * np.log2(harmonic)), axis=1) / harmonic for harmonic in range(1, harmonic_count + 1)],
        axis=0,
    )
    return _standardize_columns(
        np.transpose([np.roll(mode, tonic) for mode in with_harmonics for tonic in range(12)])
    ).T


_KEY_PROFILES = _build_templates(_MAJOR_PROFILE, _MINOR_PROFILE, harmonic_count=_KEY_HARMONIC_COUNT)
_TRIAD_TEMPLATES = _build_templates(_MAJOR_TRIAD, _MINOR_TRIAD, harmonic_count=1)
_SEMITONE_BINS = slice(None, None, HPCP_BIN_COUNT // 12)


def extract_tonal_features(analysis: SegmentAnalysis) -> DescriptorValues:
    profiles = analysis.hpcp.T[_SEMITONE_BINS]
    frame_indices = np.arange(profiles.shape[1])
    cumulative = np.hstack([np.zeros((len(profiles), 1)), profiles.cumsum(axis=1, dtype=np.float64)])
    starts, stops = frame_indices - _CHORD_RADIUS, frame_indices + _CHORD_RADIUS + 1
    window_sums = cumulative.take(stops, axis=1, mode="clip") - cumulative.take(starts, axis=1, mode="clip")
    return {
        "tuning_frequency": 440 * 2 ** (analysis.tuning_cents / 1200),
        "key_strength": estimate_key(analysis)[1],
        "chords_strength": (_TRIAD_TEMPLATES @ _standardize_columns(window_sums)).max(axis=0),
    }


def estimate_key(analysis: SegmentAnalysis) -> tuple[str, float]:
    """Return the best match in KEY_NAMES, and the correlation of its profile with the mean pitch-class profile."""
    correlations = _KEY_PROFILES @ _standardize_columns(analysis.hpcp.mean(axis=0)[_SEMITONE_BINS])
    return KEY_NAMES[correlations.argmax()], float(correlations.max())
