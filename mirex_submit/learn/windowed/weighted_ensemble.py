"""The paper's ensembles V1 and V2: eight classifiers at each of three window lengths, weighted by their errors."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from mirex_submit.datatypes.features import FeatureBlocks, Floats, Ints
from mirex_submit.datatypes.midi_feature_sets import WindowedFeatureSet
from mirex_submit.datatypes.serializable import serializable
from mirex_submit.learn.base import FitResult, Predictor, TrainingData
from mirex_submit.learn.systems import ENSEMBLE_WINDOW_LENGTHS
from mirex_submit.learn.windowed import naive_bayes, shallow
from mirex_submit.learn.windowed.window_voting import INNER_FOLD_COUNT
from mirex_submit.parallel.threads import SerialExecutor

_TIE_BREAK_WEIGHT = 1e-9  # far below any difference between two sums of vote weights


class _MemberSpec(NamedTuple):
    name: str
    train: Callable[[TrainingData], FitResult]
    feature_set: WindowedFeatureSet


_MEMBERS = tuple(
    _MemberSpec(name, train, WindowedFeatureSet(window_length, word_length))
    for name, train, word_length in (
        ("Bayes", shallow.train_bayes, None),
        ("NN", shallow.train_nearest_neighbor, None),
        ("MLP", shallow.train_mlp, None),
        ("SVM", shallow.train_svm, None),
        ("MB (n = 2)", naive_bayes.train_bernoulli, 2),
        ("MB (n = 3)", naive_bayes.train_bernoulli, 3),
        ("MN (n = 2)", naive_bayes.train_multinomial, 2),
        ("MN (n = 3)", naive_bayes.train_multinomial, 3),
    )
    for window_length in ENSEMBLE_WINDOW_LENGTHS
)


@serializable("midi.vote", vote_weights="authorities")
@dataclass(frozen=True)
class WeightedVotingEnsemble:
    members: tuple[Predictor, ...]
    vote_weights: Floats  # (member_count,); the paper's "authorities"

    def decision_function(self, features: FeatureBlocks) -> Floats:
        return aggregate_member_votes(self.compute_member_scores(features), self.vote_weights)

    def compute_member_scores(self, features: FeatureBlocks) -> Floats:
        """Return the (member_count, clip_count, class_count) fractions of the windows' votes."""
        return np.array([member.decision_function(features) for member in self.members])


def compute_vote_weights(error_counts: Ints, exponent: int) -> Floats:
    """Return 1 for the member with the fewest errors and 0 for that with the most. If all tie, all get 1."""
    if error_counts.max() == error_counts.min():
        return np.ones(len(error_counts))
    return np.asarray(((error_counts.max() - error_counts) / np.ptp(error_counts)) ** exponent)


def aggregate_member_votes(member_scores: Floats, vote_weights: Floats) -> Floats:
    """Return each class's fraction of the total vote weight. A tie goes to the class that won more windows."""
    weights = vote_weights / vote_weights.sum()
    scores: Floats = _TIE_BREAK_WEIGHT * np.tensordot(weights, member_scores, 1)
    for weight, labels in zip(weights, member_scores.argmax(axis=2), strict=True):
        scores[np.arange(len(labels)), labels] += weight
    return scores


def train_linear_vote(data: TrainingData) -> FitResult:
    return _train_ensemble(data, exponent=1)


def train_quadratic_vote(data: TrainingData) -> FitResult:
    return _train_ensemble(data, exponent=2)


def _train_ensemble(data: TrainingData, *, exponent: int) -> FitResult:
    fits = list(data.executor.map(partial(_train_member, replace(data, executor=SerialExecutor())), _MEMBERS))
    member_scores = np.array([fit.out_of_fold_scores for fit in fits])
    is_error = member_scores.argmax(axis=2) != data.targets.values
    out_of_fold_scores = np.empty(member_scores.shape[1:])
    for split in data.make_inner_splits(INNER_FOLD_COUNT):  # a clip is scored with weights from the other folds
        fold_weights = compute_vote_weights(is_error[:, split.train_indices].sum(axis=1), exponent)
        out_of_fold_scores[split.test_indices] = aggregate_member_votes(
            member_scores[:, split.test_indices], fold_weights
        )

    if data.validation:
        member_scores = np.array([fit.predictor.decision_function(data.validation.features) for fit in fits])
        is_error = member_scores.argmax(axis=2) != data.validation.targets.values
    error_counts = is_error.sum(axis=1)
    vote_weights = compute_vote_weights(error_counts, exponent)
    members = [
        {"name": member.name, "window": member.feature_set.window_length, "errors": errors, "authority": weight}
        for member, errors, weight in zip(_MEMBERS, error_counts.tolist(), vote_weights.tolist(), strict=True)
    ]
    ensemble = WeightedVotingEnsemble(tuple(fit.predictor for fit in fits), vote_weights)
    warnings = tuple(dict.fromkeys(warning for fit in fits for warning in fit.warnings))
    return FitResult(ensemble, out_of_fold_scores, {"members": members}, warnings)


def _train_member(data: TrainingData, member: _MemberSpec) -> FitResult:
    return member.train(replace(data, features=data.features.select_feature_sets([member.feature_set.name])))
