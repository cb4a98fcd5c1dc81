"""Features are invariant to how a signal is stored, and finite for any signal."""

import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
import soundfile
import soxr

from mirex_submit.audio.analysis import SAMPLE_RATE, TARGET_RMS
from mirex_submit.audio.io.segments import load_segments
from mirex_submit.audio.schema import TABLE1, get_column_names
from tests.audio.signals import extract_table1, make_music, make_noise, make_tone, write_audio

MUSIC = make_music() * np.minimum(np.arange(6 * SAMPLE_RATE) / 2000, 1)  # the fade-in makes the start ambiguous
STORAGE_VARIANTS = {
    "quiet": lambda path: write_audio(path, MUSIC / 300),
    "beyond full scale": lambda path: write_audio(path, MUSIC * 1e30),
    "16 bits": lambda path: write_audio(path, MUSIC, subtype="PCM_16"),
    "44.1 kHz": lambda path: write_audio(path, soxr.resample(MUSIC, SAMPLE_RATE, 44100), 44100),
    "96 kHz": lambda path: write_audio(path, soxr.resample(MUSIC, SAMPLE_RATE, 96000), 96000, "PCM_24"),
    "stereo": lambda path: write_audio(path, np.outer(MUSIC, [1, 0.5])),
    "right channel alone": lambda path: write_audio(path, np.outer(MUSIC, [0, 1])),
    "opposite phase": lambda path: write_audio(path, np.outer(MUSIC, [1, -1])),
    "5.1": lambda path: write_audio(
        path, np.outer(MUSIC, [1, 1, 1, 0, 1, 1]) + np.outer(make_tone([50], 0.1, 6), np.eye(6)[3])
    ),
    "DC offset": lambda path: write_audio(path, MUSIC + 0.3),
    "silence around": lambda path: write_audio(path, np.pad(MUSIC, (12345, 54321))),
    "minutes of silence": lambda path: write_audio(path, np.pad(MUSIC, (107 * SAMPLE_RATE + 5, 70 * SAMPLE_RATE))),
    "silence around an offset": lambda path: write_audio(path, np.pad(MUSIC + 0.3, 9999)),
    "dither around": lambda path: write_audio(path, np.pad(MUSIC, 52 * SAMPLE_RATE) + 1.5e-5 * make_noise(110)),
}


def extract_table1_row(path):
    blocks = extract_table1(path).blocks
    return np.concatenate([blocks[block] for block in TABLE1])


def compute_changed_fraction(first, second, tolerance):
    return np.mean(~np.isclose(extract_table1_row(first), extract_table1_row(second), tolerance, 0))


@pytest.mark.parametrize("variant", STORAGE_VARIANTS)
def test_features_are_invariant_to_the_storage_format(tmp_path, variant):
    original, copy = write_audio(tmp_path / "original.wav", MUSIC), STORAGE_VARIANTS[variant](tmp_path / "copy.wav")
    assert compute_changed_fraction(original, copy, tolerance=0.02) < 0.08
    assert extract_table1(copy).warnings == ()


def test_features_differ_between_pieces(tmp_path):
    assert (
        compute_changed_fraction(
            write_audio(tmp_path / "a.wav", MUSIC), write_audio(tmp_path / "b.wav", make_music(seed=1)), tolerance=0.02
        )
        > 0.7
    )


def test_an_inverted_stereo_channel_is_corrected(tmp_path):
    stereo = np.transpose([MUSIC, MUSIC + make_music(seed=1)])
    assert (
        compute_changed_fraction(
            write_audio(tmp_path / "a.wav", stereo), write_audio(tmp_path / "b.wav", stereo * [1, -1]), tolerance=1e-4
        )
        == 0
    )


@pytest.mark.parametrize(
    ("samples", "rate", "expected_warnings"),
    [
        (np.zeros(SAMPLE_RATE), SAMPLE_RATE, ("is silent",)),
        (np.full(70 * SAMPLE_RATE, 0.25), 44100, ("is silent",)),
        (1e-5 * make_noise(1), SAMPLE_RATE, ("is silent",)),
        (np.array([0.5]), 96000, ("is silent",)),
        (np.array([0.5, -0.5]), 384000, ("has less than a second of sound",)),
        (make_tone([440], 0.5, 0.003), SAMPLE_RATE, ("has less than a second of sound",)),
        (np.eye(1, SAMPLE_RATE, 500)[0], SAMPLE_RATE, ("has less than a second of sound",)),
        (np.resize([1.0, -1.0], 2 * 48000), 48000, ()),
        (np.concatenate([make_music(1), np.zeros(5 * SAMPLE_RATE), make_music(1)]), 1000, ()),
    ],
)
def test_degenerate_sound_has_finite_features(tmp_path, samples, rate, expected_warnings):
    features = extract_table1(write_audio(tmp_path / "clip.wav", samples, rate))
    assert features.warnings == expected_warnings
    for block, values in features.blocks.items():
        assert values.dtype == np.float32
        assert values.shape == (len(set(get_column_names(block))),)
        assert np.isfinite(values).all()
    assert np.linalg.norm(features.blocks["fingerprint/clip"]) == pytest.approx(
        int(expected_warnings != ("is silent",))
    )


@pytest.mark.parametrize(("seconds", "expected"), [(31, [31]), (44, [44]), (47, [30, 17]), (130, [30, 30, 30, 40])])
def test_segments_last_about_30_seconds(tmp_path, seconds, expected):
    segments = list(
        load_segments(str(write_audio(tmp_path / "clip.wav", np.pad(make_noise(seconds) / 9, (0, 20 * SAMPLE_RATE)))))
    )
    assert [len(part) / SAMPLE_RATE for part in segments] == pytest.approx(expected, abs=0.01)
    assert [part.std() for part in segments] == pytest.approx([TARGET_RMS] * len(segments), rel=1e-3)


def test_a_looped_clip_keeps_its_features_in_bounded_memory(tmp_path):
    clip = np.tile(make_music(), 5)
    with soundfile.SoundFile(tmp_path / "mix.wav", "w", SAMPLE_RATE, 1) as mix:
        for _ in range(30):
            mix.write(clip)
    assert compute_changed_fraction(write_audio(tmp_path / "clip.wav", clip), tmp_path / "mix.wav", tolerance=0.1) < 0.1
    tracemalloc.start()
    extract_table1(tmp_path / "mix.wav")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 65e6  # the decoder's buffers take about 46 MB; all samples would take 80 MB


def test_the_schema_imports_no_slow_package():
    program = "import sys, mirex_submit.audio.schema; print(*sys.modules)"
    module_names = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True, check=True
    ).stdout.split()
    assert not {"numba", "scipy", "soundfile", "av"} & set(module_names)
