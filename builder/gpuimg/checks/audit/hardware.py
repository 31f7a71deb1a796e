"""Findings that depend on the GPU and the driver: gaps in the code, known-bad pairs, driver floors."""

from collections.abc import Iterator

from gpuimg.checks.audit.facts import Survey, TensorFlow
from gpuimg.checks.audit.gaps import gap_findings, ptx_to_compile
from gpuimg.checks.audit.verdicts import undetermined
from gpuimg.findings import Finding
from gpuimg.matrix.drivers import COMPATIBILITY_COST, first_toolkit, need_on_cards, too_new_driver
from gpuimg.matrix.gpus import Gpu
from gpuimg.matrix.rules import all_known_faults, known_faults
from gpuimg.matrix.tables import Tables
from gpuimg.matrix.values import at_least, numbers
from gpuimg.matrix.variants import Build


def code_findings(
    survey: Survey, tensorflow: TensorFlow, gpu: Gpu, tables: Tables, way_out: str
) -> Iterator[Finding]:
    build = build_of(survey, tensorflow)
    if fault := next(known_faults(tables, build, gpu.capabilities), None):
        versions = f"TensorFlow {tensorflow.version}, CUDA {build.cuda}, cuDNN {build.cudnn}"
        yield Finding(
            id=fault.finding,
            message=f"This is known not to work on {gpu.name}: {fault.reason}.",
            evidence=(versions, f"source: {fault.source}"),
            fix=f"{fault.fix} {way_out}" if fault.fix else way_out,
        )
    for row in all_known_faults(tables, build, gpu.capabilities):
        if row.only_for and fault is None:
            message = f"Expect {row.only_for} to fail on {gpu.name}: {row.reason}."
            yield Finding(
                id=row.finding,
                severity="warning",
                message=message,
                evidence=(f"source: {row.source}",),
                fix=way_out,
            )
    yield from gap_findings(
        survey, tensorflow, gpu, tables, way_out, is_known_bad=fault is not None
    )


def build_of(survey: Survey, tensorflow: TensorFlow) -> Build:
    return Build(
        variant="bridged" if survey.bridges else tensorflow.variant,
        series=tensorflow.series,
        cuda=survey.cuda,
        cudnn=survey.loaded_version("cudnn"),
        sass=tensorflow.code.sass,
    )


def stub_findings(survey: Survey, way_out: str) -> Iterator[Finding]:
    """A library with no GPU code at all must not pass for one that lacks nothing."""
    for name in ("cublas", "cudnn"):
        files = [library.code for library in survey.libraries if library.name == name]
        if files and all(code and not (code.sass or code.ptx or code.problem) for code in files):
            message = f"{survey.library(name)} holds no GPU code. It may be a stub for linking."
            yield undetermined(
                message, fix=f"Take any `stubs` folder off the loader's path. {way_out}"
            )


def driver_findings(
    survey: Survey,
    tensorflow: TensorFlow,
    gpu: Gpu | None,
    driver: str,
    jit: bool,
    tables: Tables,
    way_out: str,
) -> Iterator[Finding]:
    if gpu and (refusal := too_new_driver(tables, gpu.capabilities, driver)):
        yield Finding(id="unsupported-gpu-arch", message=f"NVIDIA's {refusal}.", fix=way_out)
        return
    toolkit = first_toolkit(tables, survey.cuda)
    if toolkit is None:
        message = f"The matrix does not know which driver CUDA {survey.cuda or 'of an unknown version'} needs."
        yield undetermined(
            message, fix="Add a row to `toolkits` in a --matrix file, or pass --driver any."
        )
        return
    ptx = {
        capability: ptx_to_compile(tensorflow, capability)
        for capability in (gpu.capabilities if gpu else ())
    }
    need = need_on_cards(tables, toolkit, ptx, jit=jit)
    evidence = (f"the driver is {driver}; CUDA {toolkit.name} shipped with {toolkit.driver}",)
    fix = (
        f"Upgrade the driver to {max(need.driver, toolkit.driver, key=numbers)} or later. {way_out}"
    )
    if not at_least(driver, need.driver):
        message = f"TensorFlow {tensorflow.version} on CUDA {survey.cuda} {need.refusal(driver)}."
        yield Finding(id="driver-too-old", message=message, evidence=evidence, fix=fix)
    elif not at_least(driver, toolkit.driver):
        message = f"CUDA {survey.cuda} runs on driver {driver} by {COMPATIBILITY_COST}."
        yield Finding(
            id="driver-too-old", severity="warning", message=message, evidence=evidence, fix=fix
        )
