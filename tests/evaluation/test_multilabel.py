import math

import numpy as np
import pytest
from scipy import stats
from sklearn import metrics

from mirex_submit.evaluation.metrics.base import CaseWeights, compute_rank_ranges
from mirex_submit.evaluation.metrics.multilabel import MultilabelMetrics
from mirex_submit.evaluation.runs import pool_cases
from tests.evaluation.factories import (
    make_evaluation,
    make_ground_truth,
    make_run,
    make_targets,
    simulate_ground_truth,
    simulate_run,
)

TRUTH = simulate_ground_truth("multilabel", list("abcdefg"), 300)
RUN = simulate_run("s", TRUTH, 0.6, 1)
CASES = pool_cases(RUN, TRUTH.targets)


def compute_expected_metrics(rows=slice(None), **options):
    y_true, y_pred, scores = CASES.y_true[rows], CASES.y_pred[rows], CASES.scores[rows]
    return {
        "roc_auc": metrics.roc_auc_score(y_true, scores, **options),
        "average_precision": metrics.average_precision_score(y_true, scores, **options),
        "f1": metrics.f1_score(y_true, y_pred, **options),
        "precision": metrics.precision_score(y_true, y_pred, **options),
        "recall": metrics.recall_score(y_true, y_pred, **options),
        "negative_accuracy": metrics.recall_score(~y_true, ~y_pred, **options),
    }


def test_metrics_match_scikit_learn_pooled_per_tag_and_per_fold():
    evaluation = make_evaluation(TRUTH, [RUN])
    system = evaluation.systems["s"]
    pooled_text, fold_mean_text = evaluation.ranking().split("Mean over folds:")
    assert f" {100 * system.metrics['average_precision'].value:.1f} " in pooled_text
    assert f" {100 * system.fold_means['average_precision']:.1f} " in fold_mean_text
    by_fold = [compute_expected_metrics(fold.test_indices, average=None) for fold in RUN.folds]
    for name, expected in compute_expected_metrics(average=None).items():
        assert [tag[name].value for tag in system.outputs.values()] == pytest.approx(expected)
        assert system.metrics[name].value == pytest.approx(expected.mean())
        assert [tag[name] for tag in system.folds[1].outputs.values()] == pytest.approx(by_fold[1][name])
        assert system.fold_means[name] == pytest.approx(np.mean([fold[name] for fold in by_fold]))
    assert system.metrics["tag_accuracy"].value == pytest.approx(1 - metrics.hamming_loss(CASES.y_true, CASES.y_pred))
    has_tag = CASES.y_true.any(axis=1)
    expected = metrics.roc_auc_score(CASES.y_true[has_tag], CASES.scores[has_tag], average="samples")
    assert system.metrics["clip_roc_auc"].value == pytest.approx(expected)


def test_resampled_metrics_match_scikit_learn_with_sample_weights():
    group_indices, group_weights = np.arange(300) // 3, np.random.default_rng(0).poisson(1.0, (100, 2)).astype(float)
    actual = MultilabelMetrics(TRUTH.targets).compute_metrics(CASES, CaseWeights(group_indices, group_weights))
    for name, expected in compute_expected_metrics(average=None, sample_weight=group_weights[group_indices, 1]).items():
        assert actual.per_output[name][:, 1] == pytest.approx(expected)


def test_merged_thresholds_keep_the_exact_value_and_the_bootstrap_standard_error():
    rng, truth = np.random.default_rng(0), simulate_ground_truth("multilabel", ["a"], 4000)
    scores = rng.normal(size=(4000, 1)) + 2 * truth.targets.values
    cases = pool_cases(make_run("s", scores > 1, scores=scores), truth.targets)
    group_weights = np.c_[np.ones(4000), rng.poisson(1.0, (4000, 100))]
    exact, merged = (
        MultilabelMetrics(truth.targets).compute_metrics(cases, CaseWeights(np.arange(4000), group_weights, flag))
        for flag in (False, True)
    )
    for name in ("roc_auc", "average_precision"):
        assert merged.overall[name][0] == pytest.approx(exact.overall[name][0], abs=1e-12)
        assert merged.overall[name][1] != exact.overall[name][1]
        assert merged.overall[name][1:].std() == pytest.approx(exact.overall[name][1:].std(), rel=0.02)


def test_rank_ranges_match_scipy():
    values = np.random.default_rng(0).choice([-np.inf, 0, 1, 2], (20, 6))
    for actual, method in zip(compute_rank_ranges(values), ("min", "max"), strict=True):
        assert (actual == stats.rankdata(-values, method, axis=1)).all()


def test_precision_at_cutoff_gives_ties_their_expected_value():
    truth = make_ground_truth(make_targets("multilabel", [[1, 0, 1, 0], [0, 1, 0, 1]]))
    scores = np.array([[0.9, 0.8, 0.1, 0.1], [0.9, 0.8, 0.7, 0.6]])
    system = make_evaluation(truth, [make_run("s", scores > 0.5, scores=scores, fold_count=1)]).systems["s"]
    assert system.metrics["precision_at_3"].value == pytest.approx((1.5 / 3 + 1 / 3) / 2)
    assert "precision_at_6" not in system.metrics


def test_clip_without_a_prediction_has_no_tag_and_ranks_last():
    truth = make_ground_truth(make_targets("multilabel", [[1], [1], [0], [0]]))
    scores = np.array([[5.0], [4], [-3], [-4]])
    system = make_evaluation(truth, [make_run("s", scores > 0, scores=scores, missing=[0])]).systems["s"]
    assert [system.metrics[name].value for name in ("roc_auc", "recall")] == [0.5, 0.5]


def test_tag_without_positives_is_left_out_and_one_positive_gives_no_certainty():
    y_true = np.c_[np.arange(60) % 2, np.arange(60) == 0, np.zeros(60)]
    truth = make_ground_truth(make_targets("multilabel", y_true, ["common", "single", "absent"]))
    evaluation = make_evaluation(truth, [make_run("s", y_true > 0, scores=0.8 * y_true + 0.1)])
    system = evaluation.systems["s"]
    assert [system.metrics[name].value for name in ("roc_auc", "average_precision", "f1")] == [1, 1, 1]
    assert math.isnan(system.outputs["absent"]["roc_auc"].value)
    assert system.outputs["single"]["roc_auc"].low < 0.01 < 0.8 < system.outputs["common"]["roc_auc"].low
    assert evaluation.labels == {"common": 30, "single": 1, "absent": 0}
    assert "same value for 1 tag: 'absent'" in evaluation.ranking()


def test_systems_are_ranked_by_f1_if_one_has_no_scores():
    evaluation = make_evaluation(TRUTH, [RUN, make_run("binary", TRUTH.targets.values)])
    assert (evaluation.primary_metric, list(evaluation.systems)) == ("f1", ["binary", "s"])
    assert evaluation.get_p_value("binary", "s") < 0.001
    assert math.isnan(evaluation.get_p_value("binary", "s", "roc_auc"))


def test_flipped_annotations_are_the_first_label_error_candidates():
    y_true = np.c_[np.arange(100) % 2, np.arange(100) % 25 == 0].astype(bool)
    scores = np.c_[np.where(y_true[:, 0], 0.9, 0.05), np.full(100, 0.04)]  # nothing is known about the rare tag
    y_true[[10, 11], 0] = True, False
    truth = make_ground_truth(make_targets("multilabel", y_true, ["rock", "rare"]))
    candidates = make_evaluation(truth, [make_run("s", scores > 0.5, scores=scores)]).suspects
    assert [(clip.path, clip.output, clip.label, clip.predicted) for clip in candidates[:2]] == [
        ("/music/10.wav", "rock", "present", "absent"),
        ("/music/11.wav", "rock", "absent", "present"),
    ]
