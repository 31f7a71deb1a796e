"""Trains wenxinxu/resnet-in-tensorflow, at 8ba8d8905e099cd7e1b1cf1f84b89f603f7613a0.

A ResNet of 14 layers on one batch of random images. The repository's training script needs
Python 2, so its loss and optimiser are repeated here.
"""

import numpy as np
import tensorflow as tf
from resnet import inference

BATCH = 8
STEPS = 4


def main() -> None:
    print("gpu", tf.test.is_gpu_available())
    tf.set_random_seed(1)
    random = np.random.RandomState(1)
    images = tf.placeholder(tf.float32, [BATCH, 32, 32, 3])
    labels = tf.placeholder(tf.int64, [BATCH])
    logits = inference(images, n=2, reuse=False)
    errors = tf.nn.sparse_softmax_cross_entropy_with_logits(logits=logits, labels=labels)
    loss = tf.reduce_mean(errors) + tf.losses.get_regularization_loss()
    train = tf.train.MomentumOptimizer(0.01, momentum=0.9).minimize(loss)

    batch = {images: random.randn(BATCH, 32, 32, 3), labels: random.randint(10, size=BATCH)}
    with tf.Session() as session:
        session.run(tf.global_variables_initializer())
        for _ in range(STEPS):
            print("loss", session.run([loss, train], batch)[0])


if __name__ == "__main__":
    main()
