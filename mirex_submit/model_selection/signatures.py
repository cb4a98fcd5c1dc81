"""The blocks of the "fingerprint" feature set by which excerpts are detected, in the form that audio and MIDI share.

CODES    (code_count, 1) uint32: a sub-fingerprint per 93 ms, or 0 where nothing changes. Models store them.
PROFILE  (2 * column_count,) float16: the mean of the statistics of the clip's two halves, then half their difference.
EDGES    (2 * column_count,) int8: the spectral fine structure of the first and the last 46 ms. Audio only.
"""

from collections.abc import Sequence
from functools import cache
from hashlib import shake_128

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from mirex_submit.datatypes.features import Floats, Ints

CODES, PROFILE, EDGES = "fingerprint/codes", "fingerprint/profile", "fingerprint/edges"
CODE_BIT_COUNT = 32
CODE_FRAME_RATE = 22050 / 1024  # of the input of `encode_frames`
FRAMES_PER_CODE = 2
EDGE_NORM = 127

# A band-pass filter over 0.74 s. It is slow enough that a shift by half a code flips few bits.
_TEMPORAL_FILTER = np.sin(np.linspace(-np.pi, np.pi, 18)[1:-1]).astype(np.float32)
_MIN_RELATIVE_CHANGE = 0.02


def encode_frames(projections: Floats) -> Ints:
    """Return the signs of the changes in (CODE_BIT_COUNT, frame_count) random projections, as uint32 codes."""
    if projections.shape[1] < len(_TEMPORAL_FILTER):
        return np.zeros(0, np.uint32)
    windows = sliding_window_view(projections, len(_TEMPORAL_FILTER), axis=1)[:, ::FRAMES_PER_CODE]
    changes = np.einsum("bcw,w->cb", windows, _TEMPORAL_FILTER, order="C")
    codes = np.packbits(changes > 0, axis=1).view("<u4")[:, 0]
    is_changing = np.abs(changes).mean(axis=1) > _MIN_RELATIVE_CHANGE * np.abs(projections).mean()
    return np.where(is_changing, codes, 0).astype(np.uint32)


def pack_profile(halves: Sequence[Floats] | Floats) -> Floats:
    """Return the PROFILE block from the statistics of the first and the second half."""
    first, second = halves
    return np.asarray(np.concatenate([first + second, first - second]) / 2, np.float16)


@cache
def build_sign_matrix(seed: bytes, *shape: int) -> Floats:
    """Return a random array of 1 and -1. A hash, unlike numpy's generators, is the same in every version."""
    noise = np.frombuffer(shake_128(seed).digest(int(np.prod(shape))), np.int8)
    return np.where(noise < 0, np.float32(-1), np.float32(1)).reshape(shape)
