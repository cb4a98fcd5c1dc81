"""The errors that systems have in common: their overlap, and the annotations that may be wrong."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from mirex_submit.evaluation.metrics.base import MetricSet, divide
from mirex_submit.evaluation.runs import Cases, GroundTruth
from mirex_submit.evaluation.schema import ErrorOverlap, LabelErrorCandidate

MAX_CANDIDATE_COUNT = 30
MAX_CANDIDATES_PER_GROUP = 3  # an unusual artist's clips tend to be misclassified together


def compute_error_overlap(metric_set: MetricSet, cases_by_run: Mapping[str, Cases]) -> ErrorOverlap:
    """Compare classification errors by clip. A clip's error is the fraction of the repeats that misclassify it."""
    error_rows = []
    for cases in cases_by_run.values():
        _, clip_positions, repeat_counts = np.unique(cases.clip_indices, return_inverse=True, return_counts=True)
        error_rows.append(np.bincount(clip_positions, metric_set.compute_losses(cases)) / repeat_counts)
    errors = np.stack(error_rows)
    intersections = np.stack([np.minimum(errors, row).sum(axis=1) for row in errors])
    unions = intersections.diagonal() + intersections.diagonal()[:, None] - intersections
    return ErrorOverlap(
        systems=list(cases_by_run),
        shared=divide(intersections, unions, 0).tolist(),
        all_wrong=int((errors == 1).all(axis=0).sum()),
        all_right=int((errors == 0).all(axis=0).sum()),
    )


def find_label_error_candidates(
    truth: GroundTruth, metric_set: MetricSet, run_cases: Sequence[Cases]
) -> list[LabelErrorCandidate]:
    """Return the clips whose annotation the runs contradict most strongly on average, in descending order."""
    output_count = truth.targets.output_count
    cell_arrays, term_arrays = [], []
    for cases in run_cases:
        disagreements = metric_set.find_disagreements(cases)
        clip_indices = cases.clip_indices[disagreements.case_indices]
        votes = 1 / np.bincount(cases.clip_indices)[clip_indices] / len(run_cases)
        cell_arrays.append(clip_indices * output_count + disagreements.output_indices)
        term_arrays.append(np.stack([votes, votes * disagreements.strengths, votes * disagreements.predicted_values]))
    cells, cell_positions = np.unique(np.concatenate(cell_arrays), return_inverse=True)
    agreement, strength, predicted_sum = (np.bincount(cell_positions, terms) for terms in np.hstack(term_arrays))
    candidates: dict[int, LabelErrorCandidate] = {}
    counts_by_group = Counter[int]()
    for position in np.argsort(-strength.round(9), kind="stable"):
        clip_index, output_index = divmod(int(cells[position]), output_count)
        clip, group_index = truth.clips[clip_index], truth.groups[clip_index]
        if clip_index in candidates or counts_by_group[group_index] == MAX_CANDIDATES_PER_GROUP:
            continue
        counts_by_group[group_index] += 1
        mean_prediction = predicted_sum[position] / agreement[position]
        label, predicted, output = metric_set.format_disagreement(clip_index, output_index, mean_prediction)
        candidates[clip_index] = LabelErrorCandidate(
            clip.path, label, predicted, float(strength[position]), float(agreement[position]), clip.group, output
        )
        if len(candidates) == MAX_CANDIDATE_COUNT:
            break
    return list(candidates.values())
