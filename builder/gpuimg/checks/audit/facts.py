"""Defines what payload/survey.py reports about an environment."""

import re

from msgspec import Struct

from gpuimg.matrix.values import series_of
from gpuimg.matrix.variants import Variant


class GpuCode(Struct, frozen=True, kw_only=True):
    """Lists the capabilities for which something has machine code (`sass`) and PTX."""

    sass: tuple[str, ...] = ()
    ptx: tuple[str, ...] = ()
    ptx_bytes: int = 0


class ModuleGroup(GpuCode, frozen=True, kw_only=True):
    """Describes those modules of one of TensorFlow's files that have code for the same GPUs."""

    count: int
    ptx_versions: dict[str, str]  # by target
    are_small: bool  # each compiles within about a second
    are_nccl: bool


class Binary(GpuCode, frozen=True, kw_only=True):
    """Describes the GPU code in one file."""

    path: str
    modules: tuple[ModuleGroup, ...] = ()
    problem: str | None = None  # why its GPU code is unknown
    damaged: bool = False

    @property
    def is_known_to_be_empty(self) -> bool:
        """Return whether the file could be read, and holds no GPU code."""
        return not (self.sass or self.ptx or self.problem)


class Search(Struct, frozen=True, kw_only=True):
    """Says where the loader's search for a soname ended."""

    path: str | None = None
    setting: str | None = None  # that led there, such as LD_LIBRARY_PATH
    dead_links: tuple[str, ...] = ()

    def __str__(self) -> str:
        return f"{self.path} (found through {self.setting})" if self.setting else str(self.path)


class Library(Search, frozen=True, kw_only=True):
    """Describes a CUDA library that TensorFlow asks for, and the file that it gets."""

    name: str  # as in the matrix; cuDNN's parts go by cudnn
    soname: str
    real_path: str | None
    error: str | None  # why it did not load
    timed_out: bool
    needs: dict[str, Search]  # by soname, what the loader searched for to load it
    copies: tuple[str, ...]  # other builds of it, which the loader did not take
    code: Binary | None
    functions: tuple[str, ...] = ()

    @property
    def version_in_file_name(self) -> str | None:
        """Return 8.1.0 for libcudnn.so.8.1.0, if that says more than the soname."""
        match = re.search(r"\.so\.([0-9]+(\.[0-9]+){1,2})$", self.real_path or "")
        # The soname tells nothing: libcudart.so.11.0 is that of every CUDA 11.
        return match[1] if match and not self.soname.endswith(match[0]) else None

    @property
    def is_part(self) -> bool:
        """Return whether it is a part of another library, as libcudnn_ops_infer is of cuDNN."""
        return not self.soname.startswith(f"lib{self.name}.")


class Tool(Struct, frozen=True, kw_only=True):
    """Describes a ptxas or a libdevice in one of the places where some TensorFlow looks."""

    name: str
    place: str  # as in the matrix's `tool_search`
    path: str
    targets: tuple[str, ...] = ()
    cuda: str | None = None


class ImportAttempt(Struct, frozen=True, kw_only=True):
    """Says how `import tensorflow` went."""

    version: str | None
    failure: str | None = None
    is_own_fault: bool = False  # and not the auditing machine's
    log: tuple[str, ...] = ()


class TensorFlow(Struct, frozen=True, kw_only=True):
    """Describes the installed TensorFlow."""

    folder: str
    distributions: tuple[str, ...]  # the versions that its packages' metadata states
    from_conda: bool
    recompiled_by_gpuimg: bool = False
    ngc_release: str | None
    compiled_cuda: str | None
    binaries: tuple[Binary, ...]
    imported: ImportAttempt

    @property
    def version(self) -> str | None:
        """Return the version that it states once imported, or else that of its metadata."""
        for text in (self.imported.version, *self.distributions):
            if match := re.match(r"[0-9]+\.[0-9]+(\.[0-9]+)?", text or ""):
                return match[0]
        return None

    @property
    def series(self) -> str | None:
        """Return the version without its last number."""
        return series_of(self.version) if self.version else None

    @property
    def variant(self) -> Variant:
        """Return who compiled it, as far as its files tell."""
        if self.nvidia_release:
            return "nvidia"
        # NVIDIA's builds, and most others, mark their versions with a +.
        has_local_version = any("+" in version for version in self.distributions)
        if has_local_version or self.recompiled_by_gpuimg or self.from_conda:
            return "recompiled"
        return "stock"

    @property
    def nvidia_release(self) -> str | None:
        """Return 23.03 for the version 1.15.5+nv23.03, or +nv23.3 as pip may write it."""
        mark = re.search(r"\+nv([0-9]{2})\.([0-9]{1,2})", " ".join(self.distributions))
        return f"{mark[1]}.{mark[2]:0>2}" if mark else None

    @property
    def code(self) -> Binary:
        """Return the GPU code of all its binaries, as if they were one library."""
        path = self.folder
        if self.binaries:
            path = max(self.binaries, key=lambda binary: len(binary.sass)).path
        sass: set[str] = set()
        ptx: set[str] = set()
        for binary in self.binaries:
            sass.update(binary.sass)
            ptx.update(binary.ptx)
        problem = next((binary.problem for binary in self.binaries if binary.problem), None)
        return Binary(path=path, sass=by_capability(sass), ptx=by_capability(ptx), problem=problem)


class Survey(Struct, frozen=True, kw_only=True):
    """Holds all the facts of one Python environment."""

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
        """Return TensorFlow's series, if there is a TensorFlow."""
        return self.tensorflow.series if self.tensorflow else None

    def library(self, name: str) -> Library | None:
        """Return the library of this name: the one behind any bridge, and not one of its parts."""
        return next((library for library in self.libraries if library.name == name), None)

    def loaded_version(self, name: str) -> str | None:
        """Return the version that a library states, or else the one in its file's name."""
        library = self.library(name)
        in_file_name = library.version_in_file_name if library else None
        return self.versions.get(name) or in_file_name

    def bridge(self, name: str) -> Library | None:
        """Return the bridge that stands in front of the library of this name, if one does."""
        return next((bridge for bridge in self.bridges if bridge.name == name), None)

    @property
    def runtime(self) -> str | None:
        """Return the series of the CUDA runtime that TensorFlow calls."""
        compiled_with = self.tensorflow.compiled_cuda if self.tensorflow else None
        return _series_if_known(
            self.loaded_version("cudart") or self.versions.get("cublas") or compiled_with
        )

    @property
    def cuda(self) -> str | None:
        """Return the series of CUDA that decides which cards and drivers work.

        Behind a bridge it is newer than the runtime.
        """
        if self.bridge("cublas"):
            return _series_if_known(self.versions.get("cublas"))
        return self.runtime


def _series_if_known(version: str | None) -> str | None:
    if version and re.fullmatch(r"[0-9]+(\.[0-9]+)+", version):
        return series_of(version)
    return None


def by_capability(targets: set[str]) -> tuple[str, ...]:
    """Sort targets such as 8.6 and 9.0a, the oldest first."""
    return tuple(sorted(targets, key=lambda target: (float(target.rstrip("af")), target)))
