from math import sqrt

import numpy as np
import pytest

from mirex_submit.midi.extract import extract_features
from mirex_submit.midi.schema import SHALLOW_COLUMN_NAMES
from mirex_submit.midi.shallow import NEUTRAL_NORMALITY
from tests.midi.factories import (
    MAJOR,
    MINOR,
    encode_midi,
    make_accompaniment,
    make_key_signature,
    make_melody,
    make_part,
    write_midi,
)

# C, E, F sharp (syncopated), G, E flat, B flat, C.
MELODY = [(0, 12, 60), (12, 5, 64), (18, 18, 66), (48, 6, 67), (60, 24, 63), (84, 6, 70), (96, 48, 60)]
# With S = n·Σv² − (Σv)² and T = Σ(i − (n + 1)/2)·v over the sorted values, the deviation is √S/n and D is T/(n·√S).
EXPECTED_VALUES = {
    "notes": 7,
    "significant_silences": 3,
    "non_significant_silences": 1,
    "pitch_range": 10,  # above the minimum: 0 0 3 4 6 7 10
    "pitch_relative_average": 30 / 7,
    "pitch_deviation": sqrt(570) / 7,
    "pitch_normality": 47 / (7 * sqrt(570)),
    "duration_range": 48 / 5,  # 5 6 6 12 18 24 48
    "duration_relative_average": 17 / 5,
    "duration_deviation": sqrt(9954) / 7,
    "duration_normality": 177 / (7 * sqrt(9954)),
    "silence_range": 12 / 6,  # 6 6 12
    "silence_relative_average": 8 / 6,
    "silence_deviation": sqrt(72) / 3,
    "silence_normality": 6 / (3 * sqrt(72)),
    "inter_onset_range": 30 / 6,  # 6 12 12 12 24 30
    "inter_onset_relative_average": 16 / 6,
    "inter_onset_deviation": sqrt(2448) / 6,
    "inter_onset_normality": 78 / (6 * sqrt(2448)),
    "interval_range": 9,  # 1 2 4 4 7 10
    "interval_relative_average": 28 / 6 - 1,
    "interval_deviation": sqrt(332) / 6,
    "interval_normality": 30 / (6 * sqrt(332)),
    "non_diatonic_notes": 3,  # degrees 1 2 4
    "non_diatonic_average": 7 / 3,
    "non_diatonic_deviation": sqrt(14) / 3,
    "non_diatonic_normality": 3 / (3 * sqrt(14)),
    "syncopations": 1,
}


def extract_window_rows(directory, melody, window_length, scale=MAJOR):
    data = encode_midi(
        [make_key_signature(0, 0)],
        make_part(melody),
        make_part(make_accompaniment(0, bar_count=3, scale=scale) * 30, channel=1),
    )
    return extract_features(write_midi(directory, data), [f"shallow{window_length}"]).blocks[
        f"shallow{window_length}/windows"
    ]


def test_expected_values_cover_all_28_descriptors():
    assert tuple(EXPECTED_VALUES) == SHALLOW_COLUMN_NAMES
    assert len(SHALLOW_COLUMN_NAMES) == 28


@pytest.mark.parametrize("name", EXPECTED_VALUES)
def test_descriptor_has_its_expected_value(tmp_path, name):
    (window,) = extract_window_rows(tmp_path, MELODY, 30)
    assert window[SHALLOW_COLUMN_NAMES.index(name)] == pytest.approx(EXPECTED_VALUES[name], rel=1e-6)


def test_major_third_is_non_diatonic_in_a_minor_key(tmp_path):
    (window,) = extract_window_rows(tmp_path, MELODY, 30, MINOR)
    assert window[SHALLOW_COLUMN_NAMES.index("non_diatonic_notes") :][:2] == pytest.approx([2, 1.5])


@pytest.mark.parametrize(
    ("onset", "duration", "expected_count"), [(6, 12, 1), (8, 10, 1), (6, 6, 0), (0, 24, 0), (11, 12, 0)]
)
def test_syncopation_starts_offbeat_and_spans_the_next_beat(tmp_path, onset, duration, expected_count):
    melody = [(onset, duration, 72), (48, 48, 72), (96, 48, 72)]
    assert extract_window_rows(tmp_path, melody, 30)[0, -1] == expected_count


def test_constant_values_have_neutral_normality(tmp_path):
    (window,) = extract_window_rows(tmp_path, [(12 * beat, 12, 72) for beat in range(12)], 30)
    assert window[["normality" in name for name in SHALLOW_COLUMN_NAMES]] == pytest.approx([NEUTRAL_NORMALITY] * 6)
    assert pytest.approx(0.282, abs=1e-3) == NEUTRAL_NORMALITY


@pytest.mark.parametrize("window_length", [3, 7, 20])
def test_window_depends_only_on_its_own_bars(tmp_path, window_length):
    melody = make_melody(3, bar_count=20)
    windows = extract_window_rows(tmp_path, melody, window_length)
    assert len(windows) == 20 - window_length + 1
    for start, window in enumerate(windows):
        window_notes = [note for note in melody if start <= note[0] // 48 < start + window_length]
        np.testing.assert_allclose(extract_window_rows(tmp_path, window_notes, 100), [window], rtol=1e-6)


def test_empty_windows_are_omitted(tmp_path):
    melody = [(48 * bar + 12 * beat, 12, 72) for bar in (2, 3, 10) for beat in range(4)]
    assert list(extract_window_rows(tmp_path, melody, 2)[:, 0]) == [8, 4, 4]
