"""Decoding DTS and Dolby Digital bitstreams that are stored as 16-bit stereo PCM, as on DTS CDs and S/PDIF."""

import io
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from dataclasses import replace
from itertools import chain
from typing import TYPE_CHECKING, Any

import numpy as np

from mirex_submit.audio.io.stream import AudioStream, add_truncation_warning, count_excerpt_samples
from mirex_submit.datatypes.features import Floats
from mirex_submit.errors import ClipError

if TYPE_CHECKING:
    from av import AudioFrame

# Little-endian sync words, with FFmpeg's demuxer. IEC 61937 is first, because it can contain DTS frames.
_SYNC_WORDS = {
    b"\x72\xf8\x1f\x4e": "spdif",
    b"\xff\x1f\x00\xe8": "dts",  # 14 bits per word
    b"\x1f\xff\xe8\x00": "dts",
    b"\xfe\x7f\x01\x80": "dts",
    b"\x7f\xfe\x80\x01": "dts",
}
_PROBE_LENGTH = 1 << 14  # samples; several frames of each format
_SILENCE_STRIDE = 61  # samples; shorter than any frame


class _PcmReader(io.RawIOBase):
    """Chunks as a stream of 16-bit little-endian PCM."""

    def __init__(self, chunks: Iterator[Floats]) -> None:
        self._chunks, self._buffer = chunks, io.BytesIO()

    def readinto(self, buffer: Any) -> int:
        while not (size := self._buffer.readinto(buffer)) and (chunk := next(self._chunks, None)) is not None:
            self._buffer = io.BytesIO(_convert_to_bytes(chunk))
        return size

    def readable(self) -> bool:
        return True


def unwrap_bitstream(audio: AudioStream, stack: ExitStack) -> AudioStream:
    """Return the audio of the bitstream in lossless `audio` if it contains one, and otherwise the same samples."""
    if not audio.encoding.is_lossless or (first_chunk := next(audio.chunks, None)) is None:
        return audio
    audio = replace(audio, chunks=chain([first_chunk], audio.chunks))
    if first_chunk.shape[1] != 2:
        return audio
    start = _SILENCE_STRIDE * int(np.argmax(first_chunk[::_SILENCE_STRIDE, 0] != 0))
    probe = first_chunk[start : start + _PROBE_LENGTH]
    probe_bytes = _convert_to_bytes(probe)
    format_name = next((name for word, name in _SYNC_WORDS.items() if probe_bytes.count(word) > 1), None)
    if format_name is None:
        return audio
    with suppress(ClipError):  # a periodic signal can contain sync words
        if next(_decode_bitstream(iter([probe]), format_name, [], stack), None):
            from mirex_submit.audio.io.batches import convert_batches

            batches = _decode_bitstream(audio.chunks, format_name, audio.warnings, stack)
            chunks = convert_batches(batches, audio.sample_rate, 0, count_excerpt_samples(None, audio.sample_rate))
            return replace(audio, chunks=chunks, encoding=replace(audio.encoding, codec=format_name))
    return audio


def _decode_bitstream(
    chunks: Iterator[Floats], format_name: str, warnings: list[str], stack: ExitStack
) -> Iterator["AudioFrame"]:
    from mirex_submit.audio.io.batches import MAX_IGNORED_ERROR_COUNT, decode_batches
    from mirex_submit.audio.io.demuxer import open_container

    streams = stack.enter_context(open_container(_PcmReader(chunks), format_name)).streams.audio
    error_positions: list[int] = []
    if streams and streams[0].codec_context is not None:
        yield from decode_batches(streams[0], error_positions)
    if len(error_positions) > MAX_IGNORED_ERROR_COUNT:
        add_truncation_warning(warnings)


def _convert_to_bytes(chunk: Floats) -> bytes:
    with np.errstate(invalid="ignore", over="ignore"):  # float samples can be out of range or not finite
        return (chunk * 32768).astype("<i2").tobytes()
