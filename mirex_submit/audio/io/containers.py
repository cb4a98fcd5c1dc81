"""The container structure that the decoders ignore: concatenated streams, and incorrect size fields."""

import re
import struct
from itertools import pairwise
from typing import NamedTuple

from mirex_submit.audio.io.file_slice import FileSlice
from mirex_submit.audio.io.tag_ranges import ID3V2_HEADER
from mirex_submit.audio.io.trailing_bytes import has_undeclared_samples


class _ChunkLayout(NamedTuple):
    """How a container of the IFF kind stores its chunks."""

    first_chunk_position: int
    header_format: str  # a chunk's identifier and size
    alignment: int
    data_identifier: bytes = b"data"
    counted_header_size: int = 0  # the part of a chunk's size that is its header


class _DataChunk(NamedTuple):
    position: int  # of the first byte that the size counts
    size_position: int
    size_format: str


_RIFF_LAYOUT = _ChunkLayout(12, "<4sI", 2)
_CHUNK_LAYOUTS = {
    b"RIFF": _RIFF_LAYOUT,
    b"RF64": _RIFF_LAYOUT,
    b"BW64": _RIFF_LAYOUT,
    b"RIFX": _ChunkLayout(12, ">4sI", 2),
    b"riff": _ChunkLayout(40, "<4s12xQ", 8, counted_header_size=24),  # Wave64
    b"FORM": _ChunkLayout(12, ">4sI", 2, b"SSND"),
    b"caff": _ChunkLayout(8, ">4sQ", 1),
}
_AU_SIZE_FORMATS = {b".snd": ">I", b"dns.": "<I"}
_RF64_DATA_SIZE_POSITION = 28
_MAX_CHUNK_COUNT = 256  # before the samples
_MIN_UNCOUNTED_SIZE = 4096  # fewer bytes after the samples are padding or a signature
# Written by programs that cannot seek back to the header, such as SoX, arecord and FFmpeg on a pipe.
_PLACEHOLDER_SIZES = (
    range(0x7EFF0000, 0x7F010000),
    range(0x7FFF0000, 0x80010000),
    range(0xFFFF0000, 1 << 32),
    range(1 << 62, 1 << 64),
)
_CHUNK_IDENTIFIER = re.compile(rb"[\w ]{4}")
_WAV_HEADER = re.compile(rb"RIFF.{4}WAVE", re.DOTALL)
_OGG_PAGE_HEADER = re.compile(rb"OggS\0[\0-\7]")  # ends with the flags
_OGG_FIRST_PAGE_FLAG, _OGG_LAST_PAGE_FLAG = 2, 4


def split_streams(file: FileSlice) -> tuple[list[FileSlice], bool]:
    """Return the consecutive streams of `file` with corrected headers, and whether the last one is truncated."""
    if file.read_at(0, 4) == b"OggS":
        return _split_ogg_chain(file)
    parts = []
    while _WAV_HEADER.match(header := file.read_at(0, 12)):
        size = 8 + int.from_bytes(header[4:8], "little")
        if not _WAV_HEADER.match(file.read_at(size, 12)):
            break
        parts.append(file.get_slice(0, size))
        file = file.get_slice(size)
    file, is_truncated = _correct_data_size(file)
    return [*parts, file], is_truncated


def _split_ogg_chain(file: FileSlice) -> tuple[list[FileSlice], bool]:
    """Split at each link, because FFmpeg stops where the codec, sample rate or channel count changes."""
    starts, previous_flags = [0], _OGG_FIRST_PAGE_FLAG
    for position, header in file.find_all(_OGG_PAGE_HEADER):
        if header[-1] & ~previous_flags & _OGG_FIRST_PAGE_FLAG:  # multiplexed streams have adjacent first pages
            starts.append(position)
        previous_flags = header[-1]
    links = [file.get_slice(start, stop) for start, stop in pairwise([*starts, file.size])]
    return links, not previous_flags & _OGG_LAST_PAGE_FLAG


def _correct_data_size(file: FileSlice) -> tuple[FileSlice, bool]:
    """Return `file` with a data size that covers all of its samples, and whether samples are missing."""
    layout = _CHUNK_LAYOUTS.get(file.read_at(0, 4))
    data_chunk = _find_data_chunk(file, layout) if layout else _find_au_data(file)
    if data_chunk is None or data_chunk.position > file.size:
        return file, False
    field_size = struct.calcsize(data_chunk.size_format)
    (declared_size,) = struct.unpack(data_chunk.size_format, file.read_at(data_chunk.size_position, field_size))
    available_size = file.size - data_chunk.position
    end = data_chunk.position + declared_size
    if ID3V2_HEADER.search(file.read_at(end, 11)):  # appended after at most one byte of padding, not in a chunk
        return file.get_slice(0, end), False
    if declared_size > available_size:
        if not any(declared_size in sizes for sizes in _PLACEHOLDER_SIZES):
            return file, True
    elif _is_end_of_samples(file, end, layout):
        return file, False
    size_field = struct.pack(data_chunk.size_format, min(available_size, 256**field_size - 1))
    extended_file = FileSlice(file.descriptor, file.offset, file.size, {data_chunk.size_position: size_field})
    if declared_size < available_size and not has_undeclared_samples(file.get_slice(0, end), extended_file):
        return file.get_slice(0, end), False
    return extended_file, False


def _find_data_chunk(file: FileSlice, layout: _ChunkLayout) -> _DataChunk | None:
    header_size = struct.calcsize(layout.header_format)
    size_format = layout.header_format[0] + layout.header_format[-1]
    position = layout.first_chunk_position
    for _ in range(_MAX_CHUNK_COUNT):
        if len(header := file.read_at(position, header_size)) < header_size:
            break
        identifier, size = struct.unpack(layout.header_format, header)
        content_position = position + header_size - layout.counted_header_size
        if identifier == layout.data_identifier:
            if file.read_at(12, 4) == b"ds64" and position > _RF64_DATA_SIZE_POSITION:
                return _DataChunk(content_position, _RF64_DATA_SIZE_POSITION, "<Q")
            return _DataChunk(content_position, position + header_size - struct.calcsize(size_format), size_format)
        position = content_position + size + -size % layout.alignment
    return None


def _find_au_data(file: FileSlice) -> _DataChunk | None:
    header = file.read_at(0, 12)
    if len(header) < 12 or header[:4] not in _AU_SIZE_FORMATS:
        return None
    size_format = _AU_SIZE_FORMATS[header[:4]]
    return _DataChunk(struct.unpack_from(size_format, header, 4)[0], 8, size_format)


def _is_end_of_samples(file: FileSlice, position: int, layout: _ChunkLayout | None) -> bool:
    """Return whether `position` is followed by a chunk or padding, and not by more samples."""
    if file.size - position < _MIN_UNCOUNTED_SIZE:
        return True
    for padding_size in {0, -position % layout.alignment if layout else 0}:  # some writers omit the padding
        header = file.read_at(position + padding_size, 24)
        if header.startswith((b"LIST", b"id3 ", b"ID3 ")):
            return True
        if layout:
            identifier, size = struct.unpack_from(layout.header_format, header)
            if _CHUNK_IDENTIFIER.fullmatch(identifier) and size <= file.size - position:
                return True
    return False
