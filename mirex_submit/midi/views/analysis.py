"""Intermediate results that several views share, computed once per piece."""

import numpy as np

from mirex_submit.datatypes.features import Floats, Ints
from mirex_submit.midi.arrays import find_run_ends
from mirex_submit.midi.key import correlate_key_profiles
from mirex_submit.midi.melody import extract_skyline
from mirex_submit.midi.piece import Notes, Piece

_MAX_ARPEGGIO_SECONDS = 0.06  # onsets one step apart and closer than this are in one onset group
_MAX_WEIGHT_SECONDS = 2.0  # of a note or an onset group
_PITCH_COUNT = 12 * 11  # whole octaves that cover MIDI's 128 pitches
_FRAME_SECONDS = 0.25
_FRAMES_PER_PHRASE = 8
_CHROMAGRAM_WINDOW_SECONDS = (0.5, 1, 2, 4, 6, 12)


class ScoreAnalysis:
    """The notes in onset groups (notes that start together), and their chroma. Seconds derive from quantized times."""

    def __init__(self, piece: Piece, melody: Notes) -> None:
        self.piece, self.melody = piece, melody
        self.notes = notes = piece.notes if len(piece.notes) else piece.drums
        self.skyline = extract_skyline(notes)

        # (note_count,)
        self.onset_seconds = piece.tempo_map.to_seconds(notes.onset)
        self.duration_seconds = piece.tempo_map.to_seconds(notes.end) - self.onset_seconds
        self.note_weights = np.minimum(self.duration_seconds, _MAX_WEIGHT_SECONDS)
        self.group_indices = self._assign_onset_groups()
        self.frame_indices = ((self.onset_seconds - self.onset_seconds[0]) / _FRAME_SECONDS + 1e-6).astype(np.int64)
        self.phrase_indices = self.frame_indices // _FRAMES_PER_PHRASE

        # (group_count,), except the intervals between the groups
        last_indices = find_run_ends(self.group_indices)
        self.group_sizes = np.diff(last_indices, prepend=-1)
        self.group_offsets = last_indices - self.group_sizes + 1
        self.group_steps = notes.onset[self.group_offsets]
        self.group_seconds = self.onset_seconds[self.group_offsets]
        self.group_max_pitch = np.maximum.reduceat(notes.pitch, self.group_offsets)
        self.group_min_pitch = np.minimum.reduceat(notes.pitch, self.group_offsets)
        self.inter_onset_seconds = np.diff(self.group_seconds)
        group_durations = np.append(self.inter_onset_seconds, self.duration_seconds[-1])
        self.group_weights = np.minimum(group_durations, _MAX_WEIGHT_SECONDS)

        # The pitches that sound at each group, including notes sustained from earlier groups.
        self.piano_roll = self._build_piano_roll()
        self.bass_pitch = self.piano_roll.argmax(axis=1)
        self.top_pitch = _PITCH_COUNT - 1 - self.piano_roll[:, ::-1].argmax(axis=1)

        self._cumulative_chroma = np.concatenate([np.zeros((1, 12)), self._compute_frame_chroma().cumsum(axis=0)])
        self.total_chroma = self._cumulative_chroma[-1]
        self.chromagrams = {seconds: self._compute_chromagram(seconds) for seconds in _CHROMAGRAM_WINDOW_SECONDS}
        self.key_correlations = correlate_key_profiles(self.total_chroma)

    def _assign_onset_groups(self) -> Ints:
        last_indices = find_run_ends(self.notes.onset)
        is_next_step = np.diff(self.notes.onset[last_indices]) == 1
        is_close = is_next_step & (np.diff(self.onset_seconds[last_indices]) < _MAX_ARPEGGIO_SECONDS)
        starts_run = np.concatenate([[True], ~is_close])
        # A run of close onsets is split every three steps. Otherwise a trill would be one group.
        indices = np.arange(len(last_indices))
        starts_group = (indices - np.maximum.accumulate(indices * starts_run)) % 3 == 0
        return np.repeat(np.cumsum(starts_group) - 1, np.diff(last_indices, prepend=-1))

    def _build_piano_roll(self) -> np.ndarray:
        """Return (group_count, _PITCH_COUNT). A note that overlaps a later group by one step does not sound in it."""
        stop_indices = np.maximum(np.searchsorted(self.group_steps, self.notes.end - 1), self.group_indices + 1)
        deltas = np.zeros((len(self.group_steps) + 1) * _PITCH_COUNT, np.int16)
        np.add.at(deltas, self.group_indices * _PITCH_COUNT + self.notes.pitch, np.int16(1))
        np.add.at(deltas, stop_indices * _PITCH_COUNT + self.notes.pitch, np.int16(-1))
        return np.asarray(deltas.reshape(-1, _PITCH_COUNT)[:-1].cumsum(axis=0, dtype=np.int16) != 0)

    def _compute_frame_chroma(self) -> Floats:
        """Return (frame_count, 12) note counts. Each note lasts at least a frame, since short notes imply harmony."""
        stop_indices = self.frame_indices + np.maximum(np.rint(self.note_weights / _FRAME_SECONDS).astype(np.int64), 1)
        size, pitch_classes = 12 * (int(stop_indices.max()) + 1), self.notes.pitch % 12
        deltas = np.bincount(12 * self.frame_indices + pitch_classes, minlength=size)
        deltas -= np.bincount(12 * stop_indices + pitch_classes, minlength=size)
        return np.asarray(deltas.reshape(-1, 12)[:-1].cumsum(axis=0), float)

    def _compute_chromagram(self, window_seconds: float) -> Floats:
        """Return L1-normalized (window_count, 12) chroma of half-overlapping windows, without the silent ones."""
        frame_count = round(window_seconds / _FRAME_SECONDS)
        cumulative = self._cumulative_chroma
        starts = np.arange(0, max(len(cumulative) - frame_count, 1), max(frame_count // 2, 1))
        chroma = cumulative[np.minimum(starts + frame_count, len(cumulative) - 1)] - cumulative[starts]
        totals = chroma.sum(axis=1, keepdims=True)
        return np.asarray((chroma / np.maximum(totals, 1))[totals[:, 0] > 0])
