"""Decides which notes are drums: those of channel 10, unless Roland GS, Yamaha XG or General MIDI 2 messages differ."""

import re
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from mirex_submit.datatypes.features import Bools, Ints
from mirex_submit.midi.parts import Part
from mirex_submit.midi.smf import parse_tracks

_DRUM_CHANNEL = 9
_BANK_SELECT_CONTROLLER = 0  # the most significant byte
_GM2_DRUM_BANK, _GM2_MELODY_BANK = 120, 121
_XG_DRUM_BANKS = (126, 127)  # in GS, these are the melodic sounds of the CM-32P and the MT-32
_XG_DRUM_KIT_PROGRAMS = (0, 1, 8, 16, 24, 25, 32, 40, 48)

_END_OF_SYSEX = b"\xf7"
_GS_MESSAGE = re.compile(rb"\x41[\0-\x7f]\x42\x12[\0\x40][\0-\x7f]{4,255}\xf7")
_XG_MESSAGE = re.compile(rb"\x43[\x10-\x1f]\x4c[\0-\x7f]{4,255}\xf7")
# A sysex event starts with F0, or with FF 7F if `smf` converted it to a meta event.
_PART_MODE_EVENT = re.compile(
    rb"(?:\xf0|\xff\x7f)(?:"
    rb"\x0a\x41[\0-\x7f]\x42\x12\x40(?P<gs_block>[\x10-\x1f])\x15(?P<gs_mode>[\0-\x02])[\0-\x7f]"  # use for rhythm part
    rb"|\x08\x43[\x10-\x1f]\x4c\x08(?P<xg_part>[\0-\x0f])\x07(?P<xg_mode>[\0-\x05])"  # part mode
    rb")\xf7"
)
_GS_BLOCK_CHANNELS = (9, 0, 1, 2, 3, 4, 5, 6, 7, 8, 10, 11, 12, 13, 14, 15)
_MARKER_PATTERN = re.compile(r"\^(\d\d)=(\d) *")

_Timeline = list[tuple[int, int]]  # (tick, value) events, in track order


def detect_drum_notes(tracks: Sequence[bytes], parts: Sequence[Part]) -> list[Bools]:
    """Return a (note_count,) mask for each of `parts`."""
    part_modes = _read_part_modes(tracks)
    banks_by_channel: dict[int, _Timeline] = defaultdict(list)
    banks_by_track: dict[tuple[int, int], _Timeline] = defaultdict(list)
    for part in parts:
        times, banks = part.get_controller_events(_BANK_SELECT_CONTROLLER)
        events = list(zip(times.tolist(), banks.tolist(), strict=True))
        banks_by_channel[part.channel] += events
        banks_by_track[part.track_index, part.channel] += events
    if not part_modes and all(bank < _GM2_DRUM_BANK for events in banks_by_channel.values() for _, bank in events):
        return [np.full(part.note_count, part.channel == _DRUM_CHANNEL) for part in parts]

    is_xg, is_gs = (any(map(pattern.search, tracks)) for pattern in (_XG_MESSAGE, _GS_MESSAGE))
    sorted_modes = {channel: _sort_timeline(part_modes[channel]) for channel in banks_by_channel}
    sorted_channel_banks = {channel: _sort_timeline(events) for channel, events in banks_by_channel.items()}
    sorted_track_banks = {key: _sort_timeline(events) for key, events in banks_by_track.items() if events}
    masks = []
    for part in parts:
        onsets = part.notes["time"]
        is_drum = _look_up_values(sorted_modes[part.channel], onsets, default=int(part.channel == _DRUM_CHANNEL)) > 0
        # As with programs, a track's own bank overrides those of other tracks.
        bank_timeline = sorted_track_banks.get((part.track_index, part.channel), sorted_channel_banks[part.channel])
        banks = _look_up_values(bank_timeline, onsets, default=0)
        if is_xg or (not is_gs and part.program in _XG_DRUM_KIT_PROGRAMS):
            is_drum |= np.isin(banks, _XG_DRUM_BANKS)
        masks.append((is_drum | (banks == _GM2_DRUM_BANK)) & (banks != _GM2_MELODY_BANK))
    return masks


def _read_part_modes(tracks: Sequence[bytes]) -> dict[int, _Timeline]:
    """Return the modes by channel; 0 is melodic. symusic skips sysex events, so they are parsed as markers."""
    part_modes: dict[int, _Timeline] = defaultdict(list)
    for track in tracks:
        if _END_OF_SYSEX in track and _PART_MODE_EVENT.search(track):  # the first test is much faster
            for marker in parse_tracks([_PART_MODE_EVENT.sub(_convert_to_marker, track)]).markers:
                if match := _MARKER_PATTERN.fullmatch(marker.text):
                    part_modes[int(match[1])].append((marker.time, int(match[2])))
    return part_modes


def _convert_to_marker(event: re.Match[bytes]) -> bytes:
    """Return a marker of the same size, so that a match inside another event does not change that event's length."""
    channel = _GS_BLOCK_CHANNELS[event["gs_block"][0] & 15] if event["gs_block"] else event["xg_part"][0]
    text = (b"^%02d=%d" % (channel, (event["gs_mode"] or event["xg_mode"])[0])).ljust(len(event[0]) - 3)
    return b"\xff\x06" + bytes([len(text)]) + text


def _sort_timeline(events: _Timeline) -> Ints:
    """Return (2, event_count) ticks and values. Simultaneous events keep their order."""
    return np.array(sorted(events, key=lambda event: event[0]), np.int64).reshape(-1, 2).T


def _look_up_values(timeline: Ints, ticks: Ints, *, default: int) -> Ints:
    """Return the value of the last event at or before each of `ticks`."""
    return np.asarray(np.append(default, timeline[1])[np.searchsorted(timeline[0], ticks, side="right")])
