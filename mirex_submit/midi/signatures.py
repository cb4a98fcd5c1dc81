"""The codes and profile of a MIDI file. model_selection/signatures.py defines the blocks."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from mirex_submit.datatypes.features import Floats, Ints
from mirex_submit.midi.piece import Piece
from mirex_submit.model_selection.signatures import (
    CODE_BIT_COUNT,
    CODE_FRAME_RATE,
    CODES,
    PROFILE,
    build_sign_matrix,
    encode_frames,
    pack_profile,
)

_MAX_CODED_SECONDS = 3600
_MIN_NOTE_COUNT = 16
_TIME_BIN_COUNT, _TIME_BINS_PER_OCTAVE, _MIN_TIME_SECONDS = 40, 5, 0.02
_HISTOGRAM_SIZES = (128, 12, 16, 32, _TIME_BIN_COUNT, _TIME_BIN_COUNT, 16)


def compute_signature_blocks(piece: Piece) -> dict[str, NDArray[Any]]:
    """Return the blocks of the pitched notes. With too few notes they are zeros, which match nothing."""
    notes = piece.notes
    if len(notes) < _MIN_NOTE_COUNT:
        return {CODES: np.zeros((0, 1), np.uint32), PROFILE: pack_profile(np.zeros((2, sum(_HISTOGRAM_SIZES))))}
    onsets_seconds = piece.tempo_map.to_seconds(notes.onset)
    # Each note's bin in every histogram of _HISTOGRAM_SIZES.
    bins = [
        notes.pitch,
        notes.pitch % 12,
        notes.velocity // 8,
        piece.programs[notes.part] // 4,
        _quantize_time(np.diff(onsets_seconds, append=onsets_seconds[-1])),
        _quantize_time(piece.tempo_map.to_seconds(notes.end) - onsets_seconds),
        np.minimum(np.abs(np.diff(notes.pitch.astype(np.int64), prepend=0)), 15),
    ]
    columns = np.column_stack(bins) + np.cumsum([0, *_HISTOGRAM_SIZES[:-1]])
    halves = [
        np.sqrt(np.bincount(half.ravel(), minlength=sum(_HISTOGRAM_SIZES)) / len(half))
        for half in np.array_split(columns, 2)
    ]
    return {CODES: _encode_onsets(onsets_seconds, notes.pitch)[:, None], PROFILE: pack_profile(halves)}


def _quantize_time(seconds: Floats) -> Ints:
    octaves = np.log2(np.maximum(seconds / _MIN_TIME_SECONDS, 1))
    return np.asarray(np.minimum(_TIME_BINS_PER_OCTAVE * octaves, _TIME_BIN_COUNT - 1), np.int64)


def _encode_onsets(onsets_seconds: Floats, pitches: Ints) -> Ints:
    """Return the codes of the piano roll of onsets."""
    frames = ((onsets_seconds - onsets_seconds[0]) * CODE_FRAME_RATE).astype(np.int64)
    frames = frames[frames < _MAX_CODED_SECONDS * CODE_FRAME_RATE]
    piano_roll = np.zeros((128, frames[-1] + 1), np.float32)
    piano_roll[pitches[: len(frames)], frames] = 1
    return encode_frames(build_sign_matrix(b"codes", CODE_BIT_COUNT, 128) @ piano_roll)
