import warnings

import numpy as np
import pytest
from sklearn.model_selection import GridSearchCV
from sklearn.svm import SVC, SVR

from mirex_submit.learn import svm
from tests.learn.factories import make_blobs, make_multi_output_data


@pytest.mark.parametrize("class_count", [2, 4])
def test_predictions_match_libsvm_when_a_class_wins_all_its_pairs(class_count):
    data = make_blobs([30] * class_count, separation=0.6, column_count=8)
    predictor = svm.train_svm(data, cost=3, gamma=0.1).predictor
    reference = SVC(C=3, gamma=0.1).fit(predictor.scaler.transform(data.features.to_matrix()), data.targets.values)
    features = make_blobs([50] * class_count, separation=0.6, column_count=8, seed=1).features
    scores = predictor.decision_function(features)
    expected = reference.predict(predictor.scaler.transform(features.to_matrix()))
    has_winner = scores.max(axis=1) > 0.01
    assert has_winner.mean() > 0.9
    assert np.array_equal(scores.argmax(axis=1)[has_winner], expected[has_winner])


def test_grid_search_matches_scikit_learn():
    data = make_blobs([20] * 3, separation=0.6, column_count=8)
    costs, gammas = svm.COSTS[::2], svm.GAMMAS[::2]
    fit = svm.train_svm_grid(data, costs=costs, gammas=gammas)
    search = GridSearchCV(SVC(), {"C": costs, "gamma": gammas}, cv=[split[:2] for split in data.make_inner_splits(5)])
    results = search.fit(fit.predictor.scaler.transform(data.features.to_matrix()), data.targets.values).cv_results_
    assert results["mean_test_score"][results["params"].index(fit.best_params)] >= search.best_score_ - 1 / 60 - 1e-9


def test_many_rare_classes_neither_warn_nor_change_the_warning_filters():
    with warnings.catch_warnings(action="error"):
        filters = list(warnings.filters)
        svm.train_svm(make_blobs([1] * 30))
        assert warnings.filters == filters


@pytest.mark.parametrize("target_type", ["multilabel", "regression"])
def test_each_output_matches_its_own_scikit_learn_model(target_type):
    data = make_multi_output_data(target_type, 80)
    predictor = svm.train_svm(data, cost=3, gamma=0.1).predictor
    rows, scores = predictor.scaler.transform(data.features.to_matrix()), predictor.decision_function(data.features)
    for actual, values in zip(scores.T, data.targets.values.T, strict=True):
        if target_type == "multilabel":
            expected = SVC(C=3, gamma=0.1).fit(rows, values).decision_function(rows)
        else:
            expected = SVR(C=3, gamma=0.1).fit(rows, values).predict(rows)
        assert actual == pytest.approx(expected, abs=0.01)
