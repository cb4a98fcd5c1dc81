"""What is specific to fusion. test_systems.py has the contract that it shares with the other systems."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from mirex_submit.datatypes.features import FeatureBlocks
from mirex_submit.learn.fusion import weights
from mirex_submit.learn.fusion.kernels import compute_rbf_kernel
from mirex_submit.learn.fusion.model import train_fusion
from mirex_submit.learn.fusion.ridge import RidgeProblem, compute_kernel_gradient, solve_kernel_ridge
from mirex_submit.learn.fusion.stacking import fit_output_mixing
from tests.learn.factories import make_blobs, make_class_targets, make_noise, make_training_data

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def make_signal_block(labels, column_count, separation):
    centers = make_noise(labels.max() + 1, column_count, seed=101)
    return make_noise(len(labels), column_count, seed=100) + separation * centers[labels]


def fit_and_score(blocks, labels, train_count, **parameters):
    """Train on the first `train_count` clips. Return the fit, and whether each other clip is classified correctly."""
    features = FeatureBlocks(len(labels), blocks)
    fit = train_fusion(make_training_data(features.take(slice(train_count)), labels[:train_count]), **parameters)
    scores = fit.predictor.decision_function(features.take(slice(train_count, None)))
    return fit, scores.argmax(axis=1) == labels[train_count:]


@pytest.fixture
def grouped_problem():
    """A kernel, and a problem whose groups differ in size and are not contiguous."""
    points = make_noise(24, 5) / 3
    problem = RidgeProblem.from_targets(make_class_targets(np.arange(24) % 3), np.arange(24) ** 2 % 11)
    return compute_rbf_kernel(points, points), problem


def test_out_of_fold_scores_equal_those_of_fits_without_the_group(grouped_problem):
    kernel, problem = grouped_problem
    scores = solve_kernel_ridge(np.tril(kernel), 0.2, problem).out_of_fold_scores
    assert sum(batch.size for batch in problem.group_batches) == 24
    for group in (group for batch in problem.group_batches for group in batch):
        train = np.setdiff1d(np.arange(24), group)
        regularized_kernel = kernel[np.ix_(train, train)] + 0.2 * np.eye(len(train))
        coefficients = np.linalg.solve(regularized_kernel, problem.centered_targets[train])
        assert scores[group] == pytest.approx(kernel[np.ix_(group, train)] @ coefficients + problem.offsets, abs=1e-4)


def test_kernel_gradient_matches_finite_differences(grouped_problem):
    kernel, problem = grouped_problem
    score_gradient, delta = make_noise(24, 3, seed=1), make_noise(24, 24, seed=2)
    delta = (delta + delta.T) / 2000
    above, below = (solve_kernel_ridge(kernel + step, 0.2, problem).out_of_fold_scores for step in (delta, -delta))
    gradient = compute_kernel_gradient(solve_kernel_ridge(kernel, 0.2, problem), score_gradient, problem)
    assert np.vdot(gradient, delta) == pytest.approx(np.vdot(score_gradient, above - below) / 2, rel=0.01)


@pytest.mark.parametrize(("feature_set", "column_count"), [("views", 60), ("embedding", 300), ("score", 8)])
def test_one_informative_block_among_many_gets_the_highest_weight(feature_set, column_count):
    labels = np.arange(450) % 3
    signal = {f"{feature_set}/signal": make_signal_block(labels, column_count, 3 / column_count**0.45)}
    blocks = {f"{feature_set}/noise{seed}": make_noise(450, column_count, seed=seed) for seed in range(24)} | signal
    fit, is_correct = fit_and_score(blocks, labels, 150)
    assert next(iter(fit.best_params["weights"])) == f"{feature_set}/signal"
    assert is_correct.mean() >= fit_and_score(signal, labels, 150)[1].mean() - 0.04
    assert is_correct.mean() > fit_and_score(blocks, labels, 150, optimize_weights=False)[1].mean()


@pytest.mark.parametrize("block_name", ["own/noise", "highlevel/noise", "embedding/noise"])
@pytest.mark.parametrize("column_count", [2, 200])
def test_a_noise_block_barely_lowers_accuracy(block_name, column_count):
    labels = np.arange(800) % 4
    blocks = {"views/signal": make_signal_block(labels, 40, 0.35)}
    baseline = fit_and_score(blocks, labels, 200)[1].mean()
    assert 0.6 < baseline < 0.95
    assert fit_and_score(blocks | {block_name: make_noise(800, column_count)}, labels, 200)[1].mean() > baseline - 0.04


def test_one_heavy_tailed_informative_column_is_used():
    labels = np.arange(400) % 8
    column = np.exp(5 * labels[:, None] + make_noise(400, 1) / 2).astype(np.float32)
    blocks = {f"views/noise{seed}": make_noise(400, 50, seed=seed + 1) for seed in range(10)}
    assert fit_and_score(blocks | {"own/column": column}, labels, 240)[1].mean() > 0.9


def test_a_class_fifty_times_rarer_is_still_predicted():
    labels = np.concatenate([np.repeat([0, 1], [500, 10]), np.arange(400) % 2])
    is_correct = fit_and_score({"views/signal": make_signal_block(labels, 40, 0.5)}, labels, 510)[1]
    assert is_correct[0::2].mean() > 0.95
    assert is_correct[1::2].mean() > 0.7


def test_weights_are_optimized_on_a_subsample(monkeypatch):
    monkeypatch.setattr(weights, "_MAX_CLIP_COUNT", 60)
    labels = np.concatenate([np.repeat([0, 1, 2], [300, 100, 8]), np.arange(90) % 3])
    blocks = {"views/noise": make_noise(498, 20), "views/signal": make_signal_block(labels, 20, 1)}
    fit, is_correct = fit_and_score(blocks, labels, 408)
    assert fit.best_params["weights"]["views/signal"] > 0.5
    assert is_correct.mean() > 0.9


def test_a_class_with_a_single_group_has_no_out_of_fold_score():
    scores = train_fusion(replace(make_blobs([6, 6, 3]), groups=np.minimum(np.arange(15), 12))).out_of_fold_scores
    assert scores[:12].argmax(axis=1).tolist() == [0] * 6 + [1] * 6
    assert np.isnan(scores[12:]).all()


@pytest.mark.parametrize("groups", [np.zeros(12, int), np.arange(12) // 6], ids=["one group", "one group per class"])
def test_groups_are_ignored_if_no_clip_is_testable(groups):
    data = replace(make_blobs([6, 6]), groups=groups)
    assert np.array_equal(train_fusion(data).out_of_fold_scores.argmax(axis=1), data.targets.values)


def test_duplicate_rows_and_constant_blocks_are_accepted():
    labels = np.arange(900) % 3
    blocks = {"views/duplicates": make_noise(3, 30)[labels], "views/constant": np.ones((900, 4), np.float32)}
    assert fit_and_score(blocks, labels, 890)[1].all()


def test_scores_do_not_depend_on_the_batch():
    labels = np.arange(60) % 3
    features = FeatureBlocks(60, {"views/a": make_signal_block(labels, 20, 0.5), "own/b": make_noise(60, 3)})
    predictor = fit_and_score(features.blocks, labels, 40)[0].predictor
    expected = predictor.decision_function(features)[50]
    assert predictor.decision_function(features.take([50]))[0] == pytest.approx(expected, abs=1e-4)


def test_loading_any_record_class_imports_only_numpy():
    code = (
        "import pkgutil, sys; from mirex_submit.learn.systems import RECORD_CLASSES as classes;"
        "assert 'numpy' not in sys.modules;"
        "assert all(pkgutil.resolve_name(path).record_format.name == name for name, path in classes.items());"
        "assert not {'scipy', 'sklearn', 'numba'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_output_mixing_undoes_shrinkage_and_uses_a_correlated_output():
    signal = make_noise(4000, 1)
    targets = (signal + make_noise(4000, 2, seed=1) / 2) * [1, 100]
    scores = np.hstack([signal / 2, np.zeros_like(signal)])  # the first output is shrunk, and the second is unknown
    mixing, mixed_scores = fit_output_mixing(scores, targets)
    assert mixing[0] == pytest.approx([2, 200], rel=0.1)
    assert mixed_scores / [1, 100] == pytest.approx(scores @ mixing / [1, 100], abs=0.02)


def test_mixed_scores_of_many_noise_outputs_do_not_correlate_with_their_targets():
    targets = make_noise(100, 300)
    mixed_scores = fit_output_mixing(20 * make_noise(100, 300, seed=1), targets)[1]
    assert abs(np.corrcoef(mixed_scores.ravel(), targets.ravel())[0, 1]) < 0.03
