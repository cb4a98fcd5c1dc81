"""Views of notes: harmonic and melodic intervals, registers, and the predominant pitch."""

import numpy as np

from mirex_submit.audio.views.base import PERCENTILE_NAMES, Parts, define_view, format_pairs, format_product
from mirex_submit.audio.views.frame_features import MIN_NOTE, NOTE_COUNT, NOTE_HOP, TONAL_HOP, FrameFeatures
from mirex_submit.audio.views.statistics import EPSILON, average_rows, compute_deltas, compute_means, normalize_l1
from mirex_submit.datatypes.features import Floats, Ints
from mirex_submit.jit import jit

_VOICING_OCTAVES = (36, 48, 60, 72, 84)  # the MIDI note number at which each starts
_LOWER_NOTES = np.add.outer(np.array(_VOICING_OCTAVES) - MIN_NOTE, np.arange(12))[..., None]
_UPPER_NOTES = _LOWER_NOTES + np.arange(25)
_MAX_LEAP = 16  # semitones
_MELODIC_LAG_RANGES = ((2, 5), (5, 10), (10, 22))  # tonal frames, half-open
_LAG_RANGES = np.array([*_MELODIC_LAG_RANGES, (-1, 2)])  # the last is for simultaneous onsets
_ONSET_SCALE = 0.25  # a fraction of the RMS flux per frame; weaker onsets are attenuated
_MELODY_NOTES = range(52, 88)  # MIDI note numbers
_MAX_MELODY_STEP = 13  # semitones; larger steps share this bin
_PITCH_STEP_EDGES_CENTS = (0, 3, 7, 15, 30, 60, 150, 400)


@define_view(format_product("from{}.up{}", _VOICING_OCTAVES, range(1, 25)))
def extract_voicing(frames: FrameFeatures) -> Parts:
    """Return the correlation of each octave's notes with the notes up to two octaves above them."""
    roots = frames.note_roots
    centered = roots - average_rows(roots, 12).repeat(12, axis=0)
    products = (centered @ centered.T)[_LOWER_NOTES, _UPPER_NOTES].sum(axis=1) / roots.shape[1]
    return [products[:, 1:] / (products[:, :1] + 1e-6)]


@define_view(
    format_product("lags{0[0]}-{0[1]}.{1:+}", _MELODIC_LAG_RANGES, range(-_MAX_LEAP, _MAX_LEAP + 1)),
    format_product("together.{}", range(1, 2 * _MAX_LEAP + 2)),
)
def extract_intervals(frames: FrameFeatures) -> Parts:
    """Return the square roots of the distributions of intervals between successive and simultaneous note onsets."""
    flux = np.maximum(frames.semitone_amplitudes[:, 2:] - 1.2 * frames.semitone_amplitudes[:, :-2], 0)
    scale = _ONSET_SCALE * float(np.sqrt(np.vdot(flux, flux) / flux.shape[1])) + EPSILON
    interior = flux[:, 1:-1]
    heights = interior * ((interior >= flux[:, :-2]) & (interior > flux[:, 2:])) / scale
    onsets = np.ascontiguousarray((heights * np.maximum(heights - 0.25, 0) / (heights + 1)).T)
    sums = np.zeros((len(_LAG_RANGES), 2 * NOTE_COUNT), np.float32)
    _accumulate_onset_pairs(onsets, _LAG_RANGES, sums)
    melodic = sums[:-1, NOTE_COUNT - _MAX_LEAP : NOTE_COUNT + _MAX_LEAP + 1]
    harmonic = sums[-1, NOTE_COUNT + 1 : NOTE_COUNT + 2 * _MAX_LEAP + 2]
    floor = 0.1 * float(np.vdot(onsets, onsets)) + EPSILON  # keeps an almost empty histogram near 0
    return [np.sqrt(normalize_l1(histogram, floor)) for histogram in (*melodic, harmonic)]


@define_view(format_pairs("from{}", range(30, 114, 6)))
def extract_registers(frames: FrameFeatures) -> Parts:
    half_octaves = average_rows(frames.note_roots[6:90], 6)
    return [frames.windowing.compute_log_covariance(half_octaves, floor=1e-6, hop=NOTE_HOP)]


@define_view(
    format_product("from{}", range(33, 105, 4)),
    format_product("octave{}.step{}cents", range(1, 6), _PITCH_STEP_EDGES_CENTS),
)
def extract_predominant_pitch(frames: FrameFeatures) -> Parts:
    """Return the square roots of the distributions of the YIN pitch, and of its frame-to-frame steps per octave."""
    frequencies_hz, confidences = frames.analysis.pitch
    octaves, weights = np.log2(np.maximum(frequencies_hz, 55) / 55), confidences**2
    step_bin_count = len(_PITCH_STEP_EDGES_CENTS)
    step_bins = np.digitize(1200 * np.abs(np.diff(octaves)), _PITCH_STEP_EDGES_CENTS) - 1
    joint_bins = np.minimum(octaves[1:], 4).astype(int) * step_bin_count + step_bins
    pitch_histogram = np.bincount(np.minimum(3 * octaves, 17).astype(int), weights, 18)
    step_histogram = np.bincount(joint_bins, np.minimum(weights[1:], weights[:-1]), 5 * step_bin_count)
    return [np.sqrt(normalize_l1(histogram.astype(float))) for histogram in (pitch_histogram, step_histogram)]


@define_view(format_product("{}.from{}", ("level", "change"), range(MIN_NOTE + 3, MIN_NOTE + 87, 3)))
def extract_note_levels(frames: FrameFeatures) -> Parts:
    """Return the mean and the mean absolute change of the notes' root amplitudes, in bands of three semitones."""
    roots = frames.note_roots[3:87]
    return [average_rows(compute_means(series)[:, None], 3) for series in (roots, np.abs(compute_deltas(roots, 1)))]


@define_view(
    format_product("from{}", _MELODY_NOTES[::3]),
    format_product("step{}", range(_MAX_MELODY_STEP + 1)),
    format_product("{}.{}", ("salience", "level"), PERCENTILE_NAMES),
)
def extract_strongest_note(frames: FrameFeatures) -> Parts:
    """Return distributions of the strongest note in _MELODY_NOTES: its pitch, steps, salience and level."""
    amplitudes = frames.semitone_amplitudes[_MELODY_NOTES.start - MIN_NOTE : _MELODY_NOTES.stop - MIN_NOTE]
    notes, maxima = amplitudes.argmax(axis=0), amplitudes.max(axis=0)
    salience = maxima / (amplitudes.sum(axis=0) + 1e-4)
    weights = salience**2
    steps = np.minimum(np.abs(np.diff(notes)), _MAX_MELODY_STEP)
    pitch_histogram = np.bincount(notes // 3, weights, len(_MELODY_NOTES) // 3)
    step_histogram = np.bincount(steps, np.minimum(weights[1:], weights[:-1]), _MAX_MELODY_STEP + 1)
    return [
        *(np.sqrt(normalize_l1(histogram.astype(float)) + 0.003) for histogram in (pitch_histogram, step_histogram)),
        frames.windowing.compute_percentiles(np.stack([salience, np.log(maxima + 1e-3)]), TONAL_HOP),
    ]


@jit
def _accumulate_onset_pairs(onsets: Floats, lag_ranges: Ints, sums: Floats) -> None:
    """Add the product of each pair of `onsets` (frames, notes) to `sums[lag range, note_count + interval]`."""
    frame_count, note_count = onsets.shape
    cumulative = np.zeros((frame_count + 1, note_count), np.float32)
    for frame in range(frame_count):
        for note in range(note_count):
            cumulative[frame + 1, note] = cumulative[frame, note] + onsets[frame, note]
    for frame in range(1, frame_count):
        for note in range(note_count):
            strength = onsets[frame, note]
            if strength > 0:
                for range_index in range(len(lag_ranges)):
                    start = cumulative[min(frame + lag_ranges[range_index, 0], frame_count)]
                    stop = cumulative[min(frame + lag_ranges[range_index, 1], frame_count)]
                    totals = sums[range_index, note_count - note :]
                    for other_note in range(note_count):
                        totals[other_note] += strength * (stop[other_note] - start[other_note])
