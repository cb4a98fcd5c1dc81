"""libsvm on precomputed kernels. Its solutions are stored as arrays, so that prediction needs only numpy."""

import threading
import warnings
from contextlib import ExitStack
from dataclasses import dataclass

import numpy as np

from mirex_submit.datatypes.features import Floats, Ints
from mirex_submit.datatypes.serializable import serializable
from mirex_submit.datatypes.targets import Targets
from mirex_submit.learn.grid_search import expand_to_all_classes

_EPSILON = 0.1  # of an ε-SVR, in standard deviations of the target
_WARNING_FILTER_LOCK = threading.Lock()  # warnings.catch_warnings is not thread-safe


@serializable("svm.machine", class_count="classes", present_classes="present", support_indices="support")
@dataclass(frozen=True)
class SvmSolution:
    """A one-against-one classifier, in libsvm's layout."""

    class_count: int
    present_classes: Ints  # the classes that had training clips
    support_indices: Ints  # (support_count,) indices of training clips, sorted by class
    support_counts: Ints  # per present class
    coefficients: Floats  # (len(present_classes) − 1, support_count)
    intercepts: Floats  # one per pair of classes

    def decision_function(self, kernel: Floats) -> Floats:
        """Return each class's minimum margin against another class, from the (clip_count, support_count) kernel.

        A class that wins all its pairs has the highest score, as in libsvm's vote. Unlike votes, margins can be
        calibrated.
        """
        present_count = len(self.present_classes)
        offsets = np.concatenate([[0], np.cumsum(self.support_counts)])
        min_margins = np.full((len(kernel), present_count), np.inf if present_count > 1 else 0.0)
        class_slices = (slice(offsets[index], offsets[index + 1]) for index in range(present_count))
        sums = np.stack([kernel[:, support] @ self.coefficients[:, support].T for support in class_slices], axis=1)
        pair_index = 0
        for first in range(present_count - 1):
            pair_count = present_count - 1 - first
            intercepts = self.intercepts[pair_index : pair_index + pair_count]
            margins = sums[:, first, first:] + sums[:, first + 1 :, first] + intercepts
            min_margins[:, first] = np.minimum(min_margins[:, first], margins.min(axis=1))
            min_margins[:, first + 1 :] = np.minimum(min_margins[:, first + 1 :], -margins)
            pair_index += pair_count
        return expand_to_all_classes(min_margins, self.present_classes, self.class_count)


@serializable("svm.multi_output")
@dataclass(frozen=True)
class MultiOutputSvmSolution:
    """One binary classifier per tag, or one regressor per numeric target."""

    support_indices: Ints  # (support_count,) training clips that support any output
    coefficients: Floats  # (support_count, output_count)
    intercepts: Floats  # (output_count,)

    def decision_function(self, kernel: Floats) -> Floats:
        return kernel @ self.coefficients + self.intercepts


def fit_svm(kernel: Floats, targets: Targets, *, cost: float) -> SvmSolution | MultiOutputSvmSolution:
    """Fit to a (clip_count, clip_count) float64 kernel."""
    from sklearn import config_context
    from sklearn.svm import SVC, SVR

    if targets.target_type == "multiclass":
        return fit_multiclass_svm(kernel, targets.values, targets.output_count, cost=cost)
    if targets.target_type == "multilabel":
        estimator, values = SVC(C=cost, kernel="precomputed", random_state=0), np.where(targets.values, 1, -1)
    else:
        estimator, values = SVR(C=cost, kernel="precomputed", epsilon=_EPSILON), targets.values
    coefficients, intercepts = np.zeros(values.shape), values[0].astype(float)  # the solution for a constant output
    with config_context(assume_finite=True, skip_parameter_validation=True):
        for index in np.flatnonzero(np.ptp(values, axis=0)):
            estimator.fit(kernel, values[:, index])
            coefficients[estimator.support_, index], intercepts[index] = (
                estimator.dual_coef_[0],
                estimator.intercept_[0],
            )
    support_indices = np.flatnonzero(coefficients.any(axis=1))
    return MultiOutputSvmSolution(support_indices, coefficients[support_indices], intercepts)


def fit_multiclass_svm(kernel: Floats, labels: Ints, class_count: int, *, cost: float) -> SvmSolution:
    """Fit a C-SVC to a (clip_count, clip_count) float64 kernel."""
    from sklearn import config_context
    from sklearn.svm import SVC

    present = np.unique(labels)
    if len(present) == 1:
        return SvmSolution(class_count, present, np.zeros(1, int), np.ones(1, int), np.empty((0, 1)), np.empty(0))
    with config_context(assume_finite=True, skip_parameter_validation=True), ExitStack() as stack:
        if 2 * len(present) > len(labels):  # scikit-learn would warn that the labels may be regression targets
            stack.enter_context(_WARNING_FILTER_LOCK)
            stack.enter_context(warnings.catch_warnings(action="ignore", category=UserWarning))
        svc = SVC(C=cost, kernel="precomputed", random_state=0).fit(kernel, labels)
    sign = -1 if len(present) == 2 else 1  # scikit-learn negates a two-class solution
    return SvmSolution(class_count, present, svc.support_, svc.n_support_, sign * svc.dual_coef_, sign * svc.intercept_)
