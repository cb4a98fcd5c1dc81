"""The table of views. Block names and column names are stored in models and exported tables: do not change them."""

from collections.abc import Callable

import numpy as np

from mirex_submit.datatypes.features import Floats
from mirex_submit.midi.piece import Notes, Piece
from mirex_submit.midi.views import harmony, instruments, melody, rhythm, texture
from mirex_submit.midi.views.analysis import ScoreAnalysis
from mirex_submit.midi.views.statistics import NamedFeatures

VIEWS: dict[str, Callable[[ScoreAnalysis], NamedFeatures]] = {
    "score/tonality": harmony.extract_tonality_features,
    "score/degrees": harmony.extract_scale_degree_features,
    "score/chords": harmony.extract_chord_features,
    "score/colour": harmony.extract_chroma_dft_features,
    "score/progressions": harmony.extract_progression_features,
    "score/register": texture.extract_register_features,
    "score/voicing": texture.extract_voicing_features,
    "score/ensemble": texture.extract_ensemble_features,
    "score/dynamics": texture.extract_dynamics_features,
    "score/articulation": texture.extract_articulation_features,
    "score/pace": rhythm.extract_note_density_features,
    "score/rhythm": rhythm.extract_rhythm_features,
    "score/metre": rhythm.extract_meter_features,
    "score/melody": melody.extract_melody_interval_features,
    "score/parts": melody.extract_part_interval_features,
    "score/figures": melody.extract_figuration_features,
    "score/repetition": melody.extract_repetition_features,
    "score/instruments": instruments.extract_instrument_features,
}


def extract_named_features(piece: Piece, melody_notes: Notes) -> dict[str, NamedFeatures]:
    analysis = ScoreAnalysis(piece, melody_notes)
    return {block_name: extract_view(analysis) for block_name, extract_view in VIEWS.items()}


def extract_view_blocks(piece: Piece, melody_notes: Notes) -> dict[str, Floats]:
    """Return a (column_count,) float32 row for each view."""
    return {name: _flatten_features(features) for name, features in extract_named_features(piece, melody_notes).items()}


def _flatten_features(features: NamedFeatures) -> Floats:
    row: list[float] = []
    for value in features.values():
        row.extend(value.tolist() if isinstance(value, np.ndarray) else (value,))
    return np.array(row, np.float32)
