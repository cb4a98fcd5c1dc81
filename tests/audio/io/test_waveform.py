"""Audio in memory, and segments at other sample rates."""

import numpy as np
import pytest

from mirex_submit.audio.analysis import TARGET_RMS
from mirex_submit.audio.io.segments import load_segments
from mirex_submit.datatypes.clips import Waveform
from mirex_submit.errors import ClipError
from tests.audio.io.factories import SAMPLE_RATE, SIGNAL, make_signal, write_with_soundfile


@pytest.mark.parametrize("excerpt_seconds", [None, 20])
@pytest.mark.parametrize("channel_count", [1, 2, 6])
@pytest.mark.parametrize(("dtype", "subtype"), [("float32", "FLOAT"), ("int16", "PCM_16"), ("int32", "PCM_32")])
def test_waveform_gives_the_segments_of_its_file(tmp_path, dtype, subtype, channel_count, excerpt_seconds):
    samples = np.squeeze([make_signal(50, seed, 8000) for seed in range(channel_count)])
    samples = samples if dtype == "float32" else (samples * np.iinfo(dtype).max).astype(dtype)
    path, original = write_with_soundfile(tmp_path / "clip.wav", samples.T, 8000, subtype), samples.copy()
    actual, expected = (
        list(load_segments(source, excerpt_seconds=excerpt_seconds, sample_rate=8000))
        for source in (Waveform(samples, 8000), str(path))
    )
    assert len(expected) == (1 if excerpt_seconds else 2)
    np.testing.assert_equal(actual, expected)
    np.testing.assert_array_equal(samples, original)


@pytest.mark.parametrize(
    "samples", [SIGNAL.astype(np.float64), SIGNAL.tolist(), SIGNAL[None], np.round(128 + 250 * SIGNAL).astype(np.uint8)]
)
def test_waveform_accepts_other_types(samples):
    (actual,), (expected,) = load_segments(Waveform(samples, 22050.0)), load_segments(Waveform(SIGNAL, 22050))
    assert len(actual) == pytest.approx(len(expected), abs=3)
    assert actual[:5000] == pytest.approx(expected[:5000], abs=0.01)


@pytest.mark.parametrize(
    ("samples", "sample_rate", "cause"),
    [
        (SIGNAL, 22050.5, "sample_rate is 22050.5"),
        (SIGNAL, None, "sample_rate is None"),
        (SIGNAL, float("nan"), "sample_rate is nan"),
        (SAMPLE_RATE, SIGNAL, "sample_rate is array"),
        (SIGNAL, 0, "sample rate of 0 Hz"),
        (SIGNAL[:0], SAMPLE_RATE, "no samples"),
        (np.outer(SIGNAL, [1, 1]), SAMPLE_RATE, r"shape \(88192, 2\).*Transpose"),
        (np.zeros((2, 2, 100)), SAMPLE_RATE, r"shape \(2, 2, 100\)"),
        (np.zeros((65, 100)), SAMPLE_RATE, "65 channels"),
        (SIGNAL.astype(complex), SAMPLE_RATE, "dtype complex128"),
        (SIGNAL.astype(np.int64), SAMPLE_RATE, "dtype int64"),
        ([[0.0, 1.0], [0.0]], SAMPLE_RATE, "not an array"),
        (np.append(SIGNAL, np.nan), SAMPLE_RATE, "not finite"),
    ],
)
def test_invalid_waveform_is_rejected_with_its_cause(samples, sample_rate, cause):
    with pytest.raises(ClipError, match=cause):
        list(load_segments(Waveform(samples, sample_rate)))


@pytest.mark.parametrize("sample_rate", [32000, 44100, 48000])
def test_other_sample_rate_keeps_the_band_above_11_khz(sample_rate):
    tone = np.sin(2 * np.pi * 14000 * np.arange(44100) / 44100)
    (segment,) = load_segments(Waveform(tone, 44100), sample_rate=sample_rate)
    assert len(segment) == pytest.approx(sample_rate, abs=3)
    assert segment.std() == pytest.approx(TARGET_RMS, rel=1e-3)
    assert abs(np.fft.rfft(segment, sample_rate)).argmax() == 14000
