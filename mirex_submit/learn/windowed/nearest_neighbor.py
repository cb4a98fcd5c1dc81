"""The nearest-neighbor classifier, by Euclidean distance."""

from dataclasses import dataclass

import numpy as np

from mirex_submit.datatypes.features import Floats, Ints
from mirex_submit.datatypes.serializable import serializable
from mirex_submit.learn.distances import compute_squared_distances, map_chunks


@serializable("midi.nearest", class_offsets="class_starts")
@dataclass(frozen=True)
class NearestNeighborModel:
    rows: Floats  # sorted by class
    class_offsets: Ints  # the first row of each class

    @classmethod
    def fit(cls, rows: Floats, labels: Ints, seed: int) -> "NearestNeighborModel":
        order = np.argsort(labels, kind="stable")
        return cls(rows[order], np.searchsorted(labels[order], np.arange(labels.max() + 1)))

    def decision_function(self, rows: Floats) -> Floats:
        """Return the negated squared distance to each class's nearest row."""

        def score_chunk(chunk: slice) -> Floats:
            return -np.minimum.reduceat(compute_squared_distances(rows[chunk], self.rows), self.class_offsets, axis=1)

        return map_chunks(score_chunk, len(rows), column_count=8 * len(self.rows))  # small chunks fit the CPU cache
