"""Pitch tracking by YIN in the frequency domain (Brossier 2006)."""

from functools import cache
from typing import NamedTuple

import numpy as np

from mirex_submit.audio.dsp.fft import compute_autocorrelations_from_spectra
from mirex_submit.datatypes.features import Floats
from mirex_submit.jit import jit

_MIN_LAG = 4  # samples
# The first minimum under this threshold is selected, and not a lower one at a multiple of the period.
_ABSOLUTE_THRESHOLD = np.float32(0.1)


class PitchTrack(NamedTuple):
    frequencies_hz: Floats  # (frames,); 0 for an aperiodic frame
    confidences: Floats  # (frames,), from 0 to 1


def track_pitch(magnitudes: Floats, sample_rate: int) -> PitchTrack:
    """Return the pitch of each column of `magnitudes` (bins, frames)."""
    bin_count, frame_count = magnitudes.shape
    weights = _compute_ear_weights(bin_count, sample_rate)
    autocorrelations = compute_autocorrelations_from_spectra(magnitudes, weights, bin_count)
    pitch = PitchTrack(np.zeros(frame_count, np.float32), np.zeros(frame_count, np.float32))
    _find_cmnd_minima(autocorrelations, np.float32(sample_rate), pitch.frequencies_hz, pitch.confidences)
    # The last bin holds the noise floor. A frame at that floor would get the pitch of the ear's resonance.
    is_silent = autocorrelations[0] < 1.01 * weights.mean() * magnitudes[-1] ** 2
    pitch.frequencies_hz[is_silent] = pitch.confidences[is_silent] = 0
    return pitch


@cache
def _compute_ear_weights(bin_count: int, sample_rate: int) -> Floats:
    """Return the gain of the outer and middle ear at each bin, from Terhardt's (1979) threshold of hearing."""
    kilohertz = np.maximum(np.linspace(0, sample_rate / 2000, bin_count), 0.01)
    gains_db = -3.64 * kilohertz**-0.8 + 6.5 * np.exp(-0.6 * (kilohertz - 3.3) ** 2) - 1e-3 * kilohertz**4
    return np.asarray(10 ** (gains_db / 20), np.float32)


@jit
def _find_cmnd_minima(curves: Floats, sample_rate: np.float32, frequencies_hz: Floats, confidences: Floats) -> None:
    """Convert autocorrelations (lags, frames) in place to cumulative mean normalized differences, and minimize each."""
    lag_count, frame_count = curves.shape
    totals, best_lags = np.zeros(frame_count, np.float32), np.zeros(frame_count, np.float32)
    best_values = np.ones(frame_count, np.float32)
    for lag in range(1, lag_count):
        for frame in range(frame_count):
            difference = curves[0, frame] - curves[lag, frame]
            totals[frame] += difference
            curves[lag, frame] = difference * np.float32(lag) / max(totals[frame], np.float32(1e-30))
        for frame in range(frame_count if lag > _MIN_LAG else 0):
            candidate = lag - 1
            value = _interpolate_minimum(curves[candidate - 1, frame], curves[candidate, frame], curves[lag, frame])[1]
            value = max(value, _ABSOLUTE_THRESHOLD)
            best_lags[frame] = max(best_lags[frame], np.float32(candidate) * np.float32(value < best_values[frame]))
            best_values[frame] = min(best_values[frame], value)
    for frame in range(frame_count):
        lag = int(best_lags[frame])
        if lag:
            offset, value = _interpolate_minimum(curves[lag - 1, frame], curves[lag, frame], curves[lag + 1, frame])
            frequencies_hz[frame], confidences[frame] = sample_rate / (lag + offset), min(1 - float(value), 1.0)


@jit
def _interpolate_minimum(left: np.float32, center: np.float32, right: np.float32) -> tuple[np.float32, np.float32]:
    """Return the offset and value of the parabola's vertex. The value is 1 if `center` is not a local minimum."""
    fall, rise = left - center, right - center
    offset = np.float32(0.5) * (fall - rise) / max(fall + rise, np.float32(1e-12))
    value = center - np.float32(0.25) * (fall - rise) * offset
    return offset, value if (fall > 0) & (rise >= 0) else np.float32(1)
