"""The table of systems. This module does not import numpy: a system's code is loaded when it is used."""

from collections.abc import Callable, Mapping
from pkgutil import resolve_name
from typing import Any, NamedTuple

from mirex_submit.datatypes.added_views import ADDED_VIEW_SETS
from mirex_submit.datatypes.clips import MediaType, TargetType
from mirex_submit.datatypes.midi_feature_sets import SCORE_FEATURE_SET, WORD_LENGTHS, WindowedFeatureSet
from mirex_submit.errors import UsageError

DEFAULT_SYSTEM = "fusion"
DEFAULT_WINDOW = 60
DEFAULT_WORD_LENGTH = 2
ENSEMBLE_WINDOW_LENGTHS = (30, 60, 90)

_PACKAGE = "mirex_submit.learn"


class SystemSpec(NamedTuple):
    description: str  # one line, for the report
    trainer: str  # "module:function", relative to this package
    feature_sets: Mapping[MediaType, tuple[str, ...]]  # with the default `window` and `word_length`
    record_classes: Mapping[str, str]  # "module:Class" by record name, for the system's part of a model file
    parameters: tuple[str, ...] = ()  # which of "window" and "word_length" it takes
    target_types: tuple[TargetType, ...] = ("multiclass",)
    max_clip_count: int | None = None  # with more training clips, it is trained as a partition ensemble
    is_windowed: bool = False  # it classifies windows of a melody, so it cannot use features of whole clips

    def load_trainer(self) -> Callable[..., Any]:
        trainer: Callable[..., Any] = resolve_name(f"{_PACKAGE}.{self.trainer}")
        return trainer

    def get_feature_sets(
        self, media_type: MediaType, *, window: int | None = None, word_length: int | None = None
    ) -> tuple[str, ...]:
        """Return the feature sets that the system reads. None selects a parameter's default."""
        if not self.parameters:
            return self.feature_sets[media_type]
        word_length = (word_length or DEFAULT_WORD_LENGTH) if "word_length" in self.parameters else None
        return (WindowedFeatureSet(window or DEFAULT_WINDOW, word_length).name,)


_ALL_TARGET_TYPES: tuple[TargetType, ...] = ("multiclass", "multilabel", "regression")

_SVM = SystemSpec(
    "An RBF SVM on the Table 1 descriptors, with fixed parameters (SVM1 of Wack et al.).",
    "svm:train_svm",
    {"audio": ("table1",)},
    {
        "svm": "svm:SvmPredictor",
        "svm.machine": "libsvm:SvmSolution",
        "svm.multi_output": "libsvm:MultiOutputSvmSolution",
    },
    target_types=_ALL_TARGET_TYPES,
    max_clip_count=8000,
)
_SIMCA = SystemSpec(
    "One PCA model per class on the Table 1 descriptors, with fixed parameters (SIM1 of Wack et al.).",
    "simca:train_simca",
    {"audio": ("table1",)},
    {"simca": "simca:SimcaPredictor", "simca.class": "simca:ClassPca"},
)
_RCA = SystemSpec(
    "Nearest neighbours by a learned distance and the KL divergence of MFCCs (RCA1 of Wack et al.).",
    "rca:train_rca",
    {"audio": ("table1", "gaussian")},
    {"rca": "rca:RcaPredictor"},
)
_SHALLOW = SystemSpec(
    "The nearest neighbour on shallow descriptors of melody windows (Pérez-Sancho et al.).",
    "windowed.shallow:train_nearest_neighbor",
    {"midi": (WindowedFeatureSet(DEFAULT_WINDOW).name,)},
    {
        "midi.shallow": "windowed.shallow:ShallowPredictor",
        "midi.gaussians": "windowed.qda:QdaModel",
        "midi.nearest": "windowed.nearest_neighbor:NearestNeighborModel",
        "midi.perceptron": "windowed.mlp:MlpModel",
        "midi.quadratic": "windowed.polynomial_svm:PolynomialSvm",
    },
    parameters=("window",),
    is_windowed=True,
)
_NAIVE_BAYES = SystemSpec(
    "Bernoulli naive Bayes on the n-grams of melody windows (Pérez-Sancho et al.).",
    "windowed.naive_bayes:train_bernoulli",
    {"midi": (WindowedFeatureSet(DEFAULT_WINDOW, DEFAULT_WORD_LENGTH).name,)},
    {"midi.words": "windowed.naive_bayes:NaiveBayesPredictor"},
    parameters=("window", "word_length"),
    is_windowed=True,
)
_VOTE = SystemSpec(
    "A vote of 24 window classifiers, weighted linearly (V1 of Pérez-Sancho et al.).",
    "windowed.weighted_ensemble:train_linear_vote",
    {
        "midi": tuple(
            WindowedFeatureSet(window_length, word_length).name
            for window_length in ENSEMBLE_WINDOW_LENGTHS
            for word_length in (None, *WORD_LENGTHS)
        )
    },
    {"midi.vote": "windowed.weighted_ensemble:WeightedVotingEnsemble"},
    is_windowed=True,
)

SYSTEMS = {
    "svm": _SVM,
    "svm-grid": _SVM._replace(
        description="An RBF SVM on the Table 1 descriptors, with a grid search (SVM2 of Wack et al.).",
        trainer="svm:train_svm_grid",
    ),
    "simca": _SIMCA,
    "simca-grid": _SIMCA._replace(
        description="One PCA model per class on the Table 1 descriptors, with a grid search (SIM2 of Wack et al.).",
        trainer="simca:train_simca_grid",
    ),
    "rca": _RCA,
    "rca-grid": _RCA._replace(
        description="Nearest neighbours as in rca, with a grid search (RCA2 of Wack et al.).",
        trainer="rca:train_rca_grid",
    ),
    "midi-nn": _SHALLOW,
    "midi-bayes": _SHALLOW._replace(
        description="One Gaussian per class on shallow descriptors of melody windows (Pérez-Sancho et al.).",
        trainer="windowed.shallow:train_bayes",
    ),
    "midi-mlp": _SHALLOW._replace(
        description="A multilayer perceptron on shallow descriptors of melody windows (Pérez-Sancho et al.).",
        trainer="windowed.shallow:train_mlp",
    ),
    "midi-svm": _SHALLOW._replace(
        description="A quadratic-kernel SVM on shallow descriptors of melody windows (Pérez-Sancho et al.).",
        trainer="windowed.shallow:train_svm",
    ),
    "midi-bernoulli": _NAIVE_BAYES,
    "midi-multinomial": _NAIVE_BAYES._replace(
        description="Multinomial naive Bayes on the n-grams of melody windows (Pérez-Sancho et al.).",
        trainer="windowed.naive_bayes:train_multinomial",
    ),
    "midi-vote": _VOTE,
    "midi-vote-quadratic": _VOTE._replace(
        description="A vote of 24 window classifiers, weighted quadratically (V2 of Pérez-Sancho et al.).",
        trainer="windowed.weighted_ensemble:train_quadratic_vote",
    ),
    "fusion": SystemSpec(
        "Kernel ridge regression on one kernel per feature block, with learned kernel weights.",
        "fusion.model:train_fusion",
        {"audio": ("views2", *ADDED_VIEW_SETS), "midi": (SCORE_FEATURE_SET,)},
        {
            "fusion": "fusion.model:FusionPredictor",
            "fusion.view": "fusion.kernels:ViewKernel",
            "fusion.local": "fusion.local:LocalFusionPredictor",
            "fusion.linear": "fusion.linear_term:LinearTerm",
            "fusion.tree": "fusion.partition_tree:PartitionTree",
        },
        target_types=_ALL_TARGET_TYPES,
    ),
}

_SHARED_RECORD_CLASSES = {
    "classifier": "predictor:CalibratedPredictor",
    "calibrator.softmax": "objectives.multiclass:SoftmaxCalibrator",
    "calibrator.tags": "objectives.multilabel:TagCalibrator",
    "calibrator.regression": "objectives.regression:RegressionCalibrator",
    "novelty": "novelty:NeighborIndex",
    "novelty.projection": "novelty:ProjectedDistanceModel",
    "novelty.range": "range_detector:RangeDetector",
    "atlas": "novelty:PcaNeighborIndex",
    "committee": "partition_ensemble:PartitionEnsemble",
    "standardiser": "preprocessing:StandardScaler",
    "gaussianiser": "preprocessing:QuantileScaler",
}
RECORD_CLASSES = {
    name: f"{_PACKAGE}.{location}"
    for table in (_SHARED_RECORD_CLASSES, *(system.record_classes for system in SYSTEMS.values()))
    for name, location in table.items()
}


def get_system(name: str) -> SystemSpec:
    if name not in SYSTEMS:
        raise UsageError(f"unknown system '{name}'. Choose from: {', '.join(SYSTEMS)}.")
    return SYSTEMS[name]
