"""Extracts the requested feature sets from a MIDI file."""

from collections.abc import Collection
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mirex_submit.datatypes.features import FINGERPRINT, ClipFeatures, get_feature_set
from mirex_submit.datatypes.midi_feature_sets import SCORE_FEATURE_SET, WINDOWED_FEATURE_SETS
from mirex_submit.midi.decode import decode_piece
from mirex_submit.midi.fingerprint import compute_fingerprint
from mirex_submit.midi.melody import extract_melody, select_track_notes
from mirex_submit.midi.ngrams import extract_ngram_spans
from mirex_submit.midi.shallow import compute_shallow_descriptors
from mirex_submit.midi.signatures import compute_signature_blocks
from mirex_submit.midi.smf import find_named_tracks, read_midi_file
from mirex_submit.midi.views.registry import extract_view_blocks
from mirex_submit.midi.windows import Windows, build_windows


def extract_features(path: str, feature_sets: Collection[str], *, melody_track: str | None = None) -> ClipFeatures:
    """Return the blocks of `feature_sets`: "fingerprint", "score" and keys of `WINDOWED_FEATURE_SETS`.

    The melody comes from the track named `melody_track` if the file has one, and is otherwise selected automatically.
    """
    midi_file = read_midi_file(path)
    piece, warnings = decode_piece(midi_file), list(midi_file.warnings)
    candidate_notes = piece.notes
    if not len(piece.notes):
        warnings.append("has only drum parts, and therefore no melody")
    elif melody_track is not None:
        track_notes = select_track_notes(piece, find_named_tracks(midi_file.tracks, melody_track))
        if len(track_notes):
            candidate_notes = track_notes
        else:
            warnings.append(
                f"has no track named {melody_track!r} with pitched notes (--melody-track), so its melody was "
                "selected automatically"
            )
    melody = extract_melody(candidate_notes)
    bar_indices = piece.get_bar_indices(melody.onset)

    blocks: dict[str, NDArray[Any]] = {}
    shallow_windows: dict[str, Windows] = {}
    for name in feature_sets:
        if name == get_feature_set(FINGERPRINT):
            blocks[FINGERPRINT] = compute_fingerprint(piece)
            blocks |= compute_signature_blocks(piece)
        elif name == SCORE_FEATURE_SET:
            blocks |= extract_view_blocks(piece, melody)
        else:
            feature_set = WINDOWED_FEATURE_SETS[name]
            windows = build_windows(bar_indices, feature_set.window_length)
            if feature_set.word_length is None:
                shallow_windows[feature_set.block_name] = windows
            else:
                blocks[feature_set.block_name] = extract_ngram_spans(melody, feature_set.word_length, windows)
    if shallow_windows:  # all window lengths share one pass over the melody
        all_windows = Windows(*np.concatenate(list(shallow_windows.values()), axis=1))
        rows = compute_shallow_descriptors(piece, melody, all_windows)
        offsets = np.cumsum([len(windows.start) for windows in shallow_windows.values()])
        blocks.update(zip(shallow_windows, np.split(rows, offsets[:-1]), strict=True))
    properties: dict[str, float | str] = {
        "duration": float(piece.tempo_map.to_seconds(np.append(piece.notes.end, piece.drums.end)).max()),
        "ticks per beat": str(midi_file.ticks_per_beat),  # a category that identifies the sequencer
        "format": f"MIDI format {midi_file.smf_format}",
    }
    return ClipFeatures(blocks, tuple(warnings), properties=properties)
