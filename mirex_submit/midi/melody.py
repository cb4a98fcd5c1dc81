"""Selects the melody part from the notes, and reduces it to a monophonic line."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mirex_submit.midi.arrays import find_run_ends
from mirex_submit.midi.piece import STEPS_PER_BEAT, STEPS_PER_SIXTEENTH, Notes, Piece

_MIN_VOICE_DISTANCE = 5  # semitones below a sounding note at which a note belongs to another voice
_MAX_REWARDED_PITCH = 72  # a higher mean pitch does not make a part more likely to be the melody


def extract_skyline(notes: Notes) -> Notes:
    """Return the highest note at each onset of each part, sorted by part and then by onset."""
    notes = notes.take(np.argsort(notes.part.astype(np.int16), kind="stable"))
    return notes.take(find_run_ends(notes.part, notes.onset))


def extract_melody(notes: Notes) -> Notes:
    """Return the melody as non-overlapping notes. It is empty if `notes` is."""
    if not len(notes):
        return notes
    skyline = extract_skyline(notes)
    return _make_monophonic(skyline.take(skyline.part == select_melody_part(notes, skyline)))


def select_track_notes(piece: Piece, track_indices: Sequence[int]) -> Notes:
    """Return the pitched notes of these tracks, with one part per track and channel, across program changes."""
    notes = piece.notes.take(np.isin(piece.track_indices, track_indices)[piece.notes.part])
    merged_parts = piece.track_indices * (piece.channels.max() + 1) + piece.channels
    return replace(notes, part=merged_parts[notes.part])


def select_melody_part(notes: Notes, skyline: Notes) -> int:
    """Return the part with the best score for monophony, time covered, beats as the top voice, pitch and velocity."""
    parts, part_rows, onset_counts = np.unique(skyline.part, return_inverse=True, return_counts=True)
    monophony = onset_counts / np.bincount(notes.part)[parts]
    has_successor = np.append(part_rows[1:] == part_rows[:-1], False)
    inter_onset_steps = np.minimum(np.diff(skyline.onset, append=0), 4 * STEPS_PER_BEAT)
    coverage = np.bincount(part_rows, np.where(has_successor, inter_onset_steps, STEPS_PER_BEAT))
    beats, beat_indices = np.unique(skyline.onset // STEPS_PER_BEAT, return_inverse=True)
    max_pitches = np.zeros(len(beats), np.int64)
    np.maximum.at(max_pitches, beat_indices, skyline.pitch)
    top_counts = np.bincount(part_rows, skyline.pitch == max_pitches[beat_indices])
    mean_octave = np.minimum(np.bincount(part_rows, skyline.pitch) / onset_counts, _MAX_REWARDED_PITCH) / 12
    mean_velocity = np.bincount(part_rows, skyline.velocity) / onset_counts
    scores = 8 * monophony + 2 * np.log(coverage) + np.log1p(top_counts) / 2 + 2 * mean_octave + mean_velocity / 32
    return int(parts[scores.argmax()])


def _make_monophonic(line: Notes) -> Notes:
    """Drop the notes of lower voices, and end each remaining note no later than the next onset."""
    indices = []
    previous_pitch = previous_end = 0
    for index, (onset, end, pitch) in enumerate(
        zip(line.onset.tolist(), line.end.tolist(), line.pitch.tolist(), strict=True)
    ):
        if previous_end - onset <= STEPS_PER_SIXTEENTH or previous_pitch - pitch < _MIN_VOICE_DISTANCE:
            indices.append(index)
            previous_pitch, previous_end = pitch, end
    line = line.take(np.array(indices))
    return replace(line, end=np.minimum(line.end, np.append(line.onset[1:], line.end[-1])))
