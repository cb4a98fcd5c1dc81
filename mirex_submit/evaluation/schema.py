"""The results of an evaluation. Field names are the format of results.json. Does not import numpy.

Accuracies are fractions. An undefined value is NaN, and null in results.json. A case is one test clip in one repeat.
An output is a class, a tag or a numeric target.
"""

from dataclasses import dataclass, field
from typing import Any

from mirex_submit.datatypes.clips import TargetType

FORMAT_VERSION = 1  # incremented when a field is removed or changes its meaning
SIGNIFICANCE_LEVEL = 0.05  # of every test; confidence intervals cover 1 minus this
MAX_FEATURED_COUNT = 16


@dataclass(frozen=True)
class ConfidenceInterval:
    value: float
    low: float
    high: float


@dataclass(frozen=True)
class FoldMetrics:
    clips: int
    accuracy: float | None  # these four repeat `metrics`, and are None unless the target type is multiclass
    class_normalised: float | None
    macro_f1: float | None
    hierarchical: float | None
    chosen: dict[str, Any]  # the selected hyperparameters
    metrics: dict[str, float]
    outputs: dict[str, dict[str, float]]  # by output name, then metric name
    intervals: dict[str, ConfidenceInterval]  # of `metrics`, for each of several given splits


@dataclass(frozen=True)
class ClassMetrics:
    accuracy: float  # recall
    precision: float
    f1: float
    unanswered: int  # cases without a prediction


@dataclass(frozen=True)
class CalibrationBin:
    cases: int
    confidence: float
    accuracy: float


@dataclass(frozen=True)
class Calibration:
    error: float  # expected calibration error: the mean of |confidence - accuracy| over bins, weighted by cases
    bins: list[CalibrationBin]
    shares_kept: list[float]  # fractions of the cases, taken in order of decreasing confidence
    accuracy_when_kept: list[float]


@dataclass(frozen=True)
class EnsembleMemberResult:
    """One member of a voting ensemble, averaged over folds."""

    name: str
    window: int
    errors: float  # in the inner cross-validation
    authority: float  # vote weight
    accuracy: float  # on the test clips


@dataclass(frozen=True)
class LearningCurvePoint:
    train_fraction: float
    train_clip_count: float  # the mean over folds
    metrics: dict[str, ConfidenceInterval]


@dataclass(frozen=True)
class SystemResults:
    accuracy: ConfidenceInterval | None  # these four repeat `metrics`, as in `FoldMetrics`
    class_normalised: ConfidenceInterval | None
    macro_f1: ConfidenceInterval | None
    hierarchical: ConfidenceInterval | None
    metrics: dict[str, ConfidenceInterval]  # pooled over folds and repeats
    fold_means: dict[str, float]
    deviation: dict[str, float]  # the standard deviation over folds; empty with one fold
    target_fold_means: dict[str, dict[str, float]] = field(repr=False)  # regression: by target, then metric name
    target_deviation: dict[str, dict[str, float]] = field(repr=False)
    cases: int
    answered: int  # cases with a prediction
    series: str  # the system's name without its window
    window: int | None
    description: str
    outputs: dict[str, dict[str, ConfidenceInterval]] = field(repr=False)  # by output name, then metric name
    folds: list[FoldMetrics] = field(repr=False)
    labels: dict[str, ClassMetrics] = field(repr=False)  # multiclass
    confusion: dict[str, dict[str, int]] = field(repr=False)  # multiclass: cases by true class, then predicted class
    calibration: Calibration | None = field(repr=False)
    importance: dict[str, float] = field(repr=False)  # by feature block, descending
    importance_cases: int = field(repr=False)
    members: list[EnsembleMemberResult] = field(repr=False)
    learning_curve: list[LearningCurvePoint] = field(repr=False)


@dataclass(frozen=True)
class FriedmanResult:
    blocks: int  # the number of folds or outputs on which the systems are ranked
    statistic: float
    p: float
    mean_ranks: dict[str, float]  # 1 is the best
    critical_difference: float  # Tukey-Kramer's, between two mean ranks
    behind: list[str]  # the systems that differ from the best mean rank; empty unless `p` is significant


@dataclass(frozen=True)
class ErrorOverlap:
    systems: list[str]
    shared: list[list[float]]  # the Jaccard index of the misclassified clips of each pair of systems
    all_wrong: int
    all_right: int


@dataclass(frozen=True)
class LabelErrorCandidate:
    path: str
    label: str
    predicted: str
    confidence: float  # the mean over systems of `Disagreements.strengths`, with 0 for a system that agrees
    agreement: float  # the fraction of systems that disagree with the annotation in this way
    group: str | None
    output: str | None  # the tag or numeric target


@dataclass(frozen=True)
class PropertyBaseline:
    """The scores of models that see only file properties, such as duration and sample rate."""

    metric: str
    chance: float  # the score of a constant prediction
    scores: dict[str, ConfidenceInterval]  # by property, and "all" for the properties together; descending
    p_values: dict[str, float]  # one-sided against `chance`, Holm-corrected
    above_chance: list[str]  # the keys of `scores` that are significant


@dataclass(frozen=True)
class EvaluationProtocol:
    title: str
    method: str  # such as "3-fold cross-validation"
    filter: str  # how related clips were kept in one fold
    seed: int
    notes: list[str] = field(default_factory=list)  # warnings
    leaks: list[dict[str, dict[str, str]]] = field(default_factory=list)  # for each given split
    copies: list[tuple[str, str]] = field(default_factory=list)  # pairs of paths that connect each set of duplicates
    dataset: str = ""
    has_given_splits: bool = False


@dataclass(frozen=True)
class Timing:
    """Wall-clock seconds."""

    features: float | None
    systems: dict[str, tuple[float, float]]  # to train and to predict, summed over folds


@dataclass(frozen=True, repr=False)
class EvaluationData:
    protocol: EvaluationProtocol
    target_type: TargetType
    primary_metric: str
    clips: int  # the number of test clips
    groups: int
    labels: dict[str, int]  # the number of test clips with each class, tag or target
    chance: float  # the primary metric of a constant prediction
    systems: dict[str, SystemResults]  # in descending order of the primary metric
    featured: list[str]  # the systems reported in detail: all, or of many runs the best window of each system
    p_values: dict[str, list[list[float]]]  # by metric, for each pair of `systems`; Holm-corrected
    friedman: dict[str, FriedmanResult]  # "labels" and "folds", if there are at least two of them
    overlap: ErrorOverlap | None
    suspects: list[LabelErrorCandidate]
    property_baseline: PropertyBaseline | None
    unreadable: dict[str, str]  # the cause by path
    offline: list[str]  # paths whose features came from the cache because the files were inaccessible
    block_descriptions: dict[str, str]
    provenance: dict[str, Any]
    timing: Timing  # not in results.json, which is deterministic
    scatter_points: dict[str, list[tuple[float, float]]]  # not in results.json: (true, predicted) by numeric target

    @property
    def is_trained(self) -> bool:
        """Whether the predictions come from `evaluate`, and not from files."""
        return bool(self.timing.systems)

    @property
    def featured_systems(self) -> dict[str, SystemResults]:
        return {name: self.systems[name] for name in self.featured}

    def get_p_value(self, first_system: str, second_system: str, metric: str | None = None) -> float:
        """Return the corrected p-value of the difference in `metric`, by default the primary metric."""
        names = list(self.systems)
        return self.p_values[metric or self.primary_metric][names.index(first_system)][names.index(second_system)]
