"""The contract of the systems that learn tags and numeric targets."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import f1_score, r2_score, roc_auc_score

from mirex_submit.learn.permutation_importance import compute_permutation_importance
from mirex_submit.learn.systems import SYSTEMS
from tests.learn.factories import fit_system, make_multi_output_data

pytestmark = [
    pytest.mark.parametrize("system", [name for name, spec in SYSTEMS.items() if "regression" in spec.target_types]),
    pytest.mark.filterwarnings("error::RuntimeWarning"),
]
for_each_target_type = pytest.mark.parametrize("target_type", ["multilabel", "regression"])


def replace_values(data, values):
    return replace(data, targets=replace(data.targets, values=values))


def test_tags_get_calibrated_probabilities_and_useful_thresholds(system):
    predictor = fit_system(system, make_multi_output_data("multilabel", 300))
    test = make_multi_output_data("multilabel", 2000, seed=1)
    predictions, tags = predictor.predict(test.features), test.targets.values
    assert roc_auc_score(tags, predictions.scores) > 0.88
    assert f1_score(tags, predictions.values, average="macro") > 0.7
    for in_bin in (predictions.scores < 0.2, abs(predictions.scores - 0.5) < 0.3, predictions.scores > 0.8):
        assert predictions.scores[in_bin].mean() == pytest.approx(tags[in_bin].mean(), abs=0.07)


def test_intervals_cover_ninety_percent(system):
    predictor = fit_system(system, make_multi_output_data("regression", 300))
    test = make_multi_output_data("regression", 2000, seed=1)
    predictions, values = predictor.predict(test.features), test.targets.values
    assert r2_score(values, predictions.values) > 0.68
    assert 0.87 < np.mean((predictions.intervals[..., 0] <= values) & (values <= predictions.intervals[..., 1])) < 0.93


def test_regression_is_equivariant_to_each_targets_scale(system):
    data, scales, offsets = make_multi_output_data("regression", 60), np.array([1e-200, 1, 1e200]), [0, 1e9, 0]
    expected = fit_system(system, data)
    actual = fit_system(system, replace_values(data, data.targets.values * scales + offsets))
    intervals = (actual.predict(data.features).intervals.mT - offsets) / scales
    assert intervals.mT == pytest.approx(expected.predict(data.features).intervals, abs=0.02)
    assert (actual.out_of_fold_outputs - offsets) / scales == pytest.approx(expected.out_of_fold_outputs, abs=0.02)


def test_a_constant_numeric_target_is_predicted_exactly(system):
    data = make_multi_output_data("regression", 30)
    predictions = fit_system(system, replace_values(data, data.targets.values * [1, 1, 0] + 0.1)).predict(data.features)
    assert (predictions.intervals[:, 2] == 0.1).all()


def test_tags_on_no_clip_one_clip_and_every_clip(system):
    data = make_multi_output_data("multilabel", 60)
    predictor = fit_system(system, replace_values(data, np.arange(60)[:, None] < [0, 1, 60]))
    predictions = predictor.predict(make_multi_output_data("multilabel", 200, seed=1).features)
    assert predictions.values.mean(axis=0).tolist() == [0, 0, 1]
    assert predictions.scores.mean(axis=0) == pytest.approx([0, 1 / 60, 1], abs=0.03)


def test_a_tag_with_a_single_group_gets_a_warning(system):
    data = make_multi_output_data("multilabel", 60)
    [warning] = fit_system(system, replace(data, groups=np.where(data.targets.values[:, 2], -1, data.groups))).warnings
    assert "of 'c' share one group" in warning


def test_a_rare_tag_that_cannot_be_learned_is_not_given_to_most_clips(system):
    data = make_multi_output_data("multilabel", 200)
    predictor = fit_system(system, replace_values(data, np.random.default_rng(0).random((200, 3)) < 0.1))
    assert predictor.predict(make_multi_output_data("multilabel", 200, seed=1).features).values.mean() < 0.3


@for_each_target_type
@pytest.mark.parametrize("groups", [[0, 1], [0, 0], [0, 0, 0, 0, 0, 1]], ids=str)
def test_very_few_clips_and_groups_give_finite_outputs(system, target_type, groups):
    data = replace(make_multi_output_data(target_type, len(groups)), groups=np.array(groups))
    predictor = fit_system(system, data)
    assert np.isfinite(predictor.predict(data.features).outputs).all()
    assert np.isfinite(predictor.out_of_fold_outputs).all()


@for_each_target_type
def test_out_of_fold_outputs_respect_groups(system, target_type):
    data = make_multi_output_data(target_type, 80)
    data = replace_values(data, data.targets.values[::-1]).take(np.repeat(np.arange(80), 2))
    outputs = fit_system(system, data).out_of_fold_outputs
    assert np.corrcoef(outputs[:, 0], data.targets.values[:, 0])[0, 1] < 0.35


@for_each_target_type
def test_partition_ensemble_and_permutation_importance(system, target_type, monkeypatch):
    monkeypatch.setitem(SYSTEMS, system, SYSTEMS[system]._replace(max_clip_count=100))
    predictor = fit_system(system, make_multi_output_data(target_type, 200))
    test = make_multi_output_data(target_type, 400, seed=1)
    assert predictor.best_params["committee"] == 2
    assert np.corrcoef(predictor.predict(test.features).outputs[:, 0], test.targets.values[:, 0])[0, 1] > 0.65
    assert compute_permutation_importance(predictor, test.features, test.targets, seed=0)[0]["views/signal"] > 0.85
