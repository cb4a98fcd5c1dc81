"""The multilayer perceptron of the paper's Table 2: sigmoid units, squared error, and one update per window."""

from dataclasses import dataclass

import numpy as np

from mirex_submit.datatypes.features import Floats, Ints
from mirex_submit.datatypes.serializable import serializable

LEARNING_RATE = 0.25
MOMENTUM = 0.12
MAX_EPOCH_COUNT = 500
MAX_UPDATE_COUNT = 500_000  # training ends with the epoch that exceeds this

_MAX_INITIAL_WEIGHT = 0.05


def compute_epoch_count(window_count: int) -> int:
    return min(MAX_EPOCH_COUNT, -(-MAX_UPDATE_COUNT // window_count))


@serializable("midi.perceptron", hidden_weights="hidden", output_weights="output")
@dataclass(frozen=True)
class MlpModel:
    hidden_weights: Floats  # (unit_count, column_count + 1), with the bias last
    output_weights: Floats  # (class_count, unit_count + 1)

    @classmethod
    def fit(cls, rows: Floats, labels: Ints, seed: int) -> "MlpModel":
        """Fit to rows scaled to [0, 1]."""
        from mirex_submit.learn.windowed.mlp_training import run_epoch

        rng = np.random.default_rng(seed)
        class_count = int(labels.max()) + 1
        unit_count = (rows.shape[1] + class_count) // 2
        hidden_weights = rng.uniform(-_MAX_INITIAL_WEIGHT, _MAX_INITIAL_WEIGHT, (unit_count, rows.shape[1] + 1))
        output_weights = rng.uniform(-_MAX_INITIAL_WEIGHT, _MAX_INITIAL_WEIGHT, (class_count, unit_count + 1))
        # Start at the uniform prior. Otherwise many classes saturate the hidden units.
        output_weights[:, -1] -= np.log(max(class_count - 1, 1))
        state = (hidden_weights, output_weights, np.zeros_like(hidden_weights), np.zeros_like(output_weights))
        inputs, labels = _append_bias(2 * rows - 1), labels.astype(np.int64)
        for _ in range(compute_epoch_count(len(rows))):
            run_epoch(inputs, labels, rng.permutation(len(rows)), *state, LEARNING_RATE, MOMENTUM)
        return cls(hidden_weights, output_weights)

    def decision_function(self, rows: Floats) -> Floats:
        """Return the logits of the output units."""
        activations = (1 + np.tanh(_append_bias(2 * rows - 1) @ self.hidden_weights.T / 2)) / 2
        return _append_bias(activations) @ self.output_weights.T


def _append_bias(rows: Floats) -> Floats:
    return np.ascontiguousarray(np.hstack([rows, np.ones((len(rows), 1))]))
