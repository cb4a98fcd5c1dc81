"""Decoding WAV, AIFF and AU with soundfile."""

import os
import re
from collections.abc import Iterator
from contextlib import ExitStack

import numpy as np
import soundfile

from mirex_submit.audio.io.file_slice import FileSlice
from mirex_submit.audio.io.stream import AudioStream, Encoding, add_truncation_warning, check_limits, get_chunk_ranges
from mirex_submit.datatypes.features import Floats, Ints
from mirex_submit.errors import ClipError
from mirex_submit.jit import jit

_SIGNATURES = b"RIFF", b"RIFX", b"RF64", b"riff", b"FORM", b".snd", b"dns."
_MP3_IN_WAV = re.compile(rb"fmt .{4}\x55\x00", re.DOTALL)
_HEADER_SIZE = 512
_MAX_RIFF_SIZE = 1 << 32  # libsndfile stops here in a file with 32-bit size fields; FFmpeg continues
_LINEAR_BIT_DEPTHS = {"PCM_S8": 8, "PCM_U8": 8, "PCM_16": 16, "PCM_24": 24, "PCM_32": 32, "FLOAT": 32, "DOUBLE": 64}


def open_sound_file(file: FileSlice, stack: ExitStack) -> soundfile.SoundFile | None:
    """Return None if soundfile cannot read `file`, or would use its MP3 decoder."""
    if _MP3_IN_WAV.search(file.read_at(0, _HEADER_SIZE)):
        return None
    is_whole_file = not file.patches and file.size == os.fstat(file.descriptor).st_size
    try:
        # A descriptor saves a copy. libsndfile gets a duplicate, which it closes on failure regardless of `closefd`.
        source = os.dup(file.descriptor) if is_whole_file else file.get_slice()
        return stack.enter_context(soundfile.SoundFile(source))
    except soundfile.LibsndfileError:
        return None


def open_with_soundfile(
    file: FileSlice, excerpt_seconds: float | None, warnings: list[str], stack: ExitStack
) -> AudioStream | None:
    """Return None if `file` must be decoded by PyAV."""
    if file.read_at(0, 4) not in _SIGNATURES or (file.patches and file.size > _MAX_RIFF_SIZE):
        return None
    if (sound_file := open_sound_file(file, stack)) is None:
        return None
    sample_rate, channel_count = sound_file.samplerate, sound_file.channels
    check_limits(sample_rate, channel_count, sound_file.frames / sample_rate)
    if not sound_file.frames:
        return None
    if bit_depth := _LINEAR_BIT_DEPTHS.get(sound_file.subtype):
        encoding = Encoding("pcm", bit_depth * sample_rate * channel_count, is_lossless=True)
    else:
        bit_rate = 8 * file.size * sample_rate / sound_file.frames
        encoding = Encoding(sound_file.subtype.lower(), bit_rate, is_lossless=False)
    ranges = get_chunk_ranges(sound_file.frames, sample_rate, channel_count, excerpt_seconds)
    return AudioStream(sample_rate, _read_chunks(sound_file, ranges, warnings), encoding, warnings)


def _read_chunks(sound_file: soundfile.SoundFile, ranges: list[range], warnings: list[str]) -> Iterator[Floats]:
    is_int16 = sound_file.subtype == "PCM_16"  # libsndfile's conversion to float is not vectorized
    try:
        if start := ranges[0].start:
            if sound_file.seekable():
                sound_file.seek(start)
            else:  # GSM and G.72x
                for _ in sound_file.blocks(len(ranges[0]), frames=start, dtype="int16"):
                    pass
        for indices in ranges:
            chunk = sound_file.read(len(indices), "int16" if is_int16 else "float32", always_2d=True)
            yield _convert_int16(chunk.ravel()).reshape(chunk.shape) if is_int16 else chunk
            if len(chunk) < len(indices):
                add_truncation_warning(warnings)
                return
    except soundfile.LibsndfileError as error:
        raise ClipError(f"it cannot be decoded: {error.error_string}") from error


@jit
def _convert_int16(values: Ints) -> Floats:
    converted = np.empty(len(values), np.float32)
    for index in range(len(values)):
        converted[index] = np.float32(values[index]) * np.float32(1 / 32768)
    return converted
