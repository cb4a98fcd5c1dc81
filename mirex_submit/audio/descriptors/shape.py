"""The shape of the spectrum, and the zero-crossing rate."""

import numpy as np

from mirex_submit.audio.analysis import BIN_WIDTH_HZ, FRAME_LENGTH, HOP_LENGTH, NOISE_RMS, SegmentAnalysis
from mirex_submit.audio.descriptors import DescriptorValues
from mirex_submit.audio.dsp.filterbanks import compute_shape_moments
from mirex_submit.datatypes.features import Floats
from mirex_submit.jit import jit

_ROLLOFF_FRACTION = 0.85


def extract_shape_features(analysis: SegmentAnalysis) -> DescriptorValues:
    magnitudes = analysis.magnitude.T
    rolloff, strong_peak, crossings = np.zeros((3, magnitudes.shape[1]), np.float32)
    _find_rolloff_and_strong_peak(magnitudes, rolloff, strong_peak)
    # With a threshold just above the noise floor, dither in a pause has no crossings.
    _count_crossings(analysis.samples, np.float32(2 * NOISE_RMS), HOP_LENGTH, crossings)
    return {
        **{f"spectral_{name}": series for name, series in compute_shape_moments(magnitudes, BIN_WIDTH_HZ).items()},
        "spectral_rolloff": rolloff * np.float32(BIN_WIDTH_HZ),
        "strong_peak": strong_peak,
        "zero_crossing_rate": crossings / FRAME_LENGTH,
    }


@jit
def _find_rolloff_and_strong_peak(magnitudes: Floats, rolloff: Floats, strong_peak: Floats) -> None:
    bin_count, frame_count = magnitudes.shape
    energy, cumulative_energy = np.zeros(frame_count, np.float32), np.zeros(frame_count, np.float32)
    maximum, maximum_bin = np.zeros(frame_count, np.float32), np.zeros(frame_count, np.float32)
    for row in range(bin_count):
        for frame in range(frame_count):
            value = magnitudes[row, frame]
            energy[frame] += value * value
            maximum_bin[frame] = max(maximum_bin[frame], np.float32(row) * np.float32(value > maximum[frame]))
            maximum[frame] = max(maximum[frame], value)
    for row in range(bin_count):
        for frame in range(frame_count):
            cumulative_energy[frame] += magnitudes[row, frame] * magnitudes[row, frame]
            rolloff[frame] += np.float32(cumulative_energy[frame] < np.float32(_ROLLOFF_FRACTION) * energy[frame])
    for frame in range(frame_count):
        left = right = max(int(maximum_bin[frame]), 1)
        while left > 1 and 2 * magnitudes[left - 1, frame] >= maximum[frame]:
            left -= 1
        while right < bin_count and 2 * magnitudes[right, frame] >= maximum[frame]:
            right += 1
        strong_peak[frame] = maximum[frame] / np.log10(max(right, left + 1) / left)


@jit
def _count_crossings(samples: Floats, threshold: np.float32, hop_length: int, crossings: Floats) -> None:
    """Count each hop's crossings once, and add them to the two frames that contain it."""
    for hop_index in range(len(crossings) + 1):
        values = samples[hop_index * hop_length : (hop_index + 1) * hop_length + 1]
        count = np.float32(0)
        for index in range(len(values) - 1):
            count += np.float32((values[index] > threshold) != (values[index + 1] > threshold))
        for frame in range(max(hop_index - 1, 0), min(hop_index + 1, len(crossings))):
            crossings[frame] += count
