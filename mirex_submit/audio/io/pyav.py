"""Decoding with PyAV: compressed audio, and the audio track of a video."""

from collections.abc import Iterator
from contextlib import ExitStack, suppress
from dataclasses import replace
from itertools import chain
from typing import cast

import av
from av.container import InputContainer

from mirex_submit.audio.io.batches import DEMUX_ERRORS, MAX_IGNORED_ERROR_COUNT, convert_batches, decode_batches
from mirex_submit.audio.io.demuxer import get_codec_name, open_container
from mirex_submit.audio.io.file_slice import FileSlice
from mirex_submit.audio.io.stream import (
    AudioStream,
    Encoding,
    add_truncation_warning,
    check_limits,
    count_excerpt_samples,
)
from mirex_submit.audio.io.tag_ranges import find_id3v2_tags
from mirex_submit.audio.io.timestamps import (
    get_declared_seconds,
    get_position_seconds,
    has_timestamp_resets,
    is_truncated,
    seek_stream,
)
from mirex_submit.datatypes.features import Floats
from mirex_submit.errors import ClipError

_TAG_MARGIN = 4096  # bytes; a packet that overlaps a tag can start this far from it
_PREROLL_SECONDS = 0.5  # decoded and discarded after a seek, to restore the decoder's state
_SEEK_END_SECONDS = 1 << 30


def open_with_pyav(
    parts: list[FileSlice], excerpt_seconds: float | None, warnings: list[str], stack: ExitStack
) -> AudioStream:
    """Decode `parts` consecutively, at the sample rate of the largest."""
    start_seconds, durations, indexed_stream = 0.0, [0.0] * len(parts), None
    if excerpt_seconds:
        measurement_stack = stack.enter_context(ExitStack())
        for index, part in enumerate(parts):
            measurement_stack.close()
            durations[index], indexed_stream = _measure_duration(part, warnings, measurement_stack)
        start_seconds = max(sum(durations) - excerpt_seconds, 0) / 2
    if len(parts) == 1:
        return _open_part(parts[0], start_seconds, excerpt_seconds, None, warnings, stack, indexed_stream)
    with ExitStack() as probe_stack:
        audio = _open_part(max(parts, key=lambda part: part.size), 0, None, None, warnings, probe_stack)

    def decode_parts(start_seconds: float, remaining_seconds: float | None) -> Iterator[Floats]:
        for part, duration in zip(parts, durations, strict=True):
            if start_seconds and start_seconds >= duration:
                start_seconds -= duration
                continue
            with stack.enter_context(ExitStack()) as part_stack:
                try:
                    part_audio = _open_part(
                        part, start_seconds, remaining_seconds, audio.sample_rate, warnings, part_stack
                    )
                except ClipError:
                    add_truncation_warning(warnings)
                    continue
                yield from part_audio.chunks
            if remaining_seconds and (remaining_seconds := remaining_seconds - (duration - start_seconds)) <= 0:
                return
            start_seconds = 0

    return replace(audio, chunks=decode_parts(start_seconds, excerpt_seconds))


def _open_part(
    file: FileSlice,
    start_seconds: float,
    duration_seconds: float | None,
    sample_rate: int | None,
    warnings: list[str],
    stack: ExitStack,
    indexed_stream: av.AudioStream | None = None,
) -> AudioStream:
    """Decode one container from `start_seconds`, at `sample_rate` or else at the rate of its first frame.

    `indexed_stream` is a stream of `file` that has been demuxed, so a seek in it does not scan the packets again.
    """
    stream = indexed_stream or _open_stream(file, stack)
    has_seeked = start_seconds > _PREROLL_SECONDS and seek_stream(stream, start_seconds - _PREROLL_SECONDS)
    if indexed_stream and not has_seeked:
        stream = _open_stream(file, stack)
    encoding = _get_encoding(stream)
    batches = _decode_and_verify(file, stream, warnings, is_complete=not has_seeked)
    first_batch = next(batches, None)
    position_seconds = get_position_seconds(stream, first_batch and first_batch.pts) if has_seeked else 0
    if position_seconds is None or position_seconds > start_seconds:  # the seek overshot, or lost the timestamps
        batches = _decode_and_verify(file, _open_stream(file, stack), warnings, is_complete=True)
        first_batch, position_seconds = next(batches, None), 0
    if first_batch is None:
        raise ClipError(f"its {encoding.codec} stream has no audio that can be decoded")
    check_limits(first_batch.rate, first_batch.layout.nb_channels, get_declared_seconds(file, stream))
    sample_rate = sample_rate or first_batch.rate
    start = round((start_seconds - position_seconds) * sample_rate)
    stop = start + count_excerpt_samples(duration_seconds, sample_rate)
    return AudioStream(
        sample_rate, convert_batches(chain([first_batch], batches), sample_rate, start, stop), encoding, warnings
    )


def _open_stream(file: FileSlice, stack: ExitStack) -> av.AudioStream:
    has_mp3_tag = file.read_at(0, 3) == b"ID3"  # FFmpeg's format detection does not read past a large tag
    container = stack.enter_context(open_container(file.get_slice(), "mp3" if has_mp3_tag else None))
    stream = container.streams.best("audio") or next(iter(container.streams.audio), None)
    if not isinstance(stream, av.AudioStream):
        raise ClipError(f"it is a {container.format.long_name} file without an audio track")
    if stream.codec_context is None:
        raise ClipError(
            f"its audio codec ({get_codec_name(container, stream.index)}, in {container.format.long_name}) is not "
            "supported. Convert it to PCM or FLAC"
        )
    return stream


def _get_encoding(stream: av.AudioStream) -> Encoding:
    context = stream.codec_context
    name = context.codec.canonical_name
    is_lossy = context.codec.lossy and name != "wavpack"  # whose lossy mode is rarely used
    if is_lossy or context.format is None:
        bit_rate = context.bit_rate or cast(InputContainer, stream.container).bit_rate or 0
        return Encoding(name, bit_rate, is_lossless=False)
    is_pcm = name.startswith("pcm_")
    # The bit rate of a lossless codec measures the music. Its decoder returns 24-bit samples in 32 bits.
    bit_rate = (is_pcm and context.bit_rate) or min(context.format.bits, 24) * context.sample_rate * context.channels
    return Encoding("pcm" if is_pcm else name, bit_rate, is_lossless=True)


def _decode_and_verify(
    file: FileSlice, stream: av.AudioStream, warnings: list[str], *, is_complete: bool
) -> Iterator[av.AudioFrame]:
    """Yield the remaining batches, and add a warning if some are missing. `is_complete`: none was skipped by a seek."""
    error_positions: list[int] = []
    decoded_seconds = 0.0
    for batch in decode_batches(stream, error_positions):
        decoded_seconds += batch.samples / (batch.sample_rate or 1)
        yield batch
    if len(error_positions) > MAX_IGNORED_ERROR_COUNT:
        for tag in find_id3v2_tags(file):
            tag_range = range(tag.start - _TAG_MARGIN, tag.stop + _TAG_MARGIN)
            error_positions = [position for position in error_positions if position not in tag_range]
    if len(error_positions) > MAX_IGNORED_ERROR_COUNT or (is_complete and is_truncated(file, stream, decoded_seconds)):
        add_truncation_warning(warnings)


def _measure_duration(file: FileSlice, warnings: list[str], stack: ExitStack) -> tuple[float, av.AudioStream]:
    """Return the duration in seconds, and the stream that was demuxed to measure it.

    The duration comes from the packets, because a header's can be absent, estimated or incorrect.
    """
    for should_seek in True, False:
        stream = _open_stream(file, stack)
        if should_seek and not seek_stream(stream, _SEEK_END_SECONDS):
            continue
        end_timestamp, total_duration = None, 0
        with suppress(*DEMUX_ERRORS):
            for packet in cast(InputContainer, stream.container).demux(stream):
                total_duration += packet.duration or 0
                if packet.pts is not None:
                    end_timestamp = packet.pts + (packet.duration or 0)
        seconds = get_position_seconds(stream, end_timestamp)
        if has_timestamp_resets(stream):
            seconds = float(total_duration * (stream.time_base or 0))
        if seconds is not None:
            check_limits(stream.codec_context.sample_rate, stream.codec_context.channels, seconds)
            if is_truncated(file, stream, seconds):
                add_truncation_warning(warnings)
            return seconds, stream
    return 0, stream
