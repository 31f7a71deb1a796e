"""Compares what cuBLAS, cuDNN, cuFFT and cuSOLVER give on the card with what the CPU gives.

It prints `NAME right` or `NAME WRONG error` for each case, judging results and gradients.
Arguments pick the cases whose names start with them. It is for TensorFlow 1.15 and later.
"""

import sys
from functools import partial

import numpy as np
import tensorflow.compat.v1 as tf

F16, F32, F64, C64, C128 = "float16", "float32", "float64", "complex64", "complex128"
TOLERANCE = {F16: 1e-2, F32: 1e-4, F64: 1e-10, C64: 1e-4, C128: 1e-10}
GATES = {"lstm": 4, "gru": 3, "rnn_tanh": 1, "rnn_relu": 1}
STEPS, BATCH, WIDTH, UNITS = 3, 2, 5, 4
IMAGES, FILTERS, VOLUMES = (2, 6, 8, 4), (3, 2, 4, 3), (2, 4, 5, 6, 2)
NEEDS_LENGTHS = [int(part) for part in tf.VERSION.split(".")[:2]] >= [2, 18]  # with cuDNN 9


def plain(op, **options):
    return lambda card, *inputs: op(*inputs, **options)


def channels_first(op, **options):
    """Only cuDNN takes channels first, so the CPU keeps them last."""

    def build(card, x, *others):
        if not card:
            return op(x, *others, **options)
        last = len(x.shape) - 1
        x = tf.transpose(x, [0, last, *range(1, last)])
        y = op(x, *others, data_format="NCHW" if last == 3 else "NCDHW", **options)
        y, *rest = y if isinstance(y, tuple) else [y]
        return [tf.transpose(y, [0, *range(2, last + 1), 1]), *rest]

    return build


def solve(card, a, b, **options):
    return tf.linalg.triangular_solve(a + 4 * np.eye(4), b, **options)


def cholesky(card, a):
    return tf.linalg.cholesky(tf.matmul(a, a, adjoint_b=True) + np.eye(4))


def dilated(card, x, filters):
    """The CPU has no gradient for dilations, so there the batch is rearranged instead."""
    if card:
        return tf.nn.conv2d(x, filters, 1, "SAME", dilations=2)
    return tf.nn.atrous_conv2d(x, filters, 2, "SAME")


def grouped(card, x, filters):
    conv = partial(tf.nn.conv2d, strides=1, padding="SAME")
    if card:
        return conv(x, filters)
    return tf.concat(list(map(conv, tf.split(x, 2, 3), tf.split(filters, 2, 3))), 3)


def batch_norm(x, scale, offset, *moments, **options):
    scale, offset, *moments = (tf.cast(each, F32) for each in (scale, offset, *moments))
    moments = [tf.stop_gradient(tf.abs(each)) for each in moments]
    options["is_training"] = not moments
    y, *found = tf.nn.fused_batch_norm(x, scale, offset, *moments, **options)
    return (y,) if moments else (y, *map(tf.stop_gradient, found))


def cell(mode, fed, fed_back, h, c):
    if mode == "lstm":
        i, f, g, o = tf.split(fed + fed_back, 4, 1)
        c = tf.sigmoid(f) * c + tf.sigmoid(i) * tf.tanh(g)
        return tf.sigmoid(o) * tf.tanh(c), c
    if mode == "gru":
        r, z, _ = tf.split(tf.sigmoid(fed + fed_back), 3, 1)
        return z * h + (1 - z) * tf.tanh(fed[:, -UNITS:] + r * fed_back[:, -UNITS:]), c
    return (tf.tanh if mode == "rnn_tanh" else tf.nn.relu)(fed + fed_back), c


def parameter_sizes(mode, layers, ways):
    """cuDNN keeps two matrices for each layer and direction, and then two biases for each."""
    widths = [WIDTH, UNITS] * ways + [ways * UNITS, UNITS] * ways * (layers - 1)
    return [GATES[mode] * UNITS * width for width in widths + [1] * len(widths)]


def recurrence(mode, layers, ways, lengths, x, first_h, first_c, parameters):
    parts = tf.split(parameters, parameter_sizes(mode, layers, ways))
    matrices = [tf.reshape(part, [GATES[mode] * UNITS, -1]) for part in parts[: len(parts) // 2]]
    biases, rows, states = parts[len(parts) // 2 :], tf.unstack(x), []
    for layer in range(layers):
        outputs = [[] for _ in rows]
        for way in range(ways):
            at = layer * ways + way
            h, c = first_h[at], first_c[at]
            for step in range(STEPS)[:: -1 if way else 1]:
                fed = tf.matmul(rows[step], matrices[2 * at], transpose_b=True) + biases[2 * at]
                back = tf.matmul(h, matrices[2 * at + 1], transpose_b=True) + biases[2 * at + 1]
                new_h, new_c = cell(mode, fed, back, h, c)
                live = np.array([[step < length] for length in lengths], F32)
                h, c = new_h * live + h * (1 - live), new_c * live + c * (1 - live)
                outputs[step].append(h * live)
            states.append([h, c])
        rows = [tf.concat(output, 1) for output in outputs]
    return [tf.stack(rows), *tf.unstack(tf.stack(states), axis=1)]


def rnn(mode, layers=1, ways=1, lengths=None, time_major=True):
    op, kept = tf.raw_ops.CudnnRNN, 3 if mode == "lstm" else 2
    all_lengths = lengths or [STEPS] * BATCH
    if lengths or NEEDS_LENGTHS:
        op = partial(tf.raw_ops.CudnnRNNV3, sequence_lengths=all_lengths, time_major=time_major)
    op = partial(op, rnn_mode=mode, direction="bidirectional" if ways == 2 else "unidirectional")
    turned = partial(tf.transpose, perm=[0, 1, 2] if time_major else [1, 0, 2])

    def build(card, x, h, c, flat):
        c = c if mode == "lstm" else tf.zeros_like(c)
        if not card:
            return recurrence(mode, layers, ways, all_lengths, x, h, c, flat / 2)[:kept]
        found = op(input=turned(x), input_h=turned(h), input_c=turned(c), params=flat / 2)
        return [turned(each) for each in found[:kept]]

    state, size = (layers * ways, BATCH, UNITS), sum(parameter_sizes(mode, layers, ways))
    return build, F32, (STEPS, BATCH, WIDTH), state, state, (size,)


def cases():
    """Gives each case's name, builder, type and input shapes."""
    for kind in TOLERANCE:
        for word in ("transpose", "adjoint") if "complex" in kind else ("transpose",):
            for a, b in (0, 0), (0, 1), (1, 0), (1, 1):
                op = plain(tf.matmul, **{word + "_a": bool(a), word + "_b": bool(b)})
                left, right = (4, 3) if a else (3, 4), (5, 4) if b else (4, 5)
                yield f"matmul-{kind}-{word}-{a}{b}", op, kind, left, right
        yield f"matvec-{kind}", plain(tf.matmul), kind, (3, 4), (4, 1)
        yield f"batched-{kind}", plain(tf.matmul, adjoint_b=True), kind, (2, 3, 4), (2, 5, 4)
    yield "batched-broadcast", plain(tf.matmul), F32, (2, 1, 3, 4), (3, 4, 5)
    yield "solve-lower", solve, F32, (4, 4), (4, 3)
    yield "solve-upper-adjoint", partial(solve, lower=False, adjoint=True), C64, (4, 4), (4, 3)
    yield "solve-batched", partial(solve, adjoint=True), F64, (9, 4, 4), (9, 4, 3)
    yield "cholesky", cholesky, F32, (4, 4)
    yield "cholesky-batched", cholesky, F64, (9, 4, 4)
    for rank in "", "2d", "3d":
        for name, kind in ("fft", C64), ("ifft", C64), ("rfft", F32):
            yield name + rank, plain(getattr(tf.signal, name + rank)), kind, (2, 3, 4, 6)
        real, inverse = getattr(tf.signal, "rfft" + rank), getattr(tf.signal, "irfft" + rank)
        yield "irfft" + rank, plain(lambda x, f=real, g=inverse: g(f(x))), F32, (2, 3, 4, 6)
    conv = partial(tf.nn.conv2d, strides=1, padding="SAME")
    yield "conv2d", plain(conv), F32, IMAGES, FILTERS
    yield "conv2d-half", plain(conv), F16, IMAGES, FILTERS
    yield "conv2d-strided-nchw", channels_first(conv, strides=2), F32, IMAGES, FILTERS
    yield "conv2d-dilated", dilated, F32, IMAGES, FILTERS
    yield "conv2d-grouped", grouped, F32, IMAGES, (3, 2, 2, 6)
    spread = plain(tf.nn.conv2d_transpose, output_shape=IMAGES, strides=2)
    yield "conv2d-transpose", spread, F32, (2, 3, 4, 3), FILTERS
    conv3d = plain(tf.nn.conv3d, strides=[1, 1, 2, 1, 1], padding="SAME")
    yield "conv3d", conv3d, F32, VOLUMES, (2, 3, 3, 2, 3)
    for name in "max_pool2d", "avg_pool2d", "max_pool3d", "avg_pool3d":
        for padding, strides in ("SAME", 1), ("SAME", 2), ("VALID", 2):
            op = channels_first(getattr(tf.nn, name), ksize=3, strides=strides, padding=padding)
            yield f"{name}-{padding}-{strides}", op, F32, IMAGES if "2d" in name else VOLUMES
    yield "lrn", plain(tf.nn.lrn, depth_radius=1, bias=2, alpha=0.3, beta=0.75), F32, IMAGES
    for kind in F32, F16:
        for layout, op in ("nhwc", plain(batch_norm)), ("nchw", channels_first(batch_norm)):
            yield (f"batch-norm-{kind}-{layout}-training", op, kind, IMAGES, *[(4,)] * 2)
            yield (f"batch-norm-{kind}-{layout}-inference", op, kind, IMAGES, *[(4,)] * 4)
    for mode in GATES:
        yield (f"cudnn-{mode}", *rnn(mode))
    yield ("cudnn-lstm-two-layers", *rnn("lstm", layers=2))
    yield ("cudnn-rnn_tanh-two-layers-both-ways", *rnn("rnn_tanh", layers=2, ways=2))
    yield ("cudnn-gru-lengths-both-ways", *rnn("gru", ways=2, lengths=[2, 3]))
    yield ("cudnn-lstm-lengths-batch-major", *rnn("lstm", lengths=[3, 1], time_major=False))


def compute(card, build, kind, shapes):
    """Gives the results, and the gradients of a weighted sum of them."""
    random, feeds = np.random.RandomState(0), {}

    def fed(shape, kind):
        real, imaginary = random.standard_normal((2, *shape)).astype(F16).astype(F64)
        tensor = tf.placeholder(kind, shape)
        feeds[tensor] = real + 1j * imaginary if "complex" in kind else real
        return tensor

    config = tf.ConfigProto(allow_soft_placement=False)
    config.graph_options.rewrite_options.disable_meta_optimizer = True  # It rewrites the calls.
    device = "/gpu:0" if card else "/cpu:0"
    with tf.Graph().as_default(), tf.device(device), tf.Session(config=config) as session:
        inputs = [fed(shape, F32 if kind == F16 and not card else kind) for shape in shapes]
        outputs = tf.nest.flatten(build(card, *inputs))
        results = session.run(outputs, feeds)
        if outputs[0].op.type in ("RFFT3D", "IRFFT3D"):  # They have no gradients.
            return results
        weights = [fed(result.shape, result.dtype.name) for result in results]
        gradients = [each for each in tf.gradients(outputs, inputs, weights) if each is not None]
        return results + session.run(gradients, feeds)


def error(expected, found):
    if expected.shape != found.shape or not np.isfinite(found).all():
        return np.inf
    return np.abs(expected - found).max() / max(1, np.abs(expected).max())


tf.disable_v2_behavior()
for name, build, kind, *shapes in cases():
    if name.startswith(tuple(sys.argv[1:]) or ""):
        expected, found = (compute(card, build, kind, shapes) for card in (False, True))
        worst = max(map(error, expected, found))
        print(name, "right" if worst <= TOLERANCE[kind] else f"WRONG {worst:.2g}", flush=True)
