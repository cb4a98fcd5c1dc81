"""The paper's "sound FX" descriptors: ratios of the harmonics, and the temporal centroid of the pitch."""

import numpy as np

from mirex_submit.audio.analysis import SegmentAnalysis
from mirex_submit.audio.descriptors import DescriptorValues
from mirex_submit.datatypes.features import Floats, Ints
from mirex_submit.jit import jit

_HARMONIC_COUNT = 20
_TOLERANCE = 0.2  # a fraction of the pitch
_MAX_ODD_TO_EVEN = 1000
_EPSILON = np.float32(1e-20)


def extract_sfx_features(analysis: SegmentAnalysis) -> DescriptorValues:
    pitch, peaks = analysis.pitch.frequencies_hz, analysis.peaks
    harmonic_numbers = np.arange(1, _HARMONIC_COUNT + 1, dtype=np.float32)[:, None]
    frequencies_hz = harmonic_numbers * pitch
    amplitudes = np.zeros_like(frequencies_hz)
    _match_harmonics(peaks.frequencies_hz, peaks.amplitudes, peaks.counts, pitch, frequencies_hz, amplitudes)
    powers = amplitudes * amplitudes
    odd_power, even_power = powers[::2].sum(axis=0), powers[1::2].sum(axis=0)
    detuning = (abs(frequencies_hz - harmonic_numbers * frequencies_hz[0]) * powers).sum(axis=0)
    tristimulus = np.stack([amplitudes[0], amplitudes[1:4].sum(axis=0), amplitudes[4:].sum(axis=0)])
    times = (np.arange(len(pitch)) + 0.5) / len(pitch)
    return {
        "inharmonicity": detuning / (frequencies_hz[0] * (odd_power + even_power) + _EPSILON),
        "odd_to_even": np.clip(
            (odd_power + _EPSILON) / (even_power + _EPSILON), 1 / _MAX_ODD_TO_EVEN, _MAX_ODD_TO_EVEN
        ),
        "tristimulus": tristimulus / (tristimulus.sum(axis=0) + _EPSILON),
        "pitch_centroid": float(times @ pitch / pitch.sum()) if pitch.any() else 0.5,
    }


@jit
def _match_harmonics(
    peak_frequencies_hz: Floats,
    peak_amplitudes: Floats,
    counts: Ints,
    pitch: Floats,
    frequencies_hz: Floats,
    amplitudes: Floats,
) -> None:
    """Replace each ideal harmonic in `frequencies_hz` by the nearest peak within _TOLERANCE, and copy its amplitude."""
    for frame in range(len(pitch)):
        slot, last_slot = 0, counts[frame] - 1
        for harmonic in range(_HARMONIC_COUNT if last_slot >= 0 else 0):
            ideal_hz = frequencies_hz[harmonic, frame]
            while (
                slot < last_slot
                and peak_frequencies_hz[slot, frame] + peak_frequencies_hz[slot + 1, frame] < ideal_hz + ideal_hz
            ):
                slot += 1
            if abs(peak_frequencies_hz[slot, frame] - ideal_hz) < np.float32(_TOLERANCE) * pitch[frame]:
                frequencies_hz[harmonic, frame] = peak_frequencies_hz[slot, frame]
                amplitudes[harmonic, frame] = peak_amplitudes[slot, frame]
