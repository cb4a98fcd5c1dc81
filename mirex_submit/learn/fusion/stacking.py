"""A linear map from all outputs' scores to each output, fitted to out-of-fold scores.

It undoes the ridge's shrinkage, which biases numeric estimates toward the mean, and lets correlated outputs inform
each other: a rare tag gains from a frequent one that accompanies it.
"""

import numpy as np

from mirex_submit.datatypes.features import Floats
from mirex_submit.learn.objectives.multi_output import standardize_columns

_GAIN_PRIOR_WEIGHT = 5  # pulls the common gain toward 1, in squared standard scores
_MIN_GAIN = 0.1
_MIXING_RIDGE = 200  # pulls the map toward that gain alone


def fit_output_mixing(scores: Floats, targets: Floats) -> tuple[Floats, Floats]:
    """Fit to centered (clip_count, output_count) arrays. Return the square map, and the leave-one-out mixed scores."""
    scales = standardize_columns(targets)[2]
    inputs, outputs = scores / scales, targets / scales
    gain = (np.vdot(inputs, outputs) + _GAIN_PRIOR_WEIGHT) / (np.vdot(inputs, inputs) + _GAIN_PRIOR_WEIGHT)
    gain = max(gain, _MIN_GAIN)
    inputs, identity = gain * inputs, np.eye(len(scales))
    projection = np.linalg.solve(inputs.T @ inputs + _MIXING_RIDGE * identity, inputs.T)
    mixing = identity + projection @ (outputs - inputs)
    leverages = np.einsum("ij,ji->i", inputs, projection)[:, None]
    mixed_scores = outputs - (outputs - inputs @ mixing) / (1 - leverages)
    return (gain * mixing * scales / scales[:, None]).astype(np.float32), mixed_scores * scales
