import tracemalloc

import numpy as np
import pytest

from mirex_submit.audio.io.windows import read_windows
from mirex_submit.datatypes.clips import Waveform
from mirex_submit.errors import UsageError
from tests.audio.io.factories import make_signal, write_with_soundfile


@pytest.mark.parametrize(
    ("duration_seconds", "hop_seconds", "expected_intervals"),
    [
        (3, 2, [(0, 3)]),
        (4, 2, [(0, 4)]),
        (8, 2, [(0, 4), (2, 6), (4, 8)]),
        (9, 2, [(0, 4), (2, 6), (4, 8), (5, 9)]),
        (9, 4, [(0, 4), (4, 8), (5, 9)]),
    ],
)
def test_windows_cover_the_audio_including_silence(duration_seconds, hop_seconds, expected_intervals):
    samples = np.pad(make_signal(duration_seconds - 1, sample_rate=8000), (8000, 0))
    windows = list(read_windows(Waveform(samples, 8000), 4, hop_seconds))
    assert [(start, end) for start, end, _ in windows] == expected_intervals
    for start, end, waveform in windows:
        assert waveform.sample_rate == 8000
        np.testing.assert_array_equal(waveform.samples, samples[round(8000 * start) : round(8000 * end)])


def test_long_file_is_read_in_bounded_memory(tmp_path):
    samples = np.tile((make_signal(10, sample_rate=8000) * 32767).astype(np.int16), 360)
    path = write_with_soundfile(tmp_path / "mix.wav", samples, 8000, "PCM_16")
    next(read_windows(str(path), 10, 5))  # loads the compiled functions
    tracemalloc.start()
    intervals = [(start, end) for start, end, _ in read_windows(str(path), 10, 5)]
    peak_size = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert intervals == [(start, start + 10) for start in range(0, 3595, 5)]
    assert peak_size < 50e6  # the samples take 115 MB as float32


@pytest.mark.parametrize(("window_seconds", "hop_seconds"), [(4, 0), (4, 5), (-1, -2)])
def test_invalid_hop_is_rejected(window_seconds, hop_seconds):
    with pytest.raises(UsageError, match="hop_seconds"):
        next(read_windows(Waveform(make_signal(1), 22050), window_seconds, hop_seconds))
