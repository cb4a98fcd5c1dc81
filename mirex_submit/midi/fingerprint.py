"""A unit vector that duplicates of a piece share, in any key, tempo, resolution and track order.

It samples the magnitude of the notes' Fourier transform over time and pitch. That is invariant to a shift along either
axis, and the temporal frequencies are too low for quantization to matter. Models store these values.
"""

from math import isqrt

import numpy as np

from mirex_submit.datatypes.features import FINGERPRINT_SIZE, Floats
from mirex_submit.midi.key import center_and_normalize
from mirex_submit.midi.piece import Piece

_FREQUENCY_COUNT = isqrt(FINGERPRINT_SIZE)  # per axis
_CYCLES_PER_PIECE = 5.3 + 2.17 * np.arange(_FREQUENCY_COUNT)  # not integers, which pieces of one form would share
_CYCLES_PER_SEMITONE = (np.arange(_FREQUENCY_COUNT) + 0.5) / _FREQUENCY_COUNT
_PITCH_BASIS = np.exp(2j * np.pi * np.outer(np.arange(128), _CYCLES_PER_SEMITONE)).astype(np.complex64)


def compute_fingerprint(piece: Piece) -> Floats:
    """Return a (FINGERPRINT_SIZE,) unit vector, or zeros for a piece too short to identify, such as one chord."""
    notes = piece.notes if len(piece.notes) else piece.drums
    duration = np.sqrt(12) * notes.onset.std()  # of a uniform distribution: robust to a single stray note
    times = (notes.onset - notes.onset.mean()) / max(duration, 1)
    angles = np.outer(2 * np.pi * _CYCLES_PER_PIECE, times).astype(np.float32)
    basis = _PITCH_BASIS[notes.pitch].view(np.float32)
    spectrum = (np.cos(angles) @ basis).view(np.complex64) + 1j * (np.sin(angles) @ basis).view(np.complex64)
    # Row means follow the form and column means the scale, which different pieces have in common.
    residuals = np.sqrt(np.abs(spectrum).astype(float) / len(notes))
    residuals -= residuals.mean(axis=0)
    residuals -= residuals.mean(axis=1, keepdims=True)
    if np.abs(residuals).max() < 1e-3:
        return np.zeros(FINGERPRINT_SIZE, np.float32)
    return center_and_normalize(center_and_normalize(center_and_normalize(residuals).T).ravel()).astype(np.float32)
