"""Each classifier of windows against scikit-learn's."""

import numpy as np
import pytest
from scipy.special import expit, log_softmax
from scipy.stats import multivariate_normal
from sklearn.metrics import mutual_info_score
from sklearn.naive_bayes import BernoulliNB, MultinomialNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC

from mirex_submit.datatypes.features import FeatureBlocks, RaggedArray
from mirex_submit.learn.windowed.mlp import MlpModel
from mirex_submit.learn.windowed.mlp_training import run_epoch
from mirex_submit.learn.windowed.naive_bayes import WordCounts, compute_mutual_information
from mirex_submit.learn.windowed.nearest_neighbor import NearestNeighborModel
from mirex_submit.learn.windowed.polynomial_svm import PolynomialSvm
from mirex_submit.learn.windowed.qda import SHRINKAGE, QdaModel
from tests.learn.factories import make_training_data
from tests.learn.windowed.factories import make_span_rows

TRAIN_ROWS, TEST_ROWS = np.random.default_rng(0).random((2, 150, 6))
LABELS = TRAIN_ROWS[:, :3].argmax(axis=1)


def test_nearest_neighbor_matches_scikit_learn():
    expected = KNeighborsClassifier(1).fit(TRAIN_ROWS, LABELS).predict(TEST_ROWS)
    scores = NearestNeighborModel.fit(TRAIN_ROWS, LABELS, 0).decision_function(TEST_ROWS)
    assert np.array_equal(scores.argmax(axis=1), expected)


def test_qda_has_full_covariances_and_uniform_priors():
    def compute_log_density(rows):
        covariance = (1 - SHRINKAGE) * np.cov(rows.T, bias=True) + SHRINKAGE * np.eye(6)
        return multivariate_normal(rows.mean(axis=0), covariance).logpdf(5 * TEST_ROWS)

    expected = np.stack([compute_log_density(5 * TRAIN_ROWS[np.equal(LABELS, label)]) for label in range(3)], axis=1)
    actual = QdaModel.fit(5 * TRAIN_ROWS, LABELS, 0).decision_function(5 * TEST_ROWS)
    assert log_softmax(actual, axis=1) == pytest.approx(log_softmax(expected, axis=1))


def test_svm_has_the_kernel_of_table_2():
    reference = SVC(C=1, kernel="poly", degree=2, gamma=1, coef0=0).fit(TRAIN_ROWS, LABELS > 0)
    scores = PolynomialSvm.fit(TRAIN_ROWS, np.sign(LABELS), 0).decision_function(TEST_ROWS)
    assert scores[:, 1] == pytest.approx(reference.decision_function(TEST_ROWS), abs=0.02)


def test_backpropagation_follows_the_gradient_with_momentum():
    rng = np.random.default_rng(0)
    layers, velocities = ([rng.normal(size=shape) for shape in ((4, 6), (3, 5))] for _ in range(2))

    def compute_loss():
        outputs = expit(layers[1] @ np.append(expit(layers[0] @ TRAIN_ROWS[0]), 1))
        return ((outputs - np.eye(3)[LABELS[0]]) ** 2).sum() / 2

    expected_layers = [layer + 0.12 * velocity for layer, velocity in zip(layers, velocities, strict=True)]
    for layer, expected in zip(layers, expected_layers, strict=True):
        for index in np.ndindex(layer.shape):
            initial_loss = compute_loss()
            layer[index] += 1e-7
            expected[index] -= 0.25 * (compute_loss() - initial_loss) / 1e-7
            layer[index] -= 1e-7
    run_epoch(TRAIN_ROWS, LABELS, np.array([0]), *layers, *velocities, 0.25, 0.12)
    for layer, expected in zip(layers, expected_layers, strict=True):
        assert layer == pytest.approx(expected, abs=1e-6)


def test_mlp_learns_exclusive_or():
    def compute_xor(rows):
        return (rows[:, 0] > 0.5) ^ (rows[:, 1] > 0.5)

    rows = np.random.default_rng(1).random((600, 4))
    model = MlpModel.fit(rows, compute_xor(rows).astype(int), 0)
    assert model.hidden_weights.shape == ((4 + 2) // 2, 5)
    assert (model.decision_function(TEST_ROWS[:, :4]).argmax(axis=1) == compute_xor(TEST_ROWS)).mean() > 0.75


def make_word_dataset(clip_count, window_count=6, word_count=12):
    """Return clips of three classes as spans, and as a (total window count, word_count) matrix of counts."""
    rng, clips, counts = np.random.default_rng(clip_count), [], np.zeros((clip_count, window_count, word_count))
    for clip_counts in counts:
        bars = np.arange(24) // 3
        occurrences = [(rng.integers(word_count), max(bar - 2, 0), min(bar, window_count - 1)) for bar in bars]
        for word, first, last in occurrences:
            clip_counts[first : last + 1, word] += 1
        clips.append(make_span_rows(occurrences, window_count))
    features = FeatureBlocks(clip_count, {}, {"words2-3/spans": RaggedArray.from_arrays(clips)})
    return make_training_data(features, np.arange(clip_count) % 3), counts.reshape(-1, word_count)


@pytest.mark.parametrize("vocabulary_size", [5, 12])
@pytest.mark.parametrize("reference_class", [BernoulliNB, MultinomialNB])
def test_naive_bayes_matches_scikit_learn(reference_class, vocabulary_size):
    (data, counts), (test, test_counts) = make_word_dataset(10), make_word_dataset(3)
    predictor = WordCounts(data, reference_class is BernoulliNB).build_predictor(vocabulary_size)
    alpha = 6 / 2 if reference_class is BernoulliNB else 1  # half of a clip's windows
    reference = reference_class(alpha=alpha).fit(counts[:, predictor.words], data.targets.values.repeat(6))
    actual, _ = predictor.score_windows(test.features.ragged_blocks["words2-3/spans"])
    assert len(predictor.words) == vocabulary_size
    assert actual == pytest.approx(reference.predict_joint_log_proba(test_counts[:, predictor.words]))


def test_words_are_ranked_by_mutual_information():
    data, counts = make_word_dataset(10)
    word_counts = WordCounts(data, is_bernoulli=True)
    expected = [mutual_info_score(data.targets.values.repeat(6), counts[:, word] > 0) for word in word_counts.words]
    assert compute_mutual_information(word_counts.counts, word_counts.class_window_counts) == pytest.approx(expected)
    assert (np.diff(expected) < 1e-9).all()
