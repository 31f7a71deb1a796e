"""Trains dennybritz/cnn-text-classification-tf, at 18762b459e21d9c70e5c242f8d43fc4e6db37a0d.

Its classifier on one batch of its own film reviews, without dropout. The repository itself keeps
the embedding on the CPU.
"""

import data_helpers
import numpy as np
import tensorflow as tf
from text_cnn import TextCNN

BATCH = 16
WORDS = 32
STEPS = 4


def main() -> None:
    print("gpu", tf.test.is_gpu_available())
    tf.set_random_seed(1)
    texts, labels = data_helpers.load_data_and_labels(
        "data/rt-polaritydata/rt-polarity.pos", "data/rt-polaritydata/rt-polarity.neg"
    )
    chosen = np.random.RandomState(1).choice(len(texts), BATCH, replace=False)
    vocabulary = tf.contrib.learn.preprocessing.VocabularyProcessor(WORDS)
    words = np.array(list(vocabulary.fit_transform([texts[index] for index in chosen])))
    cnn = TextCNN(
        sequence_length=WORDS,
        num_classes=2,
        vocab_size=len(vocabulary.vocabulary_),
        embedding_size=64,
        filter_sizes=[3, 4, 5],
        num_filters=32,
    )
    train = tf.train.AdamOptimizer(1e-3).minimize(cnn.loss)

    batch = {cnn.input_x: words, cnn.input_y: labels[chosen], cnn.dropout_keep_prob: 1.0}
    with tf.Session(config=tf.ConfigProto(allow_soft_placement=True)) as session:
        session.run(tf.global_variables_initializer())
        for _ in range(STEPS):
            print("loss", session.run([cnn.loss, train], batch)[0])


if __name__ == "__main__":
    main()
