import numpy as np
import pytest
import soxr
from scipy.signal import lfilter

from tests.audio.io.factories import decode_mono, write_with_pyav, write_with_soundfile

NOISE = np.random.default_rng(0).uniform(-0.4, 0.4, 2 * 44100)


@pytest.mark.parametrize(
    ("name", "codec", "bit_rate"),
    [
        ("clip.wav", "pcm", 352.8),
        ("clip.aiff", "pcm", 529.2),
        ("clip.flac", "flac", 352.8),
        ("clip.mp3", "mp3", 96),
        ("clip.au", "ulaw", 128),
    ],
)
def test_properties_describe_the_encoding(format_paths, name, codec, bit_rate):
    properties = decode_mono(format_paths[name])[1].properties
    assert properties.pop("duration") == pytest.approx(4, abs=0.03)
    assert properties == {"sample rate": 22050, "bandwidth": 11025, "codec": codec, "bit rate": bit_rate, "channels": 1}


def test_lossless_bit_rate_does_not_depend_on_the_content(tmp_path):
    for gain in 0, 0.01, 1:
        path = write_with_soundfile(tmp_path / "clip.flac", np.outer(NOISE, [gain, gain]), 44100, "PCM_16")
        properties = decode_mono(path)[1].properties
        assert (properties["bit rate"], properties["channels"]) == (1411.2, 2)


@pytest.mark.parametrize("filter_pole", [0, 0.95])
@pytest.mark.parametrize(
    ("original_rate", "expected_hz"), [(8000, 4000), (16000, 8000), (32000, 15500), (44100, 22050)]
)
def test_bandwidth_is_the_resampler_cutoff_at_any_brightness(tmp_path, filter_pole, original_rate, expected_hz):
    samples = lfilter([1 - filter_pole], [1, -filter_pole], NOISE)
    samples = soxr.resample(soxr.resample(samples, 44100, original_rate), original_rate, 44100)
    path = write_with_soundfile(tmp_path / "clip.wav", samples, 44100, "PCM_16")
    assert decode_mono(path)[1].properties["bandwidth"] == pytest.approx(expected_hz, abs=500)


def test_bandwidth_reveals_a_lossy_codec_after_conversion_to_wav(tmp_path):
    samples = decode_mono(write_with_pyav(tmp_path / "clip.mp3", NOISE, "libmp3lame", bit_rate=16_000))[0]
    path = write_with_soundfile(tmp_path / "clip.wav", samples, subtype="PCM_16")
    assert 4000 <= decode_mono(path)[1].properties["bandwidth"] <= 7000
