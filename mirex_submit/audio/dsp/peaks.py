"""Spectral peak picking, and circular histograms of the peaks."""

from typing import NamedTuple

import numpy as np

from mirex_submit.datatypes.features import Floats, Ints
from mirex_submit.jit import jit

PADDING_FREQUENCY_HZ = 1e5
_BITS_PER_WORD = 64
# The top 6 bits of this de Bruijn sequence times 2**n identify n, which gives a set bit's index without a loop.
_DE_BRUIJN = np.uint64(0x03F79D71B4CB0A89)
_BIT_INDICES = np.argsort(_DE_BRUIJN << np.arange(_BITS_PER_WORD, dtype=np.uint64)).astype(np.uint8)


class Peaks(NamedTuple):
    """Each frame's peaks by ascending frequency. Unused slots hold PADDING_FREQUENCY_HZ and an amplitude of 0."""

    frequencies_hz: Floats  # (slots, frames)
    amplitudes: Floats  # (slots, frames)
    counts: Ints  # (frames,)


def find_peaks(magnitudes: Floats, *, bin_width_hz: float, min_hz: float, max_hz: float) -> Peaks:
    """Return the local maxima of each column of `magnitudes` (bins, frames), refined by parabolic interpolation."""
    first_bin, last_bin = max(round(min_hz / bin_width_hz), 1), int(max_hz / bin_width_hz)
    frame_count = magnitudes.shape[1]
    bitmasks = np.zeros((last_bin // _BITS_PER_WORD + 1, frame_count), np.uint64)
    counts = np.zeros(frame_count, np.int64)
    _mark_peaks(magnitudes, first_bin, last_bin, bitmasks, counts)
    shape = (max(int(counts.max()), 1), frame_count)
    peaks = Peaks(np.full(shape, PADDING_FREQUENCY_HZ, np.float32), np.zeros(shape, np.float32), counts)
    _interpolate_peaks(magnitudes, bitmasks, np.float32(bin_width_hz), peaks.frequencies_hz, peaks.amplitudes)
    return peaks


def compute_circular_histogram(positions: Floats, peaks: Peaks, bin_count: int) -> Floats:
    """Return (frames, bin_count) sums of the peaks' amplitudes at `positions` (slots, frames) modulo 1."""
    histogram = np.zeros((len(peaks.counts), bin_count + 1), np.float32)
    _accumulate_histogram(positions, peaks.amplitudes, peaks.counts, histogram)
    histogram[:, 0] += histogram[:, bin_count]
    return histogram[:, :bin_count]


@jit
def _mark_peaks(magnitudes: Floats, first_bin: int, last_bin: int, bitmasks: Ints, counts: Ints) -> None:
    """Set one bit per peak. The loop is branchless, because a branch on peaks would be mispredicted."""
    for row in range(first_bin, last_bin + 1):
        word, bit = row // _BITS_PER_WORD, np.uint64(row % _BITS_PER_WORD)
        for frame in range(len(counts)):
            value = magnitudes[row, frame]
            is_peak = (value > magnitudes[row - 1, frame]) & (value >= magnitudes[row + 1, frame])
            bitmasks[word, frame] |= np.uint64(is_peak) << bit
            counts[frame] += is_peak


@jit
def _interpolate_peaks(
    magnitudes: Floats, bitmasks: Ints, bin_width_hz: np.float32, frequencies_hz: Floats, amplitudes: Floats
) -> None:
    one = np.uint64(1)
    for frame in range(magnitudes.shape[1]):
        slot = np.uint64(0)
        for word in range(len(bitmasks)):
            bits = bitmasks[word, frame]
            while bits:
                lowest_bit = bits & (~bits + one)
                row = np.uint64(word * _BITS_PER_WORD) + _BIT_INDICES[lowest_bit * _DE_BRUIJN >> np.uint64(58)]
                bits &= bits - one
                height = magnitudes[row, frame]
                rise, fall = height - magnitudes[row - one, frame], height - magnitudes[row + one, frame]
                # On a flat spectrum, rise + fall can round to 0.
                offset = np.float32(0.5) * (rise - fall) / max(rise + fall, np.float32(1e-6) * height)
                frequencies_hz[slot, frame] = (np.float32(np.int32(row)) + offset) * bin_width_hz
                amplitudes[slot, frame] = height + np.float32(0.25) * (rise - fall) * offset
                slot += one


@jit
def _accumulate_histogram(positions: Floats, amplitudes: Floats, counts: Ints, histogram: Floats) -> None:
    """Split each amplitude linearly between the two nearest bins. The last column of `histogram` aliases the first."""
    bin_count = histogram.shape[1] - 1
    for slot in range(len(positions)):
        for frame in range(len(counts)):
            if slot < counts[frame]:
                position = (positions[slot, frame] - np.floor(positions[slot, frame])) * np.float32(bin_count)
                lower_bin = max(min(np.int32(position), bin_count - 1), 0)
                upper_amplitude = amplitudes[slot, frame] * (position - np.float32(lower_bin))
                histogram[frame, np.uint64(lower_bin)] += amplitudes[slot, frame] - upper_amplitude
                histogram[frame, np.uint64(lower_bin + 1)] += upper_amplitude
