"""Distinguishes samples after a stale size field from other data that was appended to a complete file.

The headers are the same in both cases, so the bytes are decoded and compared with the declared samples.
"""

from contextlib import ExitStack
from typing import NamedTuple

import numpy as np
import soundfile

from mirex_submit.audio.io.file_slice import FileSlice
from mirex_submit.audio.io.pcm import open_sound_file

_PROBE_COUNT, _PROBE_LENGTH = 16, 4096
_MIN_AUDIO_FRACTION = 0.25  # of the probes that are not constant; a low value, because losing audio is the worse error
_MAX_RMS = 0.5  # uniformly distributed bytes have 0.58
_MIN_CORRELATION = 0.3
_RMS_TOLERANCE, _CORRELATION_TOLERANCE = 1.5, 0.3  # a factor and a difference, relative to the declared samples


class _Probe(NamedTuple):
    mean: float
    lower_decile: float
    upper_decile: float
    rms: float  # after subtracting the mean
    correlation: float  # of adjacent samples


def has_undeclared_samples(declared_file: FileSlice, extended_file: FileSlice) -> bool:
    """Return whether the bytes that `extended_file` adds to `declared_file` are audio. True if that is unknown."""
    with ExitStack() as stack:
        declared, extended = (open_sound_file(file, stack) for file in (declared_file, extended_file))
        if declared is None or extended is None or not extended.seekable() or not 0 < declared.frames < extended.frames:
            return True
        try:
            references = _measure_probes(extended, 0, declared.frames)
            probes = _measure_probes(extended, declared.frames, extended.frames)
        except soundfile.LibsndfileError:
            return True
    if not references:  # the recording starts with digital silence
        return True
    means, _, _, rms_values, correlations = np.transpose(references)
    max_rms = max(_MAX_RMS, _RMS_TOLERANCE * rms_values.max())
    min_correlation = min(_MIN_CORRELATION, np.median(correlations) - _CORRELATION_TOLERANCE)
    # Text does not cross the DC level, and compressed data is white noise at full scale.
    audio_count = sum(
        probe.lower_decile <= np.median(means) <= probe.upper_decile
        and probe.rms < max_rms
        and probe.correlation > min_correlation
        for probe in probes
    )
    return bool(audio_count and audio_count >= _MIN_AUDIO_FRACTION * len(probes))


def _measure_probes(sound_file: soundfile.SoundFile, start: int, stop: int) -> list[_Probe]:
    """Return the statistics of evenly spaced intervals from `start` to `stop`, without the constant ones."""
    length, probes = min(_PROBE_LENGTH, stop - start), []
    for position in np.unique(np.linspace(start, stop - length, _PROBE_COUNT).astype(int)).tolist():
        sound_file.seek(position)
        samples = sound_file.read(length, always_2d=True)
        if (samples != samples[:1]).any():
            with np.errstate(all="ignore"):  # other data can decode to floats that are not finite
                centered = samples - samples.mean(axis=0)
                energy = (centered**2).sum()
                correlation = (centered[1:] * centered[:-1]).sum() / energy
                lower_decile, upper_decile = np.quantile(samples, [0.1, 0.9])
                probes.append(
                    _Probe(samples.mean(), lower_decile, upper_decile, np.sqrt(energy / samples.size), correlation)
                )
    return probes
