"""Backpropagation for the MLP. It is a separate module, so that a saved model loads without numba."""

import numpy as np

from mirex_submit.datatypes.features import Floats, Ints
from mirex_submit.jit import jit


@jit
def run_epoch(
    inputs: Floats,
    labels: Ints,
    row_order: Ints,
    hidden_weights: Floats,
    output_weights: Floats,
    hidden_velocity: Floats,
    output_velocity: Floats,
    learning_rate: float,
    momentum: float,
) -> None:
    """Update both layers in place after each row. The velocities hold each weight's last update."""
    unit_count, class_count = len(hidden_weights), len(output_weights)
    activations, outputs = np.ones(unit_count + 1), np.empty(class_count)
    hidden_errors, output_errors = np.empty(unit_count), np.empty(class_count)
    # With many classes every output starts near 0, where the sigmoid's derivative vanishes. No effect up to 4 classes.
    min_derivative = 1 / 4 - 1 / class_count
    for row in row_order:
        _forward_layer(hidden_weights, inputs[row], activations)
        _forward_layer(output_weights, activations, outputs)
        hidden_errors[:] = 0
        for label in range(class_count):
            output = outputs[label]
            output_errors[label] = ((label == labels[row]) - output) * max(output * (1 - output), min_derivative)
            for unit in range(unit_count):
                hidden_errors[unit] += output_errors[label] * output_weights[label, unit]
        for unit in range(unit_count):
            hidden_errors[unit] *= activations[unit] * (1 - activations[unit])
        _apply_momentum_update(output_weights, output_velocity, output_errors, activations, learning_rate, momentum)
        _apply_momentum_update(hidden_weights, hidden_velocity, hidden_errors, inputs[row], learning_rate, momentum)


@jit
def _forward_layer(weights: Floats, inputs: Floats, outputs: Floats) -> None:
    for unit in range(len(weights)):
        total = 0.0
        for index in range(len(inputs)):
            total += weights[unit, index] * inputs[index]
        outputs[unit] = 1 / (1 + np.exp(-total))


@jit
def _apply_momentum_update(
    weights: Floats, velocity: Floats, errors: Floats, inputs: Floats, learning_rate: float, momentum: float
) -> None:
    for unit in range(len(weights)):
        scaled_error = learning_rate * errors[unit]
        for index in range(len(inputs)):
            update = scaled_error * inputs[index] + momentum * velocity[unit, index]
            velocity[unit, index] = update
            weights[unit, index] += update
