"""The decoders' result type, and the limits that they enforce."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from mirex_submit.datatypes.features import Floats
from mirex_submit.errors import ClipError

MAX_DURATION_HOURS = 12
MAX_CHANNEL_COUNT = 64
MIN_SAMPLE_RATE, MAX_SAMPLE_RATE = 1000, 384_000
VALUES_PER_CHUNK = 1 << 21  # samples decoded at a time, summed over the channels
TRUNCATION_WARNING = "is truncated or damaged; only the audio that could be decoded was used"


@dataclass(frozen=True)
class Encoding:
    codec: str  # FFmpeg's name, but "pcm" for linear PCM
    bit_rate: float  # bit/s; before compression if the codec is lossless
    is_lossless: bool


@dataclass(frozen=True)
class AudioStream:
    """Audio that is being decoded. `warnings` and `properties` are complete once `chunks` is exhausted."""

    sample_rate: int
    chunks: Iterator[Floats]  # each (sample_count, channel_count), float32, full scale at 1; the consumer may modify it
    encoding: Encoding
    warnings: list[str] = field(default_factory=list)
    properties: dict[str, float | str] = field(default_factory=dict)


def add_truncation_warning(warnings: list[str]) -> None:
    if TRUNCATION_WARNING not in warnings:
        warnings.append(TRUNCATION_WARNING)


def get_chunk_ranges(
    sample_count: int, sample_rate: int, channel_count: int, excerpt_seconds: float | None
) -> list[range]:
    """Return the sample indices of each chunk of the central `excerpt_seconds`, or of all samples."""
    length = min(sample_count, count_excerpt_samples(excerpt_seconds, sample_rate))
    indices = range(sample_count)[(sample_count - length) // 2 :][:length]
    chunk_length = VALUES_PER_CHUNK // channel_count
    return [indices[start : start + chunk_length] for start in range(0, length, chunk_length)]


def count_excerpt_samples(excerpt_seconds: float | None, sample_rate: int) -> int:
    """Return the maximum number of samples to decode. Without an excerpt, it is more than the limit allows."""
    max_seconds = 2 * MAX_DURATION_HOURS * 3600
    return max(round(min(excerpt_seconds or max_seconds, max_seconds) * sample_rate), 1)


def fill_buffer(buffer: Floats, chunks: Iterator[Floats], min_length: int) -> Floats:
    """Return `buffer` extended to at least `min_length` samples, or until `chunks` is exhausted."""
    parts, length = [buffer] if len(buffer) else [], len(buffer)
    while length < min_length and (chunk := next(chunks, None)) is not None:
        parts.append(chunk)
        length += len(chunk)
    return np.concatenate(parts) if len(parts) > 1 else (parts or [buffer])[0]


def check_limits(sample_rate: int, channel_count: int, duration_seconds: float) -> None:
    """Raise ClipError if a value is outside its limit."""
    if not MIN_SAMPLE_RATE <= sample_rate <= MAX_SAMPLE_RATE:
        raise ClipError(
            f"its sample rate of {sample_rate} Hz is outside the range {MIN_SAMPLE_RATE} to {MAX_SAMPLE_RATE} Hz. "
            "Resample it"
        )
    if channel_count > MAX_CHANNEL_COUNT:
        raise ClipError(f"it has {channel_count} channels, and the limit is {MAX_CHANNEL_COUNT}. Downmix it")
    if duration_seconds > MAX_DURATION_HOURS * 3600:
        raise ClipError(f"its actual or declared duration exceeds the limit of {MAX_DURATION_HOURS} hours. Split it")
