"""Test signals, and functions that write them to audio files."""

from fractions import Fraction
from functools import partial

import av
import numpy as np
import soundfile
from scipy.signal import correlate

from mirex_submit.audio.io.decode import open_audio
from mirex_submit.audio.io.downmix import downmix_to_mono

SAMPLE_RATE = 22050


def make_signal(duration_seconds, seed=0, sample_rate=SAMPLE_RATE):
    """Return a decaying chord every 0.25 s. The frequencies are random, so that no two intervals correlate."""
    rng = np.random.default_rng(seed)
    times = np.arange(sample_rate // 4, dtype=np.float32) / sample_rate
    frequencies_hz = rng.uniform(150, 1500, (round(4 * duration_seconds), 3, 1)).astype(np.float32)
    return (0.15 * np.sin(2 * np.pi * frequencies_hz * times).sum(axis=1) * np.exp(-4 * times)).ravel()


def write_bytes(path, content):
    path.write_bytes(content)
    return path


def write_with_soundfile(path, samples, sample_rate=SAMPLE_RATE, subtype="FLOAT", **options):
    soundfile.write(path, samples, sample_rate, subtype, **options)
    return path


def write_with_pyav(
    path,
    samples,
    codec,
    *,
    sample_rate=SAMPLE_RATE,
    layout="mono",
    bit_rate=96_000,
    container_format=None,
    options=None,
    tags=None,
    has_video=False,
):
    """Encode mono `samples`, which are at SAMPLE_RATE, at `sample_rate` and in `layout`."""
    with av.open(path, "w", container_format, options=options) as output:
        output.metadata.update(tags or {})
        video_stream = output.add_stream("mpeg4", rate=1, width=16, height=16) if has_video else None
        stream = output.add_stream(codec, sample_rate, {"strict": "experimental"}, layout=layout, bit_rate=bit_rate)
        if video_stream:
            output.mux(video_stream.encode(av.VideoFrame(16, 16, "yuv420p")) + video_stream.encode(None))
        for start in range(0, len(samples), 4096):
            frame = av.AudioFrame.from_ndarray(samples[None, start : start + 4096].astype(np.float32), "flt", "mono")
            frame.rate, frame.pts, frame.time_base = SAMPLE_RATE, start, Fraction(1, SAMPLE_RATE)
            output.mux(stream.encode(frame))
        output.mux(stream.encode(None))
    return path


def decode_mono(path, **options):
    """Return the downmixed samples and the exhausted stream."""
    with open_audio(str(path), **options) as audio:
        return np.concatenate(list(downmix_to_mono(audio))), audio


def locate_samples(samples, reference):
    """Return the offset of `samples` in `reference`, and their normalized correlation at that offset."""
    correlations = correlate(reference, samples, method="fft")
    offset = int(correlations.argmax()) - len(samples) + 1
    overlap = reference[max(offset, 0) : offset + len(samples)]
    return offset, correlations.max() / (np.linalg.norm(samples) * np.linalg.norm(overlap))


def make_id3v2_tag(frames, *, has_footer=False):
    """Return an ID3v2.4 tag with these (frame identifier, content) pairs."""

    def encode_size(size):
        return bytes(size >> shift & 127 for shift in (21, 14, 7, 0))

    body = b"".join(identifier + encode_size(len(content)) + b"\0\0" + content for identifier, content in frames)
    fields = b"\4\0" + (b"\x10" if has_footer else b"\0") + encode_size(len(body))
    return b"ID3" + fields + body + (b"3DI" + fields if has_footer else b"")


SIGNAL = make_signal(4)
_FAST_START = {"movflags": "faststart"}
# Each takes a path and mono samples.
WRITERS = {
    "clip.wav": partial(write_with_soundfile, subtype="PCM_16"),
    "rifx.wav": partial(write_with_soundfile, subtype="PCM_16", endian="BIG"),
    "rf64.wav": partial(write_with_soundfile, subtype="PCM_24", format="RF64"),
    "adpcm.wav": partial(write_with_soundfile, subtype="IMA_ADPCM"),
    "gsm.wav": partial(write_with_soundfile, subtype="GSM610"),
    "mp3.wav": partial(write_with_pyav, codec="libmp3lame"),
    "clip.w64": write_with_soundfile,
    "clip.aiff": partial(write_with_soundfile, subtype="PCM_24"),
    "clip.au": partial(write_with_soundfile, subtype="ULAW"),
    "clip.caf": write_with_soundfile,
    "clip.flac": partial(write_with_soundfile, subtype="PCM_16"),
    "clip.wv": partial(write_with_pyav, codec="wavpack"),
    "clip.ogg": partial(write_with_soundfile, subtype="VORBIS"),
    "clip.opus": partial(write_with_pyav, codec="libopus", sample_rate=48000),
    "clip.mp3": partial(write_with_pyav, codec="libmp3lame"),
    "vbr.mp3": partial(write_with_soundfile, subtype="MPEG_LAYER_III", bitrate_mode="VARIABLE"),
    "no-xing.mp3": partial(write_with_pyav, codec="libmp3lame", options={"write_xing": "0"}),
    "clip.m4a": partial(write_with_pyav, codec="aac", bit_rate=48_000, options=_FAST_START),
    "clip.webm": partial(write_with_pyav, codec="libopus", sample_rate=48000),
    "clip.aac": partial(write_with_pyav, codec="aac", bit_rate=48_000),
    "clip.wma": partial(write_with_pyav, codec="wmav2"),
    "clip.ts": partial(write_with_pyav, codec="mp2"),
    "video.mp4": partial(write_with_pyav, codec="aac", bit_rate=48_000, has_video=True, options=_FAST_START),
    "video.mkv": partial(write_with_pyav, codec="flac", has_video=True),
}
