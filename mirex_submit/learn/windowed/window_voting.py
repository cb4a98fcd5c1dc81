"""From windows to clips: a clip's class is the majority vote of its windows."""

from collections.abc import Callable

import numpy as np

from mirex_submit.datatypes.features import Floats, Ints
from mirex_submit.learn.objectives.multiclass import softmax

INNER_FOLD_COUNT = 10  # folds divide clips and never windows, because the windows of one clip overlap

_MAX_BATCH_ELEMENT_COUNT = 1 << 21


def aggregate_window_votes(window_scores: Floats, offsets: Ints) -> Floats:
    """Return the (clip_count, class_count) fractions of each clip's votes. Clip i starts at window `offsets[i]`.

    Half an extra vote is divided by the mean softmax of the scores, which breaks ties and changes no majority.
    """
    votes = np.zeros(window_scores.shape)
    votes[np.arange(len(votes)), window_scores.argmax(axis=1)] = 1
    window_counts = np.diff(offsets)[:, None]
    mean_probabilities = np.add.reduceat(softmax(window_scores, 1), offsets[:-1]) / window_counts
    return np.asarray((np.add.reduceat(votes, offsets[:-1]) + mean_probabilities / 2) / (window_counts + 0.5))


def map_clip_batches(score_clips: Callable[[Ints], Floats], offsets: Ints, column_count: int) -> Floats:
    """Concatenate `score_clips` of batches of clip indices, sized so that (row_count, column_count) stays small."""
    batch_indices = offsets[:-1] * column_count // _MAX_BATCH_ELEMENT_COUNT
    batches = np.split(np.arange(len(batch_indices)), np.flatnonzero(np.diff(batch_indices)) + 1)
    return np.concatenate([score_clips(clip_indices) for clip_indices in batches])
