"""The output of a predictor, of a fold and of a prediction file."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mirex_submit.datatypes.features import Floats, Ints


@dataclass(frozen=True)
class PredictionMatrix:
    """One row per clip that has a prediction. An unreadable or omitted clip has no row."""

    clip_indices: Ints  # (row_count,)
    values: NDArray[Any]  # in the layout of `Targets.values`: class indices, tag decisions or numeric estimates
    scores: Floats | None = None  # (row_count, output_count) probabilities of classes or tags, where known
    intervals: Floats | None = None  # regression: (row_count, output_count, 2) bounds of the 90% interval

    @property
    def outputs(self) -> Floats:
        """Return the (row_count, output_count) probabilities, or the estimates of a regression."""
        return self.values if self.scores is None else self.scores

    def get_interval_table(self, target_names: Sequence[str]) -> tuple[list[str], Floats]:
        """Return a regression's columns NAME, NAME_low and NAME_high per target, and their values."""
        if self.intervals is None:
            return list(target_names), self.values
        names = [f"{name}{suffix}" for name in target_names for suffix in ("", "_low", "_high")]
        return names, np.dstack([self.values, self.intervals]).reshape(len(self.values), len(names))

    def reindex(self, clip_indices: Ints, output_indices: Ints, output_count: int) -> "PredictionMatrix":
        """Return the predictions in the index spaces of a larger dataset. Classes that were not trained score 0."""
        predictions = replace(self, clip_indices=clip_indices[self.clip_indices])
        if len(output_indices) == output_count:
            return predictions
        scores = None
        if self.scores is not None:
            scores = np.zeros((len(self.scores), output_count), self.scores.dtype)
            scores[:, output_indices] = self.scores
        return replace(predictions, values=output_indices[self.values], scores=scores)
