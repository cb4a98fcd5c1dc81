import numpy as np
import pytest
from scipy.stats import chi2

from mirex_submit.learn.simca import ClassPca, train_simca
from tests.learn.factories import make_blobs


def test_distances_match_a_worked_example():
    model = ClassPca.fit(np.array([[-2.0, 0, 0], [2, 0, 0], [0, 1, 0], [0, -1, 0]]))
    assert model.variances == pytest.approx([8 / 3, 2 / 3])
    assert model.count_components([0.7, 0.9]).tolist() == [1, 2]
    orthogonal, score = model.compute_distances(np.array([[4.0, 3, 4]]), np.array([1, 2]))
    assert orthogonal.ravel() == pytest.approx([5, 4])
    assert score.ravel() == pytest.approx(np.sqrt([6, 6 + 13.5]))


def test_cutoffs_hold_for_new_clips_when_columns_outnumber_clips():
    predictor = train_simca(make_blobs([40, 40], separation=0.5, column_count=200)).predictor
    model = predictor.models[0]
    test = make_blobs([300, 0], separation=0.5, column_count=200, seed=1)
    rows = predictor.scaler.transform(test.features.to_matrix())
    orthogonal, _ = model.compute_distances(rows, np.array([len(model.variances)]))
    assert np.median(orthogonal) < predictor.orthogonal_cutoffs[0] < 1.3 * np.median(orthogonal)
    assert predictor.score_cutoffs[0] == pytest.approx(np.sqrt(chi2.ppf(0.975, len(model.variances))))
