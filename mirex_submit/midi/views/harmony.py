"""Views of pitch classes: tonality, chords and progressions. All are invariant to transposition."""

from functools import reduce

import numpy as np

from mirex_submit.datatypes.features import Floats, Ints
from mirex_submit.midi.key import center_and_normalize, correlate_key_profiles, transpose_to_all_roots
from mirex_submit.midi.views.analysis import ScoreAnalysis
from mirex_submit.midi.views.statistics import (
    NamedFeatures,
    compute_entropy,
    compute_histogram,
    compute_mean,
    compute_moments,
    normalize_hellinger,
)

_CHORD_INTERVALS = {
    "major": (0, 4, 7),
    "minor": (0, 3, 7),
    "diminished": (0, 3, 6),
    "augmented": (0, 4, 8),
    "suspended": (0, 5, 7),
    "dominant_seventh": (0, 4, 7, 10),
    "major_seventh": (0, 4, 7, 11),
    "minor_seventh": (0, 3, 7, 10),
    "half_diminished": (0, 3, 6, 10),
    "diminished_seventh": (0, 3, 6, 9),
    "major_add_nine": (0, 2, 4, 7),
    "minor_add_nine": (0, 2, 3, 7),
    "fifth": (0, 7),
}
_CHORD_TEMPLATES = center_and_normalize(
    transpose_to_all_roots(np.array([np.isin(np.arange(12), chord) for chord in _CHORD_INTERVALS.values()], float))
)
# Ties go to the simpler chord type, instead of being decided by rounding error.
_TIE_BREAK_PENALTIES = 1e-9 * np.arange(len(_CHORD_TEMPLATES))
_DFT_MATRIX = np.exp(-2j * np.pi * np.outer(np.arange(12), np.arange(12)) / 12)
_ROTATIONS = (np.arange(12)[:, None] + np.arange(12)) % 12  # row r: the pitch classes upwards from r


def _compute_bass_chroma(analysis: ScoreAnalysis) -> Floats:
    return np.bincount(analysis.bass_pitch % 12, analysis.group_weights, 12).astype(float)


def _select_best_keys(correlations: Floats, analysis: ScoreAnalysis) -> Ints:
    """Return the argmax of (window_count, 24) correlations. The piece's key breaks ties, or they would favor C."""
    return np.asarray((correlations + 1e-6 * analysis.key_correlations).argmax(axis=1))


def _estimate_triads(analysis: ScoreAnalysis) -> Ints:
    """Return the best-fitting triad of each 1 s window, numbered like keys."""
    return _select_best_keys(center_and_normalize(analysis.chromagrams[1]) @ _CHORD_TEMPLATES[:24].T, analysis)


def extract_tonality_features(analysis: ScoreAnalysis) -> NamedFeatures:
    """Return mode, key clarity and the rate of key changes, for the piece and for windows of 1, 4 and 12 s."""
    bass_correlations = correlate_key_profiles(_compute_bass_chroma(analysis))
    features: NamedFeatures = {"pitch_class_entropy": compute_entropy(analysis.total_chroma)}
    for name, correlations in (
        ("whole", analysis.key_correlations),
        ("bass", bass_correlations),
        ("both", bass_correlations + analysis.key_correlations),
    ):
        features |= {
            f"{name}_clarity": correlations.max(),
            f"{name}_majorness": correlations[:12].max() - correlations[12:].max(),
        }
    for seconds in 1, 4, 12:
        correlations = correlate_key_profiles(analysis.chromagrams[seconds])
        keys = _select_best_keys(correlations, analysis)
        features |= compute_moments(f"{seconds}s_clarity", correlations.max(axis=1))
        features |= compute_moments(
            f"{seconds}s_majorness", correlations[:, :12].max(axis=1) - correlations[:, 12:].max(axis=1)
        )
        features[f"{seconds}s_major_share"] = compute_mean(keys < 12)
        features[f"{seconds}s_key_changes"] = compute_mean(keys[1:] != keys[:-1])
        features[f"{seconds}s_home_key_fit"] = compute_mean(correlations[:, analysis.key_correlations.argmax()])
    return features


def extract_scale_degree_features(analysis: ScoreAnalysis) -> NamedFeatures:
    """Return scale degree histograms of all notes, the bass, the top voice and the roots of triads."""
    # Degrees count from the relative major's tonic, whose estimate is robust to confusing major and minor.
    major_rotation = _ROTATIONS[(analysis.key_correlations[:12] + np.roll(analysis.key_correlations[12:], 3)).argmax()]
    bass_chroma = _compute_bass_chroma(analysis)
    tonic_rotation = _ROTATIONS[(analysis.key_correlations + correlate_key_profiles(bass_chroma)).argmax() % 12]
    triad_histogram = compute_histogram(_estimate_triads(analysis), 24)
    is_low = analysis.notes.pitch <= np.sort(analysis.notes.pitch)[len(analysis.notes) // 6]
    return {
        "all": normalize_hellinger(analysis.total_chroma)[major_rotation],
        "bass": normalize_hellinger(bass_chroma)[major_rotation],
        "deep": compute_histogram(analysis.notes.pitch[is_low] % 12, 12, analysis.note_weights[is_low])[major_rotation],
        "top": compute_histogram(analysis.top_pitch % 12, 12, analysis.group_weights)[major_rotation],
        "major_triad": triad_histogram[major_rotation],
        "minor_triad": triad_histogram[12 + major_rotation],
        "over_tonic": normalize_hellinger(analysis.total_chroma)[tonic_rotation],
    }


def extract_chord_features(analysis: ScoreAnalysis) -> NamedFeatures:
    """Return histograms of vertical intervals at onset groups, and of chord types in windows of 0.5 and 2 s."""
    is_present = reduce(np.logical_or, np.hsplit(analysis.piano_roll, analysis.piano_roll.shape[1] // 12))
    weighted_chroma = is_present * analysis.group_weights[:, None]
    bass_intervals = np.take_along_axis(weighted_chroma, _ROTATIONS[analysis.bass_pitch % 12], axis=1).sum(axis=0)
    pair_intervals = np.take_along_axis(weighted_chroma.T @ is_present, _ROTATIONS, axis=1).sum(axis=0)
    features: NamedFeatures = {
        "over_bass": normalize_hellinger(bass_intervals),
        "interval_class": normalize_hellinger(pair_intervals[:7]),
        "top_over_bass": compute_histogram((analysis.top_pitch - analysis.bass_pitch) % 12, 12, analysis.group_weights),
        "pitch_classes_less_one": compute_histogram(is_present.sum(axis=1) - 1, 7, analysis.group_weights),
    }
    for seconds in 0.5, 2:
        correlations = center_and_normalize(np.sqrt(analysis.chromagrams[seconds])) @ _CHORD_TEMPLATES.T
        chord_types = (correlations - _TIE_BREAK_PENALTIES).argmax(axis=1) // 12
        features |= {
            f"{seconds}s_{name}": value
            for name, value in zip(_CHORD_INTERVALS, compute_histogram(chord_types, len(_CHORD_INTERVALS)), strict=True)
        }
    return features


def extract_chroma_dft_features(analysis: ScoreAnalysis) -> NamedFeatures:
    """Return chroma DFT coefficients 1 to 6: 3 responds to triads, 5 to the diatonic scale and 6 to whole tones."""
    features: NamedFeatures = {
        "whole_strength": np.abs(analysis.total_chroma @ _DFT_MATRIX[:, 1:7]) / analysis.total_chroma.sum()
    }
    for seconds in 0.5, 2, 6:
        coefficients = analysis.chromagrams[seconds] @ _DFT_MATRIX
        magnitudes = np.abs(coefficients[:, 1:7])
        features[f"{seconds}s_strength"] = magnitudes.mean(axis=0)
        features[f"{seconds}s_strength_deviation"] = magnitudes.std(axis=0)
        changes = np.abs(coefficients[2:, 1:7] - coefficients[:-2, 1:7])
        features[f"{seconds}s_change"] = changes.sum(axis=0) / max(len(changes), 1)
        # The bispectrum is invariant to transposition, and distinguishes a chord from its inversion.
        for first, second in (1, 3), (1, 4), (2, 2), (2, 3), (3, 4):
            product = (coefficients[:, first] * coefficients[:, second] * coefficients[:, 12 - first - second]).mean()
            features[f"{seconds}s_phase_{first}_{second}_real"] = np.cbrt(product.real)
            features[f"{seconds}s_phase_{first}_{second}_imaginary"] = np.cbrt(product.imag)
    return features


def extract_progression_features(analysis: ScoreAnalysis) -> NamedFeatures:
    """Return histograms of the root motion between triads, and of the bass motion."""
    triads = _estimate_triads(analysis)
    change_indices = np.flatnonzero(triads[1:] != triads[:-1])
    previous_triads, next_triads = triads[change_indices], triads[change_indices + 1]
    histograms = compute_histogram(
        (previous_triads // 12 * 2 + next_triads // 12) * 12 + (next_triads - previous_triads) % 12, 48
    ).reshape(4, 12)
    names = ("major_to_major", "major_to_minor", "minor_to_major", "minor_to_minor")
    bass_intervals = np.diff(analysis.bass_pitch) % 12
    return dict(zip(names, histograms, strict=True)) | {
        "change_rate": len(change_indices) / len(triads),
        "bass_move": compute_histogram(bass_intervals[bass_intervals > 0] - 1, 11),
    }
