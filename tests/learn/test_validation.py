"""Validation rows select hyperparameters and calibration, and are not trained on."""

from dataclasses import replace

import numpy as np
import pytest

from mirex_submit.datatypes.features import FeatureBlocks
from mirex_submit.errors import UsageError
from mirex_submit.learn.systems import SYSTEMS
from tests.learn.factories import CLIP_SYSTEMS, fit_system, make_blobs, make_data, make_noise, make_training_data

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

CASES = [(system, target_type) for system in CLIP_SYSTEMS for target_type in SYSTEMS[system].target_types]
# With these options no hyperparameter is left to select.
FIXED_OPTIONS = {
    "fusion": {"optimize_weights": False},
    "svm-grid": {"costs": [1], "gammas": [0.1]},
    "simca-grid": {"variances": [0.8], "gammas": [0.5]},
    "rca-grid": {"dimension_counts": [2], "neighbor_counts": [3]},
}


@pytest.mark.parametrize(("system", "target_type"), CASES)
def test_validation_rows_do_not_change_the_fitted_scores(system, target_type):
    data, options = make_data(target_type, 90), FIXED_OPTIONS.get(system, {})
    is_validation = np.arange(90) % 3 == 0
    for block in data.features.blocks.values():
        block[is_validation] = 5 * block[is_validation] + 3  # a scaler that saw these rows would differ
    expected = fit_system(system, data.take(np.flatnonzero(~is_validation)), **options)
    actual = fit_system(system, data, validation_indices=np.flatnonzero(is_validation), **options)
    expected_scores = expected.predictor.decision_function(data.features)
    assert actual.predictor.decision_function(data.features) == pytest.approx(expected_scores, abs=1e-3)
    validation_outputs = actual.predict(data.features).outputs[is_validation]
    assert actual.out_of_fold_outputs[is_validation] == pytest.approx(validation_outputs, abs=1e-3)


@pytest.mark.parametrize(("system", "target_type"), CASES)
def test_validation_rows_fit_the_calibration(system, target_type):
    """With shuffled validation targets, predictions must become uncertain."""
    data = make_data(target_type, 240)
    shuffled = replace(data, targets=data.targets.take(np.r_[:120, 239:119:-1]))
    options = FIXED_OPTIONS.get(system, {}) | {"validation_indices": np.arange(120, 240)}
    clean, noisy = (fit_system(system, each, **options).predict(data.features) for each in (data, shuffled))
    if target_type == "regression":
        assert np.ptp(noisy.intervals, axis=2).mean() > 1.5 * np.ptp(clean.intervals, axis=2).mean()
    else:
        assert noisy.scores.std(axis=0).mean() < clean.scores.std(axis=0).mean() / 2


@pytest.mark.parametrize("target_type", ["multiclass", "multilabel", "regression"])
@pytest.mark.parametrize("block_name", ["views/a", "views/b"])
def test_fusion_weights_follow_the_validation_rows(target_type, block_name):
    data = make_data(target_type, 300)
    signal = data.features.blocks["views/signal"]
    corrupted = np.concatenate([signal[:200], make_noise(100, 6, seed=7)])
    features = FeatureBlocks(300, {"views/a": corrupted, "views/b": corrupted} | {block_name: signal})
    predictor = fit_system("fusion", replace(data, features=features), validation_indices=np.arange(200, 300))
    assert predictor.best_params["weights"][block_name] > 0.8


@pytest.mark.parametrize("system", ["svm-grid", "simca-grid", "rca-grid"])
def test_grid_search_maximizes_validation_accuracy(system):
    """Each validation set is labeled by one point of the grid, so only that point gets all of it right."""
    data, parameter = make_data("multiclass", 260), {"svm-grid": "gammas", "simca-grid": "gammas"}.get(system)
    parameter, values = (parameter, [0.01, 1.0]) if parameter else ("neighbor_counts", [1, 25])
    for value in values:
        reference = fit_system(system, data.take(np.arange(60)), **FIXED_OPTIONS[system] | {parameter: [value]})
        labels = np.concatenate([data.targets.values[:60], reference.predict(data.features).values[60:]])
        options = FIXED_OPTIONS[system] | {parameter: values, "validation_indices": np.arange(60, 260)}
        predictor = fit_system(system, make_training_data(data.features, labels), **options)
        assert predictor.best_params == reference.best_params


@pytest.mark.parametrize("validation_indices", [np.arange(5), np.arange(8)], ids=["only", "mixed"])
def test_a_class_that_only_validation_rows_have_gets_probability_zero(validation_indices):
    data = make_blobs([5, 15, 15])
    predictor = fit_system("fusion", data, validation_indices=validation_indices)
    predictions = predictor.predict(data.features)
    assert predictor.output_names == data.targets.output_names
    assert not predictions.scores[:, 0].any()
    assert np.array_equal(predictions.values[5:], data.targets.values[5:])
    assert "5 validation clips were ignored" in predictor.warnings[0]


def test_a_multiclass_system_rejects_other_target_types():
    with pytest.raises(UsageError, match=r"rca is a multiclass system.*regression, use: svm, svm-grid, fusion"):
        fit_system("rca", make_data("regression", 10))
