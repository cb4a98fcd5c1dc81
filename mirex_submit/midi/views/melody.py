"""Views of monophonic lines: the pitch intervals of the melody and of every part, and their repetition."""

import numpy as np

from mirex_submit.midi.piece import Notes
from mirex_submit.midi.views.analysis import ScoreAnalysis
from mirex_submit.midi.views.statistics import NamedFeatures, compute_histogram, compute_mean, compute_moments

_MOTION_NAMES = ("leap_down", "skip_down", "step_down", "repeat", "step_up", "skip_up", "leap_up")
_MOTION_PAIR_NAMES = tuple(f"{first}_then_{second}" for first in _MOTION_NAMES for second in _MOTION_NAMES)
_INTERVAL_BIN_EDGES = (0, 1, 2, 3, 5, 8, 12, 13)  # lower edges, in semitones


def _extract_interval_features(line: Notes) -> NamedFeatures:
    intervals, is_same_part = np.diff(line.pitch), np.diff(line.part) == 0
    is_pair = is_same_part[:-1] & is_same_part[1:]
    motions = np.searchsorted([-4, -2, 0, 1, 3, 5], intervals, side="right")
    histogram = compute_histogram(np.clip(intervals[is_same_part], -13, 13) + 13, 27)
    return {
        "up": histogram[13:],
        "down_less_one": histogram[12::-1],
        **dict(
            zip(
                _MOTION_PAIR_NAMES,
                compute_histogram((motions[:-1] * len(_MOTION_NAMES) + motions[1:])[is_pair], len(_MOTION_PAIR_NAMES)),
                strict=True,
            )
        ),
        "returns": compute_mean(((intervals[1:] == -intervals[:-1]) & (intervals[1:] != 0))[is_pair]),
        **compute_moments("size", np.minimum(np.abs(intervals[is_same_part]), 24)),
    }


def extract_melody_interval_features(analysis: ScoreAnalysis) -> NamedFeatures:
    """Return histograms of the melody's intervals and of pairs of consecutive intervals."""
    return _extract_interval_features(analysis.melody)


def extract_part_interval_features(analysis: ScoreAnalysis) -> NamedFeatures:
    """Return the same histograms for the skylines of all parts."""
    return _extract_interval_features(analysis.skyline)


def extract_figuration_features(analysis: ScoreAnalysis) -> NamedFeatures:
    """Return histograms of interval size by speed, by register, and in the outer voices."""
    skyline = analysis.skyline
    is_same_part = np.diff(skyline.part) == 0
    interval_bins = np.searchsorted(_INTERVAL_BIN_EDGES, np.abs(np.diff(skyline.pitch))[is_same_part], side="right") - 1
    speed_bins = np.searchsorted(
        (0.14, 0.28, 0.56), np.diff(analysis.piece.tempo_map.to_seconds(skyline.onset))[is_same_part]
    )
    register_bins = np.searchsorted((55, 69), skyline.pitch[1:][is_same_part])
    features: NamedFeatures = {}
    for bins, names in (speed_bins, ("rapid", "quick", "moderate", "slow")), (register_bins, ("low", "middle", "high")):
        column_names = [f"{name}_from_{min_interval}" for name in names for min_interval in _INTERVAL_BIN_EDGES]
        features |= dict(
            zip(
                column_names,
                compute_histogram(bins * len(_INTERVAL_BIN_EDGES) + interval_bins, len(column_names)),
                strict=True,
            )
        )
    bass_intervals = np.diff(analysis.group_min_pitch[analysis.group_min_pitch == analysis.bass_pitch])
    top_intervals = np.diff(analysis.group_max_pitch[analysis.group_max_pitch == analysis.top_pitch])
    return features | {
        "bass": compute_histogram(np.abs(bass_intervals), 14),
        "top": compute_histogram(np.abs(top_intervals), 14),
    }


def extract_repetition_features(analysis: ScoreAnalysis) -> NamedFeatures:
    """Return how often an onset group's highest pitch, lowest pitch or interval recurs at each lag."""
    features = {}
    intervals = np.diff(analysis.group_max_pitch)
    for lag in 1, 2, 3, 4, 6, 8, 12, 16:
        for name, line in ("top", analysis.group_max_pitch), ("bottom", analysis.group_min_pitch), ("move", intervals):
            features[f"same_{name}_{lag}_apart"] = compute_mean(line[lag:] == line[:-lag]) ** 0.5
    return features
