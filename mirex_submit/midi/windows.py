"""Sliding windows of whole bars, with a hop of one bar, from the melody's first bar to its last."""

from typing import NamedTuple

import numpy as np

from mirex_submit.datatypes.features import Ints


class Windows(NamedTuple):
    """Window i contains the notes `start[i]:stop[i]`."""

    start: Ints
    stop: Ints


def build_windows(bar_indices: Ints, window_length: int) -> Windows:
    """Return the non-empty windows of `window_length` bars, given each note's bar.

    A melody that is shorter than `window_length`, or empty, has one window.
    """
    if not len(bar_indices):
        return Windows(np.zeros(1, np.int64), np.zeros(1, np.int64))
    first_bars = np.arange(bar_indices[0], max(bar_indices[0], bar_indices[-1] - window_length + 1) + 1)
    start, stop = np.searchsorted(bar_indices, first_bars), np.searchsorted(bar_indices, first_bars + window_length)
    return Windows(start[start < stop], stop[start < stop])
