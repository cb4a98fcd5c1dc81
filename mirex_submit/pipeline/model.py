"""A trained model: its predictor, the features that it needs, and an index of its training clips."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from mirex_submit.audio.encoders.reference import EncoderReference
from mirex_submit.datatypes.clips import MediaType, TargetType
from mirex_submit.datatypes.serializable import serializable
from mirex_submit.errors import UsageError
from mirex_submit.learn.novelty import NoveltyDetector
from mirex_submit.learn.predictor import CalibratedPredictor
from mirex_submit.learn.systems import RECORD_CLASSES
from mirex_submit.lists.media_types import detect_media_type
from mirex_submit.model_selection.training_index import TrainingSetIndex
from mirex_submit.paths import StrPath, resolve_path
from mirex_submit.pipeline.extractors import SCHEMAS
from mirex_submit.storage.model_file import read_model, write_model

_RECORD_CLASSES = RECORD_CLASSES | {
    "model": "mirex_submit.pipeline.model:Model",
    "settings": "mirex_submit.pipeline.model:FeatureConfig",
    "seen": "mirex_submit.model_selection.training_index:TrainingSetIndex",
    "recording.index": "mirex_submit.model_selection.training_index:ExcerptIndex",
    "recording.projection": "mirex_submit.model_selection.embedding:ProfileProjection",
    "encoder": "mirex_submit.audio.encoders.reference:EncoderReference",
}


@serializable(
    "settings",
    media_type="kind",
    builtin_feature_sets="described",
    table_columns="own",
    encoders="encoder",
    high_level_models="high_level",
)
@dataclass(frozen=True)
class FeatureConfig:
    """How to compute the features of a clip."""

    media_type: MediaType
    version: int  # of the built-in features' values
    builtin_feature_sets: tuple[str, ...]
    table_columns: tuple[tuple[str, ...], ...] = ()  # the column names of each external feature table
    encoders: tuple[EncoderReference, ...] = ()
    high_level_models: tuple["Model", ...] = ()
    excerpt_seconds: float | None = None
    melody_track: str | None = None
    table_blocks: tuple[tuple[str, ...], ...] = ()  # the block of each of `table_columns`; absent from format 1

    def __post_init__(self) -> None:
        stored: Any = self.encoders
        if not isinstance(stored, tuple):  # format 1 stores one encoder or null
            object.__setattr__(self, "encoders", (stored,) if stored else ())

    @property
    def requires_files(self) -> bool:
        """False if every feature comes from a table."""
        is_nested = any(model.feature_config.requires_files for model in self.high_level_models)
        return bool(self.builtin_feature_sets or self.encoders or is_nested or not self.table_columns)

    def iterate_nested_models(self) -> Iterator["Model"]:
        """Yield the high-level models at any depth."""
        for model in self.high_level_models:
            yield model
            yield from model.feature_config.iterate_nested_models()


@serializable(
    "model",
    feature_sets="families",
    novelty_feature_sets="atlas_families",
    feature_config="settings",
    predictor="classifier",
    novelty_detector="atlas",
    training_index="seen",
)
@dataclass(frozen=True, eq=False)
class Model:
    """What `train` returns and `classify` takes."""

    system: str
    feature_sets: tuple[str, ...]  # that the predictor reads
    novelty_feature_sets: tuple[str, ...] = field(repr=False)
    feature_config: FeatureConfig = field(repr=False)
    predictor: CalibratedPredictor = field(repr=False)
    novelty_detector: NoveltyDetector = field(repr=False)
    training_index: TrainingSetIndex = field(repr=False)  # the training clips, then the validation clips
    unreadable: dict[str, str] = field(repr=False)  # training clips that were left out, with the cause
    provenance: dict[str, Any] = field(default_factory=dict, repr=False)

    @property
    def labels(self) -> tuple[str, ...]:
        """The classes, tags or regression targets."""
        return self.predictor.output_names

    @property
    def target_type(self) -> TargetType:
        return self.predictor.target_type

    def save(self, path: StrPath) -> None:
        if detect_media_type(resolve_path(path)):
            raise UsageError(f"the output {path} is the name of a music file. Choose another name for the model.")
        write_model(path, self)


def load_model(path: Model | StrPath) -> Model:
    """Open a model file. No code from it is executed."""
    if isinstance(path, Model):
        return path
    model = read_model(path, _RECORD_CLASSES)
    if not _is_consistent(model):
        raise UsageError(f"{path}: the model's records do not agree in type or shape. Retrain it.")
    config = model.feature_config
    if config.media_type not in SCHEMAS or config.version != SCHEMAS[config.media_type].VERSION:
        raise UsageError(
            f"{path}: the model needs version {config.version} of the {config.media_type} features, which this "
            "release does not have. Upgrade mirex-submit."
        )
    result: Model = model
    return result


def _is_consistent(model: Any) -> bool:
    if not (
        isinstance(model, Model)
        and isinstance(model.feature_config, FeatureConfig)
        and isinstance(model.predictor, CalibratedPredictor)
        and isinstance(model.training_index, TrainingSetIndex)
    ):
        return False
    index, output_shape = model.training_index, getattr(model.predictor.out_of_fold_outputs, "shape", None)
    is_aligned = len(index.paths) == len(index.labels) and output_shape == (len(index.paths), len(model.labels))
    return is_aligned and all(map(_is_consistent, model.feature_config.high_level_models))
