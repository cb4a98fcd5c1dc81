"""Splits tracks into parts, with the playback semantics that symusic lacks.

symusic scopes programs to a track, drops notes without a note-off, and does not report channels. No event is parsed
here: events are inserted before and after a track's own, and symusic parses the result.
"""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from mirex_submit.datatypes.features import Ints
from mirex_submit.errors import ClipError
from mirex_submit.midi.note_offs import repair_durations
from mirex_submit.midi.smf import CHANNEL_COUNT, END_OF_TRACK, parse_tracks

MAX_NOTE_COUNT = 250_000
MAX_PART_COUNT = 2000

_NOTE_ON, _CONTROL_CHANGE, _PROGRAM_CHANGE = 0x90, 0xB0, 0xC0
_ALL_NOTES_OFF_CONTROLLERS = [120, 123, 124, 125, 126, 127]
_MAX_DELTA_TICKS = (1 << 28) - 1
_MAX_DELTA_EVENT = b"\xff\xff\xff\x7f\xff\x01\0"  # an empty text event
_NOTE_OFFS_OF_ALL_PITCHES = b"".join(bytes([0, pitch, 0]) for pitch in range(128))  # in running status
_MAX_NOTE_OFF_COUNT = 8 << 20  # appended to one track

# For each channel: a note-on, which creates a part for the controllers of a channel without notes, and then a
# controller whose value is the channel, under every program so that each part receives one.
_TAG_CONTROLLER = 119  # undefined in MIDI
_CHANNEL_TAGS = [
    bytes([0, _NOTE_ON + channel, 0, 1])
    + b"".join(
        bytes([0, _PROGRAM_CHANGE + channel, program, 0, _CONTROL_CHANGE + channel, _TAG_CONTROLLER, channel])
        for program in range(128)
    )
    for channel in range(CHANNEL_COUNT)
]


class Part(NamedTuple):
    """The events of one program on one channel of one track. Times are ticks. A part may have no notes."""

    track_index: int
    channel: int  # 0 to 15
    program: int
    notes: dict[str, Ints]  # the columns "time", "duration", "pitch" and "velocity", sorted by time
    controls: dict[str, Ints]  # the columns "time", "number" and "value", sorted by time

    @property
    def note_count(self) -> int:
        return len(self.notes["time"])

    def get_controller_events(self, number: int) -> tuple[Ints, Ints]:
        """Return the times and the values of one controller."""
        mask = self.controls["number"] == number
        return self.controls["time"][mask], self.controls["value"][mask]


def read_parts(tracks: Sequence[bytes]) -> list[Part]:
    """Return the parts of valid track chunk bodies, sorted by track, channel and program."""
    tracks = [_remove_end_of_track(track) for track in tracks]
    parts_by_track = []
    note_count = part_count = 0
    for track_index, track in enumerate(tracks):
        parts_by_track.append(_read_track_parts(track_index, track))
        note_count += sum(part.note_count for part in parts_by_track[-1])
        part_count += sum(part.note_count > 0 for part in parts_by_track[-1])
        _check_limits(note_count, part_count)
    # A track's own program changes follow the prepended ones, and so override them.
    for track_index, program_changes in _find_shared_programs(parts_by_track).items():
        parts_by_track[track_index] = _read_track_parts(track_index, program_changes + tracks[track_index])
    return [part for parts in parts_by_track for part in parts]


def _check_limits(note_count: int, part_count: int) -> None:
    if note_count > MAX_NOTE_COUNT:
        raise ClipError(f"exceeds the limit of {MAX_NOTE_COUNT:,} notes")
    if part_count > MAX_PART_COUNT:
        raise ClipError(f"exceeds the limit of {MAX_PART_COUNT:,} parts")


def _remove_end_of_track(track: bytes) -> bytes:
    """Replace the end-of-track event with an empty text event, so that events can be appended."""
    events, end, _ = track.rpartition(END_OF_TRACK)
    return events + b"\xff\x01\0" if end else track


def _read_track_parts(track_index: int, track: bytes) -> list[Part]:
    # A superset of the channels in use, since a data byte may look like a status byte.
    channels = [
        channel
        for channel in range(CHANNEL_COUNT)
        if _NOTE_ON + channel in track or _CONTROL_CHANGE + channel in track or _PROGRAM_CHANGE + channel in track
    ]
    parts = _parse_parts(track_index, track, channels, _NOTE_OFFS_OF_ALL_PITCHES)
    unreleased_pitches = {
        pitch for part in parts for pitch in part.notes["pitch"][part.notes["duration"] >= _MAX_DELTA_TICKS].tolist()
    }
    if not unreleased_pitches:
        return parts
    # The occurrences of a pitch's byte are an upper bound on its note-ons.
    max_counts = {pitch: track.count(pitch) for pitch in unreleased_pitches}
    if sum(max_counts.values()) * len(channels) > _MAX_NOTE_OFF_COUNT:
        raise ClipError("has too many notes without a note-off to repair. Export it again from a sequencer")
    note_offs = b"".join(bytes([0, pitch, 0]) * count for pitch, count in max_counts.items())
    parts = _parse_parts(track_index, track, channels, note_offs)
    _check_limits(sum(part.note_count for part in parts), 0)
    for channel in {part.channel for part in parts}:
        _repair_channel([part for part in parts if part.channel == channel])
    return parts


def _parse_parts(track_index: int, track: bytes, channels: Iterable[int], note_offs: bytes) -> list[Part]:
    """Parse with `note_offs` appended on each channel, so late that duration identifies the notes that they end."""
    suffixes = (bytes([0, _NOTE_ON + channel, 0, 0]) + note_offs + _CHANNEL_TAGS[channel] for channel in channels)
    score = parse_tracks([b"".join([track, _MAX_DELTA_EVENT, *suffixes])])
    return [_convert_part(track_index, part) for part in score.tracks if _has_original_events(part)]


def _has_original_events(part: Any) -> bool:
    """Return False for a part that only an appended tag created, and for an untagged one that only has lyrics."""
    control_count = len(part.controls)
    return control_count > 1 or (control_count == 1 and bool(part.program or len(part.notes)))


def _convert_part(track_index: int, part: Any) -> Part:
    controls = part.controls.numpy()
    channel = int(controls["value"][controls["number"] == _TAG_CONTROLLER][-1]) % CHANNEL_COUNT
    return Part(track_index, channel, part.program, part.notes.numpy(), controls)


def _repair_channel(parts: Sequence[Part]) -> None:
    """Correct the durations in place. The parts of a channel share its note-offs."""
    onsets, durations, pitches = (
        np.concatenate([part.notes[column] for part in parts]).astype(np.int64)
        for column in ("time", "duration", "pitch")
    )
    is_unreleased = durations >= _MAX_DELTA_TICKS
    if not is_unreleased.any():
        return
    ends = onsets + durations
    stop_times = [part.controls["time"][np.isin(part.controls["number"], _ALL_NOTES_OFF_CONTROLLERS)] for part in parts]
    track_end = ends[is_unreleased].max() - _MAX_DELTA_TICKS
    repaired = repair_durations(onsets, ends, pitches, is_unreleased, np.concatenate([*stop_times, [track_end]]))
    offsets = np.cumsum([part.note_count for part in parts])
    for part, part_durations in zip(parts, np.split(repaired, offsets[:-1]), strict=True):
        part.notes["duration"] = part_durations


def _find_shared_programs(parts_by_track: Sequence[Sequence[Part]]) -> dict[int, bytes]:
    """Return, by track index, program change events for the channels whose program only other tracks set.

    symusic does not report when a program changes. A track therefore shares the program of its first note on the
    channel or, without notes, the last program that it sets.
    """
    sources: list[list[Part]] = [[] for _ in range(CHANNEL_COUNT)]
    for parts in parts_by_track:
        for channel in {part.channel for part in parts}:
            channel_parts = (part for part in parts if part.channel == channel)
            first_part = min(channel_parts, key=lambda part: part.notes["time"][0] if part.note_count else np.inf)
            if first_part.program:
                sources[channel].append(first_part)
    program_changes = {
        track_index: b"".join(
            bytes([0, _PROGRAM_CHANGE + part.channel, source.program])
            for part in parts
            if part.note_count and not part.program
            for source in sources[part.channel][-2:]  # the last one applies, and at most one of two is this track
            if source.track_index != track_index
        )
        for track_index, parts in enumerate(parts_by_track)
    }
    return {track_index: events for track_index, events in program_changes.items() if events}
