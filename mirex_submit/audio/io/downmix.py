"""Downmixing any number of channels to mono."""

from collections.abc import Iterator

import numpy as np

from mirex_submit.audio.io.stream import AudioStream, check_limits
from mirex_submit.datatypes.features import Floats
from mirex_submit.errors import ClipError
from mirex_submit.jit import jit

_INVERSION_THRESHOLD = -0.1  # a channel whose correlation with the reference is lower has inverted polarity
_CORRELATION_SAMPLE_COUNT = 1 << 14  # per chunk
# ITU-R BS.775 for 5.1 and 7.1, by channel count. The standard drops the LFE channel; it keeps a small weight here,
# in case the other channels are silent.
_SURROUND_WEIGHTS = {6: (1, 1, 2**0.5, 1e-3, *[0.5**0.5] * 2), 8: (1, 1, 2**0.5, 1e-3, *[0.5**0.5] * 4)}


def downmix_to_mono(audio: AudioStream) -> Iterator[Floats]:
    """Yield each chunk as (sample_count,). Channels of opposite polarity are inverted, so that they do not cancel."""
    scatter_matrix: Floats = np.zeros((0, 0))
    sample_count = 0
    for chunk in audio.chunks:
        sample_count += len(chunk)
        channel_count = chunk.shape[1]
        check_limits(audio.sample_rate, channel_count, sample_count / audio.sample_rate)
        weights = np.array(_SURROUND_WEIGHTS.get(channel_count, [1.0] * channel_count))
        with np.errstate(invalid="ignore"):  # no weight is 0, so NaN and infinity reach `mono`
            if channel_count > 1 and len(chunk):
                previous_matrix = scatter_matrix if len(scatter_matrix) == channel_count else 0
                scatter_matrix = _compute_scatter_matrix(chunk) + previous_matrix
                weights *= _estimate_polarities(scatter_matrix)
            mono, is_finite = _mix_channels(chunk, (weights / np.abs(weights).sum()).astype(np.float32))
        if not is_finite:
            raise ClipError("it contains samples that are not finite (NaN or infinity)")
        yield mono


def _mix_channels(chunk: Floats, weights: Floats) -> tuple[Floats, bool]:
    """Return the weighted sum of the channels, and whether it is finite."""
    if len(weights) == 2:
        mono: Floats = np.empty(len(chunk), np.float32)
        return mono, _mix_stereo(chunk[:, 0], chunk[:, 1], weights[0], weights[1], mono)
    mono = chunk[:, 0] if len(weights) == 1 else chunk @ weights
    return mono, bool(np.isfinite(mono).all())


@jit
def _mix_stereo(left: Floats, right: Floats, left_weight: float, right_weight: float, mono: Floats) -> bool:
    """Fill `mono` and return whether it is finite, in one pass over the samples."""
    is_finite = True
    for index in range(len(mono)):
        mono[index] = value = left_weight * left[index] + right_weight * right[index]
        is_finite &= abs(value) < np.float32(np.inf)
    return is_finite


def _compute_scatter_matrix(chunk: Floats) -> Floats:
    """Return the unnormalized covariance of the channels, (channel_count, channel_count), from a subsample."""
    stride = 2 * (len(chunk) // (2 * _CORRELATION_SAMPLE_COUNT)) + 1  # odd, so as not to alias with codec frames
    subsample = np.array(chunk[::stride].T, np.float64, order="C")
    subsample -= subsample.mean(axis=1, keepdims=True)
    return subsample @ subsample.T


def _estimate_polarities(scatter_matrix: Floats) -> Floats:
    """Return 1 or -1 per channel, relative to the first channel within 12 dB of the loudest."""
    norms = np.sqrt(scatter_matrix.diagonal())
    reference_index = np.argmax(norms >= norms.max() / 4)
    return np.where(scatter_matrix[reference_index] < _INVERSION_THRESHOLD * norms * norms[reference_index], -1.0, 1.0)
