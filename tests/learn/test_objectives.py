import numpy as np
import pytest
from scipy.special import expit
from scipy.stats import norm
from sklearn.metrics import f1_score, precision_recall_curve

from mirex_submit.datatypes.targets import Targets
from mirex_submit.learn.base import OBJECTIVES
from mirex_submit.learn.objectives.multiclass import fit_inverse_temperature, softmax
from tests.learn.factories import make_class_targets, make_data, make_noise


def test_calibration_recovers_the_true_inverse_temperature():
    rng = np.random.default_rng(0)
    scores = rng.normal(size=(3000, 4))
    labels = (softmax(scores, 2.5).cumsum(axis=1) < rng.random((3000, 1))).sum(axis=1)
    assert fit_inverse_temperature(scores, labels) == pytest.approx(2.5, rel=0.1)


def test_ten_correct_predictions_do_not_give_certainty():
    scores = np.tile([1.0, 0], (10, 1))
    assert 0.85 < softmax(scores, fit_inverse_temperature(scores, np.zeros(10, int)))[0, 0] < 0.98


def test_subsample_keeps_rare_classes():
    targets = make_class_targets(np.repeat([0, 1, 2], [300, 100, 8]))
    sample = OBJECTIVES["multiclass"].subsample_clips(targets, 60, seed=0)
    assert np.bincount(targets.values[sample]).tolist() == [26, 26, 8]


def test_subsample_keeps_rare_tags():
    targets = Targets("multilabel", ("common", "rare"), np.arange(1000)[:, None] < [900, 5])
    sample = OBJECTIVES["multilabel"].subsample_clips(targets, 50, seed=0)
    assert len(sample) == 50
    assert targets.values[sample, 1].sum() == 5


@pytest.mark.parametrize("target_type", OBJECTIVES)
def test_loss_gradients_match_finite_differences(target_type):
    objective, targets = OBJECTIVES[target_type], make_data(target_type, 50).targets
    scores = objective.encode_targets(targets) + make_noise(50, 3, seed=1).astype(float)
    compute_loss, delta = objective.make_loss(scores, targets), 1e-6 * make_noise(50, 3, seed=2)
    loss, score_gradient, precision_gradient = compute_loss(scores, 0.3)
    assert compute_loss(scores + delta, 0.3)[0] - loss == pytest.approx(np.vdot(score_gradient, delta), rel=1e-3)
    assert compute_loss(scores, 0.3 + 1e-6)[0] - loss == pytest.approx(1e-6 * precision_gradient, rel=1e-3)


@pytest.mark.parametrize(("slope", "intercept"), [(1, 0), (2, -5), (0.3, 2)])
def test_tag_calibration_recovers_the_true_curve_and_the_best_f1(slope, intercept):
    rng = np.random.default_rng(0)
    scores = rng.normal(size=(20_000, 1))
    targets = Targets("multilabel", ("tag",), rng.random(scores.shape) < expit(slope * scores + intercept))
    calibrator = OBJECTIVES["multilabel"].fit_calibrator(scores, targets, targets)
    assert (*calibrator.slopes, *calibrator.intercepts) == pytest.approx((slope, intercept), abs=0.15)
    precision, recall, _ = precision_recall_curve(targets.values, scores)
    best_f1 = (2 * precision * recall / (precision + recall + 1e-12)).max()
    assert f1_score(targets.values, calibrator.predict(scores).values) > best_f1 - 0.02


@pytest.mark.parametrize("residual_count", [3, 40])
def test_intervals_cover_ninety_percent_on_average(residual_count):
    """Each of the 2,000 targets is an independent trial, with standard normal residuals."""
    targets = Targets("regression", ("",) * 2000, np.random.default_rng(0).normal(size=(residual_count, 2000)))
    train_targets = Targets("regression", targets.output_names, np.tile([[-1.0], [1.0]], 2000))
    calibrator = OBJECTIVES["regression"].fit_calibrator(np.zeros((residual_count, 2000)), targets, train_targets)
    assert np.diff(norm.cdf(calibrator.interval_offsets)).mean() == pytest.approx(0.9, abs=0.01)
