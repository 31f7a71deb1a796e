"""Findings about TensorFlow itself: its binaries, whether it imports, and the cuDNN that it was compiled with."""

import re
import shlex
from collections.abc import Iterator

from gpuimg.checks.audit.facts import Survey, TensorFlow
from gpuimg.checks.audit.libraries import NOT_THE_IMAGES, unreadable
from gpuimg.checks.audit.verdicts import undetermined
from gpuimg.findings import Finding
from gpuimg.locking.lock import read_lock
from gpuimg.locking.store import shipped_path
from gpuimg.matrix.load import Matrix
from gpuimg.matrix.rules import cudnn_serves
from gpuimg.matrix.tables import NgcRelease, Tables, Wheel
from gpuimg.matrix.values import numbers, series_of

_DRIFTING_PACKAGES = ("keras", "numpy", "protobuf", "tensorflow-estimator")


def is_cpu_only(tensorflow: TensorFlow) -> bool:
    code = tensorflow.code
    return bool(tensorflow.binaries) and not (code.sass or code.ptx or code.problem)


def binary_findings(survey: Survey, tensorflow: TensorFlow, way_out: str) -> Iterator[Finding]:
    yield from (unreadable(binary, way_out) for binary in tensorflow.binaries if binary.problem)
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
    outcome = tensorflow.imported
    if outcome.failure is None:
        return
    errors = [
        number
        for number, line in enumerate(outcome.log)
        if re.match(r"[\w.]*(Error|Exception)\b", line)
    ]
    evidence = (
        tuple(dict.fromkeys(filter(None, (outcome.log[number] for number in errors[-3:]))))
        or outcome.log[-3:]
    )
    missing = re.search(r"(\S+): cannot open shared object file", "\n".join(evidence))
    if not outcome.is_own_fault:
        fix = "If it ran out of time, wait longer with --stall-limit. SIGILL means that this CPU lacks AVX."
        yield undetermined(f"`import tensorflow` {outcome.failure}.", evidence=evidence, fix=fix)
    elif missing and NOT_THE_IMAGES.match(missing[1]):
        message = f"TensorFlow is linked to {missing[1]}, which only a GPU machine supplies, so its import is untested."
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
        yield Finding(
            id="python-dependency-drift",
            message=f"{'Keras' if outcome.version else 'TensorFlow'} does not import: Python {outcome.failure}.",
            evidence=evidence,
            fix=f"{_pin_advice(survey, tensorflow, matrix)} {way_out}",
        )


def _pin_advice(survey: Survey, tensorflow: TensorFlow, matrix: Matrix) -> str:
    paths = (
        shipped_path(stack)
        for stack in matrix.stacks
        if stack.name == f"tf{tensorflow.series}-scratch"
    )
    packages = [
        package for path in paths if path.exists() for package in read_lock(path).layers.tensorflow
    ]
    pins = [
        f"{package.name}<={package.version}"
        for package in packages
        if package.name in _DRIFTING_PACKAGES
    ]
    if not pins:
        return "Install the versions of protobuf, NumPy and Keras from the time of this TensorFlow."
    return f"Run `{shlex.join([survey.python, '-m', 'pip', 'install', *pins])}`."


def cudnn_findings(
    survey: Survey, tensorflow: TensorFlow, tables: Tables, way_out: str
) -> Iterator[Finding]:
    library, loaded = survey.library("cudnn"), survey.loaded_version("cudnn")
    if bridge := survey.bridge("cudnn"):
        library, loaded = bridge, survey.stated_cudnn
    if library is None or library.path is None or tensorflow.code.problem:
        return
    if loaded is None:
        yield undetermined(
            f"{library.soname} does not tell its version.", evidence=[str(library)], fix=way_out
        )
        return
    evidence = (f"{library.soname} is {library}, version {loaded}",)
    major, minor = map(str, numbers(loaded)[:2])
    row = _row_of_build(tensorflow, tables)
    compiled = row.cudnn if row and library.soname.endswith(f".{numbers(row.cudnn)[0]}") else None
    if not library.soname.endswith(f".{major}"):
        compiled, row = f"{library.soname.rpartition('.')[2]}.0", None
    elif any((parts.name, parts.last_minor) == (major, minor) for parts in tables.cudnn_parts):
        return  # no TensorFlow can have been compiled with a later one
    if compiled is None:
        message = f"The matrix does not know which minor of cuDNN {major} this build of TensorFlow was compiled with."
        yield undetermined(
            message, evidence=evidence, fix=f"Run a convolution on a GPU to find out. {way_out}"
        )
    elif not cudnn_serves(loaded, compiled):
        message = f"cuDNN {loaded} is loaded, but TensorFlow {tensorflow.version} was compiled with {compiled}"
        fix = f"Install cuDNN {series_of(compiled)} or a later {numbers(compiled)[0]}.x in its place. {way_out}"
        if row and "cudnn" in row.recalled:
            yield undetermined(
                f"{message}, if the matrix recalls it rightly.", evidence=evidence, fix=fix
            )
        else:
            message += ", so every convolution fails."
            yield Finding(id="cudnn-version-mismatch", message=message, evidence=evidence, fix=fix)


def _row_of_build(tensorflow: TensorFlow, tables: Tables) -> Wheel | NgcRelease | None:
    """The matrix's row for this very build. The binaries state only the major version of their cuDNN."""
    if tensorflow.variant == "stock" or tensorflow.recompiled_by_gpuimg:
        built = tensorflow.series, series_of(tensorflow.compiled_cuda or "")
        rows = [
            row for row in tables.wheels if (series_of(row.version), series_of(row.cuda)) == built
        ]
        # A build from source has the same version, but hardly the same CUDA and the same list of GPUs.
        return next(
            (
                row
                for row in rows
                if tensorflow.recompiled_by_gpuimg or row.sass == tensorflow.code.sass
            ),
            None,
        )
    release = tensorflow.nvidia_release
    name = f"{release}-tf{str(tensorflow.series)[0]}" if release else tensorflow.ngc_release
    return next((row for row in tables.ngc if row.name == name), None)
