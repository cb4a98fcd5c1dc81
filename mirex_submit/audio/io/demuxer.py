"""Opening a container with PyAV. This module does not import numpy."""

import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from io import RawIOBase

import av
import av.logging
from av.container import InputContainer

from mirex_submit.errors import ClipError

# Only self-contained formats are allowed, and no protocol, so that a file cannot make FFmpeg open another resource.
_FORMATS = (
    "aac,ac3,aiff,amr,ape,asf,au,avi,avr,bonk,caf,dsf,dts,dtshd,eac3,flac,flv,iff,ircam,loas,matroska,mlp,mov,mp3,mpc,"
    "mpc8,mpeg,mpegts,mxf,nistsphere,nut,ogg,oma,osq,pvf,qcp,qoa,rka,rm,shn,sox,spdif,tak,truehd,tta,voc,vqf,w64,wav,"
    "wtv,wv,xwma"
)
_OPTIONS = {"format_whitelist": _FORMATS, "protocol_whitelist": "none"}
_LOG_LEVEL_LOCK = threading.Lock()


def open_container(file: RawIOBase, format_name: str | None = None) -> InputContainer:
    """Open `file` as `format_name`, or as the format that its content indicates."""
    try:
        return av.open(file, "r", format_name, container_options=_OPTIONS)
    except av.FFmpegError as error:
        detected_name = _detect_rejected_format(file) if file.seekable() else None
        detail = f": its format is {detected_name}" if detected_name else ", or its header is damaged"
        raise ClipError(f"it is not audio in a supported format{detail}") from error


def get_codec_name(container: InputContainer, stream_index: int) -> str:
    """Return the name, or else the tag, of an audio codec that has no decoder. FFmpeg only logs those."""
    with _capture_log(av.logging.INFO):
        description = container.dumps_format()
    match = re.search(rf"Stream #0:{stream_index}\b.*?: Audio: (\w+)(?:[^,\n]*?\((\S+) / (0x\w+)\))?", description)
    if match is None or (match[1] == "none" and not match[3]):
        return "unknown"
    if match[1] != "none":
        return match[1]
    return f"tag {match[3] if '[' in match[2] else match[2]}"  # FFmpeg prints an unprintable byte in brackets


def _detect_rejected_format(file: RawIOBase) -> str | None:
    """Return the format of `file` if FFmpeg recognizes it but it is not in _FORMATS. FFmpeg only logs that name."""
    file.seek(0)
    with _capture_log(av.logging.ERROR) as records, suppress(av.FFmpegError):
        av.open(file, "r", container_options=_OPTIONS).close()
    names = [name for _, name, message in records if message.startswith("Format not on whitelist")]
    return av.ContainerFormat(names[0].partition(",")[0], "r").long_name if names else None


@contextmanager
def _capture_log(level: int) -> Iterator[list[tuple[int, str, str]]]:
    """Enable FFmpeg's log at `level`, and collect its records instead of printing them."""
    with _LOG_LEVEL_LOCK, av.logging.Capture(local=False) as records:
        previous_level, skips_repeated = av.logging.get_level(), av.logging.get_skip_repeated()
        av.logging.set_level(level)
        av.logging.set_skip_repeated(False)
        try:
            yield records
        finally:
            av.logging.set_level(previous_level)
            av.logging.set_skip_repeated(skips_repeated)
