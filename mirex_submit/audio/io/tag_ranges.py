"""Locating the ID3, APE and Lyrics3 tags that taggers add around any format. This module does not import numpy."""

import re
import struct

from mirex_submit.audio.io.file_slice import FileSlice

_ID3V2_HEADER_SIZE, _ID3V2_FOOTER_FLAG = 10, 0x10
_ID3V2_FIELDS = rb"[\2-\4][^\xff].[\0-\x7f]{4}"  # version, revision, flags, size
ID3V2_HEADER = re.compile(b"ID3" + _ID3V2_FIELDS, re.DOTALL)
_ID3V2_FOOTER = re.compile(b"3DI" + _ID3V2_FIELDS, re.DOTALL)
# Some taggers omit the padding from the tag's size. An MP4 file also starts with zeros, so a signature must follow.
_UNCOUNTED_PADDING = re.compile(rb"\0+(?=ID3|RIFF|FORM|fLaC|OggS|\xff)")
_MP3_SYNC_WORD = re.compile(rb"\xff[\xe2\xe3\xf2\xf3\xfa\xfb]")
_MAX_PADDING_SIZE = 1 << 14
_ID3V1_SIZE, _ID3V1_EXTENSION_SIZE = 128, 227
_APE_FOOTER_SIZE, _APE_HEADER_FLAG = 32, 1 << 31
_MAX_TAG_COUNT = 64  # at each end


def strip_tags(file: FileSlice) -> FileSlice:
    """Return `file` without its leading and trailing tags."""
    for _ in range(_MAX_TAG_COUNT):
        if not (header := ID3V2_HEADER.match(file.read_at(0, _ID3V2_HEADER_SIZE))):
            break
        size = _parse_id3v2_size(header[0])
        padding = _UNCOUNTED_PADDING.match(file.read_at(size, _MAX_PADDING_SIZE))
        file = file.get_slice(size + (padding.end() if padding else 0))
    for _ in range(_MAX_TAG_COUNT):
        if not 0 < (size := _get_trailing_tag_size(file)) <= file.size:
            break
        file = file.get_slice(0, file.size - size)
    return file


def restore_mp3_tag(file: FileSlice, payload: FileSlice) -> FileSlice:
    """Return `payload` with the leading tag of `file` if it is an MP3, whose encoder delay iTunes stores there."""
    header = ID3V2_HEADER.match(file.read_at(0, _ID3V2_HEADER_SIZE))
    if header and _parse_id3v2_size(header[0]) == payload.offset and _MP3_SYNC_WORD.match(payload.read_at(0, 2)):
        return file.get_slice(0, payload.offset + payload.size)
    return payload


def find_id3v2_tags(file: FileSlice) -> list[range]:
    """Scan `file` for ID3v2 tags, such as those between concatenated files, and return their byte ranges."""
    return [range(start, start + _parse_id3v2_size(header)) for start, header in file.find_all(ID3V2_HEADER)]


def _parse_id3v2_size(header: bytes) -> int:
    """Return the size of the tag with its header and footer."""
    size = sum(byte << shift for byte, shift in zip(header[6:], (21, 14, 7, 0), strict=True))
    has_footer = header[3] == 4 and header[5] & _ID3V2_FOOTER_FLAG
    return size + _ID3V2_HEADER_SIZE * (2 if has_footer else 1)


def _get_trailing_tag_size(file: FileSlice) -> int:
    """Return the size of the tag that ends `file`, or 0."""
    tail = file.read_at(max(file.size - 512, 0), 512).rjust(512, b"\0")
    if tail.startswith(b"APETAGEX", -_APE_FOOTER_SIZE):
        size, flags = struct.unpack("<12xI4xI8x", tail[-_APE_FOOTER_SIZE:])
        return int(size) + (_APE_FOOTER_SIZE if flags & _APE_HEADER_FLAG else 0)
    if footer := _ID3V2_FOOTER.match(tail[-_ID3V2_HEADER_SIZE:]):
        return _parse_id3v2_size(footer[0])
    if footer := re.fullmatch(rb"(\d{6})LYRICS200", tail[-15:]):
        return int(footer[1]) + len(footer[0])
    if tail.startswith(b"TAG", -_ID3V1_SIZE):
        has_extension = tail.startswith(b"TAG+", -_ID3V1_SIZE - _ID3V1_EXTENSION_SIZE)
        return _ID3V1_SIZE + (_ID3V1_EXTENSION_SIZE if has_extension else 0)
    return 0
