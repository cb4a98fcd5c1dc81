"""The interface of an objective. Scores are (clip_count, output_count) outputs of `decision_function`."""

from collections.abc import Callable
from typing import Protocol

from mirex_submit.datatypes.features import Bools, Floats, Ints
from mirex_submit.datatypes.predictions import PredictionMatrix
from mirex_submit.datatypes.targets import Targets

# (scores, log of a factor on the likelihood's precision) -> (value, gradient in the scores, derivative in that log)
Loss = Callable[[Floats, float], tuple[float, Floats, float]]


class Calibrator(Protocol):
    def predict(self, scores: Floats) -> PredictionMatrix:
        """Convert scores to decisions, with probabilities or intervals."""


class Objective(Protocol):
    def normalize_targets(self, targets: Targets, train_targets: Targets) -> Targets:
        """Return `targets` on the scale on which systems are trained. Only `fit_calibrator` takes the original one."""

    def encode_targets(self, targets: Targets) -> Floats:
        """Return the (clip_count, output_count) float32 values that a least-squares learner fits."""

    def find_testable_clips(self, targets: Targets, groups: Ints) -> Bools:
        """Return, for each clip, whether a fit without its group can predict its target."""

    def subsample_clips(self, targets: Targets, max_count: int, *, seed: int) -> Ints:
        """Return the sorted indices of at most `max_count` clips, in which rare classes and tags remain."""

    def compute_quality(self, scores: Floats, targets: Targets) -> Floats:
        """Return what a grid search maximizes, for (..., clip_count, output_count) scores."""

    def compute_margin(self, scores: Floats, targets: Targets) -> Floats:
        """Return how strongly (..., clip_count, output_count) scores agree with `targets`, linearly in the scores."""

    def make_loss(self, initial_scores: Floats, targets: Targets) -> Loss:
        """Return the negative log-likelihood of `targets`, with its precision fitted to `initial_scores`."""

    def fit_calibrator(self, scores: Floats, targets: Targets, train_targets: Targets) -> Calibrator:
        """Fit to finite scores from models that were not trained on their clips."""
