"""The 28 shallow descriptors of Pérez-Sancho et al., for each window of a melody.

Durations are in steps and pitches in semitones. Each statistic comes from the window's histogram, a difference of two
cumulative histograms, so the cost of a window is independent of its length. A statistic of no values is 0.
"""

from typing import NamedTuple

import numpy as np

from mirex_submit.datatypes.features import Bools, Floats, Ints
from mirex_submit.midi.arrays import sort_unique
from mirex_submit.midi.key import estimate_keys
from mirex_submit.midi.piece import MAX_DURATION_STEPS, STEPS_PER_BEAT, STEPS_PER_SIXTEENTH, Notes, Piece
from mirex_submit.midi.windows import Windows

# D'Agostino's D is undefined for constant values. They get its expected value under a normal distribution.
NEUTRAL_NORMALITY = 0.5 / np.sqrt(np.pi)

_WINDOW_BATCH_SIZE = 2048
_OFFBEAT_PHASE = STEPS_PER_BEAT // 2
_OFFBEAT_TOLERANCE = STEPS_PER_SIXTEENTH  # includes a swung eighth
# By semitones above the tonic: the rank among the five non-diatonic degrees, or -1. Rows: major, natural minor.
_NON_DIATONIC_RANKS = np.array(
    [[-1, 0, -1, 1, -1, -1, 2, -1, 3, -1, 4, -1], [-1, 0, -1, -1, 1, -1, 2, -1, -1, 3, -1, 4]]
)


class _WindowStatistics(NamedTuple):
    """Each array is (window_count,)."""

    value_count: Floats
    minimum: Floats
    maximum: Floats
    mean: Floats
    standard_deviation: Floats
    normality: Floats

    def to_difference_columns(self) -> list[Floats]:
        return [self.maximum - self.minimum, self.mean - self.minimum, self.standard_deviation, self.normality]

    def to_ratio_columns(self) -> list[Floats]:
        divisor = np.maximum(self.minimum, 1)
        return [self.maximum / divisor, self.mean / divisor, self.standard_deviation, self.normality]


def compute_shallow_descriptors(piece: Piece, melody: Notes, windows: Windows) -> Floats:
    """Return (window_count, 28), in the order of `schema.SHALLOW_COLUMN_NAMES`."""
    batches = (slice(start, start + _WINDOW_BATCH_SIZE) for start in range(0, len(windows.start), _WINDOW_BATCH_SIZE))
    return np.concatenate(
        [_compute_batch(piece, melody, Windows(windows.start[batch], windows.stop[batch])) for batch in batches]
    )


def _compute_batch(piece: Piece, melody: Notes, windows: Windows) -> Floats:
    # A value of two consecutive notes belongs to the windows that contain both.
    pair_windows = Windows(windows.start, np.maximum(windows.stop - 1, windows.start))
    durations = melody.end - melody.onset
    rests = np.minimum(melody.onset[1:] - melody.end[:-1], MAX_DURATION_STEPS)
    keys = estimate_keys(piece, melody.onset)
    phases = piece.get_beat_phases(melody.onset)
    starts_offbeat = np.abs(phases - _OFFBEAT_PHASE) <= _OFFBEAT_TOLERANCE
    reaches_next_offbeat = phases + durations >= STEPS_PER_BEAT + _OFFBEAT_PHASE - _OFFBEAT_TOLERANCE

    significant_rests = _compute_statistics(np.where(rests >= STEPS_PER_SIXTEENTH, rests, -1), pair_windows)
    non_diatonic = _compute_statistics(_NON_DIATONIC_RANKS[keys // 12, (melody.pitch - keys) % 12], windows)
    columns = [
        windows.stop - windows.start,
        significant_rests.value_count,
        _count_per_window((rests > 0) & (rests < STEPS_PER_SIXTEENTH), pair_windows),
        *_compute_statistics(melody.pitch, windows).to_difference_columns(),
        *_compute_statistics(durations, windows).to_ratio_columns(),
        *significant_rests.to_ratio_columns(),
        *_compute_statistics(np.minimum(np.diff(melody.onset), MAX_DURATION_STEPS), pair_windows).to_ratio_columns(),
        *_compute_statistics(np.abs(np.diff(melody.pitch)), pair_windows).to_difference_columns(),
        *(non_diatonic.value_count, non_diatonic.mean, non_diatonic.standard_deviation, non_diatonic.normality),
        _count_per_window(starts_offbeat & reaches_next_offbeat, windows),
    ]
    return np.stack(columns, axis=1, dtype=np.float32)


def _count_per_window(mask: Bools, windows: Windows) -> Ints:
    cumulative_counts = np.concatenate([[0], np.cumsum(mask)])
    return np.asarray(cumulative_counts[windows.stop] - cumulative_counts[windows.start])


def _compute_histograms(values: Ints, windows: Windows) -> tuple[Floats, Ints]:
    """Return the sorted distinct values, and their (window_count, bin_count) counts. Negative values are ignored."""
    indices = np.flatnonzero(values >= 0)
    bin_values, bin_indices = np.unique(values[indices], return_inverse=True)
    edges = sort_unique(np.concatenate(windows))
    interval_indices = np.searchsorted(edges, indices, side="right")
    counts = np.bincount(interval_indices * len(bin_values) + bin_indices, minlength=(len(edges) + 1) * len(bin_values))
    cumulative_counts = counts.reshape(len(edges) + 1, len(bin_values)).cumsum(axis=0, dtype=np.int32)
    start_rows, stop_rows = np.searchsorted(edges, windows)
    return bin_values.astype(float), cumulative_counts[stop_rows] - cumulative_counts[start_rows]


def _compute_statistics(values: Ints, windows: Windows) -> _WindowStatistics:
    bin_values, counts = _compute_histograms(values, windows)
    value_count = counts.sum(axis=1).astype(float)
    total = counts @ bin_values
    scatter = value_count * (counts @ bin_values**2) - total**2  # n² times the variance: integers, so 0 is exact
    mean_ranks = counts.cumsum(axis=1) - (counts - 1) / 2  # equal values have consecutive ranks
    rank_statistic = (counts * mean_ranks) @ bin_values - (value_count + 1) / 2 * total
    divisor = np.maximum(value_count, 1)
    root_scatter = np.sqrt(np.maximum(scatter, 0))
    normality = np.where(scatter > 0, rank_statistic / (divisor * np.maximum(root_scatter, 1)), NEUTRAL_NORMALITY)
    maximum = np.where(counts > 0, bin_values, 0).max(axis=1, initial=0)
    minimum = np.minimum(np.where(counts > 0, bin_values, np.inf).min(axis=1, initial=np.inf), maximum)
    return _WindowStatistics(value_count, minimum, maximum, total / divisor, root_scatter / divisor, normality)
