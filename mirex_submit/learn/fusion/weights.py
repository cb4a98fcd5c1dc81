"""The kernel weights and the ridge: the maximum a posteriori estimate, under the out-of-fold likelihood.

The likelihood saturates once the clips are classified, so a view that only recognizes artists gains little, even
without groups. The prior keeps the weights near their initial values unless the evidence is strong.
"""

import math
from collections import Counter

import numpy as np

from mirex_submit.datatypes.features import Floats
from mirex_submit.datatypes.targets import Targets
from mirex_submit.learn.base import TrainingData
from mirex_submit.learn.fusion.kernels import ViewKernel, compute_rbf_kernel, get_kernel_degree
from mirex_submit.learn.fusion.ridge import RidgeProblem, compute_kernel_gradient, solve_kernel_ridge
from mirex_submit.learn.fusion.sources import get_source, get_source_type
from mirex_submit.learn.objectives.multiclass import softmax

_MAX_CLIP_COUNT = 1500
_MAX_KERNEL_VALUE_COUNT = 100_000_000  # over all views; with more than 88 views, this lowers the clip count
_MAX_EVALUATION_COUNT = 10
# A source's initial weight is divided equally among its blocks.
_INITIAL_WEIGHTS = {"views": 1.0, "score": 1.0, "embedding": 1.0}
_DEFAULT_INITIAL_WEIGHT = 0.3
_INITIAL_RIDGE = 0.12
# The prior's standard deviations, in natural logarithms.
_BLOCK_SIGMA, _SOURCE_SIGMA, _RIDGE_SIGMA, _PRECISION_SIGMA = 0.7, 1.5, 0.5, 0.2
_MAX_STANDARD_SCORE = 6  # the bound on each variable


def optimize_kernel_weights(
    views: dict[str, ViewKernel], data: TrainingData, *, optimize: bool
) -> tuple[dict[str, float], float]:
    """Return weights that sum to 1, and the ridge."""
    sources = [get_source(name) for name in views]
    block_counts = Counter(sources)
    initial_weights = [
        _INITIAL_WEIGHTS.get(get_source_type(source), _DEFAULT_INITIAL_WEIGHT) / block_counts[source]
        for source in sources
    ]
    # The logarithms of the weights and the ridge are prior_mean + prior_basis @ (standard normal variables).
    prior_mean = np.log([*initial_weights, _INITIAL_RIDGE])
    prior_basis = np.zeros((len(prior_mean), len(views) + len(block_counts) + 1))
    prior_basis[:-1, : len(views)] = _BLOCK_SIGMA * np.eye(len(views))
    prior_basis[:-1, len(views) : -1] = _SOURCE_SIGMA * np.equal.outer(sources, list(block_counts))
    prior_basis[-1, -1] = _RIDGE_SIGMA
    log_params = _maximize_posterior(prior_mean, prior_basis, views, data) if optimize else prior_mean
    weights, ridge = _decode_params(log_params)
    return dict(zip(views, weights.tolist(), strict=True)), ridge


def _decode_params(log_params: Floats) -> tuple[Floats, float]:
    weights = np.maximum(softmax(log_params[None, :-1], 1)[0], 1e-12)
    return weights.astype(np.float32), float(np.exp(log_params[-1]))


def _build_sample_problem(views: dict[str, ViewKernel], data: TrainingData) -> tuple[RidgeProblem, Targets, Floats]:
    """Return the problem of a sample of the clips, the targets of its testable rows, and each view's kernel.

    A kernel is one row, which holds the values below its diagonal. The diagonal itself is 1.
    """
    max_count = min(_MAX_CLIP_COUNT, math.isqrt(2 * _MAX_KERNEL_VALUE_COUNT // len(views)))
    validation = data.validation
    if validation:
        validation_sample = data.objective.subsample_clips(validation.targets, max_count // 3, seed=data.seed)
        max_count -= len(validation_sample)
    sample = data.objective.subsample_clips(data.targets, max_count, seed=data.seed)
    problem = RidgeProblem.from_targets(data.targets.take(sample), data.groups[sample])
    targets = data.targets.take(sample[problem.is_testable])
    if validation:
        problem = problem.append_validation_rows(len(validation_sample))
        targets = validation.targets.take(validation_sample)
    is_below_diagonal = np.tri(len(problem.is_testable), k=-1, dtype=bool)

    def get_points(name: str) -> Floats:
        points = views[name].get_points(sample)
        if validation:
            return np.concatenate([points, views[name].transform(validation.features.blocks[name][validation_sample])])
        return points

    kernels = np.empty((len(views), is_below_diagonal.sum()), np.float32)
    rows = data.executor.map(
        lambda points: compute_rbf_kernel(points, points)[is_below_diagonal], map(get_points, views)
    )
    for index, row in enumerate(rows):
        kernels[index] = row
    return problem, targets, kernels


def _maximize_posterior(
    prior_mean: Floats, prior_basis: Floats, views: dict[str, ViewKernel], data: TrainingData
) -> Floats:
    from scipy.optimize import minimize

    problem, targets, kernels = _build_sample_problem(views, data)
    if not len(targets):
        return prior_mean
    tested, is_below_diagonal = problem.is_testable, np.tri(len(problem.is_testable), k=-1, dtype=bool)
    compute_loss, degree = None, get_kernel_degree(views, data.targets.target_type)

    def evaluate_posterior(variables: Floats) -> tuple[float, Floats]:
        """Return the negative log-posterior and its gradient. The last variable scales the likelihood's precision."""
        nonlocal compute_loss
        weights, ridge = _decode_params(prior_mean + prior_basis @ variables[:-1])
        kernel = np.eye(len(tested), dtype=np.float32)
        weighted_sum = weights @ kernels
        lower_power = weighted_sum ** (degree - 1)
        kernel[is_below_diagonal] = weighted_sum * lower_power
        solution = solve_kernel_ridge(kernel, ridge, problem)
        scores, score_gradient = solution.out_of_fold_scores[tested], np.zeros_like(solution.out_of_fold_scores)
        compute_loss = compute_loss or data.objective.make_loss(scores, targets)
        loss, score_gradient[tested], precision_gradient = compute_loss(scores, _PRECISION_SIGMA * variables[-1])
        kernel_gradient = compute_kernel_gradient(solution, score_gradient, problem)
        weight_gradient = degree * (kernels @ ((kernel_gradient + kernel_gradient.T)[is_below_diagonal] * lower_power))
        log_weight_gradient = weights * (weight_gradient - weights @ weight_gradient)
        log_gradient = np.append(log_weight_gradient, ridge * kernel_gradient.trace())
        gradient = np.append(log_gradient @ prior_basis, _PRECISION_SIGMA * precision_gradient)
        return float(variables @ variables / 2 + loss), gradient + variables

    origin = np.zeros(prior_basis.shape[1] + 1)
    bounds = [(-_MAX_STANDARD_SCORE, _MAX_STANDARD_SCORE)] * len(origin)
    options = {"maxfun": _MAX_EVALUATION_COUNT, "ftol": 1e-3}
    optimum = minimize(evaluate_posterior, origin, jac=True, method="L-BFGS-B", bounds=bounds, options=options).x
    return np.asarray(prior_mean + prior_basis @ optimum[:-1])
