"""The view of programs and drums."""

import numpy as np

from mirex_submit.midi.views.analysis import ScoreAnalysis
from mirex_submit.midi.views.statistics import NamedFeatures, compute_histogram

# The first General MIDI program of each instrument group.
_FIRST_PROGRAMS = {
    "piano": 0,
    "electric_piano": 4,
    "harpsichord": 6,
    "mallets": 8,
    "electric_organ": 16,
    "pipe_organ": 19,
    "free_reed": 21,
    "acoustic_guitar": 24,
    "electric_guitar": 26,
    "distorted_guitar": 29,
    "acoustic_bass": 32,
    "electric_bass": 33,
    "synth_bass": 38,
    "solo_strings": 40,
    "harp_and_timpani": 46,
    "string_section": 48,
    "voice": 52,
    "brass": 56,
    "saxophone": 64,
    "orchestral_reed": 68,
    "pipe": 72,
    "synth": 80,
    "folk": 104,
    "effect": 112,
}
_DRUM_PITCHES = {
    "kick": (35, 36),
    "snare": (37, 38, 40),
    "clap": (39,),
    "tom": (41, 43, 45, 47, 48, 50),
    "hi_hat": (42, 44, 46),
    "crash": (49, 52, 55, 57),
    "ride": (51, 53, 59),
    "hand_drum": tuple(range(60, 67)),
    "shaker": (54, 69, 70, 82),
}


def extract_instrument_features(analysis: ScoreAnalysis) -> NamedFeatures:
    """Return histograms of the notes by instrument group and by drum type, and the fraction of drum notes."""
    piece = analysis.piece
    group_indices = np.searchsorted(list(_FIRST_PROGRAMS.values()), piece.programs, side="right") - 1
    drum_fractions = np.bincount(piece.drums.pitch, minlength=128) / max(len(piece.drums), 1)
    return {
        **dict(
            zip(_FIRST_PROGRAMS, compute_histogram(group_indices[piece.notes.part], len(_FIRST_PROGRAMS)), strict=True)
        ),
        "drums": np.sqrt(len(piece.drums) / (len(piece.drums) + len(piece.notes))),
        **{name: np.sqrt(drum_fractions[list(pitches)].sum()) for name, pitches in _DRUM_PITCHES.items()},
    }
