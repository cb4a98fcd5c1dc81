"""Preprocessed segments: about 30 s each, without leading or trailing silence or DC, at one sample rate and RMS.

Segments are cut at the source's sample rate, counting from the end of the leading silence, so that the frames of a
padded or resampled duplicate align with the original's.
"""

from collections.abc import Iterator

import numpy as np
import soxr

from mirex_submit.audio.analysis import SAMPLE_RATE, TARGET_RMS
from mirex_submit.audio.io.decode import open_audio
from mirex_submit.audio.io.downmix import downmix_to_mono
from mirex_submit.audio.io.stream import AudioStream, fill_buffer
from mirex_submit.datatypes.clips import ClipSource
from mirex_submit.datatypes.features import Floats
from mirex_submit.jit import jit

SEGMENT_SECONDS, MAX_SEGMENT_SECONDS = 30, 45
SILENCE_RMS = 2e-5  # just above 16-bit dither
_RELATIVE_SILENCE_RMS = 10 ** (-50 / 20)  # relative to the loudest preceding segment
_MARGIN_SECONDS = 5
_MIN_CONSTANT_LENGTH = 16  # samples
_MIN_RESAMPLER_INPUT_LENGTH = 32  # samples; shorter input can give no output
# The ends are trimmed by their fraction of the energy. Unlike the first sample above a threshold, that position is
# stable when a fade is resampled or quantized.
_CONSTANT_ENERGY_FRACTION, _SILENT_ENERGY_FRACTION = 1e-8, 1e-5


def load_segments(
    source: ClipSource, *, excerpt_seconds: float | None = None, sample_rate: int = SAMPLE_RATE
) -> Iterator[Floats]:
    """Yield the segments of `preprocess_segments` for a file or a waveform, or for its central `excerpt_seconds`."""
    with open_audio(source, excerpt_seconds=excerpt_seconds) as audio:
        yield from preprocess_segments(audio, sample_rate)


def preprocess_segments(audio: AudioStream, sample_rate: int = SAMPLE_RATE) -> Iterator[Floats]:
    """Yield mono float32 segments at `sample_rate` with an RMS of TARGET_RMS. Silence yields one second of zeros."""
    max_rms = 0.0
    for samples in _split_segments(downmix_to_mono(audio), audio.sample_rate):
        mean, rms = _compute_mean_and_rms(samples)
        if rms < max(SILENCE_RMS, _RELATIVE_SILENCE_RMS * max_rms):
            continue
        max_rms = max(max_rms, rms)
        samples *= np.float32(TARGET_RMS / rms)
        samples -= np.float32(mean * TARGET_RMS / rms)
        if audio.sample_rate != sample_rate:
            min_length = max(_MIN_RESAMPLER_INPUT_LENGTH, audio.sample_rate // sample_rate + 1)
            if len(samples) < min_length:
                samples = np.pad(samples, (0, min_length))
            samples = soxr.resample(samples, audio.sample_rate, sample_rate)
            samples *= np.float32(TARGET_RMS / max(_compute_mean_and_rms(samples)[1], TARGET_RMS / 1000))
        yield samples
    if not max_rms:
        yield np.zeros(sample_rate, np.float32)


def _split_segments(chunks: Iterator[Floats], sample_rate: int) -> Iterator[Floats]:
    """Yield disjoint nonsilent intervals of mono `chunks`, buffering about a minute of samples."""
    margin, max_length = _MARGIN_SECONDS * sample_rate, MAX_SEGMENT_SECONDS * sample_rate
    lookahead = max_length + 2 * margin
    buffer: Floats = np.zeros(0, np.float32)
    while len(buffer := fill_buffer(buffer, chunks, lookahead)):
        start, stop, scanned_length = _find_nonsilent_interval(buffer[:lookahead], max_length + margin)
        if start >= stop:
            buffer = buffer[scanned_length:]
        elif start > margin and len(buffer) >= lookahead:  # scan again, with more of the signal in the lookahead
            buffer = buffer[start - sample_rate :]
        elif stop - start > max_length:
            yield buffer[start : start + SEGMENT_SECONDS * sample_rate]
            buffer = buffer[start + SEGMENT_SECONDS * sample_rate :]
        else:
            yield buffer[start:stop]
            buffer = buffer[scanned_length:]


def _find_nonsilent_interval(samples: Floats, max_length: int) -> tuple[int, int, int]:
    """Return the start and stop indices, and the length scanned: at most `max_length` past any constant prefix."""
    # Constant ends are trimmed first, whatever their level, so that they do not bias the DC estimate.
    mean, rms = _compute_mean_and_rms(samples)
    energy = len(samples) * rms**2
    leading, trailing = _count_silent_samples(
        samples, float(samples[0]), float(samples[-1]), _CONSTANT_ENERGY_FRACTION * energy
    )
    if leading + trailing >= len(samples) > _MIN_CONSTANT_LENGTH:
        return 0, 0, len(samples)
    start = leading if leading > _MIN_CONSTANT_LENGTH else 0
    scanned_length = min(len(samples), start + max_length)
    stop = min(len(samples) - (trailing if trailing > _MIN_CONSTANT_LENGTH else 0), scanned_length)
    if stop - start < _MIN_CONSTANT_LENGTH:  # an impulse, which is indistinguishable from DC without its neighbors
        start, stop = max(start - _MIN_CONSTANT_LENGTH, 0), min(stop + _MIN_CONSTANT_LENGTH, scanned_length)
    if stop - start < len(samples):
        mean, rms = _compute_mean_and_rms(samples[start:stop])
    max_energy = _SILENT_ENERGY_FRACTION * (stop - start) * rms**2
    leading, trailing = _count_silent_samples(samples[start:stop], mean, mean, max_energy)
    return start + leading, stop - trailing, scanned_length


@jit
def _compute_mean_and_rms(samples: Floats) -> tuple[float, float]:
    """Return the mean, and the RMS after subtracting it."""
    total = sum_of_squares = 0.0
    offset = np.float64(samples[0])  # subtracting it makes the RMS of a constant exactly 0
    for index in range(len(samples)):
        value = samples[index] - offset
        total += value
        sum_of_squares += value * value
    mean = total / len(samples)
    return offset + mean, np.sqrt(max(sum_of_squares / len(samples) - mean * mean, 0.0))


@jit
def _count_silent_samples(samples: Floats, start_level: float, end_level: float, max_energy: float) -> tuple[int, int]:
    """Return the counts of leading and trailing samples with at most `max_energy` relative to that end's level."""
    leading, energy = 0, 0.0
    while leading < len(samples) and (energy := energy + (samples[leading] - start_level) ** 2) <= max_energy:
        leading += 1
    trailing, energy = 0, 0.0
    while trailing < len(samples) and (energy := energy + (samples[-1 - trailing] - end_level) ** 2) <= max_energy:
        trailing += 1
    return leading, trailing
