"""Checks that train small models, in a session and the way most people do, through Keras."""

import inspect
from typing import Any, Callable, Sequence, Tuple

import numpy as np

from . import reference
from .checks import CheckError
from .framework import Framework
from .reference import Array, coarse_array, random_array

_LEARNING_RATE, _STEPS = 4.0, 5


def train_in_a_session(framework: Framework) -> str:
    tf = framework.tf
    signal, kernel, labels = _conv1d_problem()
    with framework.session() as session:
        feed = framework.placeholders(signal, labels)
        x, y = feed
        output = tf.tanh(tf.nn.conv1d(x, tf.Variable(kernel, dtype=tf.float32), 1, "VALID"))
        loss = tf.reduce_mean(tf.square(output - y))
        step = tf.train.GradientDescentOptimizer(_LEARNING_RATE).minimize(loss)
        session.run(tf.global_variables_initializer())
        losses = []
        for _ in range(_STEPS):
            losses.append(session.run(loss, feed))
            framework.run(session, step, feed, "Conv2DBackpropFilter")
    return _judge_losses(framework, losses)


def fit_conv1d(framework: Framework) -> str:
    signal, kernel, labels = _conv1d_problem()
    layers = framework.keras.layers
    layer = layers.Conv1D(
        kernel.shape[2], len(kernel), activation="tanh", use_bias=False, data_format="channels_last"
    )
    model = _model_of(framework, layer, signal)
    model.set_weights([kernel])
    return _judge_losses(framework, _fit(framework, model, signal, labels, _LEARNING_RATE, _STEPS))


def fit_conv2d(framework: Framework) -> str:
    """XLA hands the convolution, the bias and the ReLU to cuDNN as one operation."""
    # Each sum is a multiple of 1/64, and each bias is halfway between two. No rounding can then tip
    # a ReLU.
    images, kernel = coarse_array(4, 8, 8, 4), coarse_array(3, 3, 4, 8)
    bias = coarse_array(8) + 1 / 128
    layer = framework.keras.layers.Conv2D(8, 3, activation="relu", data_format="channels_last")
    model = _model_of(framework, layer, images)
    model.set_weights([kernel, bias])
    # Keras 3 chooses XLA by itself on a GPU. Asking for it gives a test on the CPU the same path.
    choice = inspect.signature(model.compile).parameters.get("jit_compile")
    if choice and choice.default == "auto":
        return "with XLA, " + _fit_one_step(
            framework, "Conv2D", model, images, reference.conv2d_relu, jit_compile=True
        )
    return _fit_one_step(framework, "Conv2D", model, images, reference.conv2d_relu)


def fit_lstm(framework: Framework) -> str:
    sequences = random_array(8, 6, 4)
    layer, forward = _lstm_layer(framework, units=8)
    model = _model_of(framework, layer, sequences)
    model.set_weights([random_array(*weights.shape) / 2 for weights in model.get_weights()])
    return _fit_one_step(framework, "the LSTM", model, sequences, forward)


def _lstm_layer(framework: Framework, units: int) -> Tuple[Any, Callable[..., Array]]:
    """The layer that this Keras runs through cuDNN, with its reference."""
    layers = framework.keras.layers
    if framework.plan.gpu:
        framework.require_kernel("CudnnRNN")
        # Only TensorFlow 1 has it, and there LSTM never calls cuDNN.
        if hasattr(layers, "CuDNNLSTM"):
            return layers.CuDNNLSTM(units), reference.cudnn_lstm
        # Keras 3 would fall back silently.
        if "use_cudnn" in inspect.signature(layers.LSTM.__init__).parameters:
            return layers.LSTM(units, use_cudnn=True), reference.lstm
    # These are the defaults of TensorFlow 2, with which it calls cuDNN on a GPU.
    return layers.LSTM(units, recurrent_activation="sigmoid"), reference.lstm


def _model_of(framework: Framework, layer: Any, inputs: Array) -> Any:
    placeholder = framework.keras.Input(inputs.shape[1:])
    return framework.keras.Model(placeholder, layer(placeholder))


def _fit(
    framework: Framework,
    model: Any,
    inputs: Array,
    labels: Array,
    rate: float,
    steps: int,
    **options: Any,
) -> Any:
    """Each epoch is one step over all the inputs. Returns the loss before each."""
    model.compile(framework.keras.optimizers.SGD(rate), "mse", **options)
    history = model.fit(
        inputs.astype("float32"), labels.astype("float32"), len(inputs), steps, verbose=0
    )
    return history.history["loss"]


def _fit_one_step(
    framework: Framework,
    name: str,
    model: Any,
    inputs: Array,
    forward: Callable[..., Array],
    **options: Any,
) -> str:
    """At a rate of 1, a step changes the weights by just their gradients."""
    before = [weights.astype("float64") for weights in model.get_weights()]
    labels = random_array(*forward(inputs, *before).shape)

    def loss(*weights: Array) -> Array:
        return np.mean((forward(inputs, *weights) - labels) ** 2)

    losses = _fit(framework, model, inputs, labels, 1.0, 1, **options)
    changes = [old - new for old, new in zip(before, model.get_weights())]
    expected = {f"the loss of {name}": np.array([loss(*before)])}
    for number, gradient in enumerate(reference.gradients(loss, before)):
        expected[f"gradient {number + 1} of {name}"] = gradient
    return framework.compare(expected, [np.array(losses), *changes])


def _conv1d_problem() -> Tuple[Array, Array, Array]:
    signal, kernel, _ = reference.conv1d_inputs(width=3)
    return signal, kernel / 8, reference.conv1d(signal, kernel[::-1] / 16)


def _judge_losses(framework: Framework, losses: Sequence[float]) -> str:
    expected = reference.training_losses(*_conv1d_problem(), _LEARNING_RATE, _STEPS)
    error = framework.compare({"the loss": np.array(expected)}, [np.array(losses)])
    if any(later >= earlier for earlier, later in zip(losses, losses[1:])):
        raise CheckError("wrong-result", f"the loss does not fall: {list(losses)}")
    return f"loss {losses[0]:.3f} to {losses[-1]:.3f}, {error}"
