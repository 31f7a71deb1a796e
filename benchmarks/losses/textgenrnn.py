"""Trains minimaxir/textgenrnn 1.5.0, at f65413bb3b4e3b177d50b897f3a97cb5db700c08.

Its pretrained model on one batch of its own headlines. The repository takes CuDNNLSTM on a GPU and
LSTM on the CPU, and Keras converts the weights as it loads them.
"""

import json
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf
from textgenrnn import textgenrnn
from textgenrnn.model import textgenrnn_model

BATCH = 8
LENGTH = 20  # letters of each headline, which are padded to the model's 40
STEPS = 4


def train(model: keras.Model, inputs: np.ndarray, targets: np.ndarray) -> float:
    """Take a step, and return the loss before it.

    cuDNN adds two biases where LSTM has one, and a step moves both alike. So LSTM's is moved twice.
    """
    biases = [layer.cell.bias for layer in model.layers if isinstance(layer, keras.layers.LSTM)]
    before = keras.backend.batch_get_value(biases)
    loss = model.train_on_batch(inputs, targets)
    for index, bias in enumerate(biases):
        keras.backend.set_value(bias, 2 * keras.backend.get_value(bias) - before[index])
    return loss


def main() -> None:
    has_gpu = tf.test.is_gpu_available()
    print("gpu", has_gpu)
    tf.set_random_seed(1)
    np.random.seed(1)
    vocabulary = json.loads(Path("textgenrnn/textgenrnn_vocab.json").read_text("utf-8"))
    classes = len(vocabulary) + 1
    model = textgenrnn_model(
        classes,
        textgenrnn.default_config,
        weights_path="textgenrnn/textgenrnn_weights.hdf5",
        optimizer=keras.optimizers.SGD(lr=0.01),  # RMSprop would magnify rounding errors
    )
    assert isinstance(model.get_layer("rnn_1"), keras.layers.CuDNNLSTM) == has_gpu

    lines = Path("datasets/hacker_news_2000.txt").read_text("utf-8").splitlines()
    headlines = [[textgenrnn.META_TOKEN, *line[:LENGTH]] for line in lines[1 : BATCH + 1]]
    codes = keras.preprocessing.sequence.pad_sequences(
        [[vocabulary[letter] for letter in line] for line in headlines],
        maxlen=model.input_shape[1] + 1,
    )
    targets = keras.utils.to_categorical(codes[:, -1], classes)
    for _ in range(STEPS):
        print("loss", train(model, codes[:, :-1], targets))


if __name__ == "__main__":
    main()
