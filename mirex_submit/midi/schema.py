"""The names of the MIDI blocks and of their columns. This module does not import symusic."""

from functools import cache

import numpy as np

from mirex_submit.datatypes.features import FINGERPRINT, FINGERPRINT_SIZE, get_feature_set
from mirex_submit.datatypes.midi_feature_sets import WINDOWED_FEATURE_SETS
from mirex_submit.midi.piece import KeySignatures, Notes, Piece, TempoMap
from mirex_submit.midi.views.registry import VIEWS, extract_named_features

VERSION = 1  # stored in models: increment it when the definition of a feature changes
DECODER_VERSION = 2  # part of the cache key: increment it when some file decodes to different notes

BLOCK_DESCRIPTIONS = {
    "score/tonality": "Major or minor mode, key clarity and the rate of key changes",
    "score/degrees": "Use of each scale degree by all notes, the bass, the top voice and chord roots",
    "score/chords": "Vertical intervals and 13 chord types",
    "score/colour": "Fourier coefficients of the chroma: triadic, diatonic and whole-tone content",
    "score/progressions": "Root motion between triads, and bass motion",
    "score/register": "Distribution of pitch, and the range between the outer voices",
    "score/voicing": "Polyphony, chord spacing and the motion of the outer voices",
    "score/ensemble": "Distribution of the notes over the parts",
    "score/dynamics": "Note velocities and their changes",
    "score/articulation": "Note durations, rests and the sustain pedal",
    "score/pace": "Notes per second, and inter-onset intervals in seconds",
    "score/rhythm": "Ratios of consecutive inter-onset intervals",
    "score/metre": "Onset positions within the beat, and durations in beats",
    "score/melody": "Pitch intervals of the melody, singly and in pairs",
    "score/parts": "Pitch intervals of every part's top voice, singly and in pairs",
    "score/figures": "Interval sizes by speed and register",
    "score/repetition": "Recurrence of pitches and intervals at short lags",
    "score/instruments": "General MIDI instrument groups and drum types",
}

SHALLOW_COLUMN_NAMES = (
    "notes",
    "significant_silences",
    "non_significant_silences",
    *(
        f"{quantity}_{statistic}"
        for quantity in ("pitch", "duration", "silence", "inter_onset", "interval")
        for statistic in ("range", "relative_average", "deviation", "normality")
    ),
    *(f"non_diatonic_{statistic}" for statistic in ("notes", "average", "deviation", "normality")),
    "syncopations",
)
_NGRAM_COLUMN_NAMES = ("word", "first_window", "last_window")


def get_block_names(feature_set: str) -> tuple[str, ...]:
    """Return the names of the feature set's blocks that have one row per clip."""
    return tuple(block_name for block_name in VIEWS if get_feature_set(block_name) == feature_set)


def get_column_names(block_name: str) -> tuple[str, ...]:
    """Return the name of each column, unique within the block."""
    if block_name == FINGERPRINT:
        return tuple(f"fingerprint_{index}" for index in range(FINGERPRINT_SIZE))
    if feature_set := WINDOWED_FEATURE_SETS.get(get_feature_set(block_name)):
        return SHALLOW_COLUMN_NAMES if feature_set.word_length is None else _NGRAM_COLUMN_NAMES
    return _build_view_column_names()[block_name]


@cache
def _build_view_column_names() -> dict[str, tuple[str, ...]]:
    """Run the views on a one-note piece. They name each value where they compute it, so the two cannot diverge."""
    zero, one, empty = np.zeros(1, np.int64), np.ones(1, np.int64), np.zeros(0, np.int64)
    note = Notes(onset=zero, end=one, pitch=one, velocity=one, part=zero)
    piece = Piece(
        notes=note,
        drums=note.take(empty),
        programs=zero,
        track_indices=zero,
        channels=zero,
        bar_starts=zero,
        key_signatures=KeySignatures(empty, empty, empty),
        tempo_map=TempoMap(np.arange(2.0), np.arange(2.0)),
        sustain_fraction=0,
    )
    return {
        block_name: tuple(
            name + suffix
            for name, value in features.items()
            for suffix in ([f"_{index}" for index in range(len(value))] if np.ndim(value) else [""])
        )
        for block_name, features in extract_named_features(piece, note).items()
    }
