"""MIREX's classification metrics and macro-F1. A case without a prediction counts as wrong in each."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from mirex_submit.datatypes.features import Floats, Ints
from mirex_submit.datatypes.targets import Targets
from mirex_submit.evaluation.metrics.base import (
    CaseWeights,
    Disagreements,
    MetricValues,
    average_defined,
    compute_precision_recall_f1,
    divide,
)
from mirex_submit.evaluation.metrics.calibration import compute_calibration
from mirex_submit.evaluation.runs import Cases
from mirex_submit.evaluation.schema import Calibration


@dataclass(frozen=True)
class MulticlassMetrics:
    targets: Targets
    credit: Floats | None = None  # (true class, predicted class) hierarchical credit

    def compute_metrics(self, cases: Cases, weights: CaseWeights) -> MetricValues:
        class_count = self.targets.output_count
        positives = weights.sum_bins(cases.y_true, class_count)
        true_positives = weights.sum_bins(cases.y_true, class_count, _is_correct(cases))
        predicted = weights.sum_bins(cases.y_pred, class_count, cases.is_predicted)
        per_class = compute_precision_recall_f1(true_positives, positives, predicted)
        case_counts = positives.sum(axis=0)
        overall = {
            "accuracy": divide(true_positives.sum(axis=0), case_counts),
            "class_normalised": average_defined(per_class["recall"]),
            "macro_f1": average_defined(per_class["f1"]),
        }
        if self.credit is not None:
            credits = self.credit[cases.y_true, cases.y_pred] * cases.is_predicted
            overall["hierarchical"] = divide(weights.sum_columns(credits[:, None])[0], case_counts)
        return MetricValues(overall, per_class)

    def compute_losses(self, cases: Cases) -> Floats:
        return (~_is_correct(cases)).astype(np.float64)

    def count_support(self, cases: Cases, group_indices: Ints) -> Floats:
        group_count = int(group_indices.max()) + 1
        counts = np.bincount(cases.y_true * group_count + group_indices, None, self.targets.output_count * group_count)
        return counts.reshape(-1, group_count).astype(np.float64)

    def make_chance_cases(self, cases: Cases) -> Cases:
        y_pred = np.full(len(cases), np.bincount(cases.y_true).argmax())
        return replace(cases, y_pred=y_pred, is_predicted=np.ones(len(cases), bool))

    def compute_calibration(self, cases: Cases) -> Calibration | None:
        if cases.scores is None:
            return None
        return compute_calibration(np.where(cases.is_predicted, cases.scores, -1), _is_correct(cases))

    def find_disagreements(self, cases: Cases) -> Disagreements:
        """Return the misclassified cases. Without probabilities, each has strength 1."""
        case_indices = np.flatnonzero(cases.is_predicted & ~_is_correct(cases))
        strengths = np.ones(len(case_indices)) if cases.scores is None else cases.scores[case_indices]
        return Disagreements(case_indices, cases.y_pred[case_indices], strengths, cases.y_pred[case_indices])

    def format_disagreement(self, clip_index: int, output_index: int, predicted: float) -> tuple[str, str, None]:
        class_names = self.targets.output_names
        return class_names[self.targets.values[clip_index]], class_names[output_index], None


def compute_confusion(cases: Cases, class_names: tuple[str, ...]) -> dict[str, dict[str, int]]:
    """Return the nonzero case counts by true class, then predicted class. Missing predictions are left out."""
    cell_indices = (cases.y_true * len(class_names) + cases.y_pred)[cases.is_predicted]
    confusion: dict[str, dict[str, int]] = {class_names[index]: {} for index in np.unique(cases.y_true)}
    for cell_index, count in np.column_stack(np.unique(cell_indices, return_counts=True)).tolist():
        true_index, predicted_index = divmod(cell_index, len(class_names))
        confusion[class_names[true_index]][class_names[predicted_index]] = count
    return confusion


def _is_correct(cases: Cases) -> NDArray[np.bool_]:
    is_correct: NDArray[np.bool_] = (cases.y_true == cases.y_pred) & cases.is_predicted
    return is_correct
