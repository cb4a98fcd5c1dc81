"""The feature extractor and the systems as scikit-learn estimators. They run the same code as the commands."""

from collections.abc import Mapping, Sequence
from itertools import accumulate
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, TransformerMixin
from sklearn.utils.multiclass import check_classification_targets, type_of_target
from sklearn.utils.validation import check_consistent_length, check_is_fitted, column_or_1d, validate_data

from mirex_submit.api.features import export
from mirex_submit.api.inputs import detect_clips_media_type, read_list
from mirex_submit.api.options import Options, parse_options
from mirex_submit.datatypes.clips import Clip, MediaType, Waveform
from mirex_submit.datatypes.features import FeatureBlocks, Floats
from mirex_submit.datatypes.predictions import PredictionMatrix
from mirex_submit.datatypes.targets import Targets
from mirex_submit.errors import UsageError, format_truncated_list
from mirex_submit.learn import rca, simca, svm
from mirex_submit.learn.predictor import train_predictor
from mirex_submit.learn.systems import SYSTEMS
from mirex_submit.parallel.runtime import open_runtime
from mirex_submit.paths import StrPath
from mirex_submit.pipeline.extractors import SCHEMAS
from mirex_submit.pipeline.requests import EXPORTED_FEATURE_SETS


def _get_column_names(media_type: MediaType, feature_sets: Sequence[str]) -> dict[str, tuple[str, ...]]:
    schema = SCHEMAS[media_type]
    blocks = sorted({block for feature_set in feature_sets for block in schema.get_block_names(feature_set)})
    return {block: schema.get_column_names(block) for block in blocks}


class FeatureExtractor(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Transforms paths or waveforms into rows of all the built-in features. `fit` learns only the media type.

    A waveform is a pair (samples, sample_rate), or just its samples if `sample_rate` is set.
    """

    def __init__(
        self, *, scratch: StrPath | None = None, jobs: int | None = None, sample_rate: int | None = None
    ) -> None:
        self.scratch = scratch
        self.jobs = jobs
        self.sample_rate = sample_rate

    def fit(self, X: Any, y: object = None) -> Self:
        self.media_type_ = detect_clips_media_type(self._read_clips(X))
        return self

    def transform(self, X: Any) -> Floats:
        clips = self._read_clips(X)
        sources = {clip.path: clip.source for clip in clips}  # each distinct clip once
        table = export(list(sources.values()), scratch=self.scratch, jobs=self.jobs, quiet=True)
        if table.unreadable:
            causes = format_truncated_list([f"{path} ({cause})" for path, cause in table.unreadable.items()])
            raise UsageError(f"a transformer must return a row for every clip, and these cannot be read: {causes}")
        row_indices = {path: index for index, path in enumerate(sources)}
        return table.values[[row_indices[clip.path] for clip in clips]]

    def get_feature_names_out(self, input_features: object = None) -> NDArray[np.object_]:
        check_is_fitted(self)
        blocks = _get_column_names(self.media_type_, EXPORTED_FEATURE_SETS[self.media_type_])
        return np.array([f"{block}/{name}" for block, names in blocks.items() for name in names], object)

    def _read_clips(self, X: Any) -> list[Clip]:
        if self.sample_rate is not None:
            sources: Any = [Waveform(samples, self.sample_rate) for samples in X]
        else:
            sources = np.ravel(X).tolist() if hasattr(X, "shape") else X
        return read_list(sources, Options(), labels="ignored")


class _SystemEstimator(BaseEstimator):  # type: ignore[misc]
    """`blocks` gives the names and widths of X's column ranges, in order: views for fusion, "gaussian/mfcc" for RCA.

    Without it, X is taken as FeatureExtractor's output if it has exactly that width, and otherwise as one block.
    """

    system: ClassVar[str]

    def __init__(self, *, blocks: Mapping[str, int] | None = None, jobs: int | None = 1, random_state: int = 0) -> None:
        self.blocks = blocks
        self.jobs = jobs
        self.random_state = random_state

    def _get_trainer_parameters(self) -> dict[str, Any]:
        return {}

    def _fit_targets(self, rows: Floats, targets: Targets, groups: ArrayLike | None) -> Self:
        check_consistent_length(rows, groups)
        self.block_columns_ = self._get_block_columns(rows.shape[1])
        with open_runtime(parse_options({"jobs": self.jobs}).runtime_config) as runtime:
            self.predictor_ = train_predictor(
                self.system,
                self._split_blocks(rows),
                targets,
                np.arange(len(rows)) if groups is None else np.unique(groups, return_inverse=True)[1],
                seed=self.random_state,
                executor=runtime.executor,
                **self._get_trainer_parameters(),
            )
        self.chosen_ = self.predictor_.best_params
        return self

    def _predict_matrix(self, X: ArrayLike) -> PredictionMatrix:
        check_is_fitted(self)
        rows = validate_data(self, X, dtype=(np.float64, np.float32), reset=False)
        with open_runtime(parse_options({"jobs": self.jobs}).runtime_config) as runtime:
            return self.predictor_.predict(self._split_blocks(rows), runtime.executor)

    def _split_blocks(self, rows: Floats) -> FeatureBlocks:
        return FeatureBlocks(len(rows), {block: rows[:, columns] for block, columns in self.block_columns_.items()})

    def _get_block_columns(self, column_count: int) -> dict[str, slice]:
        if self.blocks is not None:
            if sum(self.blocks.values()) != column_count:
                raise ValueError(f"blocks has {sum(self.blocks.values())} columns in total, but X has {column_count}")
            return _build_slices(self.blocks)
        for media_type, feature_sets in EXPORTED_FEATURE_SETS.items():
            widths = {block: len(names) for block, names in _get_column_names(media_type, feature_sets).items()}
            if sum(widths.values()) == column_count:
                slices, system_sets = _build_slices(widths), SYSTEMS[self.system].feature_sets
                return {
                    block: slices[block]
                    for block in _get_column_names(media_type, system_sets.get(media_type, feature_sets))
                }
        return _build_slices({"own/all": column_count})


def _build_slices(widths: Mapping[str, int]) -> dict[str, slice]:
    ends = accumulate(widths.values())
    return {block: slice(end - width, end) for (block, width), end in zip(widths.items(), ends, strict=True)}


class _Classifier(ClassifierMixin, _SystemEstimator):  # type: ignore[misc]
    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = self._supports_tags
        return tags

    @property
    def _supports_tags(self) -> bool:
        return "multilabel" in SYSTEMS[self.system].target_types

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Train on a class per row, or on a 0/1 matrix of tags. Rows with equal `groups` share an inner fold."""
        rows, labels = validate_data(self, X, y, dtype=np.float32, multi_output=self._supports_tags)
        check_classification_targets(labels)
        if type_of_target(labels) == "multilabel-indicator":
            self.classes_, self.label_dtype_ = np.arange(labels.shape[1]), labels.dtype
            values = labels.toarray() if hasattr(labels, "toarray") else labels
            return self._fit_targets(rows, Targets("multilabel", tuple(map(str, self.classes_)), values > 0), groups)
        self.classes_, values = np.unique(column_or_1d(labels, warn=True), return_inverse=True)
        return self._fit_targets(rows, Targets("multiclass", tuple(map(str, self.classes_)), values), groups)

    def predict_proba(self, X: ArrayLike) -> Floats:
        return self._predict_matrix(X).outputs

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        values = self._predict_matrix(X).values
        return values.astype(self.label_dtype_) if values.ndim > 1 else np.asarray(self.classes_[values])


class _Regressor(RegressorMixin, _SystemEstimator):  # type: ignore[misc]
    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Train on one or several numeric targets. Rows with equal `groups` share an inner fold."""
        rows, values = validate_data(self, X, y, dtype=np.float32, multi_output=True, y_numeric=True)
        self.target_shape_ = values.shape[1:]
        values = values.reshape(len(rows), -1).astype(np.float64)
        return self._fit_targets(rows, Targets("regression", tuple(map(str, range(values.shape[1]))), values), groups)

    def predict(self, X: ArrayLike) -> Floats:
        return self._predict_matrix(X).outputs.astype(np.float64).reshape(-1, *self.target_shape_)

    def predict_interval(self, X: ArrayLike) -> Floats:
        """Return the bounds of the 90% intervals: the shape of `predict`, with a last axis of 2."""
        return np.reshape(self._predict_matrix(X).intervals, (-1, *self.target_shape_, 2))  # type: ignore[arg-type]


class _FixedSvm(_SystemEstimator):
    system = "svm"

    def __init__(
        self,
        *,
        cost: float = svm.DEFAULT_COST,
        gamma: float | None = None,
        blocks: Mapping[str, int] | None = None,
        jobs: int | None = 1,
        random_state: int = 0,
    ) -> None:
        super().__init__(blocks=blocks, jobs=jobs, random_state=random_state)
        self.cost = cost
        self.gamma = gamma

    def _get_trainer_parameters(self) -> dict[str, Any]:
        return {"cost": self.cost, "gamma": self.gamma}


class FusionClassifier(_Classifier):
    """The default system: one kernel per block, with learned weights. For classes or tags."""

    system = "fusion"


class FusionRegressor(_Regressor):
    """The default system, for numeric targets."""

    system = "fusion"


class SvmClassifier(_Classifier, _FixedSvm):
    """SVM1: an RBF SVM with fixed parameters. `gamma` defaults to 0.5 divided by the number of features."""


class SvmRegressor(_Regressor, _FixedSvm):
    """SVM1's features and kernel, with support vector regression."""


class SvmGridClassifier(_Classifier):
    """SVM2: C and gamma by cross-validation."""

    system = "svm-grid"


class SvmGridRegressor(_Regressor):
    """Support vector regression, with C and gamma by cross-validation."""

    system = "svm-grid"


class SimcaClassifier(_Classifier):
    """SIM1: a PCA per class that keeps this fraction of the `variance`; `gamma` weights the orthogonal distance."""

    system = "simca"

    def __init__(
        self,
        *,
        variance: float = simca.DEFAULT_VARIANCE,
        gamma: float = simca.DEFAULT_GAMMA,
        blocks: Mapping[str, int] | None = None,
        jobs: int | None = 1,
        random_state: int = 0,
    ) -> None:
        super().__init__(blocks=blocks, jobs=jobs, random_state=random_state)
        self.variance = variance
        self.gamma = gamma

    def _get_trainer_parameters(self) -> dict[str, Any]:
        return {"variance": self.variance, "gamma": self.gamma}


class SimcaGridClassifier(_Classifier):
    """SIM2: the variance fraction and gamma by cross-validation."""

    system = "simca-grid"


class RcaClassifier(_Classifier):
    """RCA1: a vote of `neighbours` in Q `dimensions`, with α by cross-validation."""

    system = "rca"

    def __init__(
        self,
        *,
        dimensions: int = rca.DEFAULT_DIMENSION_COUNT,
        neighbours: int = rca.DEFAULT_NEIGHBOR_COUNT,
        blocks: Mapping[str, int] | None = None,
        jobs: int | None = 1,
        random_state: int = 0,
    ) -> None:
        super().__init__(blocks=blocks, jobs=jobs, random_state=random_state)
        self.dimensions = dimensions
        self.neighbours = neighbours

    def _get_trainer_parameters(self) -> dict[str, Any]:
        return {"dimension_count": self.dimensions, "neighbor_count": self.neighbours}


class RcaGridClassifier(_Classifier):
    """RCA2: Q, α and k by cross-validation."""

    system = "rca-grid"
