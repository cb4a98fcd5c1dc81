import json
import math
from dataclasses import astuple

import numpy as np
import pytest
from scipy import stats
from sklearn import metrics

from mirex_submit.evaluation.report.results_json import serialize_results
from mirex_submit.evaluation.runs import pool_cases
from tests.evaluation.factories import (
    make_evaluation,
    make_ground_truth,
    make_run,
    make_targets,
    simulate_ground_truth,
    simulate_run,
)

TRUTH = simulate_ground_truth("regression", ["valence", "arousal"], 600)
CASES = pool_cases(simulate_run("s", TRUTH, 0.6, 1), TRUTH.targets)


@pytest.mark.parametrize(("scale", "offset"), [(1, 0), (1e-9, 0), (1, 1e8)])
def test_metrics_match_scikit_learn_on_any_scale(scale, offset):
    y_true, y_pred, intervals = (scale * values + offset for values in (CASES.y_true, CASES.y_pred, CASES.intervals))
    truth = make_ground_truth(make_targets("regression", y_true))
    system = make_evaluation(truth, [make_run("s", y_pred, intervals=intervals)]).systems["s"]
    expected_metrics = {
        "r2": metrics.r2_score(y_true, y_pred, multioutput="raw_values"),
        "rmse": metrics.root_mean_squared_error(y_true, y_pred, multioutput="raw_values"),
        "pearson_r": stats.pearsonr(y_true, y_pred).statistic,
        "interval_coverage": ((intervals[..., 0] <= y_true) & (y_true <= intervals[..., 1])).mean(axis=0),
    }
    for name, expected in expected_metrics.items():
        assert [target[name].value for target in system.outputs.values()] == pytest.approx(expected, rel=1e-6, abs=0)
        assert system.metrics[name].value == pytest.approx(expected.mean(), rel=1e-6, abs=0)
        assert system.metrics[name].low < system.metrics[name].value < system.metrics[name].high
    assert system.folds[0].outputs["output1"]["r2"] == pytest.approx(metrics.r2_score(y_true[:200, 1], y_pred[:200, 1]))


def test_independent_clips_give_fishers_interval_for_the_correlation():
    actual = make_evaluation(TRUTH, [make_run("s", CASES.y_pred)]).systems["s"].outputs["valence"]["pearson_r"]
    expected = stats.pearsonr(CASES.y_true[:, 0], CASES.y_pred[:, 0]).confidence_interval()
    assert (actual.low, actual.high) == pytest.approx(tuple(expected), abs=0.005)


def test_clip_without_a_prediction_is_scored_as_the_mean_and_is_not_covered():
    y_true = np.array([[0.0], [1], [2], [5]])
    run = make_run("s", y_true, intervals=np.stack([y_true - 1, y_true + 1], axis=2), missing=[0])
    system = make_evaluation(make_ground_truth(make_targets("regression", y_true)), [run]).systems["s"]
    assert system.metrics["r2"].value == pytest.approx(metrics.r2_score(y_true, [2, 1, 2, 5]))
    assert system.metrics["interval_coverage"].value == 0.75


def test_constant_target_is_left_out_of_the_mean_and_is_null_in_json():
    y_true = np.c_[np.arange(30.0), np.full(30, 0.1)]
    truth = make_ground_truth(make_targets("regression", y_true, ["tempo", "constant"]))
    evaluation = make_evaluation(truth, [make_run("s", y_true + np.array([0, 0.5]))])
    assert astuple(evaluation.systems["s"].metrics["r2"]) == (1, 1, 1)
    outputs = json.loads(serialize_results(evaluation))["systems"]["s"]["outputs"]
    assert (outputs["constant"]["r2"]["value"], outputs["constant"]["rmse"]["value"]) == (None, 0.5)
    assert "same value for 1 target: 'constant'" in evaluation.ranking()


def test_constant_prediction_has_no_correlation():
    system = make_evaluation(TRUTH, [make_run("s", np.full((600, 2), 0.1))]).systems["s"]
    assert system.metrics["pearson_r"].value == 0


def test_one_group_gives_no_interval():
    truth = make_ground_truth(TRUTH.targets, np.zeros(600, int))
    r2 = make_evaluation(truth, [make_run("s", CASES.y_pred)]).systems["s"].metrics["r2"]
    assert r2.value > 0.5
    assert math.isnan(r2.low)


def test_largest_residual_relative_to_its_target_is_the_first_label_error_candidate():
    y_pred = CASES.y_pred.copy()
    y_pred[7, 0] = 8  # smaller than many residuals of arousal, whose scale is ten times larger
    candidate = make_evaluation(TRUTH, [make_run("s", y_pred)]).suspects[0]
    assert (candidate.path, candidate.output, candidate.predicted) == ("/music/7.wav", "valence", "8.00")
