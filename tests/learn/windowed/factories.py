"""Synthetic clips, as windows of shallow descriptors and as n-words."""

import numpy as np

from mirex_submit.datatypes.features import FeatureBlocks, RaggedArray
from tests.learn.factories import make_training_data


def make_span_rows(occurrences, window_count):
    """Return one clip's rows from (word, first window, last window) tuples."""
    return np.array([(-1, 0, window_count - 1), *sorted(occurrences)], np.int32)


def make_window_dataset(class_sizes, *, separation=1.0, window_count=4, seed=0):
    """Return clips with all nine feature sets. The windows of one clip are nearly equal, as real ones are."""
    labels, rng = np.repeat(np.arange(len(class_sizes)), class_sizes), np.random.default_rng(seed)
    centers = np.random.default_rng(99).normal(size=(len(class_sizes), 28)) * separation
    clip_means = centers[labels] + rng.normal(size=(len(labels), 28)) / 2
    windows = [np.exp(mean + rng.normal(size=(window_count, 28)) / 50).astype(np.float32) for mean in clip_means]
    class_word_count = 4 if separation else 0
    texts = [[*rng.integers(200, size=6), *(200 + 4 * label + np.arange(class_word_count))] for label in labels]
    spans = [make_span_rows([(word, 0, window_count - 1) for word in text], window_count) for text in texts]
    blocks = {f"shallow{bars}/windows": RaggedArray.from_arrays(windows) for bars in (30, 60, 90)}
    blocks |= {
        f"words{length}-{bars}/spans": RaggedArray.from_arrays(spans) for length in (2, 3) for bars in (30, 60, 90)
    }
    return make_training_data(FeatureBlocks(len(labels), {}, blocks), labels)
