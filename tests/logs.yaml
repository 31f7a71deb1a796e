# Logs written for the tests from the messages of TensorFlow and its surroundings. `causes` are all the errors and
# warnings in order, and `says` is text that the findings must hold.

"incident 1: an older cuDNN than the compiled one":
  causes: [cudnn-version-mismatch]
  gpu: T4
  says: cuDNN 8.0.5 was loaded, but TensorFlow was compiled with 8.1.0
  log: |
    2022-09-20 09:00:03.100000: E tensorflow/stream_executor/cuda/cuda_dnn.cc:362] Loaded runtime CuDNN library: 8.0.5 but source was compiled with: 8.1.0
    2022-09-20 09:00:03.200000: W tensorflow/core/framework/op_kernel.cc:1692] OP_REQUIRES failed at conv_ops.cc:1276
    UnknownError: Failed to get convolution algorithm. This is probably because cuDNN failed to initialize [[node conv1d]]
"incident 2: silence after cuBLAS on an RTX 3060":
  causes: [ptx-jit-stall, unsupported-gpu-arch]
  says: gpuimg build tf1.15-sm86
  log: &silence |
    TensorFlow version: 1.14.0
    name: GeForce RTX 3060 major: 8 minor: 6 memoryClockRate(GHz): 1.777
    2021-06-01 20:00:09.000000: I tensorflow/stream_executor/platform/default/dso_loader.cc:42] Successfully opened dynamic library libcublas.so.10.0
"incident 2: the same last line proves nothing on a card that fits":
  causes: []
  gpu: V100
  says: proves nothing
  log: |
    2021-06-01 20:00:09.000000: I tensorflow/stream_executor/platform/default/dso_loader.cc:42] Successfully opened dynamic library libcublas.so.10.0
"incident 3: cuBLAS from two places":
  causes: [library-shadowing]
  gpu: RTX 3070
  driver: 470.103.01
  log: |
    2022-03-11 08:00:00.500000: W tensorflow/stream_executor/platform/default/dso_loader.cc:65] Could not load dynamic library 'libcublas.so.11'; dlerror: /env/nvidia/cublas/lib/libcublas.so.11: undefined symbol: cublasLtGetStatusString, version libcublasLt.so.11; LD_LIBRARY_PATH: /usr/local/cuda-11.2/lib64
    2022-03-11 08:00:00.600000: W tensorflow/core/common_runtime/gpu/gpu_device.cc:1689] Cannot dlopen some GPU libraries.
    Skipping registering GPU devices...
"incident 4: wrong numbers on the newest of three cards":
  causes: [unsupported-gpu-arch]
  says: "`gpuimg build tf1.15-sm86` avoids this"
  log: |
    tf.__version__ = 1.15.5
    name: GeForce GTX 1080 major: 6 minor: 1 memoryClockRate(GHz): 1.7
    name: GeForce RTX 3080 Ti major: 8 minor: 6 memoryClockRate(GHz): 1.6
    name: GeForce RTX 2070 major: 7 minor: 5 memoryClockRate(GHz): 1.6
    2021-01-05 10:00:00.000000: I dso_loader.cc:44] Successfully opened dynamic library cudart64_100.dll
    2021-01-05 10:00:01.000000: I dso_loader.cc:44] Successfully opened dynamic library cudnn64_7.dll
    32/640 [>....] - ETA: 9s - loss: nan
"incident 5: no ptxas, and no room for cuDNN":
  causes: [gpu-memory, ptxas-missing]
  says: TF_FORCE_GPU_ALLOW_GROWTH=true
  log: |
    2020-05-01 12:00:00.000000: I dso_loader.cc:44] Successfully opened dynamic library libcudnn.so.7
    2020-05-01 12:01:05.000000: W redzone_allocator.cc:312] Not found: ./bin/ptxas not found
    Relying on driver to perform ptx compilation. This message will be only logged once.
    2020-05-01 12:01:06.000000: E cuda_dnn.cc:329] Could not create cudnn handle: CUDNN_STATUS_INTERNAL_ERROR

convolution with cuDNN absent:
  causes: [missing-cuda-library]
  says: libcudnn.so.8
  log: |
    W dso_loader.cc:64] Could not load dynamic library 'libcudnn.so.8'; dlerror: libcudnn.so.8: cannot open shared object file
    UnknownError: Failed to get convolution algorithm.
convolution on CUDA 10.1 and a card that fits:
  causes: [gpu-memory]
  gpu: RTX 2080
  says: the log cannot tell why
  log: &convolution |
    I dso_loader.cc:44] Successfully opened dynamic library libcudart.so.10.1
    UnknownError: Failed to get convolution algorithm.
convolution on CUDA 10.1 and Ampere: {causes: [unsupported-gpu-arch], gpu: ampere, log: *convolution}
convolution on CUDA 10.1 and an old driver: {causes: [driver-too-old], driver: "410.48", says: "418.39", log: *convolution}
convolution on a busy card:
  causes: [gpu-memory]
  says: No GPU memory was left
  log: |
    Created TensorFlow device (/job:localhost/replica:0/task:0/device:GPU:0 with 84 MB memory)
    UnknownError: Failed to get convolution algorithm.
the log outranks --gpu: {causes: [ptx-jit-stall, unsupported-gpu-arch], gpu: V100, log: *silence}
GEMM after a failed allocation, even on Ampere:
  causes: [gpu-memory, unsupported-gpu-arch]
  gpu: A100
  log: |
    I dso_loader.cc:44] Successfully opened dynamic library libcublas.so.10
    E cuda_blas.cc:238] failed to create cublas handle: CUBLAS_STATUS_ALLOC_FAILED
    InternalError: Blas GEMM launch failed : a.shape=(8, 4)
GEMM on CUDA 9 and Turing:
  causes: [unsupported-gpu-arch]
  gpu: RTX 2080 Ti
  log: &gemm |
    I dso_loader.cc:152] successfully opened CUDA library libcublas.so.9.0 locally
    E cuda_blas.cc:652] failed to run cuBLAS routine cublasSgemm_v2: CUBLAS_STATUS_EXECUTION_FAILED
    InternalError: Blas GEMM launch failed : a.shape=(8, 4)
GEMM on CUDA 9 and Pascal: {causes: [gpu-memory], gpu: P100, says: cannot tell, log: *gemm}
stock TensorFlow on Blackwell:
  causes: [unsupported-gpu-arch, ptx-jit-stall]
  log: |
    W0000 00:00:1750000000.000000  77 gpu_device.cc:2430] TensorFlow was not built with CUDA kernel binaries compatible with compute capability 12.0.
    'cuLaunchKernel(function)' failed with 'CUDA_ERROR_INVALID_HANDLE'
a pause across midnight:
  causes: [ptx-jit-stall]
  says: silent for 301 s
  log: &pause |
    2020-02-01 23:58:00.000000: I gpu_device.cc:1697] Adding visible gpu devices: 0
    2020-02-02 00:03:01.000000: I gpu_device.cc:1096] Device interconnect StreamExecutor with strength 1 edge matrix:
a pause while the program loads its data:
  causes: []
  log: |
    2020-02-01 10:00:00.000000: I gpu_device.cc:1697] Adding visible gpu devices: 0
    2020-02-01 10:20:00.000000: I cpu_feature_guard.cc:142] Your CPU supports instructions that this TensorFlow binary was not compiled to use: AVX2
a pause while it trains:
  causes: []
  log: |
    2020-02-01 10:00:00.000000: I dso_loader.cc:44] Successfully opened dynamic library libcublas.so.10
    Epoch 1/2 loss: 0.31
    2020-02-01 10:20:00.000000: I dso_loader.cc:44] Successfully opened dynamic library libcudnn.so.7
    done

no driver:
  causes: [driver-not-loaded]
  says: gpuimg doctor
  log: |
    W dso_loader.cc:64] Could not load dynamic library 'libcuda.so.1'; dlerror: libcuda.so.1: cannot open shared object file
    I cuda_diagnostics.cc:156] kernel driver does not appear to be running on this host (box): /proc/driver/nvidia/version does not exist
a driver upgraded with no restart:
  causes: [driver-not-loaded]
  says: sudo reboot
  log: "nvidia-container-cli: initialization error: nvml error: driver/library version mismatch: unknown."
an image that asks for a newer driver:
  causes: [driver-too-old]
  says: cannot start below 525.60.13
  log: "nvidia-container-cli: requirement error: unsatisfied condition: cuda>=12.2, please update your driver"
no toolkit:
  causes: [container-toolkit-missing]
  log: 'docker: Error response from daemon: could not select device driver "" with capabilities: [[gpu]].'
XLA stopped by an old ptxas:
  causes: [ptxas-missing]
  says: does not fall back
  log: |
    W0000 00:00:1798511929.920458      16 xla_ops.cc:811] Compilation failed:UNIMPLEMENTED: /usr/local/cuda/bin/ptxas ptxas too old. Falling back to the driver to compile..  Falling back to TF function call.
a CDI spec too new for Podman:
  causes: [container-toolkit-missing]
  says: too old to read
  log: |
    failed to unmarshal CDI Spec: error unmarshaling JSON: while decoding JSON: json: unknown field "additionalGids"
    Error: setting up CDI devices: unresolvable CDI devices nvidia.com/gpu=all
a GPU that no CDI spec offers:
  causes: [container-toolkit-missing]
  says: nvidia-ctk cdi list
  log: 'Error: setting up CDI devices: unresolvable CDI devices nvidia.com/gpu=0'
a CDI spec of an earlier driver, under crun:
  causes: [container-toolkit-missing]
  says: Write the spec anew
  log: 'Error: crun: cannot stat `/lib64/libEGL_nvidia.so.550.54.14`: No such file or directory'
a stale CDI spec under runc 1.1:
  causes: [container-toolkit-missing]
  says: Write the spec anew
  log: |
    Error: runc: runc create failed: unable to start container process: error during container init: error mounting "/lib64/libEGL_nvidia.so.550.54.14" to rootfs at "/lib64/libEGL_nvidia.so.550.54.14": stat /lib64/libEGL_nvidia.so.550.54.14: no such file or directory
the toolkit's hook without root:
  causes: [container-toolkit-missing]
  says: no-cgroups
  log: |
    nvidia-container-cli: mount error: failed to add device rules: unable to find any existing device filters attached to the cgroup: bpf_prog_query(BPF_CGROUP_DEVICE) failed: operation not permitted: unknown.
Podman under AppArmor:
  causes: [engine-permission-denied]
  says: /usr/bin/podman
  log: 'failed to reexec: Permission denied'
no access to Docker:
  causes: [engine-permission-denied]
  log: permission denied while trying to connect to the Docker daemon socket
a container without --gpus:
  causes: [container-without-gpu]
  log: |
    W dso_loader.cc:64] Could not load dynamic library 'libcuda.so.1'; LD_LIBRARY_PATH: /usr/local/nvidia/lib:/usr/local/nvidia/lib64
    I cuda_diagnostics.cc:204] kernel reported version is: 535.104.5
hidden devices:
  causes: [bad-visible-devices]
  log: |
    E cuda_driver.cc:271] failed call to cuInit: CUDA_ERROR_NO_DEVICE: no CUDA-capable device is detected
    I cuda_diagnostics.cc:204] kernel reported version is: 535.104.5
    I cuda_diagnostics.cc:310] kernel version seems to match DSO: 535.104.5
a deleted base:
  causes: [base-image-gone]
  log: "ERROR: failed to solve: docker.io/nvidia/cuda:10.1-cudnn7-runtime: not found"
a Python that is too new:
  causes: [no-wheel-for-python]
  says: python=3.7
  log: "ERROR: No matching distribution found for tensorflow-gpu==1.15.2"
no AVX:
  causes: [cpu-without-avx]
  log: "F cpu_feature_guard.cc:38] The TensorFlow library was compiled to use AVX instructions, but these aren't available on your machine."
an old libstdc++:
  causes: [system-library-too-old]
  says: GLIBCXX_3.4.29
  log: "ImportError: /lib64/libstdc++.so.6: version `GLIBCXX_3.4.29' not found (required by /env/_pywrap.so)"
a custom op:
  causes: [custom-op-abi-mismatch]
  log: "NotFoundError: ./ops/warp.so: undefined symbol: _ZN10tensorflow12OpDefBuilder4AttrESs"
a truncated library:
  causes: [corrupt-library]
  log: "dlerror: /opt/cudnn/libcudnn.so.8: file too short"
no libdevice:
  causes: [libdevice-missing]
  log: "INTERNAL: libdevice not found at ./libdevice.10.bc"
protobuf 4:
  causes: [python-dependency-drift]
  says: protobuf<3.21
  log: "TypeError: Descriptors cannot not be created directly."
an import that fails inside TensorFlow:
  causes: [python-dependency-drift]
  log: |
    File "/env/lib/python3.7/site-packages/tensorflow/python/util/nest.py", line 42, in <module>
      import wrapt as _wrapt
    ModuleNotFoundError: No module named 'wrapt'
TensorFlow 1 code:
  causes: [tf-api-mismatch]
  gpu: RTX 4090
  says: gpuimg build tf1.15-sm89
  log: "AttributeError: module 'tensorflow' has no attribute 'Session'"
no TensorFlow:
  causes: [tensorflow-missing]
  log: "ModuleNotFoundError: No module named 'tensorflow'"
out of main memory:
  causes: [host-memory]
  log: "ResourceExhaustedError: OOM when allocating tensor with shape[9,9] on /device:CPU:0 by allocator cpu"
out of GPU memory:
  causes: [gpu-memory]
  log: "OutOfMemoryError: OOM when allocating tensor with shape[9,9] on /device:GPU:0 by allocator GPU_0_bfc"
killed:
  causes: [host-memory]
  says: dmesg
  log: "Epoch 3/9\nKilled\n"
a GPU op with no GPU:
  causes: [cpu-fallback]
  log: "No OpKernel was registered to support Op 'CudnnRNN'. Registered devices: [CPU, XLA_CPU]\nRegistered kernels:\n  device='GPU'"
a DLL that is not named:
  causes: [undetermined]
  says: gpuimg audit
  log: "ImportError: DLL load failed while importing _pywrap_tensorflow_internal"
a card that fell off the bus:
  causes: [gpu-lost]
  log: "Unable to determine the device handle for GPU0000:65:00.0: Unknown Error"
no nvidia-smi: {causes: [driver-not-loaded], log: "sh: 1: /usr/bin/nvidia-smi: No such file or directory"}
a driver without a newer call:
  causes: [driver-too-old]
  log: "NotFoundError: /env/ops/fast.so: undefined symbol: cuGetProcAddress_v2"
a driver that does not know an attribute:
  causes: [driver-too-old]
  says: cannot prove
  log: "Internal: failed to get device attribute 13 for device 0: CUDA_ERROR_UNKNOWN"
conda has no such TensorFlow:
  causes: [no-wheel-for-python]
  log: |
    PackagesNotFoundError: The following packages are not available from current channels:
      - librosa=0.6
      - tensorflow-gpu=1.13
uv has no wheel:
  causes: [no-wheel-for-python]
  log: |
    No solution found when resolving dependencies:
    Because tensorflow==2.6.5 is unusable because no wheels are available with a matching Python ABI
requirements that exclude each other:
  causes: [python-dependency-drift]
  log: |
    The user requested numpy==1.26.4
    tensorflow 2.6.5 depends on numpy~=1.19.2
    ERROR: ResolutionImpossible: for help visit the documentation
an import that fails inside Keras, in a notebook:
  causes: [python-dependency-drift]
  log: |
    /env/lib/python3.7/site-packages/keras/utils/vis.py in <module>()
         20 import os
    ---> 21 from helper import draw
    ImportError: cannot import name 'draw'
a keyword that Keras passes and TensorFlow lacks:
  causes: [tf-api-mismatch]
  log: |
    File "/env/lib/python3.6/site-packages/keras/backend/tensorflow_backend.py", line 3149, in softmax
      return tf.nn.softmax(x, axis=axis)
    TypeError: softmax() got an unexpected keyword argument 'axis'
a session under TensorFlow 2:
  causes: [tf-api-mismatch]
  says: tf1.15
  log: "RuntimeError: `set_session` is not available when using TensorFlow 2.0."
a graph from a later release:
  causes: [tf-api-mismatch]
  log: "(Check whether your GraphDef-interpreting binary is up to date with your GraphDef-generating binary.)"
a custom op that does not link: {causes: [custom-op-abi-mismatch], log: "ld: cannot find -ltensorflow_framework"}
a custom op that lacks another library's symbol:
  causes: [custom-op-abi-mismatch]
  log: "errors_impl.NotFoundError: ./ops/nearest.so: undefined symbol: _ZN6google8protobuf8internal5emptyE"
a part of cuDNN 9 absent: {causes: [missing-cuda-library], log: "Invalid handle. Cannot load symbol cudnnCreate"}
a kernel that does not compile:
  causes: [libdevice-missing]
  says: that line is not here
  log: "UnknownError: JIT compilation failed. [Op:Pow]"
GEMM on Ampere and an unknown CUDA:
  causes: [unsupported-gpu-arch]
  gpu: A100
  says: does not show which CUDA
  log: "InternalError: Blas GEMM launch failed : a.shape=(8, 4)"
no convolution algorithm works: {causes: [gpu-memory], says: cannot tell, log: "NotFoundError: No algorithm worked!"}
the allocator's last words: {causes: [gpu-memory], log: "I bfc_allocator.cc:1054] 3 Chunks of size 256 totalling 768B"}
a container that was killed: {causes: [host-memory], log: "trainer  Exited (137) 2 minutes ago"}
a container that met an illegal instruction: {causes: [cpu-without-avx], log: "trainer-1 exited with code 132"}
no GPU listed: {causes: [cpu-fallback], says: gpuimg doctor, log: "Num GPUs Available:  0"}
no GPU listed, and no runtime:
  causes: [missing-cuda-library]
  log: |
    I cudart_stub.cc:32] Could not find cuda drivers on your machine, GPU will not be used.
    Num GPUs Available:  0
an exception for want of a GPU is not the program's own fault:
  causes: [driver-not-loaded]
  log: |
    W cuda_driver.cc:269] failed call to cuInit: UNKNOWN ERROR (303)
        tf.config.experimental.set_memory_growth(cards[0], True)
    IndexError: list index out of range
versions as a report states them:
  causes: [unsupported-gpu-arch]
  log: |
    - CUDA/cuDNN version: 10.1 / 7.6
    - GPU model and memory: RTX 3080, 10 GB
old wording on a new card:
  causes: [unsupported-gpu-arch]
  says: Unless it is NVIDIA's build
  log: "name: NVIDIA A100 major: 8 minor: 0 memoryClockRate(GHz): 1.41"
old wording on a new card, and NaN:
  causes: [unsupported-gpu-arch]
  says: CUDA 10 is inferred
  log: |
    name: NVIDIA A100 major: 8 minor: 0 memoryClockRate(GHz): 1.41
    step 20, loss = nan
the stub before the driver: {causes: [library-shadowing], log: "failed call to cuInit: UNKNOWN ERROR (34)"}
the stub and no driver:
  causes: [driver-not-loaded]
  log: |
    failed call to cuInit: UNKNOWN ERROR (34)
    kernel driver does not appear to be running on this host (pod)
a container with nvidia-smi alone:
  causes: [container-without-gpu]
  log: "| NVIDIA-SMI 470.57.02    Driver Version: 470.57.02    CUDA Version: N/A      |"
a plugin that does not build:
  causes: [custom-op-abi-mismatch]
  log: 'Setting up TensorFlow plugin "blur.cu": Preprocessing... Compiling... Failed!'

noise:
  causes: []
  says: harmless-noise
  log: |
    E cuda_dnn.cc:9261] Unable to register cuDNN factory: Attempting to register factory for plugin cuDNN
    W dso_loader.cc:64] Could not load dynamic library 'libnvinfer.so.7'; dlerror: libnvinfer.so.7: cannot open shared object file
    I cuda_executor.cc:901] successful NUMA node read from SysFS had negative value (-1)
    W bfc_allocator.cc:296] Allocator (GPU_0_bfc) ran out of memory trying to allocate 2.1GiB with freed_by_count=0. The caller indicates that this is not a failure
    Created device /job:localhost/replica:0/task:0/device:GPU:0 with 22300 MB memory: name: NVIDIA GeForce RTX 3090, compute capability: 8.6
a diverging model on a sound stack:
  causes: []
  gpu: RTX 3090
  log: |
    I dso_loader.cc:53] Successfully opened dynamic library libcudart.so.11.0
    100/100 - loss: nan
the program's own fault on a laptop:
  causes: []
  log: |
    W dso_loader.cc:64] Could not load dynamic library 'libcudart.so.11.0'; dlerror: libcudart.so.11.0: cannot open shared object file
    I cudart_stub.cc:29] Ignore above cudart dlerror if you do not have a GPU set up on your machine.
    W dso_loader.cc:64] Could not load dynamic library 'libcuda.so.1'; dlerror: libcuda.so.1: cannot open shared object file
    InvalidArgumentError: Incompatible shapes: [32,10] vs. [32]
old wording from NVIDIA's build:
  causes: []
  log: |
    I dso_loader.cc:49] Successfully opened dynamic library libcudart.so.11.0
    name: NVIDIA A100 major: 8 minor: 0 memoryClockRate(GHz): 1.41
the program's own missing module:
  causes: []
  log: |
    File "/env/lib/python3.9/site-packages/tensorflow/python/platform/app.py", line 40, in run
    File "/home/me/train.py", line 3, in <module>
    ModuleNotFoundError: No module named 'my_layers'
the program's own exception on a laptop:
  causes: []
  log: |
    W cuda_driver.cc:269] failed call to cuInit: UNKNOWN ERROR (303)
    settings: num_gpus=0
    File "/env/lib/python3.9/site-packages/keras/engine/training.py", line 1184, in fit
    File "/home/me/train.py", line 30, in batches
    TypeError: load() got an unexpected keyword argument 'shufle'
a conflict that is not TensorFlow's:
  causes: []
  log: "flask 3.0.0 depends on click>=8.1.3\nERROR: ResolutionImpossible"
a range that pip let pass:
  causes: []
  says: pip check
  log: tensorflow 2.6.5 requires numpy~=1.19.2, but you have numpy 1.21.0 which is incompatible.
an image's tag is not the CUDA that ran:
  causes: []
  gpu: RTX 3090
  log: docker run --gpus all nvidia/cuda:10.2-base nvidia-smi
"LLVM aborts for a card that is newer than its PTX":
  causes: [unsupported-gpu-arch]
  says: its compiler aborts for this GPU
  log: |
    LLVM ERROR: PTX version 8.5 does not support target 'sm_100'. Minimum required PTX version is 8.6. Either remove the PTX version to use the default, or increase it to at least 8.6.
