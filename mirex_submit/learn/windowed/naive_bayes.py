"""Bernoulli and multinomial naive Bayes over n-words, with a vocabulary ranked by average mutual information.

A clip is given as rows of (word, first window, last window). Each row adds to a range of windows, so no window's
word counts are ever materialized, and the cost does not depend on the window length.
"""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from mirex_submit.datatypes.features import FeatureBlocks, Floats, Ints, RaggedArray
from mirex_submit.datatypes.serializable import serializable
from mirex_submit.datatypes.splits import Split
from mirex_submit.learn.base import FitResult, TrainingData
from mirex_submit.learn.grid_search import expand_to_all_classes
from mirex_submit.learn.windowed.window_voting import INNER_FOLD_COUNT, aggregate_window_votes, map_clip_batches

MAX_WORD_COUNT = 30_000  # only the most frequent words are ranked
VOCABULARY_SIZES = (10, 30, 100, 300, 1000, 3000, 10_000, MAX_WORD_COUNT)


class _WordSpans(NamedTuple):
    """`words[i]` occurs once in each window of `range(starts[i], stops[i])`. Windows are numbered across all clips."""

    words: Ints
    clip_indices: Ints
    starts: Ints
    stops: Ints
    window_offsets: Ints  # each clip's first window, followed by the window count

    @classmethod
    def from_rows(cls, rows: RaggedArray, *, once_per_window: bool) -> "_WordSpans":
        words, first_windows, last_windows = rows.values.T
        clip_indices = rows.get_row_clip_indices()
        window_offsets = np.concatenate([[0], np.cumsum(last_windows[rows.offsets[:-1]] + 1)])
        starts, stops = first_windows + window_offsets[clip_indices], last_windows + window_offsets[clip_indices] + 1
        if once_per_window:  # the occurrences of one word are adjacent rows, in time order
            starts[1:] = np.where(words[1:] == words[:-1], np.maximum(starts[1:], stops[:-1]), starts[1:])
        is_valid = (words >= 0) & (starts < stops)
        return cls(words[is_valid], clip_indices[is_valid], starts[is_valid], stops[is_valid], window_offsets)


@serializable("midi.words", block_name="block", present_classes="present", class_count="classes")
@dataclass(frozen=True)
class NaiveBayesPredictor:
    """Both models are linear in a window's word counts."""

    block_name: str
    is_bernoulli: bool
    words: Ints  # in ascending order
    weights: Floats  # (len(present_classes), len(words))
    biases: Floats  # (len(present_classes),)
    present_classes: Ints  # the classes that had training clips
    class_count: int

    def decision_function(self, features: FeatureBlocks) -> Floats:
        rows = features.ragged_blocks[self.block_name]
        vote_fractions = map_clip_batches(
            lambda clip_indices: aggregate_window_votes(*self.score_windows(rows.take(clip_indices))),
            rows.offsets,
            self.class_count,
        )
        return np.maximum(expand_to_all_classes(vote_fractions, self.present_classes, self.class_count), 0)

    def score_windows(self, rows: RaggedArray) -> tuple[Floats, Ints]:
        """Return the (window_count, len(present_classes)) joint log-likelihoods, and each clip's first window."""
        spans = _WordSpans.from_rows(rows, once_per_window=self.is_bernoulli)
        is_known = np.isin(spans.words, self.words)
        columns = np.searchsorted(self.words, spans.words[is_known])
        starts, stops, length = spans.starts[is_known], spans.stops[is_known], spans.window_offsets[-1] + 1
        deltas = [
            np.bincount(starts, weights[columns], length) - np.bincount(stops, weights[columns], length)
            for weights in self.weights
        ]
        return np.cumsum(deltas, axis=1)[:, :-1].T + self.biases, spans.window_offsets


class WordCounts:
    """The count of each word in the windows of each class, with the most informative words first."""

    def __init__(self, data: TrainingData, is_bernoulli: bool) -> None:
        ((self.block_name, rows),) = data.features.ragged_blocks.items()
        self.is_bernoulli, self.class_count = is_bernoulli, data.targets.output_count
        self.present_classes, labels = np.unique(data.targets.values, return_inverse=True)
        spans = _WordSpans.from_rows(rows, once_per_window=is_bernoulli)
        window_counts = np.diff(spans.window_offsets)
        clip_weights = window_counts.mean() / window_counts  # equal total weights, so that long clips do not dominate
        self.class_window_counts = np.bincount(labels) * window_counts.mean()
        # One clip has many windows, so with Laplace's pseudocount of 1 a word from a single clip could decide a class.
        self.pseudocount = window_counts.mean() / 2 if is_bernoulli else 1

        words, word_indices, frequencies = np.unique(spans.words, return_inverse=True, return_counts=True)
        frequent_indices = np.argsort(-frequencies, kind="stable")[:MAX_WORD_COUNT]
        columns = np.full(len(words), len(frequent_indices))  # the other words share a last column
        columns[frequent_indices] = np.arange(len(frequent_indices))
        shape = (len(self.present_classes), len(frequent_indices) + 1)
        flat_indices = labels[spans.clip_indices] * shape[1] + columns[word_indices]
        span_weights = (spans.stops - spans.starts) * clip_weights[spans.clip_indices]
        counts: np.ndarray = np.bincount(flat_indices, span_weights, shape[0] * shape[1]).reshape(shape)
        # As in McCallum and Nigam, an event is a window for Bernoulli, and a word occurrence for the multinomial.
        event_counts = self.class_window_counts if is_bernoulli else counts.sum(axis=1)
        ranking = np.argsort(-compute_mutual_information(counts[:, :-1], event_counts).round(12), kind="stable")
        self.words, self.counts = words[frequent_indices[ranking]], counts[:, ranking]

    def build_predictor(self, vocabulary_size: int) -> NaiveBayesPredictor:
        order = np.argsort(self.words[:vocabulary_size])
        counts = self.counts[:, order] + self.pseudocount
        biases = np.log(self.class_window_counts / self.class_window_counts.sum())
        if self.is_bernoulli:
            probabilities = counts / (self.class_window_counts[:, None] + 2 * self.pseudocount)
            log_absence = np.log1p(-probabilities)
            weights, biases = np.log(probabilities) - log_absence, biases + log_absence.sum(axis=1)
        else:
            weights = np.log(counts / counts.sum(axis=1, keepdims=True))
        return NaiveBayesPredictor(
            self.block_name,
            self.is_bernoulli,
            self.words[order],
            weights,
            biases,
            self.present_classes,
            self.class_count,
        )


def compute_mutual_information(counts: Floats, event_counts: Floats) -> Floats:
    """Return each word's mutual information with the class, in nats, from (class_count, word_count) counts."""
    total = max(float(event_counts.sum()), 1)
    information = np.zeros(counts.shape[1])
    for joint in counts, np.maximum(event_counts[:, None] - counts, 0):
        expected = event_counts[:, None] * joint.sum(axis=0) / total
        ratio = np.divide(joint, expected, out=np.ones(joint.shape), where=joint > 0)
        information += (joint * np.log(ratio)).sum(axis=0) / total
    return information


def train_bernoulli(data: TrainingData) -> FitResult:
    return _train_naive_bayes(data, is_bernoulli=True)


def train_multinomial(data: TrainingData) -> FitResult:
    return _train_naive_bayes(data, is_bernoulli=False)


def _train_naive_bayes(data: TrainingData, *, is_bernoulli: bool) -> FitResult:
    splits, labels = data.make_inner_splits(INNER_FOLD_COUNT), data.targets.values
    fold_scores = list(data.executor.map(partial(_score_split, data, is_bernoulli), splits))
    fold_qualities = [
        _compute_quality(scores, labels[split.test_indices]) for split, scores in zip(splits, fold_scores, strict=True)
    ]
    quality = np.sum(fold_qualities, axis=0)
    # Each fold is scored at the size that the other folds select, so that an ensemble does not overrate this member.
    out_of_fold_scores = np.empty((len(labels), data.targets.output_count))
    for split, scores, fold_quality in zip(splits, fold_scores, fold_qualities, strict=True):
        out_of_fold_scores[split.test_indices] = scores[(quality - fold_quality).argmax()]

    counts = WordCounts(data, is_bernoulli)
    if data.validation:
        quality = _compute_quality(_score_sizes(counts, data.validation.features), data.validation.targets.values)
    predictor = counts.build_predictor(VOCABULARY_SIZES[quality.argmax()])
    is_truncated = len(counts.words) == MAX_WORD_COUNT
    warnings = (f"only the {MAX_WORD_COUNT:,} most frequent words were ranked",) if is_truncated else ()
    return FitResult(predictor, out_of_fold_scores, {"vocabulary": len(predictor.words)}, warnings)


def _compute_quality(scores: Floats, labels: Ints) -> Floats:
    """Return, per vocabulary size, the number of correct clips plus the vote fractions of their true classes."""
    correct_counts = (scores.argmax(axis=2) == labels).sum(axis=1)
    return np.asarray(correct_counts + scores[:, np.arange(len(labels)), labels].sum(axis=1))


def _score_split(data: TrainingData, is_bernoulli: bool, split: Split) -> Floats:
    counts = WordCounts(data.take(split.train_indices), is_bernoulli)
    return _score_sizes(counts, data.features.take(split.test_indices))


def _score_sizes(counts: WordCounts, features: FeatureBlocks) -> Floats:
    """Return (len(VOCABULARY_SIZES), clip_count, class_count) scores."""
    sizes = [min(size, len(counts.words)) for size in VOCABULARY_SIZES]
    scores = {size: counts.build_predictor(size).decision_function(features) for size in set(sizes)}
    return np.array([scores[size] for size in sizes], np.float32)
