# The benchmark's baseline: gpuimg's packages, installed as one would by hand.
FROM scratch
ADD glibc.tar /
ENV PATH=/opt/conda/bin:/usr/sbin:/usr/bin LD_LIBRARY_PATH=/opt/conda/lib
RUN --mount=target=/context --mount=type=tmpfs,target=/root \
    ["/context/tools/micromamba", "create", "--offline", "--yes", "--quiet", "--always-copy", \
     "--root-prefix=/root/mamba", "--prefix=/opt/conda", "--file=/context/shell.txt"]
RUN --mount=target=/context \
    /context/tools/micromamba install --offline --yes --quiet --root-prefix=/tmp/mamba --prefix=/opt/conda \
        /context/conda/* \
 && rm -rf /tmp/mamba
RUN --mount=target=/context \
    python "$(echo /context/pip/pip-*.whl)/pip" install --quiet --no-index --no-deps --no-cache-dir /context/pip/*.whl \
 && pip install --quiet --no-index --no-deps --no-cache-dir --no-build-isolation /context/pip/*.tar.gz
