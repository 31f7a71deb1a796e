import tensorflow as tf
from tqdm import tqdm

with tf.Session() as session:
    for _ in tqdm(range(3)):
        session.run(tf.contrib.layers.flatten(tf.ones([2, 2, 2])))
