"""Splitting a segment into the windows that a model takes."""

import math
from typing import NamedTuple

import numpy as np

from mirex_submit.datatypes.features import Floats

_MIN_WINDOW_SECONDS = 0.1  # shorter input is padded, so that every model outputs a frame
_MAX_DROPPED_SECONDS = 0.1  # a "30 s" clip of 30.01 s should not need a second 30 s window


class Window(NamedTuple):
    samples: Floats
    # The part of the model's time axis that is pooled. The rest is padding, or is pooled in a neighboring window.
    start_fraction: float
    stop_fraction: float


def split_windows(samples: Floats, sample_rate: int, max_length: int, *, is_fixed_length: bool) -> list[Window]:
    """Return windows of one length whose pooled parts cover `samples` exactly once.

    If the model pads its input to `max_length` (`is_fixed_length`), the windows overlap instead of being shorter.
    """
    window_count = max(1, math.ceil((len(samples) - _MAX_DROPPED_SECONDS * sample_rate) / max_length))
    sample_count = min(len(samples), window_count * max_length)
    length = min(sample_count, max_length) if is_fixed_length else math.ceil(sample_count / window_count)
    padding = max(0, round(_MIN_WINDOW_SECONDS * sample_rate) - length)
    model_length = max_length if is_fixed_length else length + padding
    starts = np.arange(window_count) * (sample_count - length) // max(1, window_count - 1)
    bounds = np.arange(window_count + 1) * sample_count // window_count
    return [
        Window(
            np.pad(samples[start : start + length], (0, padding)),
            (bounds[index] - start) / model_length,
            (bounds[index + 1] - start) / model_length,
        )
        for index, start in enumerate(starts)
    ]


def split_legacy_windows(samples: Floats, sample_rate: int, max_length: int, *, is_fixed_length: bool) -> list[Window]:
    """Return the windows of LEGACY_VERSION, which may overlap or leave gaps."""
    samples = np.pad(samples, (0, max(0, sample_rate - len(samples))))
    length = min(len(samples), max_length)
    starts = np.linspace(0, len(samples) - length, max(1, round(len(samples) / max_length))).astype(int)
    return [
        Window(samples[start : start + length], 0, length / max_length if is_fixed_length else 1) for start in starts
    ]
