"""Computes cuDNN's activations, pooling and normalisation."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from gpuimg.checks.simulator.maths.arrays import Array, Blend, widened
from gpuimg.checks.simulator.maths.convolution import Geometry, convolved


def sigmoid(x: Array) -> Array:
    """Return the logistic function of each value."""
    return np.asarray(1 / (1 + np.exp(-x)))


# In the order of cudnnActivationMode_t. Each also takes the descriptor's coefficient.
_ACTIVATIONS: list[Callable[[Array, float], Array]] = [
    lambda x, _: sigmoid(x),
    lambda x, _: np.maximum(x, 0),
    lambda x, _: np.tanh(x),
    lambda x, ceiling: np.clip(x, 0, ceiling),
    lambda x, factor: np.where(x > 0, x, factor * np.expm1(x)),
    lambda x, _: x,
]
# From cudnnPoolingMode_t. The other two modes take the maximum.
_MEAN_WITH_PADDING = 1
_MEAN_WITHOUT_PADDING = 2


class Activation(NamedTuple):
    """Holds an activation's descriptor."""

    mode: int
    coefficient: float

    def of(self, x: Array) -> Array:
        """Apply it."""
        return _ACTIVATIONS[self.mode](widened(x), self.coefficient)


def activate(activation: Activation, x: Array, y: Blend) -> None:
    """Compute cudnnActivationForward. With the identity, it copies or adds a tensor."""
    y.store(activation.of(x))


def convolve_and_finish(
    x: Array, w: Array, geometry: Geometry, z: Blend, bias: Array, activation: Activation, y: Array
) -> None:
    """Compute cudnnConvolutionBiasActivationForward."""
    y[...] = activation.of(z.mixed_with(convolved(x, w, geometry, y.shape)) + bias)


class Pooling(NamedTuple):
    """Holds a pooling's descriptor."""

    mode: int
    passes_nan_on: bool
    window: Sequence[int]
    padding: Sequence[int]
    strides: Sequence[int]

    @property
    def is_mean(self) -> bool:
        return self.mode in (_MEAN_WITH_PADDING, _MEAN_WITHOUT_PADDING)

    def geometry(self, x: Array, y: Array) -> Geometry:
        """The output's shape decides where the last window ends."""
        axes = zip(x.shape[2:], y.shape[2:], self.window, self.padding, self.strides, strict=True)
        after = [
            max(0, (count - 1) * stride + width - size - before)
            for size, count, width, before, stride in axes
        ]
        return Geometry(self.padding, after, self.strides, [1] * len(after))

    def windows(self, x: Array, y: Array, padding: float) -> list[Array]:
        """Return, for each place in the window, what it meets for each output."""
        return self.views(self.geometry(x, y).padded(x, padding), x, y)

    def views(self, padded: Array, x: Array, y: Array) -> list[Array]:
        """Return the same as views of data that is already padded."""
        taps = self.geometry(x, y).taps(padded.shape, self.window, y.shape)
        return [padded[met] for _, met in taps]

    def counts(self, x: Array, y: Array) -> Array | int:
        """Return by how much the sum of each window is divided."""
        if self.mode == _MEAN_WITH_PADDING:
            return math.prod(self.window)
        return sum(self.windows(np.ones_like(x[:1, :1]), y, 0))

    def maxima(self, windows: list[Array]) -> Array:
        """Return the maximum of each window."""
        return np.asarray((np.maximum if self.passes_nan_on else np.fmax).reduce(windows))


def pool(pooling: Pooling, x: Array, y: Blend) -> None:
    """Compute cudnnPoolingForward."""
    if pooling.is_mean:
        y.store(np.asarray(sum(pooling.windows(x, y.array, 0)) / pooling.counts(x, y.array)))
    else:
        y.store(pooling.maxima(pooling.windows(x, y.array, -np.inf)))


def pool_back(pooling: Pooling, x: Array, dy: Array, dx: Blend) -> None:
    """Compute cudnnPoolingBackward. Of equal maxima, the first gets the gradient."""
    padded, result = pooling.geometry(dx.array, dy).padded_zeros(dx.array)
    targets = pooling.views(padded, dx.array, dy)
    if pooling.is_mean:
        share = widened(dy) / pooling.counts(dx.array, dy)
        for target in targets:
            target += share
    else:
        windows = pooling.windows(x, dy, -np.inf)
        maxima = pooling.maxima(windows)
        is_open = np.ones(dy.shape, bool)
        for window, target in zip(windows, targets, strict=True):
            is_chosen = is_open & (window == maxima)
            target += np.where(is_chosen, dy, 0)
            is_open &= ~is_chosen
    dx.store(result)


class LocalResponse(NamedTuple):
    """Holds the descriptor of a local response normalisation."""

    width: int
    alpha: float
    beta: float
    bias: float

    def divisors(self, x: Array) -> Array:
        """Return what each value is divided by, before it is raised to the power beta."""
        return self.bias + self.alpha * self.mean_nearby(x * x, behind=(self.width - 1) // 2)

    def mean_nearby(self, values: Array, behind: int) -> Array:
        """Return the mean over a window of channels that starts so many before each."""
        widths = [(0, 0), (behind, self.width - 1 - behind)] + [(0, 0)] * (values.ndim - 2)
        windows = np.lib.stride_tricks.sliding_window_view(np.pad(values, widths), self.width, 1)
        return np.asarray(windows.mean(-1))


def normalise_response(response: LocalResponse, x: Array, y: Blend) -> None:
    """Compute cudnnLRNCrossChannelForward."""
    x = widened(x)
    y.store(x * response.divisors(x) ** -response.beta)


def normalise_response_back(response: LocalResponse, x: Array, dy: Array, dx: Blend) -> None:
    """Compute cudnnLRNCrossChannelBackward."""
    x = widened(x)
    divisors = response.divisors(x)
    direct = dy * divisors**-response.beta
    through_others = response.mean_nearby(direct * x / divisors, behind=response.width // 2)
    dx.store(direct - 2 * response.alpha * response.beta * x * through_others)


class RunningMoments(NamedTuple):
    """Holds the averages that batch normalisation keeps for inference."""

    share: float  # of this batch in them
    mean: Array | None
    variance: Array | None


class SavedMoments(NamedTuple):
    """Holds what batch normalisation keeps for its backward pass."""

    mean: Array | None
    factor: Array | None  # one over the standard deviation


def _summed_like(weights: Array, values: Array) -> Array:
    """Sum along each axis on which the weights are shared."""
    axes = tuple(axis for axis, size in enumerate(weights.shape) if size == 1)
    return np.asarray(values.sum(axes, np.float64, keepdims=True)).astype(weights.dtype)


def _moments(x: Array, scale: Array) -> tuple[Array, Array]:
    count = x.size // scale.size
    mean = _summed_like(scale, x) / count
    return mean, _summed_like(scale, np.square(x - mean)) / count


def normalise_by(
    x: Array, scale: Array, offset: Array, mean: Array, variance: Array, epsilon: float, y: Blend
) -> None:
    """Compute cudnnBatchNormalizationForwardInference."""
    y.store((x - mean) / np.sqrt(variance + epsilon) * scale + offset)


def normalise_batch(
    x: Array,
    scale: Array,
    offset: Array,
    epsilon: float,
    added: Array | None,
    activation: Activation,
    running: RunningMoments,
    saved: SavedMoments,
    y: Blend,
) -> None:
    """Compute cudnnBatchNormalizationForwardTrainingEx."""
    mean, variance = _moments(x, scale)
    factor = 1 / np.sqrt(variance + epsilon)
    result = (x - mean) * (factor * scale) + offset
    y.store(activation.of(result if added is None else result + added))
    if running.mean is not None and running.variance is not None:
        count = x.size // scale.size
        unbiased = variance * count / max(count - 1, 1)
        Blend(running.mean, running.share, 1 - running.share).store(mean)
        Blend(running.variance, running.share, 1 - running.share).store(unbiased)
    if saved.mean is not None and saved.factor is not None:
        saved.mean[...] = mean
        saved.factor[...] = factor


def normalise_batch_back(
    x: Array,
    dy: Array,
    scale: Array,
    epsilon: float,
    saved: SavedMoments,
    after_relu: Array | None,
    d_added: Array | None,
    dx: Blend,
    d_scale: Blend,
    d_offset: Blend,
) -> None:
    """Compute cudnnBatchNormalizationBackwardEx, whose only activation is a ReLU."""
    mean, factor = saved
    if mean is None or factor is None:
        mean, variance = _moments(x, scale)
        factor = 1 / np.sqrt(variance + epsilon)
    dy = widened(dy) if after_relu is None else np.where(after_relu > 0, widened(dy), 0)
    normalised = (x - mean) * factor
    by_scale, by_offset = _summed_like(scale, dy * normalised), _summed_like(scale, dy)
    by_x = (dy - (by_offset + normalised * by_scale) / (x.size // scale.size)) * (scale * factor)
    if d_added is not None:
        d_added[...] = dy
    dx.store(by_x)
    d_scale.store(by_scale)
    d_offset.store(by_offset)
