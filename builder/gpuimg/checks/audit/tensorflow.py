"""Finds problems with TensorFlow itself: its binaries, its import, and the cuDNN it needs."""

import re
import shlex
from collections.abc import Iterator, Sequence

from gpuimg.checks.audit.facts import Survey, TensorFlow
from gpuimg.checks.audit.libraries import NEED_NOT_BE_IN_IMAGE, unreadable
from gpuimg.checks.audit.verdicts import undetermined
from gpuimg.findings import Finding
from gpuimg.locking.lock import read_lock
from gpuimg.locking.store import shipped_path
from gpuimg.matrix.load import Matrix
from gpuimg.matrix.rules import cudnn_serves
from gpuimg.matrix.tables import NgcRelease, Tables, Wheel
from gpuimg.matrix.values import numbers, series_of

# Those whose later releases break an old TensorFlow.
_DRIFTING_PACKAGES = ("keras", "numpy", "protobuf", "tensorflow-estimator")


def is_cpu_only(tensorflow: TensorFlow) -> bool:
    """Return whether TensorFlow's binaries are there, and hold no GPU code."""
    return bool(tensorflow.binaries) and tensorflow.code.is_known_to_be_empty


def binary_findings(survey: Survey, tensorflow: TensorFlow, way_out: str) -> Iterator[Finding]:
    """Yield a finding if TensorFlow's own files are unreadable, incomplete or for the CPU alone."""
    for binary in tensorflow.binaries:
        if binary.problem:
            yield unreadable(binary, way_out)
    if is_cpu_only(tensorflow):
        yield Finding(
            id="tensorflow-cpu-only",
            message=f"TensorFlow {tensorflow.version} was built for the CPU alone.",
            evidence=tuple(f"{binary.path} holds no GPU code" for binary in tensorflow.binaries),
            fix=f"Install a GPU build: tensorflow-gpu up to 2.0, tensorflow from 2.1. {way_out}",
        )
    elif not tensorflow.code.problem and not (survey.library("cublas") and survey.library("cudnn")):
        yield undetermined(
            "This TensorFlow does not state which CUDA libraries it opens.",
            evidence=[f"{tensorflow.folder} lacks its libraries, or include/.../cuda_config.h"],
            fix=f"Install TensorFlow again, whole. {way_out}",
        )


def import_findings(
    survey: Survey, tensorflow: TensorFlow, matrix: Matrix, way_out: str
) -> Iterator[Finding]:
    """Yield a finding if TensorFlow or its Keras does not import."""
    outcome = tensorflow.imported
    if outcome.failure is None:
        return
    evidence = _error_lines(outcome.log)
    missing = re.search(r"(\S+): cannot open shared object file", "\n".join(evidence))
    if not outcome.is_own_fault:
        fix = (
            "If it ran out of time, wait longer with --stall-limit. "
            "SIGILL means that this CPU lacks AVX."
        )
        yield undetermined(f"`import tensorflow` {outcome.failure}.", evidence=evidence, fix=fix)
    elif missing and NEED_NOT_BE_IN_IMAGE.match(missing[1]):
        message = (
            f"TensorFlow is linked to {missing[1]}, which only a GPU machine supplies, "
            "so its import is untested."
        )
        yield undetermined(
            message, evidence=evidence, fix="Run `python -c 'import tensorflow'` on a GPU machine."
        )
    elif missing:
        message = f"TensorFlow does not import without {missing[1]}."
        yield Finding(
            id="missing-cuda-library",
            message=message,
            evidence=evidence,
            fix=f"Install it. {way_out}",
        )
    elif not any(binary.damaged for binary in tensorflow.binaries):
        # The survey learns the version between importing TensorFlow and Keras.
        package = "Keras" if outcome.version else "TensorFlow"
        yield Finding(
            id="python-dependency-drift",
            message=f"{package} does not import: Python {outcome.failure}.",
            evidence=evidence,
            fix=f"{_pin_advice(survey, tensorflow, matrix)} {way_out}",
        )


def _error_lines(log: Sequence[str]) -> tuple[str, ...]:
    """Return the last lines of a traceback that name an exception, or else its last lines."""
    errors = [line for line in log if re.match(r"[\w.]*(Error|Exception)\b", line)]
    if errors:
        return tuple(dict.fromkeys(errors[-3:]))
    return tuple(log[-3:])


def _pin_advice(survey: Survey, tensorflow: TensorFlow, matrix: Matrix) -> str:
    """Return the advice to go back to the versions in gpuimg's own image of this series."""
    pins = []
    for stack in matrix.stacks:
        if stack.name == f"tf{tensorflow.series}-scratch" and shipped_path(stack).exists():
            for package in read_lock(shipped_path(stack)).layers.tensorflow:
                if package.name in _DRIFTING_PACKAGES:
                    pins.append(f"{package.name}<={package.version}")
    if not pins:
        return "Install the versions of protobuf, NumPy and Keras from the time of this TensorFlow."
    return f"Run `{shlex.join([survey.python, '-m', 'pip', 'install', *pins])}`."


def cudnn_findings(
    survey: Survey, tensorflow: TensorFlow, tables: Tables, way_out: str
) -> Iterator[Finding]:
    """Yield a finding if the loaded cuDNN is older than the one TensorFlow was compiled with."""
    # TensorFlow believes what a bridge tells it.
    bridge = survey.bridge("cudnn")
    library = bridge or survey.library("cudnn")
    loaded = survey.stated_cudnn if bridge else survey.loaded_version("cudnn")
    if library is None or library.path is None or tensorflow.code.problem:
        return
    if loaded is None:
        yield undetermined(
            f"{library.soname} does not tell its version.", evidence=[str(library)], fix=way_out
        )
        return

    evidence = (f"{library.soname} is {library}, version {loaded}",)
    major, minor = map(str, numbers(loaded)[:2])
    wanted_major = library.soname.rpartition(".")[2]
    row = _row_of_build(tensorflow, tables)
    if major != wanted_major:
        # The file is another major version under this soname, whatever the matrix says.
        compiled = f"{wanted_major}.0"
        is_only_recalled = False
    elif any(parts.name == major and parts.last_minor == minor for parts in tables.cudnn_parts):
        return  # no TensorFlow can have been compiled with a later one
    elif row and str(numbers(row.cudnn)[0]) == wanted_major:
        compiled = row.cudnn
        is_only_recalled = "cudnn" in row.recalled
    else:
        yield undetermined(
            f"The matrix does not know which minor of cuDNN {major} "
            "this build of TensorFlow was compiled with.",
            evidence=evidence,
            fix=f"Run a convolution on a GPU to find out. {way_out}",
        )
        return

    if cudnn_serves(loaded, compiled):
        return
    mismatch = (
        f"cuDNN {loaded} is loaded, "
        f"but TensorFlow {tensorflow.version} was compiled with {compiled}"
    )
    fix = (
        f"Install cuDNN {series_of(compiled)} or a later {numbers(compiled)[0]}.x in its place. "
        f"{way_out}"
    )
    if is_only_recalled:
        message = f"{mismatch}, if the matrix recalls it rightly."
        yield undetermined(message, evidence=evidence, fix=fix)
    else:
        message = f"{mismatch}, so every convolution fails."
        yield Finding(id="cudnn-version-mismatch", message=message, evidence=evidence, fix=fix)


def _row_of_build(tensorflow: TensorFlow, tables: Tables) -> Wheel | NgcRelease | None:
    """Return the matrix's row for this very build, if it has one.

    Only the row tells the minor version of its cuDNN. The binaries state just the major one.
    """
    if tensorflow.variant == "stock" or tensorflow.recompiled_by_gpuimg:
        return _row_of_stock_wheel(tensorflow, tables)
    name = tensorflow.ngc_release
    if tensorflow.nvidia_release:
        name = f"{tensorflow.nvidia_release}-tf{str(tensorflow.series)[0]}"
    return next((row for row in tables.ngc if row.name == name), None)


def _row_of_stock_wheel(tensorflow: TensorFlow, tables: Tables) -> Wheel | None:
    cuda = series_of(tensorflow.compiled_cuda or "")
    for row in tables.wheels:
        if series_of(row.version) != tensorflow.series:
            continue
        # A build from source has the same version, but hardly the same CUDA and the same GPUs.
        has_same_gpus = tensorflow.recompiled_by_gpuimg or row.sass == tensorflow.code.sass
        if series_of(row.cuda) == cuda and has_same_gpus:
            return row
    return None
