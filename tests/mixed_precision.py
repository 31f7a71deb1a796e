"""Trains three kinds of model in mixed precision, and names each as it finishes.

It is for TensorFlow 2.5 and later.
"""

import numpy as np
import tensorflow as tf

keras, layers = tf.keras, tf.keras.layers
BATCH, CLASSES = 128, 16


def dense(inputs):
    return layers.Dense(256, activation="relu")(inputs)


def convolutional(images):
    features = layers.Conv2D(16, 3, activation="relu")(images)
    features = layers.MaxPooling2D()(layers.BatchNormalization()(features))
    return layers.Flatten()(features)


def attention(tokens):
    attended = layers.MultiHeadAttention(num_heads=2, key_dim=32)(tokens, tokens)
    return layers.GlobalAveragePooling1D()(
        layers.LayerNormalization()(layers.add([tokens, attended]))
    )


def train(body, shape, policy):
    keras.mixed_precision.set_global_policy(policy)
    inputs = keras.Input(shape)
    model = keras.Model(inputs, layers.Dense(CLASSES)(body(inputs)))
    assert model.layers[-1].compute_dtype == policy.partition("_")[2]
    x = np.ones((BATCH, *shape), "float32")
    y = np.ones((BATCH, CLASSES), "float32")

    @tf.function(jit_compile=True)
    def gradients(x):
        with tf.GradientTape() as tape:
            loss = tf.reduce_mean(tf.square(tf.cast(model(x, training=True), "float32") - y))
        return tape.gradient(loss, model.trainable_variables)

    model.compile("sgd", "mse")
    model.fit(x, y, batch_size=BATCH, verbose=0)
    if not getattr(model, "jit_compile", False):  # Keras 3 turns XLA on by itself
        assert "GPU" in gradients(x)[0].device


assert tf.config.list_physical_devices("GPU")
POLICIES = ["mixed_float16"]
if hasattr(keras, "ops"):  # Keras 2 on a GPU has had bfloat16 only since 2.12, and in part
    POLICIES.append("mixed_bfloat16")
for policy in POLICIES:
    for body, shape in [(dense, (784,)), (convolutional, (12, 12, 8)), (attention, (16, 64))]:
        train(body, shape, policy)
        print("trained", body.__name__, policy, flush=True)
