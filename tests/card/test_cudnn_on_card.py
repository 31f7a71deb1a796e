"""cuDNN 7's calls through the bridge, as TensorFlow makes them, against NumPy."""

import ctypes

import numpy as np
import pytest

from card.old_api import FASTEST, FLOAT, LSTM, NO_WORKSPACE, NOT_SUPPORTED, WITHIN_LIMIT, StatusError, ints
from gpuimg.payload import reference
from gpuimg.payload.reference import random_array

pytestmark = pytest.mark.gpu

ONE, ZERO = ctypes.byref(ctypes.c_float(1)), ctypes.byref(ctypes.c_float(0))
# The algorithms that TensorFlow 1.15 tries on every convolution: GetConvolve*Algorithms in its cuda_dnn.cc.
TRIED = {"Forward": [0, 1, 2, 3, 4, 6, 7], "BackwardData": [0, 1, 2, 3, 4, 5], "BackwardFilter": [0, 1, 2, 3, 5]}


@pytest.fixture(scope="module")
def handle(cudnn):
    return cudnn.create("")


class Convolution:
    """A conv1d in one direction, as a convolution of images that are one pixel high."""

    def __init__(self, card, cudnn, handle, direction):
        self.card, self.cudnn, self.handle, self.direction = card, cudnn, handle, direction
        signal, kernel, upstream = reference.conv1d_inputs(width=3)
        by_signal, by_kernel = reference.conv1d_gradients(signal, kernel, upstream)
        x, dy, y, dx = (
            each.transpose(0, 2, 1)[:, :, None]
            for each in (signal, upstream, reference.conv1d(signal, kernel), by_signal)
        )
        w, dw = (each.transpose(2, 1, 0)[:, :, None] for each in (kernel, by_kernel))
        of_x, of_w, of_y = cudnn.tensor(*x.shape), cudnn.filter(*w.shape), cudnn.tensor(*y.shape)
        self.first, self.second, (self.of_result, self.expected) = {
            "Forward": [(of_x, card.upload(x)), (of_w, card.upload(w)), (of_y, y)],
            "BackwardData": [(of_w, card.upload(w)), (of_y, card.upload(dy)), (of_x, dx)],
            "BackwardFilter": [(of_x, card.upload(x)), (of_y, card.upload(dy)), (of_w, dw)],
        }[direction]
        self.settings = cudnn.convolution([0, 0], [1, 1], [1, 1])

    def ask(self, question, *arguments, **options):
        descriptors = self.first[0], self.second[0], self.settings, self.of_result
        return self.cudnn.ask(
            f"GetConvolution{self.direction}{question}", self.handle, *descriptors, *arguments, **options
        )

    def check(self, algorithm, tolerance):
        size, result = self.ask("WorkspaceSize", algorithm), self.card.room_for(self.expected)
        how = self.settings, algorithm, self.card.allocate(size), size
        run = getattr(self.cudnn, f"Convolution{self.direction}")
        run(self.handle, ONE, *self.first, *self.second, *how, ZERO, self.of_result, result)
        self.card.assert_holds(result, self.expected, tolerance=tolerance)


@pytest.mark.parametrize("direction", TRIED)
@pytest.mark.parametrize(("wish", "limit"), [(NO_WORKSPACE, 0), (WITHIN_LIMIT, 1 << 16), (FASTEST, 1 << 60)])
def test_the_algorithm_that_the_bridge_chooses_fits_and_is_right(card, cudnn, handle, direction, wish, limit):
    convolution = Convolution(card, cudnn, handle, direction)
    algorithm = convolution.ask("Algorithm", wish, limit, kind=ctypes.c_int)
    assert convolution.ask("WorkspaceSize", algorithm) <= limit
    convolution.check(algorithm, 1e-4)


@pytest.mark.parametrize("direction", TRIED)
def test_each_algorithm_that_tensorflow_tries_is_right_or_not_supported(card, cudnn, handle, direction):
    convolution, refusals = Convolution(card, cudnn, handle, direction), []
    for algorithm in TRIED[direction]:
        try:
            convolution.check(algorithm, 1e-3)
        except StatusError as error:
            refusals.append(error.status)
    assert set(refusals) <= {NOT_SUPPORTED}
    assert len(refusals) < len(TRIED[direction])


def test_batch_normalisation(card, cudnn, handle):
    images, (scale, offset), spatial, epsilon = random_array(4, 5, 6, 8), random_array(2, 8), 1, 1e-3
    expected = reference.batch_norm(images, scale, offset, epsilon).transpose(0, 3, 1, 2)
    of_images, result = cudnn.tensor(*expected.shape), card.room_for(expected)
    data = of_images, card.upload(images.transpose(0, 3, 1, 2)), of_images, result
    weights = cudnn.tensor(1, 8, 1, 1), card.upload(scale), card.upload(offset)
    cudnn.BatchNormalizationForwardTraining(
        handle, spatial, ONE, ZERO, *data, *weights, 1, None, None, epsilon, None, None
    )
    card.assert_holds(result, expected)


STEPS, BATCH, INPUTS, HIDDEN = 4, 3, 5, 8
TIME_MAJOR_PADDED = 0


class Lstm:
    """One layer. With `lengths` it makes the `Ex` calls on a padded batch, and otherwise the plain ones."""

    def __init__(self, card, cudnn, handle, lengths):
        self.cudnn, self.handle, self.lengths = cudnn, handle, lengths
        self.rnn = cudnn.rnn(handle, LSTM, HIDDEN)
        cudnn.SetRNNPaddingMode(self.rnn, bool(lengths))
        self.one_step = cudnn.tensor(1, INPUTS, 1)
        size = cudnn.weights_size(handle, self.rnn, self.one_step)
        self.of_weights, self.of_state = cudnn.filter(size, 1, 1), cudnn.tensor(1, BATCH, HIDDEN)
        self.x, self.weights = random_array(STEPS, BATCH, INPUTS), random_array(4 * HIDDEN * (INPUTS + HIDDEN + 2)) / 2
        self.on_x, self.on_weights = card.upload(self.x), card.upload(self.weights)
        self.offsets = {
            (part, gate): cudnn.weights_part(handle, self.rnn, 0, self.one_step, self.of_weights, gate, part)[0] // 4
            for part in ("Matrix", "Bias")
            for gate in range(8)
        }
        steps = cudnn.steps([BATCH] * STEPS, INPUTS)
        sizes = (
            cudnn.ask(f"GetRNN{kind}Size", handle, self.rnn, STEPS, steps) for kind in ("Workspace", "TrainingReserve")
        )
        self.workspace, self.reserve = ((card.allocate(size), size) for size in sizes)
        self.of_x, self.of_y = self._sequence(INPUTS), self._sequence(HIDDEN)

    def _sequence(self, size):
        if not self.lengths:
            return self.cudnn.steps([BATCH] * STEPS, size)
        described, padding = self.cudnn.create("RNNDataDescriptor"), ctypes.byref(ctypes.c_float(0))
        self.cudnn.SetRNNDataDescriptor(
            described, FLOAT, TIME_MAJOR_PADDED, STEPS, BATCH, size, ints(*self.lengths), padding
        )
        return described

    def last_outputs(self, x, weights):
        """In NumPy. cuDNN's gates are in Keras's order, first those of the input and then the recurrent ones."""

        def gates(part, first, *shape):
            starts = [self.offsets[part, first + gate] for gate in range(4)]
            return np.concatenate([weights[start : start + np.prod(shape)].reshape(shape) for start in starts]).T

        kernels = gates("Matrix", 0, HIDDEN, INPUTS), gates("Matrix", 4, HIDDEN, HIDDEN)
        bias = gates("Bias", 0, HIDDEN) + gates("Bias", 4, HIDDEN)
        members = [x[None, :length, member] for member, length in enumerate(self.lengths or [STEPS] * BATCH)]
        return np.concatenate([reference.lstm(member, *kernels, bias) for member in members])

    def call(self, name, *arguments):
        if self.lengths:
            getattr(self.cudnn, f"RNN{name}Ex")(self.handle, self.rnn, *arguments)
        else:
            getattr(self.cudnn, f"RNN{name}")(self.handle, self.rnn, STEPS, *arguments)

    def unused(self, count):
        """The reserved arguments of an `Ex` call."""
        return [None] * count if self.lengths else []

    def forward(self, mode, y, last, *memory):
        zero_state = self.of_state, None
        inputs = self.of_x, self.on_x, *zero_state, *zero_state, self.of_weights, self.on_weights
        self.call(f"Forward{mode}", *inputs, self.of_y, y, self.of_state, last, *zero_state, *self.unused(8), *memory)


@pytest.fixture(params=[None, [2, 4, 3]], ids=["whole", "padded"])
def lstm(request, card, cudnn, handle):
    return Lstm(card, cudnn, handle, request.param)


def test_an_lstm_infers(card, lstm):
    expected = lstm.last_outputs(lstm.x, lstm.weights)
    last = card.room_for(expected)
    lstm.forward("Inference", card.allocate(4 * STEPS * BATCH * HIDDEN), last, *lstm.workspace)
    card.assert_holds(last, expected)


def test_an_lstms_gradients(card, lstm):
    upstream, zero_state, memory = random_array(BATCH, HIDDEN), (lstm.of_state, None), (*lstm.workspace, *lstm.reserve)
    by_x, by_weights = reference.gradients(
        lambda *arrays: np.sum(lstm.last_outputs(*arrays) * upstream), [lstm.x, lstm.weights]
    )
    y, dy = (card.upload(np.zeros((STEPS, BATCH, HIDDEN))) for _ in range(2))
    last, dx, dw = card.room_for(upstream), card.upload(np.zeros_like(by_x)), card.upload(np.ones_like(by_weights))
    lstm.forward("Training", y, last, *memory)
    outputs = lstm.of_y, y, lstm.of_y, dy, *lstm.unused(2), lstm.of_state, card.upload(upstream), *zero_state
    inputs = lstm.of_weights, lstm.on_weights, *zero_state, *zero_state
    lstm.call("BackwardData", *outputs, *inputs, lstm.of_x, dx, *zero_state, *zero_state, *lstm.unused(2), *memory)
    data = lstm.of_x, lstm.on_x, *zero_state, lstm.of_y, y
    lstm.call("BackwardWeights", *data, *lstm.workspace, lstm.of_weights, dw, *lstm.reserve)
    card.assert_holds(last, lstm.last_outputs(lstm.x, lstm.weights))
    card.assert_holds(dx, by_x)
    card.assert_holds(dw, 1 + by_weights)  # it adds to what was there
