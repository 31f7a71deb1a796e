"""The workload's right answers, in float64 NumPy.

Signals are (batch, length, channels), as in TensorFlow.
"""

from typing import Any, Callable, List, Sequence, Tuple

import numpy as np

Array = Any  # the NumPy of old stacks has no typing module


def random_array(*shape: int) -> Array:
    """Values that float32 holds exactly, the same for the same shape."""
    return np.random.RandomState(shape).uniform(-1, 1, shape).astype(np.float32).astype(np.float64)


def coarse_array(*shape: int) -> Array:
    """Multiples of 1/8, whose products are exact even in half precision."""
    return np.round(random_array(*shape) * 8) / 8


def conv1d_inputs(width: int) -> Tuple[Array, Array, Array]:
    """A signal, a kernel, and something of the output's shape."""
    batch, length, channels, filters = 8, 64, 32, 16
    output = random_array(batch, length - width + 1, filters)
    return random_array(batch, length, channels), random_array(width, channels, filters), output


def conv1d(signal: Array, kernel: Array) -> Array:
    positions = signal.shape[1] - len(kernel) + 1
    return sum(
        np.dot(signal[:, offset : offset + positions], tap) for offset, tap in enumerate(kernel)
    )


def conv1d_gradients(signal: Array, kernel: Array, upstream: Array) -> Tuple[Array, Array]:
    by_signal, by_kernel = np.zeros_like(signal), np.zeros_like(kernel)
    for offset, tap in enumerate(kernel):
        window = slice(offset, offset + upstream.shape[1])
        by_signal[:, window] += np.dot(upstream, tap.T)
        by_kernel[offset] = np.einsum("bpi,bpo->io", signal[:, window], upstream)
    return by_signal, by_kernel


def training_losses(
    signal: Array, kernel: Array, labels: Array, rate: float, steps: int
) -> List[float]:
    """Gradient descent on the mean squared error of tanh(conv1d); each loss is from before its
    step.
    """
    losses = []
    for _ in range(steps):
        output = np.tanh(conv1d(signal, kernel))
        losses.append(float(np.mean((output - labels) ** 2)))
        upstream = 2 * (output - labels) * (1 - output**2) / output.size
        kernel = kernel - rate * conv1d_gradients(signal, kernel, upstream)[1]
    return losses


def conv2d_relu(images: Array, kernel: Array, bias: Array) -> Array:
    height, width = images.shape[1] - kernel.shape[0] + 1, images.shape[2] - kernel.shape[1] + 1
    taps = np.ndindex(*kernel.shape[:2])
    return np.maximum(
        sum(np.dot(images[:, y : y + height, x : x + width], kernel[y, x]) for y, x in taps) + bias,
        0,
    )


def batch_norm(images: Array, scale: Array, offset: Array, epsilon: float) -> Array:
    axes = (0, 1, 2)
    return (images - images.mean(axes)) / np.sqrt(images.var(axes) + epsilon) * scale + offset


def lstm(sequences: Array, kernel: Array, recurrent_kernel: Array, bias: Array) -> Array:
    """The last output, from the weights of Keras's LSTM."""
    output = state = np.zeros((len(sequences), len(recurrent_kernel)))
    for step in sequences.swapaxes(0, 1):
        entering, kept, candidate, shown = np.split(
            step.dot(kernel) + output.dot(recurrent_kernel) + bias, 4, axis=1
        )
        state = _sigmoid(kept) * state + _sigmoid(entering) * np.tanh(candidate)
        output = _sigmoid(shown) * np.tanh(state)
    return output


def cudnn_lstm(sequences: Array, kernel: Array, recurrent_kernel: Array, bias: Array) -> Array:
    """CuDNNLSTM hands each gate's weights to cuDNN as they lie, which reads them transposed, and it
    has two biases.
    """

    def as_cudnn_reads(weights: Array) -> Array:
        return np.hstack(
            [gate.reshape(gate.shape[::-1]).T for gate in np.split(weights, 4, axis=1)]
        )

    return lstm(
        sequences, as_cudnn_reads(kernel), as_cudnn_reads(recurrent_kernel), sum(np.split(bias, 2))
    )


def _sigmoid(values: Array) -> Array:
    return 1 / (1 + np.exp(-values))


def gradients(function: Callable[..., Array], arrays: Sequence[Array]) -> List[Array]:
    """Of a number by each of its arguments, from central differences."""
    step, arrays = 1e-6, [array.copy() for array in arrays]
    results = [np.zeros_like(array) for array in arrays]
    for array, result in zip(arrays, results):
        for index in np.ndindex(*array.shape):
            value = array[index]
            array[index] = value + step
            above = function(*arrays)
            array[index] = value - step
            result[index] = (above - function(*arrays)) / (2 * step)
            array[index] = value
    return results
