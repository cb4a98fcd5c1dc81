"""Overlapping windows on a file's own time axis: no silence is trimmed, and nothing is resampled."""

from collections.abc import Iterator

import numpy as np

from mirex_submit.audio.io.decode import open_audio
from mirex_submit.audio.io.downmix import downmix_to_mono
from mirex_submit.audio.io.stream import AudioStream, count_excerpt_samples, fill_buffer
from mirex_submit.datatypes.clips import ClipSource, Waveform
from mirex_submit.datatypes.features import Floats
from mirex_submit.errors import UsageError

Window = tuple[float, float, Waveform]  # start and end in seconds, and mono samples


def read_windows(source: ClipSource, window_seconds: float, hop_seconds: float) -> Iterator[Window]:
    """Yield the windows of `split_windows` for a file or a waveform."""
    with open_audio(source) as audio:
        yield from split_windows(audio, window_seconds, hop_seconds)


def split_windows(audio: AudioStream, window_seconds: float, hop_seconds: float) -> Iterator[Window]:
    """Yield a window every `hop_seconds`, and a last one that ends with `audio`. Shorter audio is one window."""
    if not 0 < hop_seconds <= window_seconds:
        raise UsageError(f"hop_seconds is {hop_seconds}, expected more than 0 and at most {window_seconds=}.")
    sample_rate, chunks = audio.sample_rate, downmix_to_mono(audio)
    window_length = count_excerpt_samples(window_seconds, sample_rate)
    hop_length = count_excerpt_samples(hop_seconds, sample_rate)
    buffer: Floats = np.zeros(0, np.float32)
    start = 0  # of `buffer` in the audio
    # One more hop is buffered, which shows whether the next window is complete.
    while len(buffer := fill_buffer(buffer, chunks, window_length + hop_length)):
        samples = buffer[:window_length].copy()
        yield start / sample_rate, (start + len(samples)) / sample_rate, Waveform(samples, sample_rate)
        if not (step := min(hop_length, len(buffer) - len(samples))):
            return
        buffer, start = buffer[step:], start + step
