"""What `classify` and `train_test` return."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from mirex_submit.datatypes.clips import TargetType
from mirex_submit.datatypes.features import Floats
from mirex_submit.datatypes.predictions import PredictionMatrix

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False)
class Predictions:
    """One row per readable clip, in the list's order."""

    paths: list[str]  # as written in the list
    target_type: TargetType
    classes: tuple[str, ...]  # classes, tags or regression targets
    matrix: PredictionMatrix = field(repr=False)
    unreadable: dict[str, str]  # path: cause

    @cached_property
    def labels(self) -> list[Any]:
        """Per clip: its class, its list of tags, or a dict of its estimates by target name."""
        values = self.matrix.values
        if self.target_type == "multiclass":
            return [self.classes[index] for index in values]
        if self.target_type == "multilabel":
            return [[self.classes[index] for index in np.flatnonzero(row)] for row in values]
        return [dict(zip(self.classes, row, strict=True)) for row in values.tolist()]

    @property
    def probabilities(self) -> Floats:
        """(clip_count, class_count), for classes and tags."""
        if self.matrix.scores is None:
            raise AttributeError("a regression has no probabilities. Use .values and .intervals.")
        return self.matrix.scores

    @property
    def values(self) -> Floats:
        """(clip_count, output_count) estimates of a regression, otherwise the probabilities."""
        return self.matrix.outputs

    @property
    def intervals(self) -> Floats | None:
        """(clip_count, target_count, 2) bounds of a regression's 90% intervals."""
        return self.matrix.intervals

    def to_sources(self) -> list[Any]:
        """Return the equivalents in memory of the files that `score` reads."""
        if self.target_type == "multiclass":
            return [dict(zip(self.paths, self.labels, strict=True))]
        scores = self.to_frame()
        if self.target_type == "regression":
            return [scores]
        return [scores, type(scores)(self.matrix.values.astype(float), scores.index, scores.columns)]

    def to_frame(self) -> "pd.DataFrame":
        """Return the columns of the --probabilities file, indexed by path."""
        import pandas as pd

        index = pd.Index(self.paths, name="path")
        if self.target_type == "regression":
            names, values = self.matrix.get_interval_table(self.classes)
            return pd.DataFrame(values, index, names)
        frame = pd.DataFrame(self.values, index, list(self.classes))
        if self.target_type == "multiclass":
            frame.insert(0, "label", self.labels, allow_duplicates=True)
        return frame
