"""Permutation importance: how much the scores deteriorate when one feature block is shuffled between clips."""

from dataclasses import replace

import numpy as np

from mirex_submit.datatypes.features import FeatureBlocks
from mirex_submit.datatypes.targets import Targets
from mirex_submit.learn.base import OBJECTIVES
from mirex_submit.learn.predictor import CalibratedPredictor

_MIN_SAMPLE_COUNT, _MAX_SAMPLE_COUNT = 40, 256  # between these, an eighth of the test clips are sampled
_MAX_ROW_COUNT = 4096  # over all permuted copies; this limits the sample when there are many blocks


def compute_permutation_importance(
    predictor: CalibratedPredictor, features: FeatureBlocks, targets: Targets, *, seed: int
) -> tuple[dict[str, float], int]:
    """Return each block's fraction of the total drop in the objective's margin, and the number of clips sampled.

    The margin is in uncalibrated scores, since saturated probabilities would not change at all. Clips of classes that
    were not trained are ignored. A single block has no importance.
    """
    block_names, known_indices = list(features.blocks), np.arange(len(targets))
    if targets.target_type == "multiclass":
        class_indices = {name: index for index, name in enumerate(predictor.trained_output_names)}
        labels = np.array([class_indices.get(name, -1) for name in targets.output_names])[targets.values]
        targets, known_indices = replace(targets, values=labels), np.flatnonzero(labels >= 0)
    sample_count = max(_MIN_SAMPLE_COUNT, min(_MAX_SAMPLE_COUNT, len(known_indices) // 8))
    sample_count = min(sample_count, len(known_indices), _MAX_ROW_COUNT // (len(block_names) + 1))
    if len(block_names) < 2 or sample_count < 2:
        return {}, 0
    sample_indices = np.random.default_rng(seed).permutation(known_indices)[:sample_count]
    # One copy of the sample per block, and a last one unchanged: a single call is much faster than one per block.
    copies = features.take(np.tile(sample_indices, len(block_names) + 1))
    for index, name in enumerate(block_names):
        rows = slice(index * sample_count, (index + 1) * sample_count)
        copies.blocks[name][rows] = features.blocks[name][np.roll(sample_indices, 1)]
    scores = predictor.predictor.decision_function(copies).reshape(len(block_names) + 1, sample_count, -1)
    margins = OBJECTIVES[targets.target_type].compute_margin(scores, targets.take(sample_indices))
    drops = np.maximum(margins[-1] - margins[:-1], 0)
    return dict(zip(block_names, (drops / (drops.sum() or 1)).tolist(), strict=True)), sample_count
