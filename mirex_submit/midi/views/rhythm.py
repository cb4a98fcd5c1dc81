"""Views of time. Only the meter view needs a correct beat grid, which transcribed performances lack."""

import numpy as np

from mirex_submit.midi.piece import STEPS_PER_BEAT
from mirex_submit.midi.views.analysis import ScoreAnalysis
from mirex_submit.midi.views.statistics import (
    NamedFeatures,
    compute_correlation,
    compute_histogram,
    compute_mean,
    compute_moments,
    compute_soft_histogram,
    summarize_distribution,
)

_RATIO_BIN_CENTERS = (1 / 4, 1 / 3, 1 / 2, 2 / 3, 0.8, 1, 1.25, 3 / 2, 2, 3, 4)


def extract_note_density_features(analysis: ScoreAnalysis) -> NamedFeatures:
    """Return the note density per second, and the distribution of inter-onset intervals in seconds."""
    total_seconds = analysis.group_weights.sum()
    log_phrase_counts = np.log2(1 + np.bincount(analysis.phrase_indices))
    melody_intervals = np.diff(analysis.piece.tempo_map.to_seconds(analysis.melody.onset))
    bass_intervals = np.diff(analysis.group_seconds[analysis.group_min_pitch == analysis.bass_pitch])
    return {
        "log_notes_a_second": np.log2(len(analysis.notes) / total_seconds),
        "log_strokes_a_second": np.log2(len(analysis.group_seconds) / total_seconds),
        **summarize_distribution("log_gap", np.log2(analysis.inter_onset_seconds)),
        **summarize_distribution("melody_log_gap", np.log2(melody_intervals)),
        **compute_moments("bass_log_gap", np.log2(bass_intervals)),
        **compute_moments("log_notes_a_phrase", log_phrase_counts),
        "phrase_change": compute_mean(np.abs(np.diff(log_phrase_counts))),
        **compute_soft_histogram("gap", analysis.inter_onset_seconds, 2.0 ** np.arange(-3.5, 1.1, 0.5)),
    }


def extract_rhythm_features(analysis: ScoreAnalysis) -> NamedFeatures:
    """Return the ratios of consecutive inter-onset intervals, and their variability at each lag."""
    intervals, melody_intervals = np.diff(analysis.group_steps), np.diff(analysis.melody.onset)
    median_interval = np.median(intervals) if len(intervals) else 1
    features = {
        **compute_soft_histogram("ratio", intervals[1:] / intervals[:-1], _RATIO_BIN_CENTERS),
        **compute_soft_histogram("melody_ratio", melody_intervals[1:] / melody_intervals[:-1], _RATIO_BIN_CENTERS),
        **compute_soft_histogram("against_usual", intervals / median_interval, _RATIO_BIN_CENTERS),
        "long_after_thick": compute_correlation(np.log(intervals), analysis.group_sizes[:-1]),
    }
    for lag in 1, 2, 3, 4, 6, 8:
        features[f"contrast_{lag}_apart"] = compute_mean(
            np.abs(intervals[lag:] - intervals[:-lag]) / (intervals[lag:] + intervals[:-lag])
        )
    return features


def extract_meter_features(analysis: ScoreAnalysis) -> NamedFeatures:
    """Return histograms of the onsets' phase within the beat, and of durations in beats."""
    piece, notes = analysis.piece, analysis.notes
    phases = piece.get_beat_phases(notes.onset)
    melody = analysis.melody
    melody_phases = piece.get_beat_phases(melody.onset)
    return {
        "step": compute_histogram(phases, STEPS_PER_BEAT),
        "melody_step": compute_histogram(melody_phases, STEPS_PER_BEAT),
        "held_over_beat": compute_mean(
            (phases > 2) & (phases < 10) & (phases + notes.end - notes.onset > STEPS_PER_BEAT + 3)
        ),
        **compute_soft_histogram("beats", (notes.end - notes.onset) / STEPS_PER_BEAT, (1 / 8, 1 / 4, 1 / 2, 1, 2, 4)),
    }
