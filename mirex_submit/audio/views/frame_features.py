"""The frame-level series from which the views are computed."""

import math
from collections.abc import Callable
from functools import cached_property, wraps
from typing import Any, TypeVar

import numpy as np

from mirex_submit.audio.analysis import HOP_LENGTH, TARGET_RMS, SegmentAnalysis
from mirex_submit.audio.dsp.peaks import compute_circular_histogram
from mirex_submit.audio.views.statistics import average_frames, compute_deltas, normalize_l1
from mirex_submit.audio.views.windows import Windowing
from mirex_submit.datatypes.features import Floats

Result = TypeVar("Result")

MIN_NOTE, NOTE_COUNT = 24, 96  # MIDI note numbers, from C1
TONAL_HOP, NOTE_HOP = 2, 4  # frames
_MIN_FRAME_COUNT = 256  # 6 s, which the longest lag and modulation window need
_WINDOW_LENGTH = 352  # frames: 8.2 s
_FADE_BLOCK_LENGTH, _MAX_FADE_BLOCK_COUNT = 16, 12  # 0.37 s, and 4.5 s in total
_FADE_THRESHOLD = 10 ** (-2 / 10)  # a fraction of the median block's power
_LOUDNESS_EXPONENT = 0.25
_TUNING_FRAME_STEP = 4  # tonal frames; a note lasts several, so a subsample is enough for the tuning


class FrameFeatures:
    """Series of one segment, each computed on first access. A segment shorter than 6 s is tiled to that duration.

    The hop is 23 ms for frames, 46 ms for tonal frames and 93 ms for note frames. With `is_length_invariant`, the
    series exclude a fade-in and a fade-out, and `windowing` has a fixed length.
    """

    def __init__(self, analysis: SegmentAnalysis, *, is_length_invariant: bool) -> None:
        self.analysis = analysis
        self.is_length_invariant = is_length_invariant
        self.windowing = Windowing(_WINDOW_LENGTH if is_length_invariant else None)
        self._start, self._stop, self.gain = _trim_fades(analysis.samples) if is_length_invariant else (0, None, 1.0)
        self.cached_results: dict[object, Any] = {}

    @cached_property
    def samples(self) -> Floats:
        """(frames, HOP_LENGTH), before multiplication by `gain`."""
        sample_count = self.log_mel.shape[1] * HOP_LENGTH
        return _tile_to_min_length(self.analysis.samples[self._start * HOP_LENGTH :], sample_count)[
            :sample_count
        ].reshape(-1, HOP_LENGTH)

    @cached_property
    def log_mel(self) -> Floats:
        """(40, frames), in dB."""
        return self._select_frames(self.analysis.log_mel.T, 1) + 20 * math.log10(self.gain)

    @cached_property
    def loudness(self) -> Floats:
        """(40, frames): the power of each mel band, raised to _LOUDNESS_EXPONENT."""
        return np.asarray(10 * np.exp(self.log_mel * float(_LOUDNESS_EXPONENT * np.log(10) / 10)))

    @cached_property
    def spectral_flux(self) -> Floats:
        """(40, frames - 2): the half-wave rectified change in `loudness` over two frames."""
        return np.maximum(compute_deltas(self.loudness, 2), 0)

    @cached_property
    def tonal_magnitude(self) -> Floats:
        """(1025, tonal frames)."""
        return self._select_frames(self.analysis.tonal_magnitude.T, TONAL_HOP)

    @cached_property
    def semitone_amplitudes(self) -> Floats:
        """(NOTE_COUNT, tonal frames): the summed amplitudes of the spectral peaks at each tuned semitone."""
        peaks = self.analysis.tonal_peaks
        if self.is_length_invariant:
            # Equivalent to the other branch but for rounding and the tuning's subsample, and faster.
            offset = 12 - MIN_NOTE - self.analysis.estimate_tuning(_TUNING_FRAME_STEP) / 100 + 1 / 3
            positions = self.analysis.tonal_peak_octaves * (12 / NOTE_COUNT) + offset / NOTE_COUNT
        else:
            offset = 69 - MIN_NOTE - self.analysis.tuning_cents / 100 + 1 / 3
            positions = (np.log(peaks.frequencies_hz / 440) * float(12 / np.log(2)) + offset) / NOTE_COUNT
        thirds = compute_circular_histogram(positions, peaks, 3 * NOTE_COUNT)
        semitones = self._select_frames((thirds[:, 0::3] + thirds[:, 1::3] + thirds[:, 2::3]).T, TONAL_HOP)
        return np.multiply(semitones, self.gain, order="C")

    @cached_property
    def notes(self) -> Floats:
        """(NOTE_COUNT, note frames): `semitone_amplitudes`, with peaks that last one tonal frame attenuated."""
        previous, current = self.semitone_amplitudes[:, :-1], self.semitone_amplitudes[:, 1:]
        return average_frames(0.7 * np.minimum(current, previous) + 0.3 * current, 2)

    @cached_property
    def note_roots(self) -> Floats:
        """(NOTE_COUNT, note frames): the square roots of `notes`."""
        return np.sqrt(self.notes)

    @cached_property
    def chroma(self) -> Floats:
        """(12, note frames), L1-normalized."""
        return normalize_l1(fold_octaves(self.notes), 1e-4)

    def _select_frames(self, series: Floats, hop: int) -> Floats:
        """Return `series`, whose columns are `hop` frames apart, without the fades and tiled to _MIN_FRAME_COUNT."""
        stop = None if self._stop is None else self._stop // hop
        return _tile_to_min_length(series[:, self._start // hop : stop], _MIN_FRAME_COUNT // hop)


def cache_per_segment(function: Callable[[FrameFeatures], Result]) -> Callable[[FrameFeatures], Result]:
    """Memoize an intermediate result that several views share, for the lifetime of the FrameFeatures."""

    @wraps(function)
    def get_result(frames: FrameFeatures) -> Result:
        if function not in frames.cached_results:
            frames.cached_results[function] = function(frames)
        result: Result = frames.cached_results[function]
        return result

    return get_result


def fold_octaves(notes: Floats) -> Floats:
    """Return the (12, frames) sums over the octaves of `notes` (12 · octaves, frames)."""
    return np.asarray(notes.reshape(-1, 12, notes.shape[1]).sum(axis=0))


def _trim_fades(samples: Floats) -> tuple[int, int | None, float]:
    """Return the start and stop frames between the fades, and the gain that restores TARGET_RMS in that range.

    A fade is a run of blocks under _FADE_THRESHOLD at one end. Fades take a larger fraction of a shorter clip, and an
    excerpt lacks those of its source, so they would reveal the duration.
    """
    block_size = _FADE_BLOCK_LENGTH * HOP_LENGTH
    block_count = len(samples) // block_size
    max_fade_length = min(_MAX_FADE_BLOCK_COUNT, (block_count - _MIN_FRAME_COUNT // _FADE_BLOCK_LENGTH - 1) // 2)
    if max_fade_length <= 0:
        return 0, None, 1.0
    blocks = samples[: block_count * block_size].reshape(block_count, block_size)
    powers = np.vecdot(blocks, blocks) / block_size
    loud_indices = np.flatnonzero(powers >= _FADE_THRESHOLD * np.sort(powers)[block_count // 2])
    start, stop = min(loud_indices[0], max_fade_length), max(loud_indices[-1] + 1, block_count - max_fade_length)
    rms = max(math.sqrt(powers[start:stop].mean()), TARGET_RMS / 10)
    return start * _FADE_BLOCK_LENGTH, stop * _FADE_BLOCK_LENGTH, TARGET_RMS / rms


def _tile_to_min_length(series: Floats, min_length: int) -> Floats:
    return series if series.shape[-1] >= min_length else series.take(np.arange(min_length), axis=-1, mode="wrap")
