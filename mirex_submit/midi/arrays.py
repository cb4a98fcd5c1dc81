"""Operations on sorted integer arrays."""

import numpy as np

from mirex_submit.datatypes.features import Ints


def find_run_ends(*keys: Ints) -> Ints:
    """Return the last index of each run of consecutive rows that are equal in all `keys`."""
    is_last = np.zeros(len(keys[0]), bool)
    is_last[-1:] = True
    for key in keys:
        is_last[:-1] |= key[1:] != key[:-1]
    return np.flatnonzero(is_last)


def sort_unique(values: Ints) -> Ints:
    """Return the sorted distinct values. `np.unique` hashes them, which is slower when most are distinct."""
    sorted_values = np.sort(values, axis=None)
    return sorted_values[find_run_ends(sorted_values)]
