"""The name, title and range of each metric, and which metrics each target type reports. Does not import numpy."""

import math
from typing import NamedTuple

from mirex_submit.datatypes.clips import TargetType

PRECISION_CUTOFFS = (3, 6, 9, 12, 15)  # MIREX's numbers of top-ranked tags


class Metric(NamedTuple):
    title: str
    minimum: float = 0
    maximum: float = 1

    @property
    def is_fraction(self) -> bool:
        return (self.minimum, self.maximum) == (0, 1)


METRICS = {
    "accuracy": Metric("accuracy"),
    "class_normalised": Metric("class-normalised accuracy"),
    "macro_f1": Metric("macro-F1"),
    "hierarchical": Metric("hierarchical credit"),
    "roc_auc": Metric("ROC-AUC"),
    "average_precision": Metric("average precision"),
    "f1": Metric("F1"),
    "precision": Metric("precision"),
    "recall": Metric("recall"),
    "tag_accuracy": Metric("tag accuracy"),
    "negative_accuracy": Metric("negative example accuracy"),
    "clip_roc_auc": Metric("ROC-AUC per clip"),
    **{f"precision_at_{cutoff}": Metric(f"precision at {cutoff}") for cutoff in PRECISION_CUTOFFS},
    "r2": Metric("R²", minimum=-math.inf),
    "rmse": Metric("RMSE", maximum=math.inf),
    "pearson_r": Metric("Pearson's r", minimum=-1),
    "interval_coverage": Metric("90% interval coverage"),
}


class TargetTypeSpec(NamedTuple):
    output_noun: str
    ranking_metrics: tuple[str, ...]  # the columns of the ranking
    compared_metrics: tuple[str, ...]  # these get paired tests; the first that the most systems have orders the ranking
    chance_predictor: str
    missing_prediction_rule: str  # completes "A clip without a prediction ..."


TARGET_TYPE_SPECS: dict[TargetType, TargetTypeSpec] = {
    "multiclass": TargetTypeSpec(
        "label",
        ("accuracy", "class_normalised", "macro_f1", "hierarchical"),
        ("accuracy", "class_normalised"),
        "always predicting the most frequent label",
        "counts as wrong",
    ),
    "multilabel": TargetTypeSpec(
        "tag",
        ("roc_auc", "average_precision", "f1"),
        ("roc_auc", "average_precision", "f1"),
        "a constant prediction",
        "has no tag, and ranks last for every tag",
    ),
    "regression": TargetTypeSpec(
        "target",
        ("r2", "pearson_r", "interval_coverage"),
        ("r2", "pearson_r"),
        "always predicting the mean",
        "is scored as the mean of the test clips, and is outside its interval",
    ),
}


def get_output_metric(metric: str) -> str:
    """Return the metric of one class, tag or target that corresponds to an overall `metric`."""
    return "recall" if metric == "accuracy" else metric
