"""Decoding only the middle of a file."""

import numpy as np
import pytest

from mirex_submit.audio.io import file_slice
from mirex_submit.audio.io.stream import TRUNCATION_WARNING
from mirex_submit.errors import UsageError
from tests.audio.io.factories import (
    SAMPLE_RATE,
    SIGNAL,
    WRITERS,
    decode_mono,
    locate_samples,
    make_signal,
    write_bytes,
)


def assert_central_excerpt(path, tolerance_seconds):
    samples, audio = decode_mono(path)
    excerpt, excerpt_audio = decode_mono(path, excerpt_seconds=0.75)
    assert len(excerpt) == round(0.75 * audio.sample_rate)
    offset, correlation = locate_samples(excerpt, samples)
    assert offset == pytest.approx((len(samples) - len(excerpt)) / 2, abs=tolerance_seconds * audio.sample_rate)
    assert correlation > 0.999
    return excerpt_audio.warnings


@pytest.mark.parametrize("name", WRITERS)
def test_excerpt_is_the_middle_of_the_file(format_paths, name):
    assert assert_central_excerpt(format_paths[name], 0.1) == []


@pytest.mark.parametrize("name", ["clip.wav", "clip.flac", "clip.mp3", "clip.m4a", "clip.ogg", "clip.webm"])
def test_excerpt_of_a_truncated_file_is_the_middle_of_what_remains(tmp_path, format_paths, name):
    content = format_paths[name].read_bytes()
    path = write_bytes(tmp_path / name, content[: len(content) * 3 // 4])
    assert assert_central_excerpt(path, 0.15) == [TRUNCATION_WARNING]


@pytest.mark.parametrize("has_xing_header", [True, False])
def test_excerpt_does_not_assume_a_constant_bit_rate(tmp_path, has_xing_header):
    noise = np.random.default_rng(0).uniform(-0.5, 0.5, 4 * SAMPLE_RATE)
    content = WRITERS["vbr.mp3"](tmp_path / "clip.mp3", np.concatenate([noise, SIGNAL, 0 * noise])).read_bytes()
    assert b"Xing" in content[:100]
    path = write_bytes(tmp_path / "clip.mp3", content if has_xing_header else content.replace(b"Xing", bytes(4), 1))
    assert assert_central_excerpt(path, 0.05) == []


@pytest.mark.parametrize("name", ["clip.wav", "clip.flac", "clip.mp3", "clip.m4a"])
def test_excerpt_longer_than_the_file_is_the_whole_file(format_paths, name):
    path = format_paths[name]
    np.testing.assert_array_equal(decode_mono(path, excerpt_seconds=30)[0], decode_mono(path)[0])


def test_excerpt_reads_a_fraction_of_a_seekable_file(tmp_path, monkeypatch):
    path = WRITERS["clip.flac"](tmp_path / "clip.flac", make_signal(240))
    read_sizes, read_at = [], file_slice.FileSlice.read_at

    def record_read(file, position, size):
        read_sizes.append(size)
        return read_at(file, position, size)

    monkeypatch.setattr(file_slice.FileSlice, "read_at", record_read)
    decode_mono(path, excerpt_seconds=1)
    assert 0 < sum(read_sizes) < path.stat().st_size / 2


@pytest.mark.parametrize("excerpt_seconds", [0, -1, float("nan")])
def test_excerpt_must_be_positive(format_paths, excerpt_seconds):
    with pytest.raises(UsageError, match="excerpt_seconds"):
        decode_mono(format_paths["clip.wav"], excerpt_seconds=excerpt_seconds)
