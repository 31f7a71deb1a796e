"""Checks of single operations: one for each library of CUDA, and for each way in which TensorFlow
gets a kernel.
"""

import functools
from typing import Any, Callable

import numpy as np

from . import reference
from .checks import HALF_TOLERANCE, CheckError
from .framework import Framework
from .reference import random_array

# NVIDIA's builds compile with XLA only at the third run, and use plain kernels until then.
_XLA_ATTEMPTS = 10
_EPSILON = 1e-3


def multiply(framework: Framework) -> str:
    a, b = random_array(96, 256), random_array(256, 64)
    with framework.session() as session:
        feed = framework.placeholders(a, b)
        actual = framework.run(session, [framework.tf.matmul(*feed)], feed, "MatMul")
    return framework.compare({"the product": a.dot(b)}, actual)


def multiply_halves(framework: Framework) -> str:
    # The sums are short, since some kernels also add in half precision.
    a, b = reference.coarse_array(64, 32), reference.coarse_array(32, 48)
    with framework.session() as session:
        feed = framework.placeholders(a, b, dtype="float16")
        actual = framework.run(session, [framework.tf.matmul(*feed)], feed, "MatMul")
    return framework.compare({"the product in half precision": a.dot(b)}, actual, HALF_TOLERANCE)


def convolve(framework: Framework, width: int) -> str:
    tf = framework.tf
    signal, kernel, upstream = reference.conv1d_inputs(width)
    with framework.session() as session:
        feed = framework.placeholders(signal, kernel, upstream)
        x, w, dy = feed
        y = tf.nn.conv1d(x, w, 1, "VALID")
        fetches = [y, *tf.gradients(y, [x, w], grad_ys=dy)]
        actual = framework.run(
            session, fetches, feed, "Conv2D$", "Conv2DBackpropInput", "Conv2DBackpropFilter"
        )
    by_signal, by_kernel = reference.conv1d_gradients(signal, kernel, upstream)
    expected = {
        "conv1d": reference.conv1d(signal, kernel),
        "conv1d's gradient by its input": by_signal,
        "conv1d's gradient by its filter": by_kernel,
    }
    return framework.compare(expected, actual)


def normalise(framework: Framework) -> str:
    tf = framework.tf
    images, upstream = np.split(random_array(8, 5, 5, 8), 2)
    scale, offset = random_array(2, 8)
    with framework.session() as session:
        feed = framework.placeholders(images, scale, offset, upstream)
        *inputs, dy = feed
        y = tf.nn.fused_batch_norm(*inputs, epsilon=_EPSILON, is_training=True)[0]
        fetches = [y, *tf.gradients(y, inputs, grad_ys=dy)]
        actual = framework.run(
            session, fetches, feed, "FusedBatchNorm(?!Grad)", "FusedBatchNormGrad"
        )
    normalised = functools.partial(reference.batch_norm, epsilon=_EPSILON)
    gradients = reference.gradients(
        lambda *arrays: np.sum(normalised(*arrays) * upstream), [images, scale, offset]
    )
    names = [
        f"batch normalisation's gradient by its {name}" for name in ("input", "scale", "offset")
    ]
    expected = {
        "batch normalisation": normalised(images, scale, offset),
        **dict(zip(names, gradients)),
    }
    return framework.compare(expected, actual)


def transform(framework: Framework) -> str:
    tf = framework.tf
    real, imaginary = random_array(2, 4, 128)
    signal, half_spectrum = real + 1j * imaginary, np.fft.rfft(real)
    with framework.session() as session:
        feed = framework.placeholders(signal, half_spectrum, dtype="complex64")
        of_signal, of_half = feed
        inverse = tf.signal.irfft(of_half)
        with tf.control_dependencies([inverse]):
            afterwards = tf.real(of_half)
        fetches = [tf.signal.fft(of_signal), inverse, afterwards]
        got, *others = framework.run(session, fetches, feed, "^FFT", "IRFFT")
    spectrum = np.fft.fft(signal)
    expected = {
        "the FFT's real part": spectrum.real,
        "the FFT's imaginary part": spectrum.imag,
        "the inverse FFT": real,
    }
    # A bridge must keep today's cuFFT from overwriting this. That of CUDA 10.1 may do so too, which
    # is no reason to reject the stock wheels that need it.
    if framework.plan.bridged:
        expected["the input of the inverse FFT, afterwards,"] = half_spectrum.real
    return framework.compare(expected, [got.real, got.imag, *others])


def run_lstm_from_gates(framework: Framework) -> str:
    """cuDNN says where each gate's weights belong, as when a checkpoint is restored."""
    from tensorflow.python.ops import gen_cudnn_rnn_ops as cudnn

    steps, batch, inputs, units = 6, 3, 4, 8
    sequences, state = random_array(steps, batch, inputs), np.zeros((1, batch, units))
    kernel, recurrent_kernel = random_array(4, units, inputs), random_array(4, units, units)
    biases = random_array(8, units)
    with framework.session() as session:
        feed = framework.placeholders(sequences, state, *kernel, *recurrent_kernel, *biases)
        x, first_state, *parts = feed
        weights = cudnn.cudnn_rnn_canonical_to_params(1, units, inputs, parts[:8], parts[8:])
        last = cudnn.cudnn_rnn(x, first_state, first_state, weights, is_training=False)[1]
        actual = framework.run(session, [last], feed, "CanonicalToParams", "CudnnRNN$")
    as_in_keras = np.vstack(kernel).T, np.vstack(recurrent_kernel).T, biases.reshape(2, -1).sum(0)
    expected = reference.lstm(sequences.swapaxes(0, 1), *as_in_keras)
    return framework.compare({"the LSTM's output": expected}, actual)


def factorise(framework: Framework) -> str:
    root = reference.coarse_array(32, 32)
    matrix = root.dot(root.T) + 8 * np.eye(32)  # the diagonal keeps it well conditioned
    with framework.session() as session:
        feed = framework.placeholders(matrix)
        actual = framework.run(session, [framework.tf.linalg.cholesky(*feed)], feed, "Cholesky")
    return framework.compare({"the Cholesky factor": np.linalg.cholesky(matrix)}, actual)


def compute_eagerly(framework: Framework) -> str:
    """In recent series a cast is a generated kernel, often only PTX, and a square root is compiled
    at first use.
    """
    from tensorflow.python.eager import context

    tf, values = framework.tf, np.abs(random_array(32, 32)) + 1
    framework.require_kernel(
        "Cast", SrcT=tf.float64.as_datatype_enum, DstT=tf.float32.as_datatype_enum
    )
    framework.require_kernel("Sqrt", T=tf.float32.as_datatype_enum)
    with context.eager_mode(), tf.device(f"/{framework.device}:0"):
        cast = tf.cast(tf.constant(values), tf.float32)
        root = tf.sqrt(cast)
        for name, result in [("Cast", cast), ("Sqrt", root)]:
            if framework.device not in result.device:
                raise CheckError("cpu-fallback", f"{name} ran on {result.device}")
        actual = [cast.numpy(), root.numpy()]
    return framework.compare({"the cast": values, "the square root": np.sqrt(values)}, actual)


def compile_with_xla(framework: Framework) -> str:
    tf, values = framework.tf, random_array(64, 64)
    # sin and exp come from libdevice.
    actual = _run_with_xla(framework, lambda x: tf.sin(x) * tf.exp(x) + tf.tanh(x), values)
    return framework.compare(
        {"XLA's result": np.sin(values) * np.exp(values) + np.tanh(values)}, actual
    )


def multiply_halves_with_xla(framework: Framework) -> str:
    """A dense layer in mixed precision.

    It is for the casts that XLA compiles this product itself, with Triton.
    """
    tf = framework.tf
    inputs, kernel, bias = (
        reference.coarse_array(*shape) for shape in [(128, 784), (784, 256), (256,)]
    )

    def dense(*arrays: Any) -> Any:
        x, w, b = (tf.cast(array, tf.float16) for array in arrays)
        return tf.nn.relu(tf.matmul(x, w) + b)

    actual = _run_with_xla(framework, dense, inputs, kernel, bias)
    expected = np.maximum(inputs.dot(kernel) + bias, 0)
    return framework.compare({"XLA's product in half precision": expected}, actual, HALF_TOLERANCE)


def _run_with_xla(framework: Framework, function: Callable[..., Any], *arrays: Any) -> Any:
    tf = framework.tf
    with framework.session() as session:
        feed = framework.placeholders(*arrays)
        # What jit_scope sets; that function has moved between series.
        with session.graph._attr_scope(
            {"_XlaCompile": tf.AttrValue(b=True), "_XlaScope": tf.AttrValue(s=b"test")}
        ):
            result = function(*feed)
        return framework.run(session, [result], feed, "XlaRun|XlaLaunch", attempts=_XLA_ATTEMPTS)
