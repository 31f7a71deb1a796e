"""Small TensorFlow environments: real shared libraries that hold made-up GPU code."""

import shutil
import struct
import sys
from dataclasses import replace
from pathlib import Path

import lz4.block

from support import output_of

KINDS = {"ptx": 1, "sass": 2, "lto": 8}
FLAGS = {"a": 0x100000, "f": 0x200000}
OPENED = ["CudaRuntime", "Cublas", "CublasLt", "Cudnn", "Cupti"]
CUDNN_PARTS = {
    8: ["ops_infer", "ops_train", "cnn_infer", "cnn_train", "adv_infer", "adv_train"],
    9: [
        "graph",
        "ops",
        "cnn",
        "adv",
        "heuristic",
        "engines_precompiled",
        "engines_runtime_compiled",
    ],
}
_COMPILED = {}


def entry(kind, target, payload=b"payload!", *, packed=False):
    architecture = int(target.rstrip("af"))
    flags = 0x11 | FLAGS.get(target[-1], 0)
    size = len(payload)
    if packed:
        flags, payload = flags | 0x2000, lz4.block.compress(payload, store_size=False)
    fields = (
        KINDS[kind],
        0x101,
        64,
        len(payload),
        len(payload) if packed else 0,
        architecture,
        flags,
        size,
    )
    return struct.pack("<HHIQI8xI8xQ8xQ", *fields) + payload


def container(*entries):
    body = b"".join(entries)
    return struct.pack("<IHHQ", 0xBA55ED50, 1, 16, len(body)) + body


def fatbin(sass="", ptx=""):
    targets = [("sass", target) for target in sass.split()] + [
        ("ptx", target) for target in ptx.split()
    ]
    return b"".join(container(entry(*target)) for target in targets)


def module(sass="", ptx="", *, version="7.0", text_target=None, ptx_bytes=300_000, kernel="Relu"):
    """One of TensorFlow's, which has the same kernels for each GPU."""
    entries = [
        entry("sass", target, f"\x7fELF.text.{kernel}".encode(), packed=True)
        for target in sass.split()
    ]
    for target in ptx.split():
        text = f"//\n\n.version {version}\n.target sm_{text_target or target}\n.address_size 64\n"
        entries.append(entry("ptx", target, text.ljust(ptx_bytes).encode(), packed=True))
    return container(*entries) if entries else b""


def compile_so(path, source="", *, code=b"", constants=b"", needs=(), options=()):
    path.parent.mkdir(parents=True, exist_ok=True)
    if code:
        section = '__attribute__((section(".nv_fatbin")))'
        source += f"\n{section} const char code[] = {{{','.join(map(str, code))}}};"
    if constants:
        source += f"\nconst char constants[] = {{{','.join(map(str, constants))}}};"
    # Most tests start from the same libraries, so each is compiled once. One with options is
    # compiled each time, since an option may name a file that changes.
    recipe = (
        path.name,
        source,
        tuple(Path(needed).read_bytes() for needed in needs),
        tuple(options),
    )
    if recipe in _COMPILED and not options:
        path.unlink(missing_ok=True)
        path.write_bytes(_COMPILED[recipe])
        path.chmod(0o755)
    else:
        linking = [f"-Wl,-soname,{path.name}", "-Wl,--no-as-needed", *needs, *options]
        output_of(
            "gcc",
            "-shared",
            "-fPIC",
            "-w",
            "-o",
            path,
            "-xc",
            "-",
            "-xnone",
            *linking,
            input=f"{source}\n",
        )
        _COMPILED[recipe] = path.read_bytes()
    return path


def search_path(kind, folders):
    return [
        f"-Wl,--{'enable' if kind == 'RUNPATH' else 'disable'}-new-dtags",
        f"-Wl,-rpath,{folders}",
    ]


class Environment:
    """TensorFlow 2.6 with CUDA 11.2 and cuDNN 8.1 on LD_LIBRARY_PATH, until a test says otherwise.

    cuBLAS and CUPTI have sonames that no real machine has.
    """

    def __init__(self, root, gpuimg):
        self.root, self.gpuimg = root, gpuimg
        self.site = root / "site"
        self.cuda = root / "cuda"
        self.lib = root / "cuda/lib64"
        self.package = self.site / "tensorflow"
        self.library_path = [self.lib]
        self.tensorflow()
        self.toolkit()
        self.cudnn()
        self.ptxas("35 50 60 70 75 80 86")
        (self.cuda / "nvvm/libdevice").mkdir(parents=True)
        (self.cuda / "nvvm/libdevice/libdevice.10.bc").touch()

    def tensorflow(
        self,
        version="2.6.5",
        *,
        cuda="11.2",
        cudnn=8,
        sass="35 50 60 70 75 80",
        ptx="80",
        options=(),
    ):
        functions = "".join(f"void Get{name}DsoHandle(void) {{}}" for name in OPENED)
        functions += "\n#include <dlfcn.h>\n"
        functions += "void *open_as_tensorflow(char *name) { return dlopen(name, RTLD_NOW); }"
        compile_so(self.package / "libtensorflow_framework.so.2", functions, options=options)
        self.kernels(module(sass, ptx))
        versions = {"CUDA": cuda, "CUDART": "11.0", "CUBLAS": "911", "CUPTI": "911", "CUDNN": cudnn}
        self._write_header(self.package, versions)
        for old in self.site.glob("*.dist-info"):
            old.rmdir()
        (self.site / f"tensorflow-{version}.dist-info").mkdir()
        self.on_import(
            f"__version__ = {version.partition('+')[0]!r}\nclass keras:\n  class layers: Dense = 1"
        )

    def kernels(self, code, *, generated=b""):
        compile_so(
            self.package / "python/_pywrap_tensorflow_internal.so", code=code, constants=generated
        )

    def nvidias_tensorflow(self, name, folder):
        """Replace everything with NVIDIA/tensorflow r1.15.5+nv23.03, on CUDA 12.1 and cuDNN 8.8.

        Each library goes in `folder(package)`, and has a number of its own. The kernels are in
        libtensorflow_cc, which is linked to NCCL.
        """
        shutil.rmtree(self.site)
        shutil.rmtree(self.lib)
        core = self.site / "tensorflow_core"
        code = module("52 60 61 70 75 80 86 90", "90")
        versions = {"cublas": 912, "cufft": 911, "curand": 910, "cusolver": 911, "cusparse": 912}
        for library, version in versions.items():
            compile_so(folder(library) / f"lib{library}.so.{version}", code=code)
        compile_so(
            folder("cuda_runtime") / "libcudart.so.912",
            "int cudaRuntimeGetVersion(int *v) { *v = 12010; }",
        )
        compile_so(folder("cuda_cupti") / "libcupti.so.912")
        nccl = compile_so(folder("nccl") / "libnccl.so.902", code=code)
        beside_itself = search_path("RUNPATH", "$ORIGIN")
        self.cudnn(
            (8, 8, 1),
            sass="50 60 70 75 80 86 90",
            ptx="90",
            folder=folder("cudnn"),
            options=beside_itself,
        )
        self.ptxas("50 60 70 75 80 86 89 90")

        wheels = [*versions, "cuda_runtime", "cuda_cupti", "cudnn", "nccl"]
        options = search_path(
            "RUNPATH", ":".join(f"$ORIGIN/../nvidia/{wheel}/lib" for wheel in wheels)
        )
        opened = [
            "CudaDriver",
            "CudaRuntime",
            "Cupti",
            "Cudnn",
            "NvInfer",
            *map(str.capitalize, versions),
        ]
        functions = "".join(f"void Get{library}DsoHandle(void) {{}}" for library in opened)
        compile_so(core / "libtensorflow_framework.so.1", functions, options=options)
        kernels = compile_so(
            core / "libtensorflow_cc.so.1", code=code, needs=[nccl], options=options
        )
        compile_so(core / "python/_pywrap_tensorflow_internal.so", needs=[kernels])
        self._write_header(
            core, {"cuda": "12.1", "cudart": 912, "cupti": 912, "cudnn": 8, **versions}
        )
        for path in (self.package, self.site / f"{name}-1.15.5+nv23.03.dist-info"):
            path.mkdir()
        (core / "__init__.py").touch()
        self.on_import("__version__ = '1.15.5'\nclass keras:\n  class layers: Dense = 1")

    def _write_header(self, package, versions):
        header = package / "include/external/local_config_cuda/cuda/cuda/cuda_config.h"
        header.parent.mkdir(parents=True, exist_ok=True)
        lines = [
            f'#define TF_{name.upper()}_VERSION "{number}"' for name, number in versions.items()
        ]
        header.write_text("\n".join([*lines, f'#define TF_CUDA_TOOLKIT_PATH "{self.cuda}"']))

    def on_import(self, source):
        (self.package / "__init__.py").write_text(source)

    def toolkit(self, version=11020, *, sass="35 50 60 70 75 80", ptx="80"):
        compile_so(
            self.lib / "libcudart.so.11.0",
            f"int cudaRuntimeGetVersion(int *v) {{ *v = {version}; }}",
        )
        compile_so(self.lib / "libcupti.so.911")
        self.cublas(self.lib, code=fatbin(sass, ptx))

    def cublas(self, folder, *, code, symbol="cublasLtOld", options=()):
        helper = compile_so(folder / "libcublasLt.so.911", f"void {symbol}(void) {{}}", code=code)
        source = f"void {symbol}(void); void cublasSgemm(void) {{ {symbol}(); }}"
        return compile_so(
            folder / "libcublas.so.911", source, code=code, needs=[helper], options=options
        )

    def cudnn(
        self, version=(8, 1, 0), *, sass="35 50 60 70 75 80 86", ptx="70", folder=None, options=()
    ):
        folder, numbers = folder or self.lib, ",".join(map(str, version))
        source = (
            "int cudnnGetProperty(int part, int *v) "
            f"{{ *v = (int[]){{{numbers}}}[part]; return 0; }}"
        )
        parts = CUDNN_PARTS.get(version[0], [])
        code = b"" if parts else fatbin(sass, ptx)
        compile_so(folder / f"libcudnn.so.{version[0]}", source, code=code, options=options)
        for part in parts:
            compile_so(folder / f"libcudnn_{part}.so.{version[0]}", code=fatbin(sass, ptx))

    def ptxas(self, targets):
        (self.cuda / "bin").mkdir(exist_ok=True)
        allowed = ",".join(f"'sm_{target}'" for target in targets.split())
        (self.cuda / "bin/ptxas").write_text(
            f'#!/bin/sh\necho "release 11.2; allowed values: {allowed}."\n'
        )
        (self.cuda / "bin/ptxas").chmod(0o755)

    def command(self):
        paths = ":".join([*map(str, self.library_path), self.gpuimg.environment["LD_LIBRARY_PATH"]])
        settings = {"PYTHONPATH": self.site, "LD_LIBRARY_PATH": paths, "PATH": "/usr/bin:/bin"}
        # These are for the interpreter that is audited, so gpuimg needs no process of its own.
        return replace(
            self.gpuimg.with_environment(**settings), own_process=self.gpuimg.own_process
        )

    def audit(self, *options, verdict):
        exits = 0 if verdict in ("native", None) else 1
        answer = self.command().json("audit", "--python", sys.executable, *options, exits=exits)
        assert answer["verdict"] == verdict, answer["findings"]
        return answer
