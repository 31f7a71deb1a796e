# A series that builds in seconds: a small source package in TensorFlow's place, on the oldest Python that the
# smoke test must run on, with the smallest real CUDA packages.
version: 1
wheels:
  - name: tf1.1
    version: 1.1.0
    package: termcolor
    python: 3.6
    date: 2021-02-01
    cuda: 11.8
    cudnn: 8.9
    sass: [7.0, 8.0]
    platforms: [small-cuda, small-scratch]
    source: a test
platforms:
  - name: small-scratch
    cuda: 11.8.0
    cudnn: 8.9
    cublas_sass: [7.0, 8.0]
    cudnn_sass: [7.0, 8.0]
    conda: [cuda-driver-dev_linux-64=12.0]
    wheels: [nvidia-cuda-runtime-cu11==11.8.89, nvidia-cuda-cupti-cu11==11.8.87, nvidia-cuda-nvcc-cu11==11.8.89]
    libraries: [libcudart*, libcupti*]
    source: a test
  - name: small-cuda
    image: 127.0.0.1:9/nvidia/cuda:small-runtime
    devel_image: 127.0.0.1:9/nvidia/cuda:small-devel
    cuda: 11.8.0
    cudnn: 8.9
    cublas_sass: [7.0, 8.0]
    cudnn_sass: [7.0, 8.0]
    wheels: [nvidia-cuda-cupti-cu11==11.8.87, nvidia-cuda-nvcc-cu11==11.8.89]
    libraries: [libcupti*]
    source: a test
ngc:
  - name: 99.01-tf1
    image: 127.0.0.1:9/nvidia/tensorflow:small
    tensorflow: 1.1.0
    python: 3.6
    cuda: 11.8.0
    cudnn: 8.9
    sass: [7.0, 8.0]
    source: a test
