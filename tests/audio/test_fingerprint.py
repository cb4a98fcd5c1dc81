from itertools import combinations

import numpy as np
import pytest
import soxr

from mirex_submit.audio.analysis import SAMPLE_RATE
from mirex_submit.audio.extract import extract_features
from mirex_submit.datatypes.clips import Waveform
from mirex_submit.datatypes.features import FINGERPRINT
from mirex_submit.model_selection.signatures import CODES, EDGES, PROFILE
from tests.audio.io.factories import write_with_pyav
from tests.audio.signals import make_music, make_noise, make_tone, write_audio

MUSIC = make_music(10)
DUPLICATE_WRITERS = {
    "mp3": lambda path: write_with_pyav(path, MUSIC, "libmp3lame", bit_rate=24_000),
    "opus": lambda path: write_with_pyav(path, MUSIC, "libopus", sample_rate=48000, bit_rate=12_000),
    "aac": lambda path: write_with_pyav(path, MUSIC, "aac", bit_rate=24_000),
    "au": lambda path: write_audio(path, soxr.resample(MUSIC, SAMPLE_RATE, 8000) / 4, 8000, "ULAW"),
    "wav": lambda path: write_audio(path, np.pad(MUSIC[1000:-1000], SAMPLE_RATE)),
}


def extract_fingerprint(samples):
    return extract_features(Waveform(samples, SAMPLE_RATE), ()).blocks[FINGERPRINT]


@pytest.mark.parametrize("suffix", DUPLICATE_WRITERS)
def test_duplicates_have_similar_fingerprints(tmp_path, suffix):
    path = DUPLICATE_WRITERS[suffix](tmp_path / f"duplicate.{suffix}")
    assert extract_fingerprint(MUSIC) @ extract_features(str(path), ()).blocks[FINGERPRINT] > 0.95


def test_different_signals_have_dissimilar_fingerprints():
    fade = np.hanning(2 * SAMPLE_RATE)
    signals = [make_music(seed=1), make_music(seed=2), make_noise(2, 1), make_noise(2, 2)]
    signals += [make_noise(2, 3) * fade, make_noise(2, 4) * fade, make_tone([220]) * fade, make_tone([233]) * fade]
    signals += [make_tone([frequency_hz]) for frequency_hz in (50, 60, 110, 117, 440, 466, 4000, 5000, 8000)]
    fingerprints = [extract_fingerprint(signal / 5) for signal in signals]
    assert max(first @ second for first, second in combinations(fingerprints, 2)) < 0.7


def test_fingerprint_covers_all_segments_of_a_long_file():
    opening, first, second = make_music(30, 1), make_music(35, 2), make_music(35, 3)
    fingerprint = extract_fingerprint(np.concatenate([opening, first]))
    assert fingerprint @ extract_fingerprint(np.concatenate([opening, first])[2000:]) > 0.95
    assert fingerprint @ extract_fingerprint(np.concatenate([opening, second])) < 0.8
    assert fingerprint @ extract_fingerprint(np.concatenate([first, opening])) < 0.5


def test_values_that_models_store_are_stable():
    blocks = extract_features(Waveform(MUSIC, SAMPLE_RATE), ()).blocks
    expected_codes = np.array([0xF8E9C740, 0xA6D98A0A, 0x3031C740, 0x19BA215D, 0x58427DF5], np.uint32)
    assert np.bitwise_count(blocks[CODES][:100:20, 0] ^ expected_codes).sum() <= 2
    assert blocks[PROFILE][10:426:80] == pytest.approx([-5.4, -6.23, -7.83, 0.44, 2.51, -0.05], abs=0.02)
    assert blocks[EDGES][10::40] == pytest.approx([10, -4, 16, -5, -2, 1], abs=1)
