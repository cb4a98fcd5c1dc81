"""Views of texture and performance: register, voicing, ensemble, dynamics and articulation."""

import numpy as np

from mirex_submit.midi.arrays import sort_unique
from mirex_submit.midi.views.analysis import ScoreAnalysis
from mirex_submit.midi.views.statistics import (
    NamedFeatures,
    compute_correlation,
    compute_entropy,
    compute_histogram,
    compute_mean,
    compute_moments,
    compute_soft_histogram,
    summarize_distribution,
)


def extract_register_features(analysis: ScoreAnalysis) -> NamedFeatures:
    """Return the distributions of pitch and of the range between the outer voices, in semitones."""
    return (
        summarize_distribution("pitch", analysis.notes.pitch)
        | summarize_distribution("lowest", analysis.bass_pitch)
        | summarize_distribution("highest", analysis.top_pitch)
        | summarize_distribution("span", analysis.top_pitch - analysis.bass_pitch)
        | compute_soft_histogram("pitch", analysis.notes.pitch, range(30, 97, 6))
    )


def extract_voicing_features(analysis: ScoreAnalysis) -> NamedFeatures:
    """Return the polyphony, the spacing of chords, and the relative motion of the outer voices."""
    onset_keys = sort_unique(analysis.group_indices * 256 + analysis.notes.pitch)
    spacing = np.diff(onset_keys)
    spacing = spacing[spacing < 128]
    voice_counts = analysis.piano_roll.sum(axis=1, dtype=np.int16)
    note_counts = np.bincount(onset_keys // 256)
    top_motion, bass_motion = np.sign(np.diff(analysis.top_pitch)), np.sign(np.diff(analysis.bass_pitch))
    return {
        "struck_less_one": compute_histogram(note_counts - 1, 7),
        "sounding_less_one": compute_histogram(voice_counts - 1, 9, analysis.group_weights),
        "spacing": compute_histogram(spacing, 20)[1:],
        "doubled": 1 - len(onset_keys) / len(analysis.notes),
        "outer_motion": compute_histogram(3 * top_motion + bass_motion + 4, 9),
        "octaves": compute_mean((analysis.piano_roll[:, 12:] & analysis.piano_roll[:, :-12]).any(axis=1)),
        **compute_moments("sounding", voice_counts, analysis.group_weights),
        **compute_moments("struck", note_counts),
        "struck_change": compute_mean(np.abs(np.diff(note_counts))),
        "top_is_struck": compute_mean(analysis.group_max_pitch == analysis.top_pitch),
        "bass_is_struck": compute_mean(analysis.group_min_pitch == analysis.bass_pitch),
    }


def extract_ensemble_features(analysis: ScoreAnalysis) -> NamedFeatures:
    """Return the distribution of the notes over the parts, regardless of their programs."""
    notes = analysis.notes
    counts = np.bincount(notes.part)
    parts = np.flatnonzero(counts)
    note_counts = counts[parts]
    mean_pitch = np.bincount(notes.part, notes.pitch)[parts] / note_counts
    monophony = np.bincount(analysis.skyline.part)[parts] / note_counts
    part_counts = np.bincount(sort_unique(analysis.group_indices * len(counts) + notes.part) // len(counts))
    return {
        "log_parts": np.log2(len(parts)),
        "part_entropy": compute_entropy(note_counts),
        "largest_share": note_counts.max() / len(notes),
        "single": len(analysis.skyline) / len(notes),
        "least_single": monophony.min(),
        "most_single": monophony.max(),
        **{
            f"{name}_part_{statistic}": values[index]
            for name, index in (("top", mean_pitch.argmax()), ("bottom", mean_pitch.argmin()))
            for statistic, values in (("pitch", mean_pitch), ("single", monophony), ("share", note_counts / len(notes)))
        },
        "log_parts_together": np.log2(part_counts.mean()),
        "share_together": part_counts.mean() / len(parts),
        "together_less_one": compute_histogram(part_counts - 1, 5),
    }


def extract_dynamics_features(analysis: ScoreAnalysis) -> NamedFeatures:
    """Return the distribution of velocity, and its changes between onset groups and between phrases."""
    velocity, pitch = analysis.notes.velocity, analysis.notes.pitch
    max_velocity = np.maximum.reduceat(velocity, analysis.group_offsets)
    counts = np.bincount(analysis.phrase_indices)
    phrase_velocity = np.bincount(analysis.phrase_indices, velocity)[counts > 0] / counts[counts > 0]
    is_high = pitch >= compute_mean(pitch)
    return {
        **summarize_distribution("velocity", velocity),
        **summarize_distribution("loudest", max_velocity),
        **compute_moments("high", velocity[is_high]),
        **compute_moments("low", velocity[~is_high]),
        **compute_moments("held", velocity, analysis.note_weights),
        **compute_moments("stroke_change", np.abs(np.diff(max_velocity))),
        **compute_moments("phrase_change", np.abs(np.diff(phrase_velocity))),
        "phrase_deviation": phrase_velocity.std(),
        "with_pitch": compute_correlation(velocity, pitch),
        "with_length": compute_correlation(velocity, np.log(analysis.duration_seconds)),
        "with_time": compute_correlation(velocity, analysis.onset_seconds),
        "with_chord_size": compute_correlation(max_velocity, analysis.group_sizes),
        "with_next": compute_correlation(max_velocity[1:], max_velocity[:-1]),
    }


def extract_articulation_features(analysis: ScoreAnalysis) -> NamedFeatures:
    """Return note durations, in seconds and relative to the inter-onset interval."""
    log_duration = np.log2(analysis.duration_seconds)
    log_legato_ratio = np.log2(analysis.duration_seconds / analysis.group_weights[analysis.group_indices])
    is_high = analysis.notes.pitch >= compute_mean(analysis.notes.pitch)
    rest_seconds = (
        analysis.group_seconds[1:]
        - np.maximum.accumulate(analysis.onset_seconds + analysis.duration_seconds)[analysis.group_offsets[1:] - 1]
    )
    melody = analysis.melody
    return {
        **summarize_distribution("log_seconds", log_duration),
        **summarize_distribution("log_to_next", log_legato_ratio),
        **compute_moments("high_log_seconds", log_duration[is_high]),
        **compute_moments("low_log_seconds", log_duration[~is_high]),
        **compute_soft_histogram("seconds", analysis.duration_seconds, 2.0 ** np.arange(-4, 3)),
        **compute_moments("melody_filled", (melody.end - melody.onset)[:-1] / np.diff(melody.onset)),
        "silence": np.sqrt(np.clip(rest_seconds, 0, 2).sum() / analysis.group_weights.sum()),
        "length_with_pitch": compute_correlation(log_duration, analysis.notes.pitch),
        "pedalled": analysis.piece.sustain_fraction,
    }
