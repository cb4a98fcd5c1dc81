"""Audio in memory as a stream."""

from collections.abc import Iterator
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mirex_submit.audio.io.stream import MAX_CHANNEL_COUNT, AudioStream, Encoding, check_limits, get_chunk_ranges
from mirex_submit.datatypes.clips import Waveform
from mirex_submit.datatypes.features import Floats
from mirex_submit.errors import ClipError


def open_waveform(waveform: Waveform, excerpt_seconds: float | None) -> AudioStream:
    """Validate `waveform`, and return the chunks that a WAV file of its samples would give."""
    rate: Any = waveform.sample_rate
    if not isinstance(rate, Real) or not float(rate).is_integer():
        raise ClipError(f"its sample_rate is {rate!r:.40}, expected a whole number of Hz")
    sample_rate = round(float(rate))
    samples = _validate_samples(waveform.samples)
    channel_count, sample_count = samples.shape
    check_limits(sample_rate, channel_count, sample_count / max(sample_rate, 1))
    ranges = get_chunk_ranges(sample_count, sample_rate, channel_count, excerpt_seconds)
    encoding = Encoding("pcm", 8 * samples.itemsize * sample_rate * channel_count, is_lossless=True)
    return AudioStream(sample_rate, _convert_chunks(samples, ranges), encoding)


def _validate_samples(values: Any) -> NDArray[Any]:
    """Return `values` as (channel_count, sample_count)."""
    try:
        samples = np.asarray(values)
    except (TypeError, ValueError) as error:
        raise ClipError(f"its samples are not an array: {error!s:.200}") from error
    if samples.dtype.kind != "f" and (samples.dtype.kind not in "iu" or samples.itemsize > 4):
        raise ClipError(f"its samples have dtype {samples.dtype}, expected floats or integers of at most 32 bits")
    if not samples.size:
        raise ClipError("it has no samples")
    is_transposed = samples.ndim == 2 and samples.shape[0] > min(samples.shape[1], MAX_CHANNEL_COUNT)
    if samples.ndim not in (1, 2) or (is_transposed and samples.shape[1] <= MAX_CHANNEL_COUNT):
        raise ClipError(
            f"its samples have shape {samples.shape}, expected (sample_count,) or (channel_count, sample_count)"
            + (". Transpose them" if is_transposed else "")
        )
    return np.atleast_2d(samples)


def _convert_chunks(samples: NDArray[Any], ranges: list[range]) -> Iterator[Floats]:
    for indices in ranges:
        with np.errstate(over="ignore"):  # an overflow is reported later, as a sample that is not finite
            chunk = np.array(samples[:, indices.start : indices.stop].T, np.float32, order="C")
        if samples.dtype.kind != "f":
            chunk *= 2.0 ** (1 - 8 * samples.itemsize)
        if samples.dtype.kind == "u":
            chunk -= 1
        yield chunk
