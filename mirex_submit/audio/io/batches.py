"""Decoding a PyAV stream's packets into chunks of samples."""

from collections.abc import Iterator
from typing import cast

import av
import numpy as np
from av.container import InputContainer

from mirex_submit.audio.io.stream import VALUES_PER_CHUNK, check_limits
from mirex_submit.datatypes.features import Floats
from mirex_submit.errors import ClipError

DEMUX_ERRORS = av.FFmpegError, IndexError  # PyAV raises IndexError when a stream is added midway
MAX_IGNORED_ERROR_COUNT = 2  # a stream that was cut between packets can start and end with an invalid one
_BATCH_LENGTH = 1 << 14  # samples; converting one frame at a time is slower


def decode_batches(stream: av.AudioStream, error_positions: list[int]) -> Iterator[av.AudioFrame]:
    """Yield runs of frames of one format, concatenated. Append invalid packets' byte positions to `error_positions`."""
    decoder, fifo = stream.codec_context, av.AudioFifo()
    decoder.thread_count = 1
    length, timestamp = 0, None  # of the samples in `fifo`
    try:
        for packet in cast(InputContainer, stream.container).demux(stream):
            try:
                frames = decoder.decode(packet)
            except av.FFmpegError:
                error_positions.append(packet.pos or 0)
                continue
            for frame in frames:
                if not length:
                    timestamp = frame.pts
                frame.pts = None  # otherwise the FIFO rejects a stream with gaps
                try:
                    fifo.write(frame)
                except ValueError:  # the format changed, as in a broadcast or in concatenated files
                    yield from _drain_fifo(fifo, timestamp)
                    fifo, timestamp = av.AudioFifo(), None
                    fifo.write(frame)
                if (length := fifo.samples) >= _BATCH_LENGTH:
                    yield from _drain_fifo(fifo, timestamp)
                    length = 0
    except DEMUX_ERRORS:
        error_positions.append(0)
    yield from _drain_fifo(fifo, timestamp)


def convert_batches(batches: Iterator[av.AudioFrame], sample_rate: int, start: int, stop: int) -> Iterator[Floats]:
    """Yield the samples from `start` to `stop` at `sample_rate`, as float32 (sample_count, channel_count) chunks.

    The downmix estimates polarities once per chunk, so a change to the chunk boundaries changes some files' features.
    """
    chunk: Floats = np.empty((0, 0), np.float32)
    chunk_length = free_batch_count = position = 0
    try:
        for batch in _resample_batches(batches, sample_rate):
            planes = batch.planes
            offset = max(start - position, 0)
            length = min(stop - position, batch.samples) - offset
            position += batch.samples
            if length <= 0:
                continue
            if not free_batch_count or len(planes) != len(chunk) or chunk_length + length > chunk.shape[1]:
                if chunk_length:
                    yield chunk[:, :chunk_length].T
                free_batch_count = 1 + VALUES_PER_CHUNK // max(len(planes) * batch.samples, _BATCH_LENGTH)
                capacity = VALUES_PER_CHUNK * 5 // (4 * len(planes)) + batch.samples  # batch lengths vary
                chunk, chunk_length = np.empty((len(planes), capacity), np.float32), 0
            for channel_index, plane in enumerate(planes):
                samples = np.frombuffer(cast(bytes, plane), np.float32, length, 4 * offset)
                chunk[channel_index, chunk_length : chunk_length + length] = samples
            chunk_length += length
            free_batch_count -= 1
            if position >= stop:
                break
    except av.FFmpegError as error:
        raise ClipError(f"it cannot be decoded: {error.strerror}") from error
    if chunk_length:
        yield chunk[:, :chunk_length].T


def _drain_fifo(fifo: av.AudioFifo, timestamp: int | None) -> Iterator[av.AudioFrame]:
    if fifo.samples and (batch := fifo.read()):
        batch.pts = timestamp
        yield batch


def _resample_batches(batches: Iterator[av.AudioFrame], sample_rate: int) -> Iterator[av.AudioFrame]:
    """Yield planar float32 frames at `sample_rate`."""
    resampler, previous_format = None, None
    for batch in batches:
        batch_format = batch.rate, batch.format.name, batch.layout.name
        if resampler is None or batch_format != previous_format:
            check_limits(batch.rate, batch.layout.nb_channels, 0)
            if resampler:
                yield from resampler.resample(None)
            resampler, previous_format = av.AudioResampler("fltp", rate=sample_rate), batch_format
        batch.pts = None  # the resampler's time base is not the stream's
        yield from resampler.resample(batch)
    if resampler:
        yield from resampler.resample(None)
