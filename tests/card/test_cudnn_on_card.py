"""cuDNN 7's calls through the bridge, as TensorFlow makes them, against NumPy."""

import ctypes

import numpy as np
import pytest

from card.old_api import (
    FASTEST,
    FLOAT,
    GRU,
    HALF,
    LSTM,
    NO_WORKSPACE,
    NOT_SUPPORTED,
    WITHIN_LIMIT,
    StatusError,
    ints,
)
from gpuimg.payload import reference
from gpuimg.payload.reference import coarse_array, random_array

pytestmark = pytest.mark.gpu

ONE = ctypes.byref(ctypes.c_float(1))
ZERO = ctypes.byref(ctypes.c_float(0))
# What TensorFlow 1.15 tries on every convolution: GetConvolve*Algorithms in its cuda_dnn.cc.
TRIED = {
    "Forward": [0, 1, 2, 3, 4, 5, 6, 7],
    "BackwardData": [0, 1, 2, 3, 4, 5],
    "BackwardFilter": [0, 1, 2, 3, 5],
}


@pytest.fixture(scope="module")
def handle(cudnn):
    return cudnn.create("")


# A conv1d; the shape that Winograd and FFT algorithms are for; and that shape on tensor cores.
CASES = {"1x3": ((1, 3), "float32"), "3x3": ((3, 3), "float32"), "3x3-half": ((3, 3), "float16")}
TENSOR_OP_MATH = 1


def windows(images, shape):
    """Return each place of a filter, with SAME padding.

    The axes are batch, channel, row, column and those of the filter.
    """
    padding = [(0, 0), (0, 0), *((size // 2, size // 2) for size in shape)]
    return np.lib.stride_tricks.sliding_window_view(np.pad(images, padding), shape, axis=(2, 3))


class Convolution:
    def __init__(self, card, cudnn, handle, direction, case):
        self.card, self.cudnn, self.handle, self.direction = card, cudnn, handle, direction
        shape, self.dtype = CASES[case]
        data_type, values = (
            (HALF, coarse_array) if self.dtype == "float16" else (FLOAT, random_array)
        )
        height = 12 if shape[0] > 1 else 1
        x = values(8, 32, height, 20)
        w = values(16, 32, *shape)
        dy = values(8, 16, height, 20)
        y = np.einsum("ncrsij,kcij->nkrs", windows(x, shape), w)
        dx = np.einsum("nkrsij,kcij->ncrs", windows(dy, shape), w[:, :, ::-1, ::-1])
        dw = np.einsum("ncrsij,nkrs->kcij", windows(x, shape), dy)
        of_x, of_y = (cudnn.tensor(*array.shape, data_type=data_type) for array in (x, y))
        of_w = cudnn.filter(*w.shape, data_type=data_type)
        on_x, on_w, on_dy = (card.upload(array, self.dtype) for array in (x, w, dy))
        self.first, self.second, (self.of_result, self.expected) = {
            "Forward": [(of_x, on_x), (of_w, on_w), (of_y, y)],
            "BackwardData": [(of_w, on_w), (of_y, on_dy), (of_x, dx)],
            "BackwardFilter": [(of_x, on_x), (of_y, on_dy), (of_w, dw)],
        }[direction]
        self.settings = cudnn.convolution([size // 2 for size in shape], [1, 1], [1, 1])
        if data_type == HALF:
            cudnn.SetConvolutionMathType(self.settings, TENSOR_OP_MATH)

    def ask(self, question, *arguments, **options):
        descriptors = self.first[0], self.second[0], self.settings, self.of_result
        return self.cudnn.ask(
            f"GetConvolution{self.direction}{question}",
            self.handle,
            *descriptors,
            *arguments,
            **options,
        )

    def check(self, algorithm, tolerance):
        size = self.ask("WorkspaceSize", algorithm)
        result = self.card.room_for(self.expected, self.dtype)
        how = self.settings, algorithm, self.card.allocate(size), size
        run = getattr(self.cudnn, f"Convolution{self.direction}")
        run(self.handle, ONE, *self.first, *self.second, *how, ZERO, self.of_result, result)
        self.card.assert_holds(
            result, self.expected, self.dtype, 1e-2 if self.dtype == "float16" else tolerance
        )


@pytest.mark.parametrize("direction", TRIED)
@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize(
    ("wish", "limit"), [(NO_WORKSPACE, 0), (WITHIN_LIMIT, 1 << 16), (FASTEST, 1 << 60)]
)
def test_the_algorithm_that_the_bridge_chooses_fits_and_is_right(
    card, cudnn, handle, direction, case, wish, limit
):
    convolution = Convolution(card, cudnn, handle, direction, case)
    algorithm = convolution.ask("Algorithm", wish, limit, kind=ctypes.c_int)
    assert convolution.ask("WorkspaceSize", algorithm) <= limit
    convolution.check(algorithm, 1e-4)


@pytest.mark.parametrize("direction", TRIED)
@pytest.mark.parametrize("case", CASES)
def test_each_algorithm_that_tensorflow_tries_is_right_or_not_supported(
    card, cudnn, handle, direction, case
):
    convolution = Convolution(card, cudnn, handle, direction, case)
    refusals = []
    for algorithm in TRIED[direction]:
        try:
            convolution.check(algorithm, 1e-3)
        except StatusError as error:
            refusals.append(error.status)
    assert set(refusals) <= {NOT_SUPPORTED}
    assert len(refusals) < len(TRIED[direction])


def test_batch_normalisation(card, cudnn, handle):
    images, (scale, offset), spatial, epsilon = (
        random_array(4, 5, 6, 8),
        random_array(2, 8),
        1,
        1e-3,
    )
    expected = reference.batch_norm(images, scale, offset, epsilon).transpose(0, 3, 1, 2)
    of_images = cudnn.tensor(*expected.shape)
    result = card.room_for(expected)
    data = of_images, card.upload(images.transpose(0, 3, 1, 2)), of_images, result
    weights = cudnn.tensor(1, 8, 1, 1), card.upload(scale), card.upload(offset)
    cudnn.BatchNormalizationForwardTraining(
        handle, spatial, ONE, ZERO, *data, *weights, 1, None, None, epsilon, None, None
    )
    card.assert_holds(result, expected)


STEPS, BATCH, INPUTS, HIDDEN = 4, 3, 5, 8
TIME_MAJOR_PADDED = 0


def gru(sequences, kernel, recurrent_kernel, bias, recurrent_bias):
    """The last output, by the equations of cudnnRNNMode_t in cuDNN's manual."""
    output = np.zeros((len(sequences), HIDDEN))
    for step in sequences.swapaxes(0, 1):
        new = np.split(step @ kernel + bias, 3, 1)
        old = np.split(output @ recurrent_kernel + recurrent_bias, 3, 1)
        reset, kept = (1 / (1 + np.exp(-new[gate] - old[gate])) for gate in (0, 1))
        output = (1 - kept) * np.tanh(new[2] + reset * old[2]) + kept * output
    return output


class Rnn:
    """One layer. With `lengths` it makes the `Ex` calls on a padded batch, else the plain ones."""

    def __init__(self, card, cudnn, handle, cell, lengths):
        self.cudnn, self.handle, self.cell, self.lengths = cudnn, handle, cell, lengths
        self.gates = 4 if cell == LSTM else 3
        self.rnn = cudnn.rnn(handle, cell, HIDDEN)
        cudnn.SetRNNPaddingMode(self.rnn, bool(lengths))
        self.one_step = cudnn.tensor(1, INPUTS, 1)
        size = cudnn.weights_size(handle, self.rnn, self.one_step)
        self.of_weights = cudnn.filter(size, 1, 1)
        self.of_state = cudnn.tensor(1, BATCH, HIDDEN)
        self.x = random_array(STEPS, BATCH, INPUTS)
        self.weights = random_array(self.gates * HIDDEN * (INPUTS + HIDDEN + 2)) / 2
        self.on_x = card.upload(self.x)
        self.on_weights = card.upload(self.weights)
        self.offsets = {
            (part, gate): cudnn.weights_part(
                handle, self.rnn, 0, self.one_step, self.of_weights, gate, part
            )[0]
            // 4
            for part in ("Matrix", "Bias")
            for gate in range(2 * self.gates)
        }
        steps = cudnn.steps([BATCH] * STEPS, INPUTS)
        sizes = (
            cudnn.ask(f"GetRNN{kind}Size", handle, self.rnn, STEPS, steps)
            for kind in ("Workspace", "TrainingReserve")
        )
        self.workspace, self.reserve = ((card.allocate(size), size) for size in sizes)
        self.of_x = self._sequence(INPUTS)
        self.of_y = self._sequence(HIDDEN)

    def _sequence(self, size):
        if not self.lengths:
            return self.cudnn.steps([BATCH] * STEPS, size)
        described = self.cudnn.create("RNNDataDescriptor")
        padding = ctypes.byref(ctypes.c_float(0))
        self.cudnn.SetRNNDataDescriptor(
            described, FLOAT, TIME_MAJOR_PADDED, STEPS, BATCH, size, ints(*self.lengths), padding
        )
        return described

    def last_outputs(self, x, weights):
        """Compute it in NumPy. The input's gates come first, and then the recurrent ones."""

        def gates(part, first, *shape):
            starts = [self.offsets[part, first + gate] for gate in range(self.gates)]
            return np.concatenate(
                [weights[start : start + np.prod(shape)].reshape(shape) for start in starts]
            ).T

        kernels = gates("Matrix", 0, HIDDEN, INPUTS), gates("Matrix", self.gates, HIDDEN, HIDDEN)
        biases = gates("Bias", 0, HIDDEN), gates("Bias", self.gates, HIDDEN)
        members = [
            x[None, :length, member]
            for member, length in enumerate(self.lengths or [STEPS] * BATCH)
        ]
        if self.cell == LSTM:  # its gates are in Keras's order
            return np.concatenate(
                [reference.lstm(member, *kernels, sum(biases)) for member in members]
            )
        return np.concatenate([gru(member, *kernels, *biases) for member in members])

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
        self.call(
            f"Forward{mode}",
            *inputs,
            self.of_y,
            y,
            self.of_state,
            last,
            *zero_state,
            *self.unused(8),
            *memory,
        )


@pytest.fixture(
    params=[(LSTM, None), (LSTM, [2, 4, 3]), (GRU, None)], ids=["lstm", "padded-lstm", "gru"]
)
def rnn(request, card, cudnn, handle):
    return Rnn(card, cudnn, handle, *request.param)


def test_an_rnn_infers(card, rnn):
    expected = rnn.last_outputs(rnn.x, rnn.weights)
    last = card.room_for(expected)
    rnn.forward("Inference", card.allocate(4 * STEPS * BATCH * HIDDEN), last, *rnn.workspace)
    card.assert_holds(last, expected)


def test_an_rnns_gradients(card, rnn):
    upstream = random_array(BATCH, HIDDEN)
    zero_state = (rnn.of_state, None)
    memory = (*rnn.workspace, *rnn.reserve)
    by_x, by_weights = reference.gradients(
        lambda *arrays: np.sum(rnn.last_outputs(*arrays) * upstream), [rnn.x, rnn.weights]
    )
    y, dy = (card.upload(np.zeros((STEPS, BATCH, HIDDEN))) for _ in range(2))
    last = card.room_for(upstream)
    dx = card.upload(np.zeros_like(by_x))
    dw = card.upload(np.ones_like(by_weights))
    rnn.forward("Training", y, last, *memory)
    outputs = (
        rnn.of_y,
        y,
        rnn.of_y,
        dy,
        *rnn.unused(2),
        rnn.of_state,
        card.upload(upstream),
        *zero_state,
    )
    inputs = rnn.of_weights, rnn.on_weights, *zero_state, *zero_state
    rnn.call(
        "BackwardData",
        *outputs,
        *inputs,
        rnn.of_x,
        dx,
        *zero_state,
        *zero_state,
        *rnn.unused(2),
        *memory,
    )
    data = rnn.of_x, rnn.on_x, *zero_state, rnn.of_y, y
    rnn.call("BackwardWeights", *data, *rnn.workspace, rnn.of_weights, dw, *rnn.reserve)
    card.assert_holds(last, rnn.last_outputs(rnn.x, rnn.weights))
    card.assert_holds(dx, by_x)
    card.assert_holds(dw, 1 + by_weights)  # it adds to what was there
