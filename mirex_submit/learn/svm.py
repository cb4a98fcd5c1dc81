"""SVM1 and SVM2 of Wack et al.: libsvm's RBF C-SVC on quantile-normalized descriptors.

Tags get one C-SVC each, and numeric targets one ε-SVR each, all with the same C and gamma.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from mirex_submit.datatypes.features import FeatureBlocks, Floats
from mirex_submit.datatypes.serializable import serializable
from mirex_submit.datatypes.splits import Split
from mirex_submit.datatypes.targets import Targets
from mirex_submit.learn.base import FitResult, TrainingData
from mirex_submit.learn.distances import compute_squared_distances, map_chunks
from mirex_submit.learn.grid_search import INNER_FOLD_COUNT, Grid, search_grid
from mirex_submit.learn.libsvm import MultiOutputSvmSolution, SvmSolution, fit_svm
from mirex_submit.learn.preprocessing import QuantileScaler
from mirex_submit.learn.sampling import subsample_indices

DEFAULT_COST = 2.0
COSTS = tuple(2.0**power for power in range(-5, 16, 2))
GAMMAS = tuple(2.0**power for power in range(-15, 4, 2))
# With one SVM per output, the grid covers only the region around the defaults. An ε-SVR is also very slow at a high C.
MULTI_OUTPUT_COSTS = (0.125, 0.5, 2.0, 8.0)
MULTI_OUTPUT_GAMMA_FACTORS = (1 / 16, 1 / 4, 1.0, 4.0)
MAX_INNER_TRAIN_COUNT = 2400
_MIN_EXPONENT = -60.0  # smaller kernel values are negligible, and subnormal floats are slow


@serializable("svm", support_vectors="vectors", solution="machine")
@dataclass(frozen=True)
class SvmPredictor:
    scaler: QuantileScaler
    gamma: float
    support_vectors: Floats  # (support_count, column_count)
    solution: SvmSolution | MultiOutputSvmSolution

    def decision_function(self, features: FeatureBlocks) -> Floats:
        rows = self.scaler.transform(features.to_matrix())

        def score_chunk(chunk: slice) -> Floats:
            distances = compute_squared_distances(rows[chunk], self.support_vectors)
            return self.solution.decision_function(_compute_rbf_kernel(distances, self.gamma))

        return map_chunks(
            score_chunk, len(rows), column_count=len(self.support_vectors) + len(self.solution.intercepts) * 2
        )


def train_svm(data: TrainingData, *, cost: float = DEFAULT_COST, gamma: float | None = None) -> FitResult:
    """Train without a search. By default, `gamma` is 0.5 over the number of descriptors."""
    return train_svm_grid(data, costs=(cost,), gammas=() if gamma is None else (gamma,))


def train_svm_grid(
    data: TrainingData, *, costs: Sequence[float] | None = None, gammas: Sequence[float] | None = None
) -> FitResult:
    """Search for C and gamma on one matrix of distances, then train on all clips. Empty `gammas` mean the default."""
    matrix = data.features.to_matrix()
    scaler = QuantileScaler.fit(matrix)
    rows = data.append_validation_rows(
        scaler.transform(matrix), lambda features: scaler.transform(features.to_matrix())
    )
    distances = compute_squared_distances(rows, rows)
    default_gamma, is_multiclass = 0.5 / rows.shape[1], data.targets.target_type == "multiclass"
    if gammas is None:
        gammas = GAMMAS if is_multiclass else [default_gamma * factor for factor in MULTI_OUTPUT_GAMMA_FACTORS]
    grid = sorted(gammas) or [default_gamma], sorted(costs or (COSTS if is_multiclass else MULTI_OUTPUT_COSTS))

    score_split, splits = (
        partial(_score_split, distances, data.targets, data.seed),
        data.make_inner_splits(INNER_FOLD_COUNT),
    )
    (gamma, cost), out_of_fold_scores, warnings = search_grid(
        data, grid, score_split, splits, parallelize_first_axis=True
    )
    if max(len(split.train_indices) for split in splits) > MAX_INNER_TRAIN_COUNT:
        warnings += (f"each inner fold was trained on a random {MAX_INNER_TRAIN_COUNT} of the {len(matrix)} clips",)

    kernel = _compute_rbf_kernel(distances[: len(matrix), : len(matrix)], gamma)
    solution = fit_svm(kernel, data.targets, cost=cost)
    predictor = SvmPredictor(scaler, gamma, rows[solution.support_indices], solution)
    refit = partial(train_svm, cost=cost, gamma=gamma)
    return FitResult(predictor, out_of_fold_scores, {"C": cost, "gamma": gamma}, warnings, refit)


def _score_split(distances: Floats, targets: Targets, seed: int, grid: Grid, split: Split) -> Floats:
    """Return (1, len(costs), test_count, output_count) scores, for a grid of one gamma and of ascending costs."""
    [gamma], costs = grid
    train = subsample_indices(split.train_indices, MAX_INNER_TRAIN_COUNT, seed=seed)
    if targets.target_type == "multiclass":  # with the clips sorted by class, libsvm reads the kernel contiguously
        train = train[np.argsort(targets.values[train], kind="stable")]
    train_distances = distances.take(train, axis=1)
    kernel = _compute_rbf_kernel(train_distances[train], gamma)
    test_kernel = _compute_rbf_kernel(train_distances[split.test_indices], gamma)
    scores, is_bounded = [], True
    for cost in costs:
        if is_bounded:  # once no coefficient reaches the cost, a higher cost gives the same solution
            solution = fit_svm(kernel, targets.take(train), cost=cost)
            is_bounded = bool((np.abs(solution.coefficients) >= cost).any())
        scores.append(solution.decision_function(test_kernel[:, solution.support_indices]))
    return np.array([scores], np.float32)


def _compute_rbf_kernel(squared_distances: Floats, gamma: float) -> Floats:
    exponents = np.multiply(squared_distances, -gamma, dtype=np.float64)
    return np.exp(np.maximum(exponents, _MIN_EXPONENT, out=exponents), out=exponents)
