"""A user's scikit-learn estimator as a system in `evaluate`."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from mirex_submit.datatypes.clips import TargetType
from mirex_submit.datatypes.features import FeatureBlocks, Floats, Ints
from mirex_submit.datatypes.predictions import PredictionMatrix
from mirex_submit.datatypes.targets import Targets
from mirex_submit.parallel.threads import Executor


@dataclass(frozen=True)
class UserEstimator:
    estimator: Any
    target_type: TargetType
    output_names: tuple[str, ...]

    @property
    def best_params(self) -> dict[str, Any]:
        """The result of the estimator's own search, as JSON values."""
        params = getattr(self.estimator, "best_params_", {})
        return {name: value if isinstance(value, int | float) else str(value) for name, value in params.items()}

    def predict(self, features: FeatureBlocks, executor: Executor | None = None) -> PredictionMatrix:
        indices = np.arange(len(features))
        matrix = features.to_matrix() if len(features) else np.zeros((1, self.estimator.n_features_in_))
        values = np.asarray(self.estimator.predict(matrix))
        if self.target_type == "multiclass":
            values = np.searchsorted(np.array(self.output_names, object), values.astype(object))
        else:
            values = values.reshape(len(matrix), -1).astype(bool if self.target_type == "multilabel" else float)
        scores = None if self.target_type == "regression" else self._predict_scores(matrix)
        return PredictionMatrix(indices, values[indices], None if scores is None else scores[indices])

    def _predict_scores(self, matrix: Floats) -> Floats | None:
        if hasattr(self.estimator, "predict_proba"):
            scores = self.estimator.predict_proba(matrix)
        elif self.target_type == "multilabel" and hasattr(self.estimator, "decision_function"):
            from scipy.special import expit

            scores = expit(self.estimator.decision_function(matrix))  # ranking metrics need only the order
        else:
            return None
        if isinstance(scores, list):  # one (clip_count, value_count) array per tag
            scores = np.column_stack(
                [tag @ values for tag, values in zip(scores, self.estimator.classes_, strict=True)]
            )
        return np.asarray(scores).reshape(len(matrix), -1)[:, -len(self.output_names) :]


def fit_user_estimator(estimator: Any, features: FeatureBlocks, targets: Targets, groups: Ints) -> UserEstimator:
    """Fit a clone to all the blocks as one matrix. `groups` goes to a `fit` or a `cv` splitter that takes it."""
    from sklearn.base import clone
    from sklearn.utils.validation import has_fit_parameter

    if targets.target_type == "multiclass":
        y = np.array(targets.output_names, object)[targets.values]
    else:
        y = targets.values.astype(int if targets.target_type == "multilabel" else float)
        y = y[:, 0] if targets.output_count == 1 else y
    takes_groups = has_fit_parameter(estimator, "groups") or "Group" in type(getattr(estimator, "cv", None)).__name__
    fitted = clone(estimator).fit(features.to_matrix(), y, **({"groups": groups} if takes_groups else {}))
    return UserEstimator(fitted, targets.target_type, targets.output_names)
