"""What the payload's survey reports about an environment."""

import re

from msgspec import Struct

from gpuimg.matrix.values import series_of
from gpuimg.matrix.variants import Variant


class Code(Struct, frozen=True, kw_only=True):
    sass: tuple[str, ...] = ()
    ptx: tuple[str, ...] = ()
    ptx_bytes: int = 0


class Modules(Code, frozen=True, kw_only=True):
    """Those of one of TensorFlow's files that have code for the same GPUs."""

    count: int
    ptx_versions: dict[str, str]  # by target
    are_small: bool  # each compiles within about a second
    are_nccl: bool


class Binary(Code, frozen=True, kw_only=True):
    path: str
    modules: tuple[Modules, ...] = ()
    problem: str | None = None  # why its GPU code is unknown
    damaged: bool = False


class Search(Struct, frozen=True, kw_only=True):
    """Where the loader's search for a soname ended."""

    path: str | None = None
    setting: str | None = None
    dead_links: tuple[str, ...] = ()

    def __str__(self) -> str:
        return f"{self.path} (found through {self.setting})" if self.setting else str(self.path)


class Library(Search, frozen=True, kw_only=True):
    name: str  # as in the matrix; cuDNN's parts go by cudnn
    soname: str
    real_path: str | None
    error: str | None
    timed_out: bool
    needs: dict[str, Search]
    copies: tuple[str, ...]
    code: Binary | None
    functions: tuple[str, ...] = ()

    @property
    def version_in_file_name(self) -> str | None:
        match = re.search(r"\.so\.([0-9]+(\.[0-9]+){1,2})$", self.real_path or "")
        # The soname tells nothing: libcudart.so.11.0 is that of every CUDA 11.
        return match[1] if match and not self.soname.endswith(match[0]) else None

    @property
    def is_part(self) -> bool:
        return not self.soname.startswith(f"lib{self.name}.")


class Tool(Struct, frozen=True, kw_only=True):
    name: str
    place: str
    path: str
    targets: tuple[str, ...] = ()
    cuda: str | None = None


class Import(Struct, frozen=True, kw_only=True):
    version: str | None
    failure: str | None = None
    is_own_fault: bool = False
    log: tuple[str, ...] = ()


class TensorFlow(Struct, frozen=True, kw_only=True):
    folder: str
    distributions: tuple[str, ...]
    from_conda: bool
    recompiled_by_gpuimg: bool = False
    ngc_release: str | None
    compiled_cuda: str | None
    binaries: tuple[Binary, ...]
    imported: Import

    @property
    def version(self) -> str | None:
        candidates = (
            re.match(r"[0-9]+\.[0-9]+(\.[0-9]+)?", text or "")
            for text in (self.imported.version, *self.distributions)
        )
        return next((match[0] for match in candidates if match), None)

    @property
    def series(self) -> str | None:
        return self.version and series_of(self.version)

    @property
    def variant(self) -> Variant:
        """NVIDIA's builds, and most others, mark their versions with a +."""
        if self.nvidia_release:
            return "nvidia"
        is_marked = self.recompiled_by_gpuimg or any(
            "+" in version for version in self.distributions
        )
        return "recompiled" if is_marked or self.from_conda else "stock"

    @property
    def nvidia_release(self) -> str | None:
        """As in 23.03, from the version 1.15.5+nv23.03, or +nv23.3 as pip may write it."""
        mark = re.search(r"\+nv([0-9]{2})\.([0-9]{1,2})", " ".join(self.distributions))
        return f"{mark[1]}.{mark[2]:0>2}" if mark else None

    @property
    def code(self) -> Binary:
        """Its binaries count as one library."""
        return Binary(
            path=max(self.binaries, key=lambda binary: len(binary.sass)).path
            if self.binaries
            else self.folder,
            sass=by_capability({target for binary in self.binaries for target in binary.sass}),
            ptx=by_capability({target for binary in self.binaries for target in binary.ptx}),
            problem=next((binary.problem for binary in self.binaries if binary.problem), None),
        )


class Survey(Struct, frozen=True, kw_only=True):
    python: str
    python_version: str
    tensorflow: TensorFlow | None = None
    libraries: tuple[Library, ...] = ()  # those that compute, and so behind any bridge
    bridges: tuple[Library, ...] = ()
    stated_cudnn: str | None = None  # what a bridge tells TensorFlow
    # What cuDNN says of itself, and what the runtime and cuBLAS say of their CUDA.
    versions: dict[str, str | None] = {}
    tools: tuple[Tool, ...] = ()
    driver_stub: Search | None = None
    preloaded: str = ""  # LD_PRELOAD
    skipped_entrypoint: tuple[str, ...] = ()

    @property
    def series(self) -> str | None:
        return self.tensorflow.series if self.tensorflow else None

    def library(self, name: str) -> Library | None:
        return next((library for library in self.libraries if library.name == name), None)

    def loaded_version(self, name: str) -> str | None:
        """What the library says of itself, else what its file's name says."""
        library = self.library(name)
        return self.versions.get(name) or (library.version_in_file_name if library else None)

    def bridge(self, name: str) -> Library | None:
        return next((bridge for bridge in self.bridges if bridge.name == name), None)

    @property
    def runtime(self) -> str | None:
        """The series of the CUDA runtime that TensorFlow calls."""
        compiled_with = self.tensorflow.compiled_cuda if self.tensorflow else None
        return _series_if_known(
            self.loaded_version("cudart") or self.versions.get("cublas") or compiled_with
        )

    @property
    def cuda(self) -> str | None:
        """The series that decides which cards and drivers work. Behind a bridge it is newer than the runtime."""
        return (
            _series_if_known(self.versions.get("cublas")) if self.bridge("cublas") else self.runtime
        )


def _series_if_known(version: str | None) -> str | None:
    return series_of(version) if version and re.fullmatch(r"[0-9]+(\.[0-9]+)+", version) else None


def by_capability(targets: set[str]) -> tuple[str, ...]:
    return tuple(sorted(targets, key=lambda target: (float(target.rstrip("af")), target)))
