"""Positions in a PyAV stream, and the duration that its header declares."""

import re
from typing import cast

import av
from av.container import InputContainer

from mirex_submit.audio.io.file_slice import FileSlice
from mirex_submit.audio.io.tag_ranges import strip_tags

_FORMATS_WITH_DURATION = {"aiff", "ape", "caf", "flac", "matroska", "mov", "mp3", "tta", "wav", "wv"}
_FORMATS_WITH_TIMESTAMP_RESETS = {"mpeg", "mpegts"}
_XING_HEADER = re.compile(rb"(?:Xing|Info)\0{3}[\x03\x07\x0b\x0f].{4}(.{4})", re.DOTALL)  # captures the byte count


def has_timestamp_resets(stream: av.AudioStream) -> bool:
    return _get_format_name(stream) in _FORMATS_WITH_TIMESTAMP_RESETS


def seek_stream(stream: av.AudioStream, seconds: float) -> bool:
    """Seek to the last packet at or before `seconds`, and return whether that succeeded."""
    if not stream.time_base or has_timestamp_resets(stream):
        return False
    try:
        timestamp = (stream.start_time or 0) + int(seconds / stream.time_base)
        cast(InputContainer, stream.container).seek(timestamp, stream=stream)
    except (av.FFmpegError, OverflowError):
        return False
    return True


def get_position_seconds(stream: av.AudioStream, timestamp: int | None) -> float | None:
    if timestamp is None or not stream.time_base:
        return None
    return float((timestamp - (stream.start_time or 0)) * stream.time_base)


def is_truncated(file: FileSlice, stream: av.AudioStream, actual_seconds: float) -> bool:
    return actual_seconds < 0.98 * get_declared_seconds(file, stream) - 0.2


def get_declared_seconds(file: FileSlice, stream: av.AudioStream) -> float:
    """Return the duration in the header, or 0 if FFmpeg or the encoder only estimated it."""
    container, format_name = cast(InputContainer, stream.container), _get_format_name(stream)
    if format_name not in _FORMATS_WITH_DURATION or (format_name == "mp3" and not _has_mp3_duration(file, stream)):
        return 0
    # An encoder that writes to a pipe cannot fill in the MD5 sum, which ends FLAC's STREAMINFO block.
    if format_name == "flac" and not any((stream.codec_context.extradata or b"")[18:34]):
        return 0
    if stream.duration and stream.time_base:
        return float(stream.duration * stream.time_base)
    return (container.duration or 0) / av.time_base if len(container.streams) == 1 else 0


def _has_mp3_duration(file: FileSlice, stream: av.AudioStream) -> bool:
    """Return whether the duration is from a header. FFmpeg ignores a Xing header that declares too few bytes."""
    payload = strip_tags(file)
    xing_header = _XING_HEADER.search(payload.read_at(0, 64))
    return bool(stream.start_time) and not (xing_header and int.from_bytes(xing_header[1], "big") < payload.size)


def _get_format_name(stream: av.AudioStream) -> str:
    return stream.container.format.name.partition(",")[0]
