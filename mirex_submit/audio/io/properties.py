"""Properties of how audio is stored, as opposed to its content: the inputs of the confound baseline."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from mirex_submit.audio.io.stream import AudioStream, Encoding
from mirex_submit.datatypes.features import Floats

_FRAME_COUNT, _FRAME_LENGTH = 16, 512
_WINDOW = np.kaiser(_FRAME_LENGTH, 12)  # sidelobes at -90 dB
_BINS_PER_BAND = 4
_TRANSITION_BAND_COUNT, _PASSBAND_BAND_COUNT = 3, 4
_MIN_ATTENUATION = 10 ** (20 / 10)  # power ratio across the transition
_MIN_CUTOFF_HZ = 3000
_MAX_CUTOFF_FRACTION = 0.85  # of the Nyquist frequency; above it is the roll-off of any resampler
_CUTOFF_STEP_HZ = 1000


def measure_properties(audio: AudioStream) -> AudioStream:
    """Return `audio` with chunks that fill `audio.properties` as they are consumed."""

    def measure_chunks() -> Iterator[Floats]:
        sample_count, channel_count, bandwidth_hz = 0, 0, None
        for chunk in audio.chunks:
            sample_count += len(chunk)
            channel_count = max(channel_count, chunk.shape[1])
            bandwidth_hz = bandwidth_hz or _estimate_bandwidth(chunk, audio.sample_rate)
            yield chunk
        audio.properties.update(
            {
                "duration": sample_count / audio.sample_rate,
                "sample rate": float(audio.sample_rate),
                "bandwidth": bandwidth_hz or audio.sample_rate / 2,
                "codec": audio.encoding.codec,
                "bit rate": _get_nominal_bit_rate(audio.encoding),
                "channels": float(channel_count),
            }
        )

    return replace(audio, chunks=measure_chunks())


def _get_nominal_bit_rate(encoding: Encoding) -> float:
    """Return kbit/s. The average of a variable bit rate depends on the music, so it is rounded to a power of two."""
    if encoding.is_lossless or encoding.bit_rate % 8000 == 0:
        return encoding.bit_rate / 1000
    return float(2 ** round(math.log2(max(encoding.bit_rate / 1000, 1))))


def _estimate_bandwidth(chunk: Floats, sample_rate: int) -> float | None:
    """Return the cutoff in Hz of a steep low-pass filter, or else the Nyquist frequency. None if `chunk` is silent."""
    if len(chunk) < _FRAME_COUNT * _FRAME_LENGTH:
        return None
    stride = len(chunk) // _FRAME_COUNT
    frames = chunk[: stride * _FRAME_COUNT].reshape(_FRAME_COUNT, stride, -1)[:, -_FRAME_LENGTH:]
    if not np.isfinite(frames).all():
        return None
    frames = frames[:, :, 0] if frames[:, :, 0].any() else frames[:, :, -1]
    frames = frames[frames.any(axis=1)]
    if not len(frames):
        return None
    spectra = np.fft.rfft(frames * _WINDOW)[:, :-1]
    powers = (spectra.real**2 + spectra.imag**2).reshape(len(frames), -1, _BINS_PER_BAND).sum(axis=2)
    levels = np.sort(powers, axis=0)[len(frames) // 2]  # the median ignores frames that are clipped
    # A cutoff at band i: the weakest of the bands just below it, against the strongest above its transition.
    indices = np.arange(_PASSBAND_BAND_COUNT, len(levels) - _TRANSITION_BAND_COUNT)
    passband_levels = levels[indices - np.arange(1, _PASSBAND_BAND_COUNT + 1)[:, None]].min(axis=0)
    stopband_levels = np.maximum.accumulate(levels[::-1])[::-1][indices + _TRANSITION_BAND_COUNT]
    nyquist_hz = sample_rate / 2
    cutoffs_hz = indices[passband_levels > _MIN_ATTENUATION * stopband_levels] * nyquist_hz / len(levels)
    if not len(cutoffs_hz) or not _MIN_CUTOFF_HZ <= cutoffs_hz[-1] < _MAX_CUTOFF_FRACTION * nyquist_hz:
        return nyquist_hz
    return float(_CUTOFF_STEP_HZ * round(cutoffs_hz[-1] / _CUTOFF_STEP_HZ))
