"""Mini-batch Adam for `mlp`, on sparse rows. scikit-learn's MLPClassifier does not accept soft labels."""

import numpy as np
from scipy.special import softmax

from autofs.methods.sample import Sample
from autofs.methods.solver.kernels import (
    Array,
    SparseArrays,
    add_outer_product,
    apply_softmax,
    get_sparse_arrays,
    multiply_row,
)
from autofs.methods.solver.log_loss import build_padding_logits, prepend_intercept
from autofs.methods.solver.simd import VECTOR_WIDTH, broadcast, load, pad_columns, reduce_sum, store
from autofs.utils.jit import jit_inline, jit_kernel

_MIN_EPOCHS = 2
_MAX_EPOCHS = 60
_MAX_BATCH_SIZE = 128
_MIN_UPDATE_COUNT = 400
_INITIAL_LEARNING_RATE = 0.03
_HIDDEN_INIT_STD = 0.2
_OUTPUT_INIT_STD = 0.1
_SKIP_DECAY_FACTOR = 0.5
_ADAM_BETA1 = 0.9
_ADAM_BETA2 = 0.99
_ADAM_EPSILON = 1e-4

# One matrix per layer: skip connection (input to output), hidden (input to hidden), output (hidden to output).
Layers = tuple[Array, Array, Array]


def train_mlp(sample: Sample, hidden_size: int, penalty: float, rows_seen: int) -> Layers:
    """Return the padded weights. Row 0 of the skip and hidden layers is the intercept."""
    rng = sample.rng()
    input_size = sample.n_columns + 1
    hidden_weights = pad_columns(rng.normal(0, _HIDDEN_INIT_STD, (input_size, hidden_size)))
    output_weights = pad_columns(rng.normal(0, _OUTPUT_INIT_STD, (hidden_weights.shape[1], sample.n_classes)))
    skip_weights = np.zeros((input_size, output_weights.shape[1]), np.float32)
    layers = (skip_weights, hidden_weights, output_weights)
    gradients, first_moments, second_moments = (tuple(np.zeros_like(layer) for layer in layers) for _ in range(3))

    epoch_count = int(np.clip(round(rows_seen / len(sample)), _MIN_EPOCHS, _MAX_EPOCHS))
    row_order = np.concatenate([rng.permutation(len(sample)) for _ in range(epoch_count)])
    batch_size = int(np.clip(len(row_order) // _MIN_UPDATE_COUNT, 1, _MAX_BATCH_SIZE))
    weight_decay = np.float32(penalty * batch_size / len(sample))
    targets = pad_columns(sample.weighted_targets)
    _run_adam(
        get_sparse_arrays(prepend_intercept(sample.csr)),
        targets,
        targets.sum(axis=1),
        build_padding_logits(sample.n_classes),
        row_order,
        batch_size,
        _INITIAL_LEARNING_RATE,
        weight_decay,
        layers,
        gradients,
        first_moments,
        second_moments,
    )
    return layers


def compute_input_gradients(layers: Layers, X: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Return the gradient of each row's log loss with respect to its values in the dense `X`."""
    class_count = targets.shape[1]
    skip_weights = layers[0][:, :class_count]
    hidden_weights = layers[1]
    output_weights = layers[2][:, :class_count]
    hidden = np.maximum(X @ hidden_weights[1:] + hidden_weights[0], 0)
    residuals = softmax(hidden @ output_weights + X @ skip_weights[1:] + skip_weights[0], axis=1) - targets
    hidden_gradients = residuals @ output_weights.T * (hidden > 0)
    return hidden_gradients @ hidden_weights[1:].T + residuals @ skip_weights[1:].T


@jit_inline
def _apply_adam_update(
    W: Array, G: Array, first_moment: Array, second_moment: Array, learning_rate: float, weight_decay: float
) -> None:
    """Update the flat weights W and their moments in place, and zero the gradient G."""
    for i in range(len(W)):
        # 1e-7 and 1e-20 keep an unused weight's moments from decaying into slow subnormal numbers.
        g = G[i] + weight_decay * W[i] + np.float32(1e-7)
        first_moment[i] += np.float32(1 - _ADAM_BETA1) * (g - first_moment[i])
        second_moment[i] += np.float32(1 - _ADAM_BETA2) * (g * g - second_moment[i]) + np.float32(1e-20)
        W[i] -= learning_rate * first_moment[i] / (np.sqrt(second_moment[i]) + np.float32(_ADAM_EPSILON))
        G[i] = 0


@jit_kernel
def _run_adam(
    X: SparseArrays,
    targets: Array,
    row_weights: Array,
    padding_logits: Array,
    row_order: Array,
    batch_size: int,
    initial_learning_rate: float,
    weight_decay: float,
    layers: Layers,
    gradients: Layers,
    first_moments: Layers,
    second_moments: Layers,
) -> None:
    """Train on the rows in `row_order` with a linearly decaying learning rate. Overwrites all four `Layers`."""
    skip_weights, hidden_weights, output_weights = layers
    skip_gradient, hidden_gradient, output_gradient = gradients
    hidden_size, output_size = output_weights.shape
    hidden = np.empty((1, hidden_size), np.float32)
    hidden_delta = np.empty((1, hidden_size), np.float32)
    output = np.empty((1, output_size), np.float32)
    active_units = np.empty(hidden_size + 1, np.uint32)
    for position in range(len(row_order)):
        i = row_order[position]

        # Forward pass. Only the units with a positive ReLU input contribute; they are listed without branching.
        multiply_row(X, i, hidden_weights, hidden, 0)
        multiply_row(X, i, skip_weights, output, 0)
        active_count = 0
        for unit in range(hidden_size):
            active_units[active_count] = unit
            hidden_delta[0, unit] = 0
            active_count += hidden[0, unit] > 0
        for c in range(0, output_size, VECTOR_WIDTH):
            z = load(output, 0, c) + load(padding_logits, 0, c)
            for k in range(active_count):
                z = z + hidden[0, active_units[k]] * load(output_weights, active_units[k], c)
            store(output, 0, c, z)
        apply_softmax(output, 0)

        # Backward pass. From here on, `output` holds the residuals.
        for c in range(0, output_size, VECTOR_WIDTH):
            store(output, 0, c, load(output, 0, c) * row_weights[i] - load(targets, i, c))
        add_outer_product(X, i, skip_gradient, output)
        for k in range(active_count):
            unit = active_units[k]
            sums = broadcast(0)
            for c in range(0, output_size, VECTOR_WIDTH):
                residual = load(output, 0, c)
                sums = sums + residual * load(output_weights, unit, c)
                store(output_gradient, unit, c, load(output_gradient, unit, c) + hidden[0, unit] * residual)
            hidden_delta[0, unit] = reduce_sum(sums)
        add_outer_product(X, i, hidden_gradient, hidden_delta)

        if (position + 1) % batch_size == 0:
            step = (position + 1) // batch_size
            decayed_rate = initial_learning_rate * (1 - position / len(row_order))
            learning_rate = np.float32(decayed_rate * np.sqrt(1 - _ADAM_BETA2**step) / (1 - _ADAM_BETA1**step))
            for layer in range(3):
                decay_factor = np.float32(1 if layer else _SKIP_DECAY_FACTOR)
                _apply_adam_update(
                    layers[layer].ravel(),
                    gradients[layer].ravel(),
                    first_moments[layer].ravel(),
                    second_moments[layer].ravel(),
                    learning_rate,
                    decay_factor * weight_decay,
                )
