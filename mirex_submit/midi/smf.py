"""Reads a Standard MIDI File. This module finds the track chunks, and symusic parses the events inside them."""

import re
import struct
import unicodedata
from contextlib import suppress
from typing import Any, NamedTuple

import symusic

from mirex_submit.errors import ClipError

MAX_FILE_SIZE = 8 << 20  # bytes
MAX_TRACK_COUNT = 1000
CHANNEL_COUNT = 16
END_OF_TRACK = b"\xff\x2f\0"

_MAX_HEADER_OFFSET = 4096  # RIFF (.rmi) and MacBinary files have their own header first
_HEADER_SIZE = 14
_SYSEX_BEFORE_RUNNING_STATUS = re.compile(rb"\xf0([\x02-\x7f])([\0-\x7f]{1,126}\xf7)(?=[\x80-\xff]{0,3}[\0-\x7f]{2})")
_TRACK_NAME_EVENT = re.compile(rb"\xff\x03([\x01-\x7f])")
_TEXT_ENCODINGS = ("utf-8", "cp1252", "cp932")  # the format specifies none
_CAUSES_BY_PARSER_MESSAGE = {
    "running status": "an event has no status byte, and there is no running status",
    "status byte": "an event has an undefined status byte",
    "EOF": "an event extends past the end of its track",
}


class MidiFile(NamedTuple):
    tracks: list[bytes]  # the body of each track chunk
    smf_format: int
    ticks_per_beat: int
    is_smpte: bool  # ticks are fractions of a second, so tempo events do not apply
    warnings: tuple[str, ...]


def read_midi_file(path: str) -> MidiFile:
    try:
        with open(path, "rb") as stream:
            data = stream.read(MAX_FILE_SIZE + 1)
    except OSError as error:
        raise ClipError(error.strerror or str(error)) from None
    header_offset = data.find(b"MThd", 0, _MAX_HEADER_OFFSET)
    if header_offset < 0 or len(data) < header_offset + _HEADER_SIZE:
        raise ClipError("is not a MIDI file: it has no MThd header" if data else "is empty")
    smf_format, _, division = struct.unpack_from(">HHH", data, header_offset + 8)
    tracks, is_truncated = _split_tracks(data, header_offset + _HEADER_SIZE)
    if is_truncated and len(data) > MAX_FILE_SIZE:
        raise ClipError(f"exceeds the limit of {MAX_FILE_SIZE >> 20} MB for a MIDI file")

    # SMPTE timing has no beat, and symusic rejects it. A beat is then defined as half a second.
    is_smpte = division >= 0x8000
    ticks_per_beat = (256 - (division >> 8)) * (division & 0xFF) // 2 if is_smpte else division
    if not ticks_per_beat:
        raise ClipError("is corrupt: its header specifies 0 ticks per beat")
    warnings = []
    if is_truncated:
        warnings.append("is truncated, and was read up to its last complete event")
    if smf_format == 2 and len(tracks) > 1:
        warnings.append("is in MIDI format 2; its independent patterns were read as simultaneous tracks")
    tracks = _drop_truncated_event(tracks) if is_truncated else tracks
    return MidiFile(tracks, smf_format, ticks_per_beat, is_smpte, tuple(warnings))


def encode_tracks(tracks: list[bytes], ticks_per_beat: int) -> bytes:
    """Return a format 1 file with these track chunk bodies."""
    header = struct.pack(">4sIHHH", b"MThd", 6, 1, len(tracks), ticks_per_beat)
    return b"".join([header, *(struct.pack(">4sI", b"MTrk", len(track)) + track for track in tracks)])


def parse_tracks(tracks: list[bytes]) -> Any:
    """Return the `symusic.Score` of these track chunk bodies. Its times are ticks, and its `tpq` is a placeholder."""
    try:
        return symusic.Score.from_midi(encode_tracks(tracks, 1), sanitize_data=True)
    except (RuntimeError, ValueError, IndexError, MemoryError) as error:  # the translations of C++ exceptions
        cause = next((cause for text, cause in _CAUSES_BY_PARSER_MESSAGE.items() if text in str(error)), str(error))
        raise ClipError(f"is corrupt: {cause}. Export it again from a sequencer") from None


def find_named_tracks(tracks: list[bytes], name: str) -> list[int]:
    """Return the indices of the tracks with this name, ignoring case and padding. symusic drops non-UTF-8 names."""
    key = _normalize_name(name)
    return [
        index
        for index, track in enumerate(tracks)
        if any(
            _normalize_name(track[event.end() : event.end() + event[1][0]].decode(encoding, "replace")) == key
            for event in _TRACK_NAME_EVENT.finditer(track)
            for encoding in _TEXT_ENCODINGS
        )
    ]


def _normalize_name(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).replace("\0", " ").split()).casefold()


def _split_tracks(data: bytes, offset: int) -> tuple[list[bytes], bool]:
    """Return the track chunk bodies after `offset`, and whether the last is truncated. Other chunks are skipped."""
    tracks: list[bytes] = []
    declared_end = len(data)
    while (start := data.find(b"MTrk", offset)) >= 0:
        if len(tracks) == MAX_TRACK_COUNT:
            raise ClipError(f"exceeds the limit of {MAX_TRACK_COUNT:,} tracks")
        declared_end = start + 8 + int.from_bytes(data[start + 4 : start + 8])
        offset = _find_track_end(data, start + 8, declared_end)
        tracks.append(_SYSEX_BEFORE_RUNNING_STATUS.sub(_convert_sysex_to_meta_event, data[start + 8 : offset]))
    ends_unexpectedly = declared_end > len(data) or declared_end < offset == len(data)
    return tracks, ends_unexpectedly and not data.endswith(END_OF_TRACK)


def _find_track_end(data: bytes, start: int, declared_end: int) -> int:
    """Return the end offset of a track. Some programs write wrong chunk lengths, so `declared_end` is verified."""
    is_boundary = (
        data.startswith(END_OF_TRACK, declared_end - len(END_OF_TRACK))
        or data.startswith(b"MTrk", declared_end)
        or declared_end == len(data)
    )
    if is_boundary and data.find(END_OF_TRACK + b"MTrk", start, declared_end) < 0:
        return declared_end
    next_track = offset if (offset := data.find(b"MTrk", start)) >= 0 else len(data)
    if (end := data.rfind(END_OF_TRACK, start, next_track)) >= 0:
        return end + len(END_OF_TRACK)
    remainder = data[declared_end:next_track]
    is_chunk = remainder[:4].isalnum() and 8 + int.from_bytes(remainder[4:8]) <= len(remainder)
    is_padding = not remainder.strip(b"\0\x1a")
    return min(declared_end, next_track) if is_chunk or is_padding else next_track


def _convert_sysex_to_meta_event(sysex: re.Match[bytes]) -> bytes:
    """Players keep running status across a sysex event. symusic keeps it only across a meta event."""
    length, body = sysex.groups()
    return b"\xff\x7f" + length + body if length[0] == len(body) else sysex[0]


def _drop_truncated_event(tracks: list[bytes]) -> list[bytes]:
    """Remove the incomplete last event if it is under 8 bytes long, and otherwise the last track."""
    for byte_count in range(8):
        last_track = tracks[-1][: len(tracks[-1]) - byte_count]
        with suppress(ClipError):
            parse_tracks([last_track])
            return [*tracks[:-1], last_track]
    return tracks[:-1]
