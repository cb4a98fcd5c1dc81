"""Tagging metrics: scikit-learn's, macro-averaged over tags, and those of MIREX's tag task.

A case without a prediction has no tag and the lowest score. A system without scores has no ranking metrics.
"""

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
    compute_rank_ranges,
    divide,
    sum_by_group,
)
from mirex_submit.evaluation.metrics.calibration import compute_calibration
from mirex_submit.evaluation.metrics.definitions import PRECISION_CUTOFFS
from mirex_submit.evaluation.runs import Cases
from mirex_submit.evaluation.schema import Calibration

_MAX_RESAMPLED_THRESHOLD_COUNT = 256


@dataclass(frozen=True)
class MultilabelMetrics:
    targets: Targets

    def compute_metrics(self, cases: Cases, weights: CaseWeights) -> MetricValues:
        per_tag: dict[str, Floats] = {}
        per_clip = {}
        if cases.scores is not None:
            scores = np.where(cases.is_predicted[:, None], cases.scores, -np.inf)
            tag_values = [
                _compute_tag_ranking_metrics(is_positive, tag_scores, weights)
                for is_positive, tag_scores in zip(cases.y_true.T.copy(), scores.T.copy(), strict=True)
            ]
            per_tag["roc_auc"], per_tag["average_precision"] = np.stack(tag_values, axis=1)
            per_clip = _compute_clip_ranking_metrics(cases.y_true, scores, weights)
        if cases.has_decisions:
            per_tag |= self._compute_decision_metrics(cases, weights)
        return MetricValues({name: average_defined(values) for name, values in per_tag.items()} | per_clip, per_tag)

    def _compute_decision_metrics(self, cases: Cases, weights: CaseWeights) -> dict[str, Floats]:
        positives, negatives = weights.sum_columns(cases.y_true), weights.sum_columns(~cases.y_true)
        true_positives, predicted = weights.sum_columns(cases.y_true & cases.y_pred), weights.sum_columns(cases.y_pred)
        true_negatives = negatives - (predicted - true_positives)
        return compute_precision_recall_f1(true_positives, positives, predicted) | {
            "tag_accuracy": divide(true_positives + true_negatives, positives + negatives),
            "negative_accuracy": divide(true_negatives, negatives),
        }

    def compute_losses(self, cases: Cases) -> Floats:
        errors = (cases.y_true != cases.y_pred).astype(np.float64)
        losses: Floats = (errors if cases.scores is None else errors + np.abs(cases.y_true - cases.scores)).mean(axis=1)
        return losses

    def count_support(self, cases: Cases, group_indices: Ints) -> Floats:
        return sum_by_group(cases.y_true, group_indices)

    def make_chance_cases(self, cases: Cases) -> Cases:
        """Return equal scores and every tag for every case, which is the constant with the highest F1."""
        y_pred = np.ones_like(cases.y_true)
        return replace(
            cases, y_pred=y_pred, scores=np.ones(y_pred.shape), is_predicted=y_pred[:, 0], has_decisions=True
        )

    def compute_calibration(self, cases: Cases) -> Calibration | None:
        """Return the calibration over all pairs of a case and a tag, where "accuracy" is the fraction of positives."""
        probabilities = _get_probabilities(cases)
        if probabilities is None:
            return None
        return compute_calibration(probabilities[cases.is_predicted].ravel(), cases.y_true[cases.is_predicted].ravel())

    def find_disagreements(self, cases: Cases) -> Disagreements:
        """Return the wrong decisions, each with the probability of the decision under equal priors.

        With the tag's own prior, nearly every positive of a rare tag would look like an annotation error.
        """
        is_wrong = (cases.y_true != cases.y_pred) & cases.is_predicted[:, None] & cases.has_decisions
        case_indices, tag_indices = np.nonzero(is_wrong)
        decisions = cases.y_pred[is_wrong]
        strengths: Floats = np.ones(len(case_indices))
        if (probabilities := _get_probabilities(cases)) is not None:
            priors = cases.y_true.mean(axis=0)[tag_indices]
            positive, negative = probabilities[is_wrong] * (1 - priors), (1 - probabilities[is_wrong]) * priors
            strengths = divide(np.where(decisions, positive, negative), positive + negative, 0)
        return Disagreements(case_indices, tag_indices, strengths, decisions)

    def format_disagreement(self, clip_index: int, output_index: int, predicted: float) -> tuple[str, str, str]:
        annotation, prediction = ("absent", "present") if predicted else ("present", "absent")
        return annotation, prediction, self.targets.output_names[output_index]


def _get_probabilities(cases: Cases) -> Floats | None:
    """Return the scores, unless they are missing or are affinities outside the range of probabilities."""
    return cases.scores if cases.scores is not None and 0 <= cases.scores.min() <= cases.scores.max() <= 1 else None


def _compute_tag_ranking_metrics(is_positive: NDArray[np.bool_], scores: Floats, weights: CaseWeights) -> Floats:
    """Return one tag's (2, sample_count) weighted ROC-AUC and average precision.

    Both curves change only at the scores of positives, so the cases are binned by those once, for all samples.
    """
    thresholds, threshold_indices = np.unique(-scores[is_positive], return_inverse=True)
    negative_keys = -scores[~is_positive]
    # Bin 2i holds the negatives between thresholds i - 1 and i, and bin 2i + 1 those that tie with threshold i.
    next_indices = thresholds.searchsorted(negative_keys)
    bin_indices = 2 * next_indices + (np.append(thresholds, np.nan)[next_indices] == negative_keys)
    if not weights.is_bootstrap or len(thresholds) <= _MAX_RESAMPLED_THRESHOLD_COUNT:
        return _integrate_curves(is_positive, threshold_indices, bin_indices, len(thresholds), weights)
    # The resamples treat each run of adjacent thresholds as a tie, which leaves their variance almost unchanged.
    merged_count = _MAX_RESAMPLED_THRESHOLD_COUNT
    merged_indices = np.arange(len(thresholds) + 1) * merged_count // len(thresholds)
    merged_bins = np.minimum(2 * merged_indices[next_indices] + 1, 2 * merged_count)
    values = _integrate_curves(is_positive, merged_indices[threshold_indices], merged_bins, merged_count, weights)
    original = replace(weights, group_weights=weights.group_weights[:, :1])
    values[:, :1] = _integrate_curves(is_positive, threshold_indices, bin_indices, len(thresholds), original)
    return values


def _integrate_curves(
    is_positive: NDArray[np.bool_], positive_bins: Ints, negative_bins: Ints, threshold_count: int, weights: CaseWeights
) -> Floats:
    positives = weights.take(is_positive).sum_bins(positive_bins, threshold_count)
    cumulative_negatives = weights.take(~is_positive).sum_bins(negative_bins, 2 * threshold_count + 1).cumsum(axis=0)
    negatives_above, false_positives = cumulative_negatives[:-1:2], cumulative_negatives[1::2]
    true_positives, positive_counts = positives.cumsum(axis=0), positives.sum(axis=0)
    discordant_pairs = np.einsum("ts,ts->s", positives, negatives_above + false_positives) / 2
    # Weights are integers, so a denominator is below 1 only where the numerator is 0.
    precisions = true_positives / np.maximum(true_positives + false_positives, 1)
    roc_auc = 1 - divide(discordant_pairs, positive_counts * cumulative_negatives[-1])
    return np.stack([roc_auc, divide(np.einsum("ts,ts->s", positives, precisions), positive_counts)])


def _compute_clip_ranking_metrics(y_true: NDArray[np.bool_], scores: Floats, weights: CaseWeights) -> dict[str, Floats]:
    """Return the means over cases of the metrics that rank one clip's tags. Ties get their expected value."""
    case_count, tag_count = y_true.shape
    case_indices = np.nonzero(y_true)[0]
    lowest_ranks, highest_ranks = (ranks[y_true] for ranks in compute_rank_ranges(scores))
    positive_counts = y_true.sum(axis=1)
    rank_sums = np.bincount(case_indices, (lowest_ranks + highest_ranks) / 2, case_count)
    discordant_pairs = rank_sums - positive_counts * (positive_counts + 1) / 2
    per_case = {"clip_roc_auc": 1 - divide(discordant_pairs, positive_counts * (tag_count - positive_counts))}
    for cutoff in PRECISION_CUTOFFS:
        if cutoff <= tag_count:
            inclusion = ((cutoff - lowest_ranks + 1) / (highest_ranks - lowest_ranks + 1)).clip(0, 1)
            per_case[f"precision_at_{cutoff}"] = np.bincount(case_indices, inclusion, case_count) / cutoff
    values = np.column_stack(list(per_case.values()))
    means = divide(weights.sum_columns(np.nan_to_num(values)), weights.sum_columns(~np.isnan(values)))
    return dict(zip(per_case, means, strict=True))
