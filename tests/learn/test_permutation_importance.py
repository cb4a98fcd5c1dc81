import numpy as np

from mirex_submit.datatypes.features import FeatureBlocks
from mirex_submit.datatypes.targets import Targets
from mirex_submit.learn.permutation_importance import compute_permutation_importance
from tests.learn.factories import fit_system, make_noise, make_training_data


def test_the_informative_block_is_found_and_unknown_classes_are_ignored():
    labels = np.arange(200) % 2
    blocks = {"own/noise": make_noise(200, 3), "own/signal": make_noise(200, 3, seed=1) + 4 * labels[:, None]}
    data = make_training_data(FeatureBlocks(200, blocks), labels)
    predictor = fit_system("svm", data.take(np.arange(100)))
    features = data.features.take(slice(100, None))
    targets = Targets.from_labels([predictor.output_names[label] for label in labels[100:130]] + ["absent"] * 70)
    original_matrix = features.to_matrix()
    importance, sample_count = compute_permutation_importance(predictor, features, targets, seed=0)
    assert 0 <= importance["own/noise"] < 0.1 < 0.9 < importance["own/signal"] <= 1
    assert sample_count == 30
    assert np.array_equal(features.to_matrix(), original_matrix)
