"""Training and prediction with the fused kernel."""

from dataclasses import dataclass, replace

import numpy as np

from mirex_submit.datatypes.features import FeatureBlocks, Floats
from mirex_submit.datatypes.serializable import serializable
from mirex_submit.learn.base import FitResult, TrainingData
from mirex_submit.learn.distances import map_chunks
from mirex_submit.learn.fusion.kernels import (
    ViewKernel,
    compute_fused_kernel,
    compute_gram_matrix,
    convert_kernel_to_distances,
    get_kernel_degree,
    get_train_points,
    transform_blocks,
)
from mirex_submit.learn.fusion.local import LocalFusionPredictor, fit_local_fusion
from mirex_submit.learn.fusion.ridge import RidgeProblem, solve_kernel_ridge
from mirex_submit.learn.fusion.stacking import fit_output_mixing
from mirex_submit.learn.fusion.weights import optimize_kernel_weights

MAX_EXACT_CLIP_COUNT = 8000


@serializable("fusion")
@dataclass(frozen=True)
class FusionPredictor:
    views: dict[str, ViewKernel]  # by block name
    weights: dict[str, float]
    coefficients: Floats  # (training_clip_count, output_count)
    offsets: Floats  # (output_count,)
    degree: int = 1

    def decision_function(self, features: FeatureBlocks) -> Floats:
        column_count = sum(view.points.shape[1] for view in self.views.values())
        return map_chunks(
            lambda chunk: self._compute_kernel(features.take(chunk)) @ self.coefficients + self.offsets,
            len(features),
            column_count=max(column_count, len(self.coefficients)),
        )

    def compute_distances(self, features: FeatureBlocks) -> Floats:
        return convert_kernel_to_distances(self._compute_kernel(features))

    def mix_outputs(self, mixing: Floats) -> "FusionPredictor":
        return replace(self, coefficients=self.coefficients @ mixing)

    def _compute_kernel(self, features: FeatureBlocks) -> Floats:
        return compute_fused_kernel(
            transform_blocks(self.views, features), get_train_points(self.views), self.weights, self.degree
        )


def train_fusion(data: TrainingData, *, optimize_weights: bool = True) -> FitResult:
    """Train on all dense blocks. Without `optimize_weights`, the weights and the ridge keep their initial values."""
    blocks, is_exact = data.features.blocks, len(data.targets) <= MAX_EXACT_CLIP_COUNT

    def fit_view(name: str) -> ViewKernel:
        view = ViewKernel.fit(name, blocks[name], data.targets.target_type)
        return view if is_exact else view.quantize()

    views = dict(zip(blocks, data.executor.map(fit_view, blocks), strict=True))
    weights, ridge = optimize_kernel_weights(views, data, optimize=optimize_weights)
    problem = RidgeProblem.from_targets(data.targets, data.groups)
    predictor: FusionPredictor | LocalFusionPredictor
    warnings: tuple[str, ...] = ()
    if is_exact:
        degree = get_kernel_degree(views, data.targets.target_type)
        kernel = compute_gram_matrix(get_train_points(views), weights, degree, data.executor)
        solution = solve_kernel_ridge(kernel, ridge, problem)
        predictor = FusionPredictor(views, weights, solution.coefficients, problem.offsets, degree)
        scores = solution.out_of_fold_scores
    else:
        predictor, scores = fit_local_fusion(views, weights, ridge, problem, data)
        warnings = (
            f"its {len(data.targets)} training clips were divided into {len(predictor.leaves)} neighbourhoods, "
            "between which the kernel is approximated",
        )
    if data.targets.target_type != "multiclass":
        mixing, mixed_scores = fit_output_mixing(scores - problem.offsets, problem.centered_targets)
        predictor, scores = predictor.mix_outputs(mixing), mixed_scores + problem.offsets
    names_by_weight = sorted(weights, key=weights.__getitem__, reverse=True)
    best_params = {"ridge": round(ridge, 3), "weights": {name: round(weights[name], 3) for name in names_by_weight}}
    return FitResult(predictor, np.where(problem.is_testable[:, None], scores, np.nan), best_params, warnings)
