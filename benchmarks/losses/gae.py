"""Trains tkipf/gae, at 0ebbe9b9a8f496eb12deb9aa6a62e7016b5a5ac3.

The graph auto-encoder on a part of its own copy of Cora. The repository's training script hides
the GPU, so its steps are repeated here.
"""

import os

import scipy.sparse as sp
import tensorflow as tf
from gae.input_data import load_data
from gae.model import GCNModelAE
from gae.optimizer import OptimizerAE
from gae.preprocessing import construct_feed_dict, preprocess_graph, sparse_to_tuple

NODES = 800
STEPS = 5


def main() -> None:
    print("gpu", tf.test.is_gpu_available())
    tf.set_random_seed(1)
    tf.app.flags.DEFINE_float("learning_rate", 0.01, "")
    tf.app.flags.DEFINE_integer("hidden1", 32, "")
    tf.app.flags.DEFINE_integer("hidden2", 16, "")
    os.chdir("gae")  # where the loader looks for its data
    links, features = load_data("cora")
    links, features = links[:NODES, :NODES], features[:NODES]

    inputs = {name: tf.sparse_placeholder(tf.float32) for name in ["features", "adj", "adj_orig"]}
    inputs["dropout"] = tf.placeholder_with_default(0.0, shape=())
    model = GCNModelAE(inputs, features.shape[1], features.nnz)
    labels = tf.sparse_tensor_to_dense(inputs["adj_orig"], validate_indices=False)
    unlinked = float(NODES**2 - links.sum())
    optimizer = OptimizerAE(
        preds=model.reconstructions,
        labels=tf.reshape(labels, [-1]),
        pos_weight=unlinked / links.sum(),
        norm=NODES**2 / (2 * unlinked),
    )

    targets = sparse_to_tuple(links + sp.eye(NODES))
    batch = construct_feed_dict(preprocess_graph(links), targets, sparse_to_tuple(features), inputs)
    with tf.Session() as session:
        session.run(tf.global_variables_initializer())
        for _ in range(STEPS):
            print("loss", session.run([optimizer.cost, optimizer.opt_op], batch)[0])


if __name__ == "__main__":
    main()
