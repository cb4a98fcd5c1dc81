import numpy as np
import pytest

from mirex_submit.audio.dsp.peaks import compute_circular_histogram, find_peaks


def test_a_peak_is_found_at_every_bit_of_the_bitmask():
    peak_bins = np.arange(1, 200)
    magnitudes = np.ones((201, len(peak_bins)), np.float32)
    magnitudes[peak_bins, np.arange(len(peak_bins))] = 2
    peaks = find_peaks(magnitudes, bin_width_hz=10, min_hz=0, max_hz=1990)
    assert peaks.frequencies_hz.tolist() == [(10 * peak_bins).tolist()]


def test_the_histogram_interpolates_across_its_last_edge():
    peaks = find_peaks(np.array([[0], [4], [0]], np.float32), bin_width_hz=1, min_hz=1, max_hz=1)
    histogram = compute_circular_histogram(np.array([[2.9375]], np.float32), peaks, 4)
    assert histogram[0] == pytest.approx([3, 0, 0, 1])
