"""Converts a MIDI file to a Piece. symusic does not validate the values of events, so this module does."""

from typing import Any

import numpy as np

from mirex_submit.datatypes.features import Bools, Ints
from mirex_submit.errors import ClipError
from mirex_submit.midi.arrays import find_run_ends
from mirex_submit.midi.drums import detect_drum_notes
from mirex_submit.midi.parts import Part, read_parts
from mirex_submit.midi.piece import MAX_DURATION_STEPS, STEPS_PER_BEAT, KeySignatures, Notes, Piece, TempoMap
from mirex_submit.midi.smf import MidiFile, parse_tracks

MAX_BAR_COUNT = 20_000
MAX_DURATION_HOURS = 12

_DEFAULT_SECONDS_PER_BEAT = 0.5
_SUSTAIN_CONTROLLER = 64


def decode_piece(midi_file: MidiFile) -> Piece:
    # The unmodified tracks are parsed first, because the events that `read_parts` appends could hide a corrupt one.
    score, ticks_per_beat = parse_tracks(midi_file.tracks), midi_file.ticks_per_beat
    all_parts = read_parts(midi_file.tracks)
    parts = [part for part in all_parts if part.note_count]
    if not parts:
        raise ClipError("contains no notes")
    is_drum = np.concatenate(detect_drum_notes(midi_file.tracks, all_parts))
    is_sustained = np.concatenate([_detect_sustained_notes(part) for part in parts])[~is_drum]
    notes, order = _merge_notes(parts, ticks_per_beat)
    is_drum = is_drum[order]

    last_onset = int(notes.onset[-1])
    tempo_map = _build_tempo_map(score, midi_file, last_onset + MAX_DURATION_STEPS)
    has_overflowed = notes.onset[0] < 0  # symusic's ticks are 32-bit
    if has_overflowed or tempo_map.to_seconds(notes.onset[-1:])[0] > MAX_DURATION_HOURS * 3600:
        raise ClipError(f"exceeds the limit of {MAX_DURATION_HOURS} hours")
    return Piece(
        notes=notes.take(~is_drum),
        drums=notes.take(is_drum),
        programs=np.array([part.program for part in parts]),
        track_indices=np.array([part.track_index for part in parts]),
        channels=np.array([part.channel for part in parts]),
        bar_starts=_find_bar_starts(score, ticks_per_beat, last_onset),
        key_signatures=_read_key_signatures(score, ticks_per_beat),
        tempo_map=tempo_map,
        sustain_fraction=int(is_sustained.sum()) / max(len(is_sustained), 1),
    )


def _quantize_ticks(ticks: Ints, ticks_per_beat: int) -> Ints:
    """Return the nearest steps."""
    return (ticks.astype(np.int64) * 2 * STEPS_PER_BEAT + ticks_per_beat) // (2 * ticks_per_beat)


def _merge_notes(parts: list[Part], ticks_per_beat: int) -> tuple[Notes, Ints]:
    """Return the sorted notes, and the permutation that sorts the concatenated notes of `parts`."""
    onset_ticks, duration_ticks, pitch, velocity = (
        np.concatenate([part.notes[column] for part in parts]).astype(np.int64)
        for column in ("time", "duration", "pitch", "velocity")
    )
    onset = _quantize_ticks(onset_ticks, ticks_per_beat)
    duration = np.clip(_quantize_ticks(onset_ticks + duration_ticks, ticks_per_beat) - onset, 1, MAX_DURATION_STEPS)
    part_indices = np.repeat(np.arange(len(parts)), [part.note_count for part in parts])
    order = np.argsort(((onset * 128 + pitch) * (MAX_DURATION_STEPS + 1) + duration) * 128 + velocity, kind="stable")
    return Notes(onset, onset + duration, pitch, velocity, part_indices).take(order), order


def _build_tempo_map(score: Any, midi_file: MidiFile, end_step: int) -> TempoMap:
    tempos = score.tempos.numpy()
    starts = tempos["time"] * (STEPS_PER_BEAT / midi_file.ticks_per_beat)
    is_valid = (tempos["mspq"] > 0) & (starts >= 0) & (starts < end_step) & (not midi_file.is_smpte)
    steps = np.concatenate([[0], starts[is_valid], [end_step]])
    seconds_per_beat = np.concatenate([[_DEFAULT_SECONDS_PER_BEAT], tempos["mspq"][is_valid] / 1e6])
    return TempoMap(steps, np.concatenate([[0], np.cumsum(np.diff(steps) * seconds_per_beat / STEPS_PER_BEAT)]))


def _find_bar_starts(score: Any, ticks_per_beat: int, last_onset: int) -> Ints:
    """Every time signature starts a bar, which is how files encode an anacrusis. The default is 4/4."""
    meters = score.time_signatures.numpy()
    starts = _quantize_ticks(meters["time"], ticks_per_beat)
    is_valid = (meters["numerator"] > 0) & (meters["denominator"] > 0) & (starts >= 0) & (starts <= last_onset)
    starts = np.concatenate([[0], starts[is_valid]])
    beats_per_bar = np.concatenate([[4], 4.0 * meters["numerator"][is_valid] / meters["denominator"][is_valid]])
    steps_per_bar = np.maximum(beats_per_bar * STEPS_PER_BEAT, 1)
    bar_counts = np.ceil(np.diff(starts, append=last_onset + 1) / steps_per_bar).astype(np.int64)
    if bar_counts.sum() > MAX_BAR_COUNT:
        raise ClipError(f"has {bar_counts.sum():,} bars, which exceeds the limit of {MAX_BAR_COUNT:,} bars")
    meter_indices = np.repeat(np.arange(len(bar_counts)), bar_counts)
    bar_offsets = np.arange(len(meter_indices)) - (np.cumsum(bar_counts) - bar_counts)[meter_indices]
    return np.asarray(starts[meter_indices] + bar_offsets * steps_per_bar[meter_indices], np.int64)


def _read_key_signatures(score: Any, ticks_per_beat: int) -> KeySignatures:
    keys = score.key_signatures.numpy()
    steps, sharp_counts = _quantize_ticks(keys["time"], ticks_per_beat), keys["key"].astype(np.int64)
    indices = np.flatnonzero((np.abs(sharp_counts) <= 7) & (steps >= 0))
    indices = indices[find_run_ends(steps[indices])]  # of simultaneous signatures, the last applies
    return KeySignatures(steps[indices], sharp_counts[indices], (keys["tonality"][indices] == 1).astype(np.int64))


def _detect_sustained_notes(part: Part) -> Bools:
    """Mark the notes that start with the pedal down. symusic's `pedals` reads an unpaired release as a press."""
    times, values = part.get_controller_events(_SUSTAIN_CONTROLLER)
    return np.asarray(np.append(False, values >= 64)[np.searchsorted(times, part.notes["time"], side="right")])
