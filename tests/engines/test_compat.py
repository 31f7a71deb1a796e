"""Older code, and a custom op, on real TensorFlow 2.20."""

import json
from pathlib import Path

import pytest

from repositories import write_files

pytestmark = pytest.mark.engine

DEVEL_TARGET = "tf2.20-ampere-scratch-devel"
KERAS_2 = """
import numpy as np
import keras
import tensorflow as tf
from keras.layers.normalization import BatchNormalization
from keras.engine.topology import Layer
from keras.engine.training import Model
from keras.utils import np_utils
from tensorflow.keras.layers import Dense
assert keras.layers.Dense is Dense and Dense.__module__.startswith("tf_keras")
assert Model is keras.Model and issubclass(Dense, Layer) and not hasattr(keras.layers, "Absent")
layers = [Dense(4, input_shape=(2,)), BatchNormalization(), Dense(2, activation="softmax")]
model = keras.Sequential(layers)
model.compile(keras.optimizers.Adam(0.1), "categorical_crossentropy")
losses = model.fit(np.eye(2), np_utils.to_categorical([0, 1]), epochs=10, verbose=0).history["loss"]
assert losses[-1] < losses[0]
"""
TF_1 = """
from tensorflow.train import GradientDescentOptimizer
assert not tf.executing_eagerly() and not hasattr(tf, "contrib")
x = tf.placeholder(tf.float32, [None, 1])
y = tf.layers.dense(x, 1, use_bias=False, kernel_initializer=tf.ones_initializer())
loss = tf.reduce_mean(tf.square(y))
step = GradientDescentOptimizer(0.25).minimize(loss)
with tf.Session() as session:
    session.run(tf.global_variables_initializer())
    session.run(step, {x: [[1]]})
    assert session.run(loss, {x: [[1]]}) == 0.25
"""
OP = """
#define EIGEN_USE_GPU
#include "tensorflow/core/framework/op.h"
#include "tensorflow/core/framework/op_kernel.h"
#include "tensorflow/core/util/gpu_kernel_helper.h"
using namespace tensorflow;

__global__ void TripleKernel(int count, const float* in, float* out) {
  for (int i : GpuGridRangeX(count)) out[i] = 3 * in[i];
}

struct Triple : OpKernel {
  using OpKernel::OpKernel;
  void Compute(OpKernelContext* context) override {
    const Tensor& in = context->input(0);
    Tensor* out;
    OP_REQUIRES_OK(context, context->allocate_output(0, in.shape(), &out));
    OP_REQUIRES_OK(context, GpuLaunchKernel(
        TripleKernel, 1, 32, 0, context->eigen_gpu_device().stream(),
        in.NumElements(), in.flat<float>().data(), out->flat<float>().data()));
  }
};
REGISTER_OP("Triple").Input("x: float").Output("y: float");
REGISTER_KERNEL_BUILDER(Name("Triple").Device(DEVICE_GPU), Triple);
"""
COMPILE = """
flags() { python -c "import tensorflow as tf; print(*tf.sysconfig.get_$1_flags())"; }
nvcc -c op.cu -o op.o $(flags compile) -DGOOGLE_CUDA=1 -DNDEBUG -Xcompiler -fPIC \\
    --expt-relaxed-constexpr -gencode arch=compute_80,code=sm_80
g++ -shared op.o -o op.so -L/usr/local/cuda/lib64 -lcudart $(flags link)
"""


# With test_simulated_card.py, whose image on Podman has the layers of CUDA and TensorFlow.
@pytest.mark.xdist_group("simulator")
@pytest.mark.parametrize(
    ("compat", "code"), [("keras2", KERAS_2), ("tf1", KERAS_2 + TF_1)], ids=["keras2", "tf1"]
)
def test_older_code_trains(podman, tmp_path, compat, code):
    # The second package has metadata that today's pip refuses.
    settings = f"""
        version: 1
        target: tf2.20-sm80-scratch
        compat: {compat}
        packages: [keras==2.2.4, omegaconf==2.0.6]
        check: python old.py
    """
    folder = write_files(tmp_path, {"gpuimg.yaml": settings, "old.py": code})
    result = podman.gpuimg("build", "--json", cwd=folder)
    [image] = json.loads(result.stdout)["images"]
    assert image["evidence"] == "cpu-tested"
    assert {run["status"] for run in image["simulation"]} == {"passed"}
    assert "keras==2.2.4 -> tf-keras 2.20" in result.stderr
    assert json.loads(Path(image["receipt"]).read_text())["checks"][-1]["name"] == "check"


@pytest.mark.slow
def test_a_custom_op_compiles_on_scratch_and_loads_on_the_card_that_it_is_for(docker, tmp_path):
    files = {"gpuimg.yaml": f"version: 1\ntarget: {DEVEL_TARGET}\ncheck: bash -e compile.sh"}
    docker.gpuimg(
        "build",
        "--no-simulate",
        cwd=write_files(tmp_path, files | {"op.cu": OP, "compile.sh": COMPILE}),
    )
    use = (
        "python",
        "-c",
        "import tensorflow as tf; print(tf.load_op_library('./op.so').triple([1.]).device)",
    )
    assert (
        "GPU:0" in docker.gpuimg("run", "--simulate", "--gpu=a100", "--", *use, cwd=tmp_path).stdout
    )
    refused = docker.gpuimg("run", "--simulate", "--gpu=h100", "--", *use, cwd=tmp_path, exits=1)
    assert "no kernel image is available" in refused.stderr
