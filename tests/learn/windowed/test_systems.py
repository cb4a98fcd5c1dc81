"""The contract of the eight windowed systems, and their voting rules."""

from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

from mirex_submit.datatypes.features import FeatureBlocks, RaggedArray
from mirex_submit.learn.systems import SYSTEMS
from mirex_submit.learn.windowed import mlp, naive_bayes, shallow, window_voting
from mirex_submit.learn.windowed.weighted_ensemble import aggregate_member_votes, compute_vote_weights
from mirex_submit.parallel.threads import ThreadExecutor
from tests.learn.factories import fit_system, make_training_data
from tests.learn.windowed.factories import make_span_rows, make_window_dataset

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

SINGLE_SYSTEMS = [name for name, spec in SYSTEMS.items() if "window" in spec.parameters]
for_each_system = pytest.mark.parametrize("system", [*SINGLE_SYSTEMS, "midi-vote"])


@pytest.fixture(autouse=True)
def shorten_mlp_training(monkeypatch):
    monkeypatch.setattr(mlp, "MAX_UPDATE_COUNT", 8000)
    monkeypatch.setattr(mlp, "MAX_EPOCH_COUNT", 100)


def run_trainer(system, data):
    features = data.features.select_feature_sets(SYSTEMS[system].get_feature_sets("midi", window=30))
    return SYSTEMS[system].load_trainer()(replace(data, features=features))


def check_predictions(fit, test):
    """Return whether each test clip is classified correctly."""
    scores = fit.predictor.decision_function(test.features)
    assert np.isfinite(scores).all() and np.isfinite(fit.out_of_fold_scores).all()
    return scores.argmax(axis=1) == test.targets.values


@for_each_system
@pytest.mark.parametrize("class_sizes", [[8, 8], [1, 6, 6], [100, 2], [1, 1]], ids=str)
def test_learns_separable_classes(system, class_sizes):
    fit = run_trainer(system, make_window_dataset(class_sizes))
    recalls = check_predictions(fit, make_window_dataset([10] * len(class_sizes), seed=1)).reshape(-1, 10).mean(axis=1)
    assert recalls[np.array(class_sizes) > 2].min(initial=1) >= 0.9


@pytest.mark.parametrize("system", SINGLE_SYSTEMS)
def test_accepts_two_hundred_classes(system, monkeypatch):
    monkeypatch.setattr(shallow, "INNER_FOLD_COUNT", 2)
    monkeypatch.setattr(naive_bayes, "INNER_FOLD_COUNT", 2)
    monkeypatch.setattr(mlp, "MAX_UPDATE_COUNT", 20_000)
    fit = run_trainer(system, make_window_dataset([2] * 200, window_count=1))
    assert check_predictions(fit, make_window_dataset([1] * 200, seed=1)).mean() > 0.8


@for_each_system
def test_clips_without_a_melody_get_predictions(system):
    data = make_window_dataset([2, 2])
    empty_blocks = {
        name: RaggedArray.from_arrays([make_span_rows([], 1) if "words" in name else np.zeros((1, 28), np.float32)] * 4)
        for name in data.features.ragged_blocks
    }
    silent = replace(data, features=FeatureBlocks(4, {}, empty_blocks))
    assert check_predictions(run_trainer(system, silent), silent).mean() == 0.5
    assert check_predictions(run_trainer(system, data), silent).mean() == 0.5


@for_each_system
def test_out_of_fold_accuracy_on_noise_is_near_chance(system):
    data = make_window_dataset([30, 30], separation=0)
    fit = run_trainer(system, data)
    assert check_predictions(fit, data).mean() > 0.65  # what folds over windows would report
    assert (fit.out_of_fold_scores.argmax(axis=1) == data.targets.values).mean() < 0.65


def test_inner_folds_respect_groups():
    data = make_window_dataset([30, 30], separation=0).take(np.tile(np.arange(60), 2))
    assert (run_trainer("midi-nn", data).out_of_fold_scores.argmax(axis=1) == data.targets.values).mean() < 0.65


@for_each_system
def test_thread_count_and_batch_size_do_not_change_scores(system, monkeypatch):
    data = make_window_dataset([3, 3], separation=0.2)
    serial_fit = run_trainer(system, data)
    with closing(ThreadExecutor(3)) as executor:
        threaded_fit = run_trainer(system, replace(data, executor=executor))
    expected = serial_fit.predictor.decision_function(data.features)
    assert np.array_equal(serial_fit.out_of_fold_scores, threaded_fit.out_of_fold_scores)
    assert np.array_equal(expected, threaded_fit.predictor.decision_function(data.features))
    monkeypatch.setattr(window_voting, "_MAX_BATCH_ELEMENT_COUNT", 1)
    assert serial_fit.predictor.decision_function(data.features) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("max_count", [100, 20])
def test_window_subsampling_keeps_every_class_and_warns(monkeypatch, max_count):
    monkeypatch.setattr(shallow, "NEAREST_NEIGHBOR", shallow.NEAREST_NEIGHBOR._replace(max_window_count=max_count))
    fit = run_trainer("midi-nn", make_window_dataset([20, 1, 19], window_count=10))
    assert fit.best_params["windows"] <= max_count + 3
    assert "evenly spaced" in fit.warnings[0]
    assert check_predictions(fit, make_window_dataset([5, 5, 5], seed=1)).all()


def test_majority_of_windows_wins_and_scores_only_break_ties():
    weak_first, strong_second = [0.1, 0], [0, 50]
    window_scores = np.array([weak_first, weak_first, strong_second, weak_first, strong_second])
    vote_fractions = window_voting.aggregate_window_votes(window_scores, np.array([0, 3, 5]))
    assert list(vote_fractions.argmax(axis=1)) == [0, 1]
    assert vote_fractions.sum(axis=1) == pytest.approx(1)


def test_vote_weights_range_from_the_worst_member_to_the_best():
    assert list(compute_vote_weights(np.array([2, 10, 4, 6]), 1)) == [1, 0, 0.75, 0.5]
    assert list(compute_vote_weights(np.array([2, 10, 4, 6]), 2)) == [1, 0, 0.5625, 0.25]
    assert list(compute_vote_weights(np.array([3, 3]), 2)) == [1, 1]


def test_members_vote_by_weight_and_not_by_confidence():
    scores = np.array([[[1, 0]], [[0.49, 0.51]], [[0.49, 0.51]]])
    assert aggregate_member_votes(scores, np.array([1, 0.6, 0.6])).argmax() == 1
    assert aggregate_member_votes(scores, np.array([1, 0.36, 0.36])).argmax() == 0
    assert aggregate_member_votes(scores[:, :, ::-1], np.array([1, 0.5, 0.5])).argmax() == 1


@pytest.mark.parametrize(("system", "exponent"), [("midi-vote", 1), ("midi-vote-quadratic", 2)])
def test_an_ensemble_reports_its_24_members(system, exponent):
    data = make_window_dataset([5, 5], separation=0.1)
    predictor = fit_system(system, data)
    members = predictor.best_params["members"]
    error_counts = np.array([member["errors"] for member in members])
    expected_weights = ((error_counts.max() - error_counts) / np.ptp(error_counts)) ** exponent
    assert len({(member["name"], member["window"]) for member in members}) == 24
    assert [member["authority"] for member in members] == pytest.approx(expected_weights)
    assert predictor.predict_members(data.features).shape == (24, 10)


@for_each_system
def test_validation_rows_are_not_trained_on(system):
    """Validation clips with swapped labels are all misclassified, and the calibration shows it."""
    data = make_window_dataset([20, 20], window_count=2)
    labels, is_validation = data.targets.values, np.arange(40) % 4 > 0
    features = data.features.select_feature_sets(SYSTEMS[system].get_feature_sets("midi", window=30))
    swapped = make_training_data(features, labels ^ is_validation)
    predictions = fit_system(system, swapped, validation_indices=np.flatnonzero(is_validation)).predict(features)
    assert np.mean(predictions.values == labels) >= 0.7
    assert predictions.scores.max() < 0.6


def test_an_ensemble_counts_errors_on_the_validation_rows():
    data, validation_indices = make_window_dataset([6, 6], separation=0), np.arange(0, 12, 2)
    predictor = fit_system("midi-vote", data, validation_indices=validation_indices)
    validation = data.take(validation_indices)
    expected = (predictor.predict_members(validation.features) != validation.targets.values).sum(axis=1)
    assert [member["errors"] for member in predictor.best_params["members"]] == expected.tolist()
