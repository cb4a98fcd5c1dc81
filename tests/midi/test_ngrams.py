from collections import Counter

import numpy as np
import pytest

from mirex_submit.midi.extract import extract_features
from mirex_submit.midi.ngrams import encode_intervals, encode_ratios
from tests.midi.factories import encode_midi, make_melody, make_part, write_midi


def extract_spans(directory, melody, word_length, window_length):
    (spans,) = extract_features(
        write_midi(directory, encode_midi(make_part(melody))), [f"words{word_length}-{window_length}"]
    ).blocks.values()
    return spans.tolist()


def encode_word(*pairs):
    """Return the integer code of a word, from its signed (interval, ratio) symbols."""
    word = 0
    for interval, ratio in pairs:
        word = (word * 53 + interval + 26) * 21 + ratio + 10
    return word


def test_intervals_are_compressed_to_53_symbols():
    assert list(encode_intervals(np.array([-127, -12, -1, 0, 2, 7, 24, 127])) - 26) == [-26, -12, -1, 0, 2, 7, 20, 26]


def test_ratios_are_quantized_to_21_symbols():
    ratios = np.array([1, 1.05, 6 / 5, 3 / 2, 1.9, 5, 40])
    assert list(encode_ratios(ratios) - 10) == [0, 0, 1, 4, 6, 10, 10]
    assert list(10 - encode_ratios(1 / ratios)) == [0, 0, 1, 4, 6, 10, 10]


def test_three_note_melody_has_the_expected_words(tmp_path):
    melody = [(0, 12, 60), (12, 6, 64), (36, 12, 62)]
    assert extract_spans(tmp_path, melody, 2, 30) == [
        [-1, 0, 0],
        [encode_word((-2, -6)), 0, 0],
        [encode_word((4, -6)), 0, 0],
    ]
    assert extract_spans(tmp_path, melody, 3, 30) == [[-1, 0, 0], [encode_word((4, 6), (-2, -6)), 0, 0]]


def test_short_rests_change_no_word(tmp_path):
    legato, staccato = (
        [(12 * beat, duration, 60 + beat) for beat in range(4)] + [(48, 12, 60)] for duration in (12, 10)
    )
    assert extract_spans(tmp_path, legato, 3, 30) == extract_spans(tmp_path, staccato, 3, 30)


@pytest.mark.parametrize(("rest_steps", "word_counts"), [(47, (3, 2)), (48, (2, 0))])
def test_no_word_spans_a_rest_of_four_beats(tmp_path, rest_steps, word_counts):
    melody = [(0, 12, 60), (12, 12, 62), (24 + rest_steps, 12, 64), (36 + rest_steps, 12, 65)]
    assert tuple(len(extract_spans(tmp_path, melody, word_length, 30)) - 1 for word_length in (2, 3)) == word_counts


@pytest.mark.parametrize("word_length", [2, 3])
@pytest.mark.parametrize("window_length", [1, 5])
def test_window_has_the_words_of_its_own_bars(tmp_path, word_length, window_length):
    melody = [(onset, 3, pitch) for onset, _, pitch in make_melody(4, bar_count=12)]
    (_, _, last_window), *spans = extract_spans(tmp_path, melody, word_length, window_length)
    assert last_window == 12 - window_length
    for window in range(last_window + 1):
        window_notes = [note for note in melody if window <= note[0] // 48 < window + window_length]
        expected = Counter(row[0] for row in extract_spans(tmp_path, window_notes, word_length, 100)[1:])
        assert Counter(word for word, first, last in spans if first <= window <= last) == expected
