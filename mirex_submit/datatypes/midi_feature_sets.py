"""The MIDI feature sets. Their names are stored in models. This module does not import numpy."""

from typing import NamedTuple

SCORE_FEATURE_SET = "score"  # the views of a whole piece, one row per clip

WINDOW_LENGTHS = range(1, 101)  # in bars
WORD_LENGTHS = (2, 3)  # in notes


class WindowedFeatureSet(NamedTuple):
    """Features of each window of the melody: its n-words, or its shallow descriptors if `word_length` is None."""

    window_length: int
    word_length: int | None = None

    @property
    def name(self) -> str:
        if self.word_length is None:
            return f"shallow{self.window_length}"
        return f"words{self.word_length}-{self.window_length}"

    @property
    def block_name(self) -> str:
        """The name of the feature set's only block, which has a variable number of rows per clip."""
        return f"{self.name}/{'windows' if self.word_length is None else 'spans'}"


WINDOWED_FEATURE_SETS = {
    feature_set.name: feature_set
    for window_length in WINDOW_LENGTHS
    for feature_set in (WindowedFeatureSet(window_length, word_length) for word_length in (None, *WORD_LENGTHS))
}
