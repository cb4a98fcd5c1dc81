"""A decoded MIDI file: notes quantized to 12 steps per beat, without names or text.

A beat is a quarter note in every time signature, as in the file format. Times are in steps unless a name gives a unit.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mirex_submit.datatypes.features import Bools, Floats, Ints

# Fine enough for triplets and short rests, and coarse enough to hide whether a file was recorded or step-sequenced.
STEPS_PER_BEAT = 12
STEPS_PER_SIXTEENTH = STEPS_PER_BEAT // 4  # a shorter rest or overlap is articulation
# Notes and rests are clipped to this duration, which bounds the number of distinct durations.
MAX_DURATION_STEPS = 32 * STEPS_PER_BEAT


@dataclass(frozen=True)
class Notes:
    """Notes sorted by onset, then by pitch. Each array is (note_count,)."""

    onset: Ints
    end: Ints
    pitch: Ints
    velocity: Ints
    part: Ints  # the index of the part: one program on one channel of one track

    def __len__(self) -> int:
        return len(self.onset)

    def take(self, index: Ints | Bools) -> "Notes":
        return Notes(self.onset[index], self.end[index], self.pitch[index], self.velocity[index], self.part[index])


class KeySignatures(NamedTuple):
    """The file's key signature events. Each array is (event_count,)."""

    step: Ints
    sharp_count: Ints  # negative for flats
    is_minor: Ints


class TempoMap(NamedTuple):
    """The breakpoints of a piecewise linear function from steps to seconds."""

    steps: Floats
    seconds: Floats

    def to_seconds(self, steps: Ints) -> Floats:
        return np.asarray(np.interp(steps, self.steps, self.seconds))


@dataclass(frozen=True)
class Piece:
    notes: Notes  # pitched notes
    drums: Notes
    programs: Ints  # (part_count,) General MIDI program numbers
    track_indices: Ints  # (part_count,)
    channels: Ints  # (part_count,)
    bar_starts: Ints  # (bar_count,) the first is 0
    key_signatures: KeySignatures
    tempo_map: TempoMap
    sustain_fraction: float  # of the pitched notes, those that start with the sustain pedal down

    def get_bar_indices(self, steps: Ints) -> Ints:
        return np.searchsorted(self.bar_starts, steps, side="right") - 1

    def get_beat_phases(self, steps: Ints) -> Ints:
        """Return the steps since the last beat, where beats are counted from the start of each bar."""
        return (steps - self.bar_starts[self.get_bar_indices(steps)]) % STEPS_PER_BEAT
