"""Runs the file-property baseline on an evaluation's splits."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mirex_submit.datatypes.splits import Split
from mirex_submit.datatypes.targets import Targets
from mirex_submit.evaluation.runs import FoldResult, SystemRun
from mirex_submit.learn.property_baseline import collect_varying_properties, encode_property, predict_from_properties
from mirex_submit.pipeline.dataset import ExtractedDataset


def run_property_baselines(
    dataset: ExtractedDataset, targets: Targets, splits: Sequence[Split]
) -> dict[str, SystemRun]:
    """Return a run for each property that varies, and "all" for those together if there are several."""
    properties = collect_varying_properties(dataset.properties)
    if not properties:
        return {}
    listed_indices = np.flatnonzero(dataset.is_readable)
    row_targets = targets.take(listed_indices)
    combinations = {"all": list(properties)} if len(properties) > 1 else {}
    combinations |= {name: [name] for name in properties}
    results: dict[str, list[FoldResult]] = {name: [] for name in combinations}
    for split in splits:
        train_rows, test_rows = dataset.get_rows(split.train_indices), dataset.get_rows(split.test_indices)
        bins = {name: encode_property(values, train_rows) for name, values in properties.items()}
        for name, folds in results.items():
            selected_bins = [bins[property_name] for property_name in combinations[name]]
            predictions = predict_from_properties(selected_bins, row_targets, train_rows, test_rows)
            predictions = replace(predictions, clip_indices=listed_indices[test_rows])
            folds.append(FoldResult(split.test_indices, predictions, split.repeat_index))
    return {name: SystemRun(name, folds, name) for name, folds in results.items()}
