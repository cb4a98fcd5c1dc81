"""The --review table: the least certain predictions first, each with its nearest training clip."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from mirex_submit.datatypes.features import Floats
from mirex_submit.learn.novelty import find_neighbors
from mirex_submit.pipeline.dataset import ExtractedDataset
from mirex_submit.pipeline.model import Model
from mirex_submit.pipeline.predictions import Predictions

_LABEL_COLUMNS = ["label", "probability", "second_label", "second_probability"]
_NEIGHBOR_COLUMNS = ["nearest_training_clip", "nearest_label", "distance", "unlike_training"]


class _PredictionCells(NamedTuple):
    header: list[str]
    rows: list[list[Any]]
    certainties: Floats | None  # None: rank by the distance to the training clips


def build_review_table(
    model: Model, dataset: ExtractedDataset, predictions: Predictions
) -> tuple[list[str], Iterator[list[Any]]]:
    """Return the header and the rows."""
    features = dataset.select_features(model.novelty_feature_sets)
    neighbors = find_neighbors(model.novelty_detector, model.predictor, features, predictions.matrix)
    cells = _CELL_BUILDERS[model.target_type](predictions)
    order = np.argsort(-neighbors.distances if cells.certainties is None else cells.certainties, kind="stable")
    rows = (
        [
            predictions.paths[index],
            *cells.rows[index],
            model.training_index.paths[neighbors.indices[index]],
            model.training_index.labels[neighbors.indices[index]],
            round(float(neighbors.distances[index]), 2),
            "yes" if neighbors.is_outlier[index] else "no",
        ]
        for index in order
    )
    return ["path", *cells.header, *_NEIGHBOR_COLUMNS], rows


def _build_class_cells(predictions: Predictions) -> _PredictionCells:
    probabilities = predictions.probabilities
    top_indices = np.argsort(-probabilities, axis=1, kind="stable")[:, :2]
    rows = [
        [cell for index in indices for cell in (predictions.classes[index], round(float(row[index]), 4))]
        for indices, row in zip(top_indices, probabilities, strict=True)
    ]
    return _PredictionCells(_LABEL_COLUMNS, rows, probabilities.max(axis=1))


def _build_tag_cells(predictions: Predictions) -> _PredictionCells:
    """`probability` is that of the least probable predicted tag; `second_label` is the most probable other tag."""
    probabilities, is_predicted = predictions.probabilities, predictions.matrix.values
    lowest = np.where(is_predicted, probabilities, np.inf).min(axis=1)  # infinity is written as an empty cell
    others = np.where(is_predicted, -np.inf, probabilities)
    rows = [
        [
            "; ".join(tags),
            round(float(probability), 4),
            predictions.classes[row.argmax()] if row.max() >= 0 else "",
            round(float(row.max()), 4),
        ]
        for tags, probability, row in zip(predictions.labels, lowest, others, strict=True)
    ]
    return _PredictionCells(_LABEL_COLUMNS, rows, np.where(is_predicted, probabilities, 1 - probabilities).mean(axis=1))


def _build_regression_cells(predictions: Predictions) -> _PredictionCells:
    header, values = predictions.matrix.get_interval_table(predictions.classes)
    return _PredictionCells(header, [[row] for row in values.astype(np.float32)], None)


_CELL_BUILDERS = {
    "multiclass": _build_class_cells,
    "multilabel": _build_tag_cells,
    "regression": _build_regression_cells,
}
