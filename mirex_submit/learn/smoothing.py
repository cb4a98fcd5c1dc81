"""Turns the outputs for a file's overlapping windows into a timeline."""

import numpy as np

from mirex_submit.datatypes.features import Floats, Ints

_STAY_PROBABILITY = 0.8  # per hop; higher values merge adjacent tracks whose classes are uncertain
_MIN_PROBABILITY = 1e-3  # so that no single window can force a change
_SMOOTHING_WINDOW_COUNT = 3


def compute_boundaries(intervals: Floats) -> Floats:
    """Return (window_count + 1,) times that give each instant to the window with the nearest center."""
    centers = intervals.mean(axis=1)
    return np.concatenate([intervals[:1, 0], (centers[1:] + centers[:-1]) / 2, intervals[-1:, 1]])


def decode_class_runs(probabilities: Floats) -> tuple[Ints, Ints]:
    """Return the class of each run of windows on the Viterbi path, and the (run_count + 1,) window offsets."""
    from librosa import sequence

    floored = probabilities.astype(np.float64) + _MIN_PROBABILITY
    transition = sequence.transition_loop(probabilities.shape[1], _STAY_PROBABILITY)
    path = sequence.viterbi_discriminative((floored / floored.sum(axis=1, keepdims=True)).T, transition).astype(int)
    starts = np.flatnonzero(np.diff(path, prepend=-1))
    return path[starts], np.append(starts, len(path))


def smooth_outputs(outputs: Floats) -> Floats:
    """Return the moving average over time of (window_count, output_count) values."""
    from scipy.ndimage import uniform_filter1d

    smoothed: Floats = uniform_filter1d(outputs, _SMOOTHING_WINDOW_COUNT, axis=0, mode="nearest")
    return smoothed
