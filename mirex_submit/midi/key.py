"""Key estimation for each section: the key signature if the notes support it, and otherwise the best-fitting key.

Keys are numbered 0 to 11 for C major to B major, and 12 to 23 for C minor to B minor.
"""

import numpy as np

from mirex_submit.datatypes.features import Floats, Ints
from mirex_submit.midi.piece import STEPS_PER_BEAT, Piece

# Krumhansl and Kessler's ratings. They are averaged with the scale, which makes errors of a fifth rarer.
_PROBE_TONE_RATINGS = np.array(
    [
        [6.35, 2.23, 3.48, 2.33, 4.38, 4.09, 2.52, 5.19, 2.39, 3.66, 2.29, 2.88],
        [6.33, 2.68, 3.52, 5.38, 2.60, 3.53, 2.54, 4.75, 3.98, 2.69, 3.34, 3.17],
    ]
)
_SCALES = np.array([[1, 0, 1, 0, 1, 1, 0, 1, 0, 1, 0, 1], [1, 0, 1, 1, 0, 1, 0, 1, 1, 0, 0.5, 0.5]])
_SIGNATURE_BONUS = 0.1  # added to the correlation of the signature's key


def center_and_normalize(rows: Floats) -> Floats:
    """Return rows with mean 0 and L2 norm 1 (zeros for a constant row), whose dot products are correlations."""
    rows = rows - rows.sum(axis=-1, keepdims=True) / rows.shape[-1]
    return np.asarray(rows / np.maximum(np.sqrt(np.vecdot(rows, rows))[..., None], 1e-9))


def transpose_to_all_roots(templates: Floats) -> Floats:
    """Return (template_count * 12, 12): each chroma template on C, on C sharp, and so on."""
    return np.array([np.roll(template, root) for template in templates for root in range(12)])


_KEY_PROFILES = center_and_normalize(
    transpose_to_all_roots(center_and_normalize(_PROBE_TONE_RATINGS) + center_and_normalize(_SCALES))
)


def correlate_key_profiles(chroma: Floats) -> Floats:
    """Return the (..., 24) correlations of (..., 12) chroma with every key."""
    return center_and_normalize(chroma) @ _KEY_PROFILES.T


def estimate_keys(piece: Piece, steps: Ints) -> Ints:
    """Return the key at each of `steps`, which are onsets of pitched notes. Each signature change starts a section."""
    notes, signatures = piece.notes, piece.key_signatures
    declared_keys = (7 * signatures.sharp_count + 9 * signatures.is_minor) % 12 + 12 * signatures.is_minor
    change_indices = np.flatnonzero(np.diff(declared_keys, prepend=-1))
    section_starts = signatures.step[change_indices]
    sections, note_rows = np.unique(np.searchsorted(section_starts, notes.onset, side="right"), return_inverse=True)
    weights = np.minimum(notes.end - notes.onset, 4 * STEPS_PER_BEAT)
    chroma = np.bincount(note_rows * 12 + notes.pitch % 12, weights, 12 * len(sections))
    correlations = correlate_key_profiles(chroma.reshape(-1, 12).astype(float))
    rows = np.flatnonzero(sections)  # section 0 precedes the first signature
    keys = declared_keys[change_indices][sections[rows] - 1]
    correlations[rows, keys] += _SIGNATURE_BONUS
    # Many files declare a minor key as its relative major.
    correlations[rows, np.where(keys < 12, (keys + 9) % 12 + 12, (keys + 3) % 12)] += _SIGNATURE_BONUS / 2
    step_rows = np.searchsorted(sections, np.searchsorted(section_starts, steps, side="right"))
    return np.asarray(correlations.argmax(axis=1)[step_rows])
