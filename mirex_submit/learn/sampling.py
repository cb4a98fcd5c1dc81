"""Random subsets of clips."""

import numpy as np

from mirex_submit.datatypes.features import Ints


def subsample_indices(indices: Ints, max_count: int, *, seed: int) -> Ints:
    """Return at most `max_count` of the sorted `indices`, sampled without replacement and sorted."""
    if len(indices) <= max_count:
        return indices
    return np.sort(np.random.default_rng(seed).choice(indices, max_count, replace=False))
