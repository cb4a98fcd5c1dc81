from dataclasses import astuple, replace

import numpy as np
import pytest
from scipy import stats

from mirex_submit.evaluation.bootstrap import MAX_GROUP_COUNT, GroupBootstrap, adjust_p_values_holm
from mirex_submit.evaluation.friedman import compute_critical_range, run_friedman_test
from mirex_submit.evaluation.runs import pool_cases
from mirex_submit.evaluation.summary import build_metric_set
from tests.evaluation.factories import (
    PROTOCOL,
    make_evaluation,
    make_ground_truth,
    make_run,
    simulate_ground_truth,
    simulate_labels,
    simulate_run,
)

TARGET_TYPES = ["multiclass", "multilabel", "regression"]


def test_friedman_test_matches_scipy_with_ties():
    scores = np.random.default_rng(0).integers(4, size=(9, 5)) + np.array([2, 0, 0, 0, -2])
    actual, expected = run_friedman_test("abcde", scores.astype(float)), stats.friedmanchisquare(*scores.T)
    assert (actual.statistic, actual.p) == pytest.approx((expected.statistic, expected.pvalue))
    assert list(actual.mean_ranks.values()) == pytest.approx(stats.rankdata(-scores, axis=1).mean(axis=0))


@pytest.mark.parametrize("count", [2, 7, 600])
def test_critical_range_matches_scipy(count):
    assert compute_critical_range(count) == pytest.approx(stats.studentized_range.ppf(0.95, count, np.inf), abs=1e-5)


def test_tukey_kramer_matches_a_worked_example():
    result = run_friedman_test("abc", np.tile([0.9, 0.8, 0.7], (3, 1)))
    assert result.critical_difference == pytest.approx(3.314 * np.sqrt(3 * 4 / (12 * 3)), abs=1e-3)
    assert result.behind == ["c"]


def test_no_post_hoc_difference_is_marked_unless_the_friedman_test_is_significant():
    scores = np.array([[7.0, 6, 5, 4, 3, 2, 1], [7, 2, 3, 4, 5, 6, 1], [7, 3, 6, 4, 5, 1, 2]])
    result = run_friedman_test("abcdefg", scores)
    assert result.mean_ranks["g"] - result.mean_ranks["a"] > result.critical_difference
    assert result.p > 0.05
    assert result.behind == []


def test_systems_that_always_tie_do_not_differ():
    result = run_friedman_test("ab", np.ones((3, 2)))
    assert (result.p, result.behind) == (1, [])


def test_holm_matches_a_worked_example_and_ignores_nan():
    actual = adjust_p_values_holm(np.array([0.04, 0.01, np.nan, 0.03, 0.6]))
    assert actual == pytest.approx([0.09, 0.04, np.nan, 0.09, 0.6], nan_ok=True)


@pytest.mark.parametrize("clip_count", [400, 3 * MAX_GROUP_COUNT])
def test_independent_clips_give_wilsons_interval_and_the_paired_t_test(clip_count):
    truth = make_ground_truth("ab" * (clip_count // 2))
    predictions = {"first": simulate_labels(truth, 0.6, 1), "second": simulate_labels(truth, 0.45, 2)}
    evaluation = make_evaluation(truth, [make_run(name, values) for name, values in predictions.items()])
    is_correct = [(values == truth.targets.values).astype(float) for values in predictions.values()]
    wilson = stats.binomtest(int(is_correct[0].sum()), clip_count).proportion_ci(method="wilson")
    assert astuple(evaluation.systems["first"].accuracy)[1:] == pytest.approx(tuple(wilson), abs=0.06 / clip_count**0.5)
    actual, expected = evaluation.get_p_value("first", "second"), stats.ttest_rel(*is_correct).pvalue
    assert stats.norm.isf(actual / 2) == pytest.approx(stats.norm.isf(expected / 2), rel=0.05)


def test_neither_repeats_nor_more_clips_of_the_same_groups_narrow_an_interval():
    truth = make_ground_truth("ab" * 30)
    predictions = {"first": simulate_labels(truth, 0.7, 0), "second": simulate_labels(truth, 0.2, 1)}
    once = make_evaluation(truth, [make_run(name, values) for name, values in predictions.items()])
    repeated = make_evaluation(truth, [make_run(name, values, repeat_count=5) for name, values in predictions.items()])
    tiled = make_evaluation(
        make_ground_truth("ab" * 150, np.tile(truth.groups, 5)),
        [make_run(name, np.tile(values, 5)) for name, values in predictions.items()],
    )
    for evaluation in (repeated, tiled):
        expected = astuple(once.systems["first"].accuracy)
        assert astuple(evaluation.systems["first"].accuracy) == pytest.approx(expected, abs=0.005)
        assert evaluation.get_p_value("first", "second") == pytest.approx(once.get_p_value("first", "second"))
    assert repeated.friedman["folds"] == once.friedman["folds"]
    assert repeated.labels == once.labels


def test_few_correct_clips_give_a_wide_interval_and_the_sign_test():
    truth = make_ground_truth("abab")
    runs = [make_run("correct", truth.targets.values), make_run("inverted", 1 - truth.targets.values)]
    evaluation = make_evaluation(truth, runs)
    assert evaluation.systems["correct"].accuracy.low < 0.5
    assert evaluation.get_p_value("correct", "inverted") == stats.binomtest(4, 4).pvalue


def test_one_group_gives_the_widest_interval_and_no_significance():
    truth = make_ground_truth("ab" * 20, [0] * 40)
    evaluation = make_evaluation(truth, [make_run("correct", truth.targets.values), make_run("constant", [0] * 40)])
    assert astuple(evaluation.systems["constant"].accuracy) == pytest.approx((0.5, 0, 1))
    assert evaluation.get_p_value("correct", "constant") == 1


def test_false_positive_rate_is_nominal_when_errors_are_correlated_within_groups():
    rng, groups = np.random.default_rng(0), np.repeat(np.arange(25), 12)
    truth = make_ground_truth(["ab"[group % 2] for group in groups], groups)
    targets = truth.targets
    bootstrap = GroupBootstrap.from_test_indices(truth, build_metric_set(targets), np.arange(300), seed=0)
    false_positive_count = ungrouped_false_positive_count = 0
    for _ in range(200):
        is_correct = rng.random((2, 300)) < rng.beta(2, 1, (2, 25))[:, groups]
        runs = [make_run("", np.where(row, targets.values, 1 - targets.values)) for row in is_correct]
        resampled = [bootstrap.resample(pool_cases(run, targets)) for run in runs]
        false_positive_count += bootstrap.compute_p_values(resampled, "accuracy")[0, 1] < 0.05
        ungrouped_false_positive_count += stats.ttest_rel(*is_correct.astype(float)).pvalue < 0.05
    assert 2 <= false_positive_count <= 18 < 40 < ungrouped_false_positive_count


@pytest.mark.parametrize("target_type", TARGET_TYPES)
def test_only_a_weaker_system_differs_significantly(target_type):
    truth = simulate_ground_truth(target_type, list("abc"), 300, group_size=3)
    skills = {"first": 0.7, "second": 0.7, "weak": 0.2}
    evaluation = make_evaluation(truth, [simulate_run(name, truth, skills[name], i) for i, name in enumerate(skills)])
    assert evaluation.get_p_value("first", "weak") < 0.001 < 0.05 < evaluation.get_p_value("first", "second")
    assert list(evaluation.systems)[-1] == "weak"
    assert [test.mean_ranks["weak"] for test in evaluation.friedman.values()] == [3, 3]


@pytest.mark.parametrize("target_type", TARGET_TYPES)
def test_given_splits_are_also_reported_one_by_one(target_type):
    truth = simulate_ground_truth(target_type, list("abc"), 300)
    run, protocol = simulate_run("s", truth, 0.6, 1), replace(PROTOCOL, has_given_splits=True)
    evaluation = make_evaluation(truth, [run], protocol)
    alone = make_evaluation(truth, [replace(run, folds=run.folds[1:2])], protocol)
    assert evaluation.systems["s"].folds[1].intervals == alone.systems["s"].metrics
    assert "Each split:" in evaluation.ranking()
    assert "Each split:" not in alone.ranking()


@pytest.mark.parametrize("target_type", TARGET_TYPES)
def test_property_baseline_is_reported_only_above_chance(target_type):
    truth = simulate_ground_truth(target_type, list("abc"), 300, group_size=3)
    runs = [simulate_run("s", truth, 0.6, 1)]
    property_runs = {name: simulate_run(name, truth, 0, seed) for seed, name in enumerate(("all", "codec"), 2)}
    assert "confound" not in make_evaluation(truth, runs, property_runs=property_runs).ranking()
    property_runs["sample rate"] = simulate_run("sample rate", truth, 0.6, 4)
    evaluation = make_evaluation(truth, runs, property_runs=property_runs)
    assert evaluation.property_baseline.above_chance == ["sample rate"]
    assert "Responsible: sample rate (" in evaluation.ranking()


def test_confound_warning_compares_the_baseline_with_the_best_system():
    truth = make_ground_truth("ab" * 100)
    perfect, weaker = make_run("s", truth.targets.values), make_run("s", truth.targets.values, missing=range(40))
    expected = "accuracy 80.0% (chance: 50.0%), which is 60% of the way from chance to the best system"
    assert expected in make_evaluation(truth, [perfect], property_runs={"all": weaker}).ranking()
    assert "at least as high" in make_evaluation(truth, [weaker], property_runs={"all": perfect}).ranking()


def test_property_baseline_allows_for_class_imbalance_and_groups():
    truth = make_ground_truth("a" * 90 + "b" * 10)
    majority = make_run("all", [0] * 100)
    assert make_evaluation(truth, [majority], property_runs={"all": majority}).property_baseline.above_chance == []
    # Four albums, each with its own label and codec, could coincide by chance; 100 independent clips could not.
    for groups, expected in ((np.arange(100) // 25, []), (None, ["codec"])):
        truth = make_ground_truth("a" * 50 + "b" * 50, groups)
        run = make_run("codec", truth.targets.values)
        assert make_evaluation(truth, [run], property_runs={"codec": run}).property_baseline.above_chance == expected
