from dataclasses import replace

import numpy as np
import pytest

from mirex_submit.datatypes.features import FeatureBlocks
from mirex_submit.learn.fusion import local, model
from mirex_submit.learn.novelty import find_neighbors, fit_novelty_detector
from mirex_submit.learn.range_detector import RangeDetector
from mirex_submit.learn.systems import RECORD_CLASSES
from mirex_submit.storage.serialization import read_container, write_container
from tests.learn.factories import fit_system, make_blobs, make_data, make_noise, make_training_data

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

for_each_system = pytest.mark.parametrize("system", ["fusion", "svm", "simca", "rca"])


def fit_and_search(system, data, features):
    predictor = fit_system(system, data)
    detector = fit_novelty_detector(predictor, data.features, data.targets, data.groups, seed=0)
    predictions = predictor.predict(features)
    return find_neighbors(detector, predictor, features, predictions), predictions


def assert_clips_find_themselves(system, data):
    neighbors, _ = fit_and_search(system, data, data.features)
    assert np.array_equal(neighbors.indices, np.arange(len(data.targets)))
    assert neighbors.distances.max() < 0.005
    assert not neighbors.is_outlier.any()


@for_each_system
def test_a_training_clip_is_its_own_neighbor_even_if_misclassified(system):
    assert_clips_find_themselves(system, make_blobs([60, 60], separation=0))


@pytest.mark.parametrize("target_type", ["multiclass", "multilabel", "regression"])
def test_a_training_clip_is_its_own_neighbor_in_local_fusion(target_type, monkeypatch):
    monkeypatch.setattr(model, "MAX_EXACT_CLIP_COUNT", 0)
    monkeypatch.setattr(local, "MAX_LEAF_SIZE", 40)
    assert_clips_find_themselves("fusion", make_data(target_type, 150))


@for_each_system
def test_the_neighbor_normally_has_the_predicted_class(system):
    data, test = (make_blobs([50] * 4, separation=0.3, seed=seed) for seed in (0, 1))
    neighbors, predictions = fit_and_search(system, data, test.features)
    assert np.mean(data.targets.values[neighbors.indices] == predictions.values) > 0.9
    assert np.median(neighbors.distances) == pytest.approx(1, abs=0.15)


@pytest.mark.parametrize("target_type", ["multilabel", "regression"])
@pytest.mark.parametrize("system", ["fusion", "svm"])
def test_the_neighbors_annotation_resembles_the_prediction(system, target_type):
    data = make_data(target_type, 200)
    neighbors, predictions = fit_and_search(system, data, make_data(target_type, 200, seed=1).features)
    assert np.corrcoef(data.targets.values[neighbors.indices, 0], predictions.outputs[:, 0])[0, 1] > 0.7


def test_identical_training_clips_give_finite_distances():
    data = make_training_data(FeatureBlocks(4, {"views/a": np.ones((4, 3), np.float32)}), np.arange(4) % 2)
    for system in "fusion", "svm":
        neighbors, _ = fit_and_search(system, replace(data, groups=np.zeros(4, int)), data.features)
        assert neighbors.distances == pytest.approx(0, abs=1e-3)


def test_heavy_tailed_clips_of_new_groups_are_rarely_outliers_but_shifted_ones_are():
    rng = np.random.default_rng(0)
    groups = np.arange(2400) // 8
    rows = rng.standard_t(3, (300, 200))[groups] + rng.standard_t(3, (2400, 200)) / 3
    detector = RangeDetector.fit(rows[:400], groups[:400])
    assert detector.find_outliers(rows[400:]).mean() <= 0.02
    assert detector.find_outliers(rows[400:] + 10 * (np.arange(200) < 30)).all()


def test_one_extreme_column_does_not_make_an_outlier():
    rows = make_noise(31, 2000)
    rows[30, 0] = 1e30
    assert not RangeDetector.fit(rows[:30], np.arange(30)).find_outliers(rows[30:]).any()


@for_each_system
def test_a_saved_detector_gives_the_same_neighbors(system, tmp_path):
    data, features = make_blobs([10, 10]), make_blobs([5, 5], seed=1).features
    predictor = fit_system(system, data)
    detector = fit_novelty_detector(predictor, data.features, data.targets, data.groups, seed=0)
    write_container(tmp_path / "model", b"test", 1, [detector, predictor], durable=False)
    actual = find_neighbors(*read_container(tmp_path / "model", RECORD_CLASSES), features, predictor.predict(features))
    assert np.array_equal(actual, find_neighbors(detector, predictor, features, predictor.predict(features)))
