"""Transformations that store the same music differently.

Each takes an output path without a suffix, mono samples and their sample rate, and returns the path that it wrote.
"""

from fractions import Fraction
from functools import partial

import av
import numpy as np
import soundfile
import soxr


def write_pcm(stem, samples, sample_rate, *, suffix=".wav", subtype="PCM_16"):
    soundfile.write(stem.with_suffix(suffix), samples, sample_rate, subtype)
    return stem.with_suffix(suffix)


def make_writer(transform, **options):
    """Return a function that applies `transform(samples, sample_rate)` and writes the result."""
    return lambda stem, samples, sample_rate: write_pcm(stem, transform(samples, sample_rate), sample_rate, **options)


def write_resampled(stem, samples, sample_rate, *, target_rate, subtype):
    return write_pcm(stem, soxr.resample(samples, sample_rate, target_rate), target_rate, subtype=subtype)


def write_with_ffmpeg(stem, samples, sample_rate, *, suffix, codec, target_rate=44100, layout="stereo", kilobits=0):
    """Encode with FFmpeg, using its resampler."""
    with av.open(stem.with_suffix(suffix), "w") as container:
        stream = container.add_stream(codec, rate=target_rate, layout=layout)
        stream.bit_rate = 1000 * kilobits
        for start in range(0, len(samples), 4096):
            chunk = samples[None, start : start + 4096].astype(np.float32)
            frame = av.AudioFrame.from_ndarray(chunk, format="flt", layout="mono")
            frame.rate, frame.pts, frame.time_base = sample_rate, start, Fraction(1, sample_rate)
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
    return stem.with_suffix(suffix)


def write_mp3(stem, samples, sample_rate, *, kilobits):
    stereo = np.outer(soxr.resample(samples, sample_rate, 44100), [1, 1])
    level = (320 - kilobits) / (320 - 32)  # libsndfile's scale, from the highest bit rate to the lowest
    soundfile.write(stem.with_suffix(".mp3"), stereo, 44100, compression_level=level, bitrate_mode="CONSTANT")
    return stem.with_suffix(".mp3")


def pad_with_silence(samples, sample_rate, *, leading_seconds=0, trailing_seconds=0):
    return np.pad(samples, (round(leading_seconds * sample_rate), round(trailing_seconds * sample_rate)))


_write_mono = partial(write_with_ffmpeg, target_rate=22050, layout="mono")

LOSSLESS = {
    "48 kHz, 24 bits (soxr)": partial(write_resampled, target_rate=48000, subtype="PCM_24"),
    "44.1 kHz stereo, 16 bits (FFmpeg)": partial(write_with_ffmpeg, suffix=".wav", codec="pcm_s16le"),
    "24-bit FLAC": partial(write_pcm, suffix=".flac", subtype="PCM_24"),
    "gain of −12 dB, 16 bits": make_writer(lambda samples, _: samples * 10 ** (-12 / 20)),
    "gain of −40 dB, float": make_writer(lambda samples, _: samples / 100, subtype="FLOAT"),
    "5.1": make_writer(lambda samples, _: np.outer(samples, [0.7, 0.7, 1, 0, 0.4, 0.4])),
    "opposite phase": make_writer(lambda samples, _: np.outer(samples, [1, -1])),
    "DC offset of 0.1": make_writer(lambda samples, _: 0.8 * samples + 0.1),
    "2.3 s of silence before": make_writer(partial(pad_with_silence, leading_seconds=2.3)),
    "20 s of silence after": make_writer(partial(pad_with_silence, trailing_seconds=20)),
}
LOSSY = {
    "MP3 at 192 kbit/s": partial(write_mp3, kilobits=192),
    "MP3 at 128 kbit/s": partial(write_mp3, kilobits=128),
    "AAC at 128 kbit/s": partial(write_with_ffmpeg, suffix=".m4a", codec="aac", kilobits=128),
}
LOW_QUALITY = {
    "MP3 at 32 kbit/s": partial(_write_mono, suffix=".mp3", codec="libmp3lame", kilobits=32),
    "AAC at 24 kbit/s": partial(_write_mono, suffix=".aac", codec="aac", kilobits=24),
    "Opus at 16 kbit/s": partial(_write_mono, suffix=".opus", codec="libopus", target_rate=48000, kilobits=16),
    "8 kHz µ-law": partial(write_resampled, target_rate=8000, subtype="ULAW"),
}
