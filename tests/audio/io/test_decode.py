"""Formats, truncated files, invalid files and limits."""

import contextlib
import os
import socket
import struct
from functools import partial

import numpy as np
import pytest
import soxr
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from mirex_submit.audio.io import signatures, stream
from mirex_submit.audio.io.segments import load_segments
from mirex_submit.errors import ClipError
from tests.audio.io.factories import (
    SAMPLE_RATE,
    SIGNAL,
    WRITERS,
    decode_mono,
    locate_samples,
    make_id3v2_tag,
    write_bytes,
    write_with_pyav,
    write_with_soundfile,
)

FORMATS_WITHOUT_DURATION = {"clip.aac", "clip.wma", "clip.ts", "no-xing.mp3", "video.mkv"}


@pytest.mark.parametrize("name", WRITERS)
def test_format_is_detected_from_content(tmp_path, format_paths, name, capfd):
    samples, audio = decode_mono(write_bytes(tmp_path / "música: 1.raw", format_paths[name].read_bytes()))
    assert len(samples) / audio.sample_rate == pytest.approx(4, abs=0.15)
    assert locate_samples(soxr.resample(samples, audio.sample_rate, SAMPLE_RATE), SIGNAL)[1] > 0.95
    assert audio.warnings == []
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize("name", WRITERS)
def test_truncated_file_is_decoded_with_a_warning(tmp_path, format_paths, name, capfd):
    content = format_paths[name].read_bytes()
    samples, audio = decode_mono(write_bytes(tmp_path / name, content[: len(content) * 3 // 4]))
    assert 1.5 < len(samples) / audio.sample_rate < 3.3
    assert name in FORMATS_WITHOUT_DURATION or audio.warnings == [stream.TRUNCATION_WARNING]
    assert capfd.readouterr().err == ""


def test_corrupt_packets_cause_a_warning(tmp_path, format_paths):
    content = bytearray(format_paths["clip.m4a"].read_bytes())
    content[9000:14000] = np.random.default_rng(0).bytes(5000)
    assert decode_mono(write_bytes(tmp_path / "clip.m4a", content))[1].warnings == [stream.TRUNCATION_WARNING]


def write_video_without_audio(path):
    write_with_pyav(path, SIGNAL, "aac", container_format="mp4", has_video=True)
    path.write_bytes(path.read_bytes().replace(b"soun", b"text").replace(b"mp4a", b"text").replace(b"esds", b"free"))


def write_mp4_with_codec_tag(path, tag):
    write_with_pyav(path, SIGNAL, "aac", container_format="mp4")
    path.write_bytes(path.read_bytes().replace(b"mp4a", tag).replace(b"esds", b"free"))


def write_unknown_codec(path):
    content = bytearray(write_with_soundfile(path, SIGNAL, subtype="PCM_16").read_bytes())
    content[20:22] = struct.pack("<H", 0x7777)
    path.write_bytes(content)


@pytest.mark.parametrize(
    ("create_file", "cause"),
    [
        (lambda path: None, "no such file"),
        (lambda path: path.mkdir(), "is a directory"),
        (os.mkfifo, "not a regular file"),
        (lambda path: path.symlink_to(path), "cannot be read"),
        (lambda path: path.touch(), "empty"),
        (lambda path: path.write_text("some text\n" * 500), "not audio in a supported format"),
        (lambda path: path.write_bytes(np.random.default_rng(0).bytes(100_000)), "not audio in a supported format"),
        (lambda path: path.write_bytes(make_id3v2_tag([(b"TIT2", b"\3title")])), "a metadata tag and no audio"),
        (write_video_without_audio, "QuickTime.* without an audio track"),
        (write_unknown_codec, r"its audio codec \(tag 0x7777, in WAV.* is not"),
        (partial(write_mp4_with_codec_tag, tag=b"abcd"), r"codec \(tag abcd, in QuickTime"),
        (partial(write_mp4_with_codec_tag, tag=b"mhm1"), r"codec \(mpegh_3d_audio, in QuickTime"),
        (lambda path: write_with_soundfile(path, np.zeros(0)), "no audio"),
        (lambda path: write_with_soundfile(path, np.append(SIGNAL, np.nan)), "not finite"),
        (lambda path: write_with_soundfile(path, np.outer([0, np.inf], [1, -1])), "not finite"),
        (lambda path: write_with_soundfile(path, np.append([[0, 0]] * 99, [[0, np.nan]], 0)), "not finite"),
        (lambda path: write_with_soundfile(path, SIGNAL, 1), "sample rate of 1 Hz"),
        (lambda path: write_with_soundfile(path, SIGNAL, 2_000_000), "sample rate of 2000000 Hz"),
        (lambda path: write_with_soundfile(path, np.zeros((10, 65))), "65 channels"),
    ],
)
def test_invalid_file_is_rejected_with_its_cause(tmp_path, create_file, cause):
    create_file(tmp_path / "clip.wav")
    with pytest.raises(ClipError, match=cause):
        decode_mono(tmp_path / "clip.wav")


@pytest.mark.parametrize(
    ("header", "format_name"),
    [
        (b"\n<!DOCTYPE html><title>404</title>", "web page"),
        (b"MThd\0\0\0\6\0\1\0\1\0\x60", "MIDI"),
        (b'REM GENRE Jazz\nFILE "album.wav" WAVE\n', "cue sheet"),
        (b"version https://git-lfs.github.com/spec/v1\n", "Git LFS"),
        (b"\0\5\x16\7\0\2\0\0Mac OS X", "AppleDouble"),
        (b"\xff\xd8\xff\xe0\0\x10JFIF", "image"),
        (b"PK\3\4", "ZIP"),
        (b"Extended Module: song", "tracker module"),
        (bytes(28) + b"\x1a\x10" + bytes(14) + b"SCRM", "tracker module"),
        (bytes(1080) + b"M.K.", "tracker module"),
        (b"OFR \x0f\0\0\0", "OptimFROG"),
        (b"\0\0\0\x20ftypM4P ", "DRM-protected iTunes"),
    ],
)
def test_unsupported_format_is_named(tmp_path, header, format_name):
    with pytest.raises(ClipError, match=format_name):
        decode_mono(write_bytes(tmp_path / "clip.mp3", header + bytes(2000)))


def test_format_that_only_ffmpeg_recognizes_is_named(tmp_path, capfd):
    path = write_with_pyav(tmp_path / "clip.wav", SIGNAL, "libmp3lame", container_format="swf")
    for _ in range(2):  # FFmpeg's log omits a repeated message by default
        with pytest.raises(ClipError, match=r"its format is .*ShockWave Flash"):
            decode_mono(path)
    assert capfd.readouterr().err == ""


def test_declared_duration_over_the_limit_is_rejected(tmp_path, format_paths):
    content = bytearray(format_paths["clip.flac"].read_bytes())
    content[22:26] = b"\xff" * 4  # the sample count: 54 hours
    with pytest.raises(ClipError, match="12 hours"):
        decode_mono(write_bytes(tmp_path / "clip.flac", content))


def test_stream_without_a_declared_duration_stops_at_the_limit(format_paths, monkeypatch):
    monkeypatch.setattr(stream, "MAX_DURATION_HOURS", 1 / 3600)
    with pytest.raises(ClipError, match="hours"):
        decode_mono(format_paths["clip.aac"])


@pytest.mark.parametrize("has_signatures", [True, False])
def test_playlist_opens_no_other_resource(tmp_path, format_paths, monkeypatch, has_signatures):
    if not has_signatures:  # the decoder must reject a playlist by itself: the signature only improves the message
        monkeypatch.setattr(signatures, "_NON_AUDIO_SIGNATURES", {})
    write_bytes(tmp_path / "clip.mp3", format_paths["clip.mp3"].read_bytes())
    monkeypatch.chdir(tmp_path)
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        url = f"http://127.0.0.1:{server.getsockname()[1]}/clip.mp3"
        playlist = "#EXTM3U\n#EXT-X-TARGETDURATION:4\n#EXTINF:4,\n{}\n#EXT-X-ENDLIST\n"
        for text in playlist.format(url), playlist.format("clip.mp3"), "ffconcat version 1.0\nfile clip.mp3\n", url:
            with pytest.raises(ClipError, match="not audio"):
                decode_mono(write_bytes(tmp_path / "playlist.m3u8", text.encode()))
        for path in url, "concat:clip.mp3|clip.mp3":
            with pytest.raises(ClipError, match="no such file"):
                decode_mono(path)
        with pytest.raises(BlockingIOError):
            server.accept()


@settings(derandomize=True, deadline=None, max_examples=200, suppress_health_check=list(HealthCheck))
@given(
    name=st.sampled_from(list(WRITERS)),
    replaced_bytes=st.dictionaries(st.integers(0, 80) | st.integers(0, 5000), st.integers(0, 255), max_size=8),
    size=st.integers(1, 12000),
    excerpt_seconds=st.sampled_from([None, 0.05]),
)
def test_corrupt_file_gives_finite_segments_or_clip_error(
    tmp_path, format_paths, capfd, name, replaced_bytes, size, excerpt_seconds
):
    content = bytes(
        replaced_bytes.get(index, byte) for index, byte in enumerate(format_paths[name].read_bytes()[:size])
    )
    path = write_bytes(tmp_path / "corrupt", content)
    with contextlib.suppress(ClipError):
        assert np.isfinite(np.concatenate(list(load_segments(str(path), excerpt_seconds=excerpt_seconds)))).all()
    assert capfd.readouterr().err == ""
