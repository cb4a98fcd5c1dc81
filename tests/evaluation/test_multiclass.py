import numpy as np
import pytest
from sklearn import metrics

from mirex_submit.evaluation.genres import get_mirex_genre_hierarchy
from mirex_submit.evaluation.metrics.calibration import compute_calibration
from mirex_submit.evaluation.metrics.hierarchy import build_credit_matrix
from tests.evaluation.factories import make_evaluation, make_ground_truth, make_run, simulate_labels


@pytest.mark.filterwarnings("ignore:y_pred contains classes")
def test_metrics_match_scikit_learn_with_missing_predictions_counted_as_wrong():
    truth = make_ground_truth(np.random.default_rng(0).choice(list("abcd"), 200, p=[0.5, 0.3, 0.15, 0.05]).tolist())
    y_true, y_pred, labels = truth.targets.values, simulate_labels(truth, 0.5, 1), range(4)
    system = make_evaluation(truth, [make_run("s", y_pred, missing=range(0, 200, 9))]).systems["s"]
    y_pred[::9] = -1
    assert system.accuracy.value == pytest.approx(metrics.accuracy_score(y_true, y_pred))
    assert system.class_normalised.value == pytest.approx(metrics.balanced_accuracy_score(y_true, y_pred))
    assert system.macro_f1.value == pytest.approx(metrics.f1_score(y_true, y_pred, labels=labels, average="macro"))
    assert system.metrics["macro_f1"] == system.macro_f1
    precision, recall, f1, _ = metrics.precision_recall_fscore_support(y_true, y_pred, labels=labels, average=None)
    actual = np.array([(label.precision, label.accuracy, label.f1) for label in system.labels.values()])
    assert actual == pytest.approx(np.c_[precision, recall, f1])
    confusion = [[system.confusion[row].get(column, 0) for column in "abcd"] for row in "abcd"]
    assert confusion == metrics.confusion_matrix(y_true, y_pred, labels=labels).tolist()
    fold_accuracies = [np.mean(fold) for fold in np.array_split(y_true == y_pred, 3)]
    assert [fold.accuracy for fold in system.folds] == pytest.approx(fold_accuracies)
    assert system.fold_means["accuracy"] == pytest.approx(np.mean(fold_accuracies))
    assert system.deviation["accuracy"] == pytest.approx(np.std(fold_accuracies, ddof=1))
    assert (system.answered, system.cases) == (177, 200)


def test_class_absent_from_a_fold_does_not_lower_its_score():
    system = make_evaluation(make_ground_truth("aabb"), [make_run("s", [0, 0, 1, 0], fold_count=2)]).systems["s"]
    assert [fold.class_normalised for fold in system.folds] == [1, 0.5]


def test_credit_is_the_shared_fraction_of_the_true_path():
    ancestors = {"bop": ["jazz", "roots"], "swing": ["jazz", "roots"], "blues": ["roots"], "jazz": ["roots"]}
    credit = build_credit_matrix(["bop", "swing", "blues", "jazz", "techno"], ancestors)
    assert credit[0] == pytest.approx([1, 2 / 3, 1 / 3, 2 / 3, 0])
    assert credit[2] == pytest.approx([0.5, 0.5, 1, 0.5, 0])
    assert credit[4] == pytest.approx([0, 0, 0, 0, 1])


def test_class_may_have_the_name_of_its_parent():
    credit = build_credit_matrix(["rock", "metal"], {"rock": ["rock"], "metal": ["rock"]})
    assert credit.tolist() == [[1, 0.5], [0.5, 1]]


def test_mirex_genres_give_half_credit_for_a_sibling_and_none_for_a_missing_prediction():
    truth = make_ground_truth(["Country/Western", "HardRock/Metal", "Hip-Hop", "Rock"])
    run = make_run("s", [0, 3, 0, 3], missing=[3], fold_count=1)
    system = make_evaluation(truth, [run], ancestors=get_mirex_genre_hierarchy(truth.targets.output_names)).systems["s"]
    assert system.hierarchical.value == system.folds[0].hierarchical == (1 + 0.5) / 4


@pytest.mark.parametrize("class_names", [["blues", "jazz", "pop"], ["classical", "jazz"]])
def test_other_class_names_get_no_genre_hierarchy(class_names):
    assert get_mirex_genre_hierarchy(class_names) is None


def test_calibration_matches_a_worked_example():
    calibration = compute_calibration(np.array([1.0, 0.9, 0.55, 0.55, -1]), [1, 1, 0, 1, 0])
    assert calibration.error == pytest.approx((abs(1.9 - 2) + abs(1.1 - 1)) / 4)
    accuracies = dict(zip(calibration.shares_kept, calibration.accuracy_when_kept, strict=True))
    assert [accuracies[fraction] for fraction in (0.4, 0.6, 0.8, 1)] == pytest.approx([1, 2.5 / 3, 3 / 4, 3 / 5])


def test_error_overlap_and_label_error_candidates_match_a_worked_example():
    first = make_run("first", [1, 1, 0, 1, 1, 1], confidence=[0.9, 0.6, 1, 1, 1, 1])
    second = make_run("second", [1, 0, 0, 0, 1, 1], confidence=[0.7, 1, 1, 0.8, 1, 1])
    evaluation = make_evaluation(make_ground_truth("aaabbb"), [first, second])
    assert evaluation.overlap.shared[0] == pytest.approx([1, 1 / 3])
    assert (evaluation.overlap.all_wrong, evaluation.overlap.all_right) == (1, 3)
    actual = [(clip.group, clip.predicted, round(clip.confidence, 6), clip.agreement) for clip in evaluation.suspects]
    assert actual == [("artist 0", "b", 0.8, 1), ("artist 3", "a", 0.4, 0.5), ("artist 1", "b", 0.3, 0.5)]


def test_one_group_does_not_fill_the_label_error_candidates():
    truth = make_ground_truth("a" * 79 + "b", [0] * 40 + list(range(1, 41)))
    run = make_run("s", [1] * 80, confidence=np.linspace(1, 0.6, 80))
    groups = [candidate.group for candidate in make_evaluation(truth, [run]).suspects]
    assert groups == ["artist 0"] * 3 + [f"artist {index}" for index in range(1, 28)]
