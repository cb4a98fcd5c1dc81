"""The contract of every system that classifies whole clips. A new system is tested as soon as it is in SYSTEMS."""

from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

from mirex_submit.datatypes.features import FeatureBlocks
from mirex_submit.errors import UsageError
from mirex_submit.learn import grid_search, svm
from mirex_submit.learn.systems import SYSTEMS
from mirex_submit.parallel.threads import ThreadExecutor
from tests.learn import factories
from tests.learn.factories import CLIP_SYSTEMS, make_blobs, make_training_data

pytestmark = [pytest.mark.parametrize("system", CLIP_SYSTEMS), pytest.mark.filterwarnings("error::RuntimeWarning")]


def fit_system(system, data, **options):
    """Train, with a smaller grid for svm-grid, whose search has its own test."""
    grid = {"costs": [0.5, 8], "gammas": [0.01]} if system == "svm-grid" else {}
    return factories.fit_system(system, data, **grid, **options)


def check_predictions(predictor, test):
    """Return whether each test clip is classified correctly."""
    predictions = predictor.predict(test.features)
    assert predictions.scores.sum(axis=1) == pytest.approx(1)
    return predictions.values == test.targets.values


@pytest.mark.parametrize("class_sizes", [[20, 20], [15, 15, 15, 15], [1, 12, 12], [250, 5]], ids=str)
def test_learns_separable_classes(system, class_sizes):
    predictor = fit_system(system, make_blobs(class_sizes))
    recalls = check_predictions(predictor, make_blobs([20] * len(class_sizes), seed=1)).reshape(-1, 20).mean(axis=1)
    assert recalls[np.array(class_sizes) > 1].min() >= 0.8


def test_accepts_two_hundred_classes(system):
    assert check_predictions(fit_system(system, make_blobs([3] * 200)), make_blobs([1] * 200, seed=1)).mean() > 0.8


def test_two_clips_are_enough(system):
    data = make_blobs([1, 1])
    assert check_predictions(fit_system(system, data), data).all()


def test_constant_columns_do_not_change_predictions(system):
    data = make_blobs([12, 12], separation=0.4)
    padded = FeatureBlocks(24, {"table1/all": np.hstack([np.full((24, 5), 7, np.float32), data.features.to_matrix()])})
    expected = fit_system(system, data).predict(data.features).scores
    assert fit_system(system, replace(data, features=padded)).predict(padded).scores == pytest.approx(
        expected, abs=1e-3
    )


def test_identical_clips_get_uniform_probabilities(system):
    features = FeatureBlocks(8, {"table1/all": np.ones((8, 4), np.float32)})
    predictor = fit_system(system, make_training_data(features, np.arange(8) % 2))
    assert predictor.predict(features).scores == pytest.approx(0.5, abs=0.2)


def test_one_class_is_an_error(system):
    with pytest.raises(UsageError, match="at least two labels"):
        fit_system(system, make_blobs([5]))


def test_thread_count_does_not_change_predictions(system):
    data = make_blobs([20, 20, 20], separation=0.3)
    with closing(ThreadExecutor(3)) as executor:
        actual = fit_system(system, data, executor=executor).predict(data.features).scores
    assert np.array_equal(actual, fit_system(system, data).predict(data.features).scores)


def test_inner_folds_respect_groups(system):
    """Duplicates with random labels are classified perfectly by any inner fold that separates them."""
    predictor = fit_system(system, make_blobs([40, 40], separation=0).take(np.repeat(np.arange(80), 3)))
    assert predictor.predict(make_blobs([100], separation=0, seed=1).features).scores.max(axis=1).mean() < 0.68


def test_mean_confidence_matches_accuracy(system):
    predictor = fit_system(system, make_blobs([250] * 3, separation=0.25))
    test = make_blobs([500] * 3, separation=0.25, seed=1)
    confidence = predictor.predict(test.features).scores.max(axis=1).mean()
    assert confidence == pytest.approx(check_predictions(predictor, test).mean(), abs=0.08)


def test_partition_ensemble_is_used_above_max_clip_count(system, monkeypatch):
    monkeypatch.setitem(SYSTEMS, system, SYSTEMS[system]._replace(max_clip_count=30))
    predictor = fit_system(system, make_blobs([40, 40, 2]))
    assert "divided among 3 members" in predictor.warnings[0]
    assert check_predictions(predictor, make_blobs([20, 20, 0], seed=1)).mean() >= 0.9


def test_learns_classes_that_each_have_one_group(system):
    data = make_blobs([30, 10, 10, 10], separation=1)
    predictor = fit_system(system, replace(data, groups=data.targets.values))
    assert check_predictions(predictor, make_blobs([10] * 4, separation=1, seed=1)).mean() > 0.8
    assert "share one group" in predictor.warnings[-1]


def test_every_clip_has_out_of_fold_probabilities_when_the_search_subsamples(system, monkeypatch):
    monkeypatch.setattr(grid_search, "MAX_SEARCH_CLIP_COUNT", 20)
    monkeypatch.setattr(svm, "MAX_INNER_TRAIN_COUNT", 30)
    data = make_blobs([40, 40])
    probabilities = fit_system(system, data).out_of_fold_outputs
    assert probabilities[np.arange(80), data.targets.values].min() > 0.6
