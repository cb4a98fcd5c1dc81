"""Spectral complexity (the peak count) and sensory dissonance."""

import numpy as np

from mirex_submit.audio.analysis import SegmentAnalysis
from mirex_submit.audio.descriptors import DescriptorValues
from mirex_submit.datatypes.features import Floats
from mirex_submit.jit import jit

_MAX_PEAK_COUNT = 100
_MAX_FREQUENCY_HZ = np.float32(5000)
_MAX_DISTANCE = 1.18  # critical bandwidths; tones further apart have no roughness
_CURVE_SCALE = np.float32(1 / (0.2 * 0.8**4))


def extract_roughness_features(analysis: SegmentAnalysis) -> DescriptorValues:
    peaks = analysis.peaks
    slot_count = int(np.searchsorted(peaks.frequencies_hz.min(axis=1), _MAX_FREQUENCY_HZ))
    frequencies_hz, amplitudes = peaks.frequencies_hz[:slot_count], peaks.amplitudes[:slot_count]
    is_counted = (amplitudes > 0.005) & (frequencies_hz >= 100) & (frequencies_hz <= _MAX_FREQUENCY_HZ)
    loudness, roughness = np.zeros((2, min(slot_count, _MAX_PEAK_COUNT), len(peaks.counts)), np.float32)
    _apply_a_weighting(frequencies_hz, amplitudes, loudness)
    _accumulate_roughness(frequencies_hz, loudness, roughness)
    return {
        "spectral_complexity": np.minimum(is_counted.sum(axis=0, dtype=np.uint8), _MAX_PEAK_COUNT).astype(np.float32),
        # Limiting each peak's roughness to its loudness keeps the ratio between 0 and 1.
        "dissonance": np.minimum(roughness, loudness).sum(axis=0) / np.maximum(loudness.sum(axis=0), 1e-20),
    }


@jit
def _apply_a_weighting(frequencies_hz: Floats, amplitudes: Floats, loudness: Floats) -> None:
    """Apply the A curve of IEC 61672, up to a constant, and zero the peaks above _MAX_FREQUENCY_HZ."""
    for slot in range(len(loudness)):
        for frame in range(loudness.shape[1]):
            squared_hz = frequencies_hz[slot, frame] * frequencies_hz[slot, frame]
            outer_poles = (squared_hz + np.float32(20.6**2)) * (np.float32(1) + squared_hz * np.float32(12194.0**-2))
            inner_poles = np.sqrt((squared_hz + np.float32(107.7**2)) * (squared_hz + np.float32(737.9**2)))
            gain = squared_hz * squared_hz / (outer_poles * inner_poles)
            loudness[slot, frame] = (
                amplitudes[slot, frame] * gain * np.float32(frequencies_hz[slot, frame] < _MAX_FREQUENCY_HZ)
            )


@jit
def _accumulate_roughness(frequencies_hz: Floats, loudness: Floats, roughness: Floats) -> None:
    """Add to each peak's roughness its neighbors' loudness, weighted by the Plomp-Levelt curve.

    The curve is x(1 - x)⁴ with x = 1 at _MAX_DISTANCE, which peaks at 0.24 critical bandwidths. The bandwidth is
    Traunmüller's (1990), at the lower peak.
    """
    slot_count, frame_count = loudness.shape
    distance_per_hz, curve = np.empty(frame_count, np.float32), np.empty(frame_count, np.float32)
    for lower in range(slot_count):
        for frame in range(frame_count):
            shifted_hz = frequencies_hz[lower, frame] + np.float32(1960)
            distance_per_hz[frame] = np.float32(26.81 * 1960 / _MAX_DISTANCE) / (shifted_hz * shifted_hz)
        for upper in range(lower + 1, slot_count):
            total_proximity = np.float32(0)
            for frame in range(frame_count):
                distance = (frequencies_hz[upper, frame] - frequencies_hz[lower, frame]) * distance_per_hz[frame]
                proximity = max(np.float32(1) - distance, np.float32(0)) * np.float32(loudness[upper, frame] > 0)
                curve[frame] = _CURVE_SCALE * distance * (proximity * proximity) * (proximity * proximity)
                total_proximity += proximity
            if total_proximity == 0:
                break
            for frame in range(frame_count):
                roughness[lower, frame] += curve[frame] * loudness[upper, frame]
            for frame in range(frame_count):
                roughness[upper, frame] += curve[frame] * loudness[lower, frame]
