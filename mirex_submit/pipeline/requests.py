"""What the API asks the pipeline to do. This module does not import numpy."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from mirex_submit.datatypes.added_views import ADDED_VIEW_SETS
from mirex_submit.datatypes.clips import Clip, MediaType, TargetType
from mirex_submit.paths import StrPath

if TYPE_CHECKING:
    from mirex_submit.evaluation.scoring.path_matching import MatchedPredictions
    from mirex_submit.lists.feature_tables import FeatureTable
    from mirex_submit.pipeline.model import Model

EXTERNAL, HIGH_LEVEL = "own", "highlevel"  # feature sets, as model files name them
# The default of `export` and the columns of FeatureExtractor: every built-in feature with one row per clip.
EXPORTED_FEATURE_SETS: dict[MediaType, tuple[str, ...]] = {
    "audio": ("gaussian", "table1", "views", "views2", *ADDED_VIEW_SETS),
    "midi": ("score",),
}

EncoderSpec = StrPath | Callable[..., Any]


class FeatureSources(NamedTuple):
    """The inputs, other than the clips, that features come from."""

    tables: Sequence["FeatureTable"] = ()
    encoders: Sequence[EncoderSpec] = ()
    trust_remote_code: bool = False


class RunConfig(NamedTuple):
    """One system at one window length, on one choice of features."""

    system: str
    window: int | None
    builtin_feature_sets: tuple[str, ...]
    use: str = "both"  # "builtin", "both", "own", or "each" for one run per external source
    name_suffix: str = ""  # distinguishes the values of `use`
    is_window_in_name: bool = False
    source: str | None = None  # for "each", the feature set of one table or encoder
    estimator: Any = None  # the user's scikit-learn estimator, which `system` then only names

    @property
    def name(self) -> str:
        return self.system + (f"-w{self.window}" if self.is_window_in_name else "") + self.name_suffix


class FeatureRequest(NamedTuple):
    media_type: MediaType
    runs: Sequence[RunConfig]
    sources: FeatureSources = FeatureSources()
    high_level_models: Sequence["Model"] = ()
    excerpt_seconds: float | None = None
    melody_track: str | None = None


class ListSplit(NamedTuple):
    """A user-specified split, as indices into a request's clips."""

    train_indices: Sequence[int]
    test_indices: Sequence[int]
    validation_indices: Sequence[int] = ()


class TrainingRequest(NamedTuple):
    clips: Sequence[Clip]
    target_type: TargetType
    features: FeatureRequest
    use_metadata_groups: bool
    seed: int
    provenance: dict[str, Any]


class EvaluationRequest(NamedTuple):
    training: TrainingRequest
    splits: Sequence[ListSplit]  # empty for cross-validation
    fold_count: int
    repeat_count: int
    train_fractions: Sequence[float]
    title: str
    dataset_name: str
    ancestors: Mapping[str, Sequence[str]] | None
    warnings: Sequence[str]
    output_directory: Path | None


class ScoringRequest(NamedTuple):
    clips: Sequence[Clip]
    target_type: TargetType
    files_by_system: Mapping[str, Sequence["MatchedPredictions"]]
    seed: int
    provenance: dict[str, Any]
    title: str
    dataset_name: str
    ancestors: Mapping[str, Sequence[str]] | None
    warnings: Sequence[str]
    output_directory: Path | None
    is_playable: bool  # whether the report can play the clips


class PredictionOutputs(NamedTuple):
    """Absolute paths. Each field is the keyword of the same name."""

    out: str | None = None
    probabilities: str | None = None
    review: str | None = None
    affinity: str | None = None
    binary: str | None = None
    playlists: str | None = None
    segments: str | None = None


GROUPS_LIST_NAME = "folds/groups.txt"


def get_fold_list_name(subset: str, fold_number: int) -> str:
    """`subset` is "train", "valid", "test" or "truth"."""
    return f"folds/{subset}{fold_number}.txt"


def get_prediction_file_names(run_name: str, fold_number: int) -> tuple[str, str]:
    return f"predictions/{run_name}/fold{fold_number}.txt", f"probabilities/{run_name}/fold{fold_number}.csv"
