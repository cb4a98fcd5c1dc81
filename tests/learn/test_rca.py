import numpy as np
import pytest
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from mirex_submit.datatypes.features import FeatureBlocks
from mirex_submit.learn.kl_divergence import compute_kl_divergences, compute_kl_terms
from mirex_submit.learn.rca import fit_rca_projections, train_rca
from tests.learn.factories import make_training_data

LABELS = np.repeat([0, 1], 200)


def pack_gaussian(mean, covariance):
    return np.concatenate([mean, covariance[np.triu_indices(len(mean))]])


def test_kl_divergence_matches_its_formula():
    rng = np.random.default_rng(0)
    means = rng.normal(size=(2, 13)) * 3
    first, second = (np.cov(rng.normal(size=(13, 60))) for _ in range(2))
    inverses, delta = (np.linalg.inv(first), np.linalg.inv(second)), means[0] - means[1]
    expected = np.trace(first @ inverses[1]) + np.trace(second @ inverses[0]) + delta @ sum(inverses) @ delta - 26
    terms = compute_kl_terms(np.array([pack_gaussian(means[0], first), pack_gaussian(means[1], second)]))
    assert compute_kl_divergences(terms, terms) == pytest.approx(expected * (1 - np.eye(2)), rel=5e-3, abs=1e-4)


def test_silence_has_a_finite_divergence():
    terms = compute_kl_terms(np.array([np.zeros(104), pack_gaussian(np.ones(13), np.eye(13))]))
    assert np.isfinite(compute_kl_divergences(terms, terms)).all()


def test_first_axis_is_fishers_and_the_next_has_the_most_variance():
    rows = np.random.default_rng(0).normal(size=(400, 4)) * [1, 1, 2, 1] + np.outer(LABELS, [3, 3, 0, 0])
    one_axis, two_axes = fit_rca_projections(rows, LABELS, [1, 2])
    expected = LinearDiscriminantAnalysis().fit(rows, LABELS).transform(rows)
    assert abs(np.corrcoef((rows @ one_axis).T, expected.T)[0, 1]) > 0.999
    assert np.abs(two_axes[:, 1]).argmax() == 2


def test_projection_whitens_the_within_class_covariance():
    rows = np.random.default_rng(0).normal(size=(400, 3)) @ [[2, 1, 0], [0, 2, 0], [1, 0, 3]] + 5 * LABELS[:, None]
    points = rows @ fit_rca_projections(rows, LABELS, [3])[0]
    variances = np.linalg.eigvalsh(np.cov(points[:200].T) + np.cov(points[200:].T))
    assert variances[-1] / variances[0] < 1.3


@pytest.mark.parametrize(("block_name", "min_alpha", "max_alpha"), [("gaussian/mfcc", 0.5, 1), ("table1/all", 0, 0.1)])
def test_alpha_favors_the_informative_distance(block_name, min_alpha, max_alpha):
    rng = np.random.default_rng(0)
    labels = np.arange(400) % 8
    blocks = {
        "gaussian/mfcc": np.array([pack_gaussian(rng.normal(size=3), np.eye(3)) for _ in labels]),
        "table1/all": rng.normal(size=(400, 3)),
    }
    blocks[block_name][:, :3] += 4 * (labels[:, None] >> np.arange(3) & 1)  # the corners of a cube
    fit = train_rca(make_training_data(FeatureBlocks(400, blocks), labels))
    assert min_alpha <= fit.best_params["alpha"] <= max_alpha
    assert (fit.out_of_fold_scores.argmax(axis=1) == labels).mean() > 0.8
