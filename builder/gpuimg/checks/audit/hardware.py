"""Findings that depend on the GPU and the driver: machine code, known-bad pairs, driver floors."""

from collections.abc import Iterator

from gpuimg.checks.audit.survey import Binary, Survey, TensorFlow
from gpuimg.checks.audit.verdicts import NEEDS_JIT, undetermined
from gpuimg.findings import Finding
from gpuimg.matrix.drivers import COMPATIBILITY_COST, first_toolkit, need_of_build
from gpuimg.matrix.gpus import Gpu
from gpuimg.matrix.machine_code import has_machine_code, has_ptx
from gpuimg.matrix.rules import known_faults
from gpuimg.matrix.tables import Tables
from gpuimg.matrix.values import at_least, numbers
from gpuimg.matrix.variants import Build


def code_findings(survey: Survey, tensorflow: TensorFlow, gpu: Gpu, tables: Tables, way_out: str) -> Iterator[Finding]:
    build = _build_of(survey, tensorflow)
    if fault := next(known_faults(tables, build, gpu.capabilities), None):
        versions = f"TensorFlow {tensorflow.version}, CUDA {build.cuda}, cuDNN {build.cudnn}"
        yield Finding(
            id=fault.finding,
            message=f"This is known not to work on {gpu.name}: {fault.reason}.",
            evidence=(versions, f"source: {fault.source}"),
            fix=f"{fault.fix} {way_out}" if fault.fix else way_out,
        )
    unusable, compiled_late = [], []
    for name, code in _binaries_that_count(survey, tensorflow, tables).items():
        lacking = [capability for capability in gpu.capabilities if not has_machine_code(code.sass, capability)]
        holds = (
            f"{name} has machine code for {' '.join(code.sass) or 'none'} and PTX for {' '.join(code.ptx) or 'none'}"
        )
        if not all(has_ptx(code.ptx, capability) for capability in lacking):
            unusable.append(holds)
        elif lacking:
            compiled_late.append(holds)
    wanted = f"{gpu.name} (capability {' and '.join(gpu.capabilities)})"
    if unusable:
        message = f"There is neither machine code nor PTX for {wanted}."
        yield Finding(id="unsupported-gpu-arch", message=message, evidence=tuple(unusable), fix=way_out)
    if compiled_late:
        yield Finding(
            id=NEEDS_JIT,
            severity="warning",
            message=f"There is no machine code for {wanted}, so the driver compiles PTX, silently and slowly.",
            evidence=tuple(compiled_late),
            fix=way_out if fault else f"Run `export CUDA_CACHE_MAXSIZE=4294967296` to wait only once. {way_out}",
        )


def _build_of(survey: Survey, tensorflow: TensorFlow) -> Build:
    return Build(
        variant=tensorflow.variant,
        series=tensorflow.series,
        cuda=survey.cuda,
        cudnn=survey.loaded_version("cudnn"),
        sass=tensorflow.code.sass,
    )


def _binaries_that_count(survey: Survey, tensorflow: TensorFlow, tables: Tables) -> dict[str, Binary]:
    counted = {row.name for row in tables.libraries if not row.only_for and not row.hides_code}
    binaries = {library.soname: library.code for library in survey.libraries if library.name in counted}
    everything = {"TensorFlow": tensorflow.code} | {name: code for name, code in binaries.items() if code}
    return {name: code for name, code in everything.items() if (code.sass or code.ptx) and not code.problem}


def stub_findings(survey: Survey, way_out: str) -> Iterator[Finding]:
    """A library with no GPU code at all must not pass for one that lacks nothing."""
    for name in ("cublas", "cudnn"):
        files = [library.code for library in survey.libraries if library.name == name]
        if files and all(code and not (code.sass or code.ptx or code.problem) for code in files):
            message = f"{survey.library(name)} holds no GPU code. It may be a stub for linking."
            yield undetermined(message, fix=f"Take any `stubs` folder off the loader's path. {way_out}")


def driver_findings(
    survey: Survey, tensorflow: TensorFlow, gpu: Gpu | None, driver: str, jit: bool, tables: Tables, way_out: str
) -> Iterator[Finding]:
    toolkit = first_toolkit(tables, survey.cuda)
    if toolkit is None:
        message = f"The matrix does not know which driver CUDA {survey.cuda or 'of an unknown version'} needs."
        yield undetermined(message, fix="Add a row to `toolkits` in a --matrix file, or pass --driver any.")
        return
    need = need_of_build(tables, toolkit, _build_of(survey, tensorflow), gpu.capabilities if gpu else (), jit=jit)
    evidence = (f"the driver is {driver}; CUDA {toolkit.name} shipped with {toolkit.driver}",)
    fix = f"Upgrade the driver to {max(need.driver, toolkit.driver, key=numbers)} or later. {way_out}"
    if not at_least(driver, need.driver):
        message = f"TensorFlow {tensorflow.version} on CUDA {survey.cuda} {need.refusal(driver)}."
        yield Finding(id="driver-too-old", message=message, evidence=evidence, fix=fix)
    elif not at_least(driver, toolkit.driver):
        message = f"CUDA {survey.cuda} runs on driver {driver} by {COMPATIBILITY_COST}."
        yield Finding(id="driver-too-old", severity="warning", message=message, evidence=evidence, fix=fix)
