"""The n-words of Pérez-Sancho et al.: n-grams of melody notes, encoded as pitch intervals and duration ratios."""

import numpy as np

from mirex_submit.datatypes.features import Floats, Ints
from mirex_submit.midi.piece import STEPS_PER_BEAT, STEPS_PER_SIXTEENTH, Notes
from mirex_submit.midi.windows import Windows

_INTERVAL_SYMBOL_COUNT = 53
_RATIO_SYMBOL_COUNT = 21
_PHRASE_BREAK_STEPS = 4 * STEPS_PER_BEAT  # no word spans a rest this long
_RATIOS = np.array([1, 6 / 5, 5 / 4, 4 / 3, 3 / 2, 5 / 3, 2, 5 / 2, 3, 4, 5])
_RATIO_EDGES = np.sqrt(_RATIOS[1:] * _RATIOS[:-1])  # geometric means, so that reciprocals get symmetric symbols


def encode_intervals(semitones: Ints) -> Ints:
    """Return symbols from 0 to 52; 26 is the unison."""
    return (27 * np.tanh(semitones / 24)).astype(np.int64) + _INTERVAL_SYMBOL_COUNT // 2


def encode_ratios(ratios: Floats) -> Ints:
    """Return symbols from 0 to 20; 10 is a ratio of 1."""
    magnitudes = np.searchsorted(_RATIO_EDGES, np.maximum(ratios, 1 / ratios))
    return np.where(ratios < 1, -magnitudes, magnitudes) + _RATIO_SYMBOL_COUNT // 2


def extract_ngram_spans(melody: Notes, word_length: int, windows: Windows) -> Ints:
    """Return a row (word, first window, last window) for each occurrence of a word, sorted by word and then by time.

    The first row is the sentinel word -1, which spans all windows, so that a melody without words has windows too.
    """
    starts = np.arange(len(melody) - word_length + 1)
    inter_onset_steps = np.diff(melody.onset)
    interval_symbols = encode_intervals(np.diff(melody.pitch))
    inter_onset_symbols = encode_ratios(inter_onset_steps[1:] / inter_onset_steps[:-1])
    rests = np.append(melody.onset[1:] - melody.end[:-1], 0)
    durations = melody.end - melody.onset + np.where(rests < STEPS_PER_SIXTEENTH, rests, 0)
    duration_symbols = encode_ratios(durations[1:] / inter_onset_steps)

    words: Ints = np.zeros(len(starts), np.int64)
    is_within_phrase = np.ones(len(starts), bool)
    for offset in range(word_length - 1):
        ratio_symbols = duration_symbols if offset == word_length - 2 else inter_onset_symbols
        indices = starts + offset
        words = (words * _INTERVAL_SYMBOL_COUNT + interval_symbols[indices]) * _RATIO_SYMBOL_COUNT
        words += ratio_symbols[indices]
        is_within_phrase &= rests[indices] < _PHRASE_BREAK_STEPS
    first_windows = np.searchsorted(windows.stop, starts + word_length)
    last_windows = np.searchsorted(windows.start, starts, side="right") - 1
    rows = np.stack([words, first_windows, last_windows], axis=1)[is_within_phrase & (first_windows <= last_windows)]
    sentinel_row = [-1, 0, len(windows.start) - 1]
    return np.concatenate([[sentinel_row], rows[np.argsort(rows[:, 0], kind="stable")]], dtype=np.int32)
