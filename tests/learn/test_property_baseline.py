import numpy as np
import pytest

from mirex_submit.datatypes.targets import Targets
from mirex_submit.learn.property_baseline import collect_varying_properties, encode_property, predict_from_properties

TRAIN_ROWS, TEST_ROWS = np.arange(200), np.arange(200, 400)


def predict_values(properties, targets):
    bins = [encode_property(values, TRAIN_ROWS) for values in collect_varying_properties(properties).values()]
    return predict_from_properties(bins, targets, TRAIN_ROWS, TEST_ROWS).values


def test_two_properties_together_identify_four_classes():
    class_indices = np.arange(400) % 4
    properties = [
        {"duration": (20.0, 30.0)[index % 2], "codec": ("mp3", "flac")[index // 2], "channels": 1.0}
        for index in class_indices
    ]
    assert list(collect_varying_properties(properties)) == ["duration", "codec"]
    actual = predict_values(properties, Targets.from_labels(list(map(str, class_indices))))
    assert np.array_equal(actual, class_indices[TEST_ROWS])


def test_unrelated_property_scores_chance():
    rng = np.random.default_rng(0)
    class_indices = rng.integers(2, size=400)
    actual = predict_values(
        [{"duration": value} for value in rng.random(400)], Targets("multiclass", ("a", "b"), class_indices)
    )
    assert np.mean(actual == class_indices[TEST_ROWS]) == pytest.approx(0.5, abs=0.1)


def test_numeric_target_follows_a_numeric_property():
    durations = np.random.default_rng(0).uniform(10, 30, 400)
    actual = predict_values(
        [{"duration": value} for value in durations], Targets("regression", ("y",), durations[:, None])
    )
    assert np.corrcoef(actual[:, 0], durations[TEST_ROWS])[0, 1] > 0.95
