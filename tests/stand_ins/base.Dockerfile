# Stand-ins for NVIDIA's images: Debian with the real packages of a gpuimg image, arranged as NVIDIA arranges its own.
# Each trait names its source, and none may come from what gpuimg expects:
#   [cuda]  NVIDIA's Dockerfiles of nvidia/cuda, gitlab.com/nvidia/container-images/cuda, dist/
#   [24.10] a user's Dockerfile that restates the ENV of nvcr.io/nvidia/tensorflow:24.10-tf2-py3
#   [23.03] a user's notes on nvcr.io/nvidia/tensorflow:23.03-tf1-py3
# The Debian has ca-certificates, as [cuda] does, and neither tzdata nor netbase, which [cuda] does not install.
# The context `compiled` holds the few libraries that tests/engines/conftest.py compiles.
ARG SYSTEM=scratch
ARG CONTENTS=scratch
FROM $CONTENTS AS contents

FROM $SYSTEM AS libraries
ARG CUDA
# [cuda] 11.2.2: `cuda` is a relative link. cuDNN and NCCL are system packages, and there is no CUPTI.
RUN --mount=from=contents,source=/usr/local/cuda,target=/from \
    mkdir -p /usr/local/cuda-$CUDA/targets/x86_64-linux/lib \
 && ln -s cuda-$CUDA /usr/local/cuda && ln -s targets/x86_64-linux/lib /usr/local/cuda/lib64 \
 && for library in /from/lib64/*.so.*; do case ${library##*/} in \
        libcupti*) ;; \
        libcudnn* | libnccl*) cp -P $library /usr/lib/x86_64-linux-gnu/ ;; \
        *) cp -P $library /usr/local/cuda/lib64/ ;; \
    esac; done \
 && echo /usr/local/cuda/targets/x86_64-linux/lib > /etc/ld.so.conf.d/000_cuda.conf && ldconfig
# [cuda]; NGC has the same entrypoint.
COPY nvidia/nvidia_entrypoint.sh /opt/nvidia/
COPY nvidia/entrypoint.d /opt/nvidia/entrypoint.d
ENV PATH=/usr/local/cuda/bin:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin \
    CUDA_VERSION=$CUDA.0 \
    NVIDIA_VISIBLE_DEVICES=all
ENTRYPOINT ["/opt/nvidia/nvidia_entrypoint.sh"]

FROM libraries AS cuda
ARG CUDA
# [cuda] cuda-compat, a driver that is on no search path
COPY --from=compiled libcuda.so.1 /usr/local/cuda-$CUDA/compat/
ENV NVIDIA_REQUIRE_CUDA="cuda>=$CUDA brand=tesla,driver>=470,driver<471" \
    NVIDIA_DRIVER_CAPABILITIES=compute,utility \
    NVIDIA_PRODUCT_NAME=CUDA

# [cuda] 12.9.1
FROM cuda AS runtime-12.9
ENV LD_LIBRARY_PATH=/usr/local/cuda/lib64

# [cuda] up to 12.6.3
FROM cuda AS runtime
ENV PATH=/usr/local/nvidia/bin:$PATH \
    LD_LIBRARY_PATH=/usr/local/nvidia/lib:/usr/local/nvidia/lib64

# From memory: devel adds the compiler, CUPTI and the stubs. The time on ptxas tells it from that of gpuimg.
FROM runtime AS devel
RUN --mount=from=contents,source=/usr/local/cuda,target=/from \
    cp -rP /from/lib64/libcupti* /from/lib64/stubs /usr/local/cuda/lib64/ && ldconfig \
 && cp -r /from/bin /from/nvvm /usr/local/cuda/ && touch -d @1 /usr/local/cuda/bin/ptxas
ENV LIBRARY_PATH=/usr/local/cuda/lib64/stubs

FROM libraries AS ngc
ARG CUDA
# [24.10] CUPTI is found through LD_LIBRARY_PATH.
RUN --mount=from=contents,source=/usr/local/cuda,target=/from \
    mkdir -p /usr/local/cuda/extras/CUPTI/lib64 && cp -P /from/lib64/libcupti* /usr/local/cuda/extras/CUPTI/lib64/ \
 && cp -r /from/lib64/stubs /usr/local/cuda/lib64/ \
 && cp -r /from/bin /from/nvvm /usr/local/cuda/ && touch -d @1 /usr/local/cuda/bin/ptxas
# [23.03] compat has lib.real and no lib, and every shell runs a hook.
COPY --from=compiled libcuda.so.1 /usr/local/cuda-$CUDA/compat/lib.real/
COPY nvidia/shinit_v2 /etc/
RUN sed -i '1i . /etc/shinit_v2' /etc/bash.bashrc
RUN --mount=from=contents,source=/opt/conda,target=/opt/conda --mount=from=compiled,target=/compiled \
    --mount=source=nvidia,target=/scripts \
    sh /scripts/system-python.sh && python /scripts/dress_tensorflow.py /compiled && ldconfig
# [24.10], with the versions of [23.03]
ENV PATH=/usr/local/mpi/bin:/usr/local/nvidia/bin:$PATH \
    LD_LIBRARY_PATH=/usr/local/cuda/extras/CUPTI/lib64:/usr/local/cuda/compat/lib:/usr/local/nvidia/lib:/usr/local/nvidia/lib64 \
    LIBRARY_PATH=/usr/local/cuda/lib64/stubs: \
    ENV=/etc/shinit_v2 \
    BASH_ENV=/etc/bash.bashrc \
    SHELL=/bin/bash \
    _CUDA_COMPAT_PATH=/usr/local/cuda/compat \
    CUDA_VERSION=$CUDA.0.023 \
    CUDA_CACHE_DISABLE=1 \
    CUDA_MODULE_LOADING=LAZY \
    NVIDIA_REQUIRE_CUDA="cuda>=9.0" \
    NVIDIA_DRIVER_CAPABILITIES=compute,utility,video \
    NVIDIA_PRODUCT_NAME=TensorFlow \
    NVIDIA_TENSORFLOW_VERSION=23.03-tf1 \
    TF_AUTOTUNE_THRESHOLD=2 \
    TF_USE_CUDNN_BATCHNORM_SPATIAL_PERSISTENT=1 \
    PYTHONIOENCODING=utf-8
WORKDIR /workspace
