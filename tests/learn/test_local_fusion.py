"""The approximation that fusion uses for large training sets."""

from dataclasses import replace

import numpy as np
import pytest

from mirex_submit.datatypes.features import FeatureBlocks
from mirex_submit.learn.fusion import kernels, linear_term, local, model
from mirex_submit.learn.fusion.kernels import ViewKernel, compute_fused_kernel, get_kernel_degree, get_train_points
from mirex_submit.learn.fusion.partition_tree import build_partition_tree
from mirex_submit.learn.fusion.ridge import RidgeProblem, solve_kernel_ridge
from mirex_submit.learn.systems import RECORD_CLASSES
from mirex_submit.storage.serialization import read_container, write_container
from tests.learn.factories import fit_system, make_data, make_noise, make_training_data

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


@pytest.fixture(autouse=True)
def force_approximation(monkeypatch):
    monkeypatch.setattr(model, "MAX_EXACT_CLIP_COUNT", 0)
    monkeypatch.setattr(local, "MAX_LEAF_SIZE", 40)


@pytest.mark.parametrize(
    ("target_type", "max_component_count"), [("multiclass", 100), ("multilabel", 5), ("regression", 100)]
)
def test_scores_equal_a_dense_solution_of_the_approximate_kernel(monkeypatch, target_type, max_component_count):
    monkeypatch.setattr(linear_term, "MAX_COMPONENT_COUNT", max_component_count)
    monkeypatch.setattr(kernels, "_MIN_INTERACTION_COLUMN_COUNT", 0)
    data = replace(make_data(target_type, 150), groups=np.arange(150) ** 2 % 37)
    views = {name: ViewKernel.fit(name, block, target_type).quantize() for name, block in data.features.blocks.items()}
    weights, points = {"views/noise": 0.3, "views/signal": 0.7}, get_train_points(views)
    problem = RidgeProblem.from_targets(data.targets, data.groups)
    predictor, out_of_fold_scores = local.fit_local_fusion(views, weights, 0.1, problem, data)

    features = predictor.linear_term.transform(points)
    kernel = features @ features.T
    exact_kernel = compute_fused_kernel(points, points, weights, get_kernel_degree(views, target_type))
    assert features.shape[1] == 1 + min(max_component_count, 12)
    assert np.linalg.eigvalsh(exact_kernel - kernel).min() > -1e-4
    for leaf in predictor.leaves:
        kernel[np.ix_(leaf, leaf)] = exact_kernel[np.ix_(leaf, leaf)]
    expected = solve_kernel_ridge(kernel.copy(), 0.1, problem)
    assert out_of_fold_scores == pytest.approx(expected.out_of_fold_scores, abs=2e-3)
    expected_scores = kernel @ expected.coefficients + problem.offsets
    assert predictor.decision_function(data.features) == pytest.approx(expected_scores, abs=2e-3)


@pytest.mark.parametrize("target_type", ["multiclass", "multilabel", "regression"])
def test_outputs_are_close_to_the_exact_ones_and_survive_saving(monkeypatch, target_type, tmp_path):
    data, test = make_data(target_type, 320), make_data(target_type, 200, seed=1)
    write_container(tmp_path / "model", b"test", 1, fit_system("fusion", data), durable=False)
    predictor = read_container(tmp_path / "model", RECORD_CLASSES)
    monkeypatch.setattr(model, "MAX_EXACT_CLIP_COUNT", 320)
    expected = fit_system("fusion", data).predict(test.features).outputs
    assert np.corrcoef(predictor.predict(test.features).outputs.ravel(), expected.ravel())[0, 1] > 0.93
    assert "8 neighbourhoods" in predictor.warnings[0]
    assert {view.points.itemsize for view in predictor.predictor.views.values()} == {1}


def test_learns_classes_that_no_linear_function_separates():
    rows = make_noise(1200, 2)
    data = make_training_data(FeatureBlocks(1200, {"own/all": rows}), (rows.prod(axis=1) > 0).astype(int))
    predictions = fit_system("fusion", data.take(np.arange(600))).predict(data.features)
    assert np.mean(predictions.values[600:] == data.targets.values[600:]) > 0.9


def test_an_oversized_group_is_left_out_in_parts(monkeypatch):
    monkeypatch.setattr(local, "_MAX_GROUP_SIZE", 50)
    data = replace(make_data("multiclass", 240), groups=np.arange(240) // 120)
    assert 0.65 < np.mean(model.train_fusion(data).out_of_fold_scores.argmax(axis=1) == data.targets.values) < 0.9


def test_identical_clips_get_uniform_probabilities():
    data = make_training_data(FeatureBlocks(100, {"views/a": np.ones((100, 4), np.float32)}), np.arange(100) % 2)
    assert fit_system("fusion", data).predict(data.features).scores == pytest.approx(0.5, abs=0.05)


def test_tree_has_balanced_leaves_and_finds_each_points_own():
    points = make_noise(1001, 5)
    tree, leaves = build_partition_tree(points, 100)
    assert {len(leaf) for leaf in leaves} == {62, 63}
    assert all((tree.find_leaves(points[leaf]) == index).all() for index, leaf in enumerate(leaves))
