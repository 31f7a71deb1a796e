"""Trains carpedm20/DCGAN-tensorflow, at 62c9a2a7f74505cad30858bf40307c93e5bd9293.

A narrow DCGAN on the faces of the repository's web page. The discriminator and the generator take
steps in turn, and each prints its own loss.
"""

import numpy as np
import tensorflow as tf
from model import DCGAN
from utils import imread

BATCH = 8
SIZE = 32  # half of the faces' own
ROUNDS = 2


def main() -> None:
    print("gpu", tf.test.is_gpu_available())
    tf.set_random_seed(1)
    random = np.random.RandomState(1)
    with tf.Session() as session:
        gan = DCGAN(
            session,
            batch_size=BATCH,
            output_height=SIZE,
            output_width=SIZE,
            gf_dim=16,
            df_dim=16,
            data_dir="web",
            dataset_name="img",
            input_fname_pattern="f?.png",
        )
        steps = [
            [loss, tf.train.AdamOptimizer(2e-4, beta1=0.5).minimize(loss, var_list=variables)]
            for loss, variables in [(gan.d_loss, gan.d_vars), (gan.g_loss, gan.g_vars)]
        ]
        faces = [imread(path)[::2, ::2] / 127.5 - 1 for path in sorted(gan.data)[:BATCH]]
        batch = {gan.inputs: faces, gan.z: random.uniform(-1, 1, [BATCH, gan.z_dim])}
        session.run(tf.global_variables_initializer())
        for step in steps * ROUNDS:
            print("loss", session.run(step, batch)[0])


if __name__ == "__main__":
    main()
