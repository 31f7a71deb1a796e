"""Trains ibab/tensorflow-wavenet, at 3c973c038c8c2c20fef0039f111cb04139ff594b.

A WaveNet of eight layers, conditioned on the speaker, on two noisy tones.
"""

import sys
import types

import numpy as np
import tensorflow as tf

LEVELS = 256
SAMPLES = 200
STEPS = 5


def tones() -> np.ndarray:
    """Return audio in the middle of the mu-law levels, so that no rounding changes a level."""
    waves = 0.8 * np.sin(np.outer([0.11, 0.23], np.arange(SAMPLES)))
    waves += np.random.RandomState(1).uniform(-0.02, 0.02, waves.shape)
    mu = LEVELS - 1
    signal = 2 * np.round((waves + 1) / 2 * mu) / mu - 1
    return (np.sign(signal) * (LEVELS ** np.abs(signal) - 1) / mu)[..., np.newaxis]


def main() -> None:
    sys.modules["librosa"] = types.ModuleType("librosa")  # only the reader of audio files uses it
    from wavenet import WaveNetModel, optimizer_factory

    print("gpu", tf.test.is_gpu_available())
    tf.set_random_seed(1)
    net = WaveNetModel(
        batch_size=2,
        dilations=[1, 2, 4, 8] * 2,
        filter_width=2,
        residual_channels=32,
        dilation_channels=32,
        skip_channels=64,
        quantization_channels=LEVELS,
        use_biases=True,
        global_condition_channels=8,
        global_condition_cardinality=4,
    )
    audio = tf.placeholder(tf.float32, [2, None, 1])
    speakers = tf.placeholder(tf.int32, [2])
    loss = net.loss(audio, speakers)
    train = optimizer_factory["adam"](learning_rate=0.01, momentum=0.9).minimize(loss)

    batch = {audio: tones(), speakers: [3, 1]}
    with tf.Session() as session:
        session.run(tf.global_variables_initializer())
        for _ in range(STEPS):
            print("loss", session.run([loss, train], batch)[0])


if __name__ == "__main__":
    main()
