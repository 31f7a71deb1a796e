"""Finds what depends on the GPU and the driver: missing code, known faults and old drivers."""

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
    """Yield the faults that the matrix knows of on this GPU, and then the gaps in the code."""
    build = build_of(survey, tensorflow)
    if fault := next(known_faults(tables, build, gpu.capabilities), None):
        versions = f"TensorFlow {tensorflow.version}, CUDA {build.cuda}, cuDNN {build.cudnn}"
        yield Finding(
            id=fault.finding,
            message=f"This is known not to work on {gpu.name}: {fault.reason}.",
            evidence=(versions, f"source: {fault.source}"),
            fix=f"{fault.fix} {way_out}" if fault.fix else way_out,
        )
    else:
        for row in all_known_faults(tables, build, gpu.capabilities):
            if row.only_for:
                yield Finding(
                    id=row.finding,
                    severity="warning",
                    message=f"Expect {row.only_for} to fail on {gpu.name}: {row.reason}.",
                    evidence=(f"source: {row.source}",),
                    fix=way_out,
                )
    yield from gap_findings(
        survey, tensorflow, gpu, tables, way_out, is_known_bad=fault is not None
    )


def build_of(survey: Survey, tensorflow: TensorFlow) -> Build:
    """Describe the environment in the terms of the matrix's rules."""
    return Build(
        variant="bridged" if survey.bridges else tensorflow.variant,
        series=tensorflow.series,
        cuda=survey.cuda,
        cudnn=survey.loaded_version("cudnn"),
        sass=tensorflow.code.sass,
    )


def stub_findings(survey: Survey, way_out: str) -> Iterator[Finding]:
    """Yield a warning if cuBLAS or cuDNN has no GPU code at all.

    Such a library must not pass for one that lacks nothing.
    """
    for name in ("cublas", "cudnn"):
        files = [library.code for library in survey.libraries if library.name == name]
        if files and all(code and code.is_known_to_be_empty for code in files):
            message = f"{survey.library(name)} holds no GPU code. It may be a stub for linking."
            yield undetermined(
                message, fix=f"Take any `stubs` folder off the loader's path. {way_out}"
            )


def driver_findings(
    survey: Survey,
    tensorflow: TensorFlow,
    gpu: Gpu | None,
    driver: str,
    tables: Tables,
    way_out: str,
    *,
    needs_jit: bool,
) -> Iterator[Finding]:
    """Yield a finding if the driver is too new for the GPU, or too old for the environment."""
    if gpu and (refusal := too_new_driver(tables, gpu.capabilities, driver)):
        yield Finding(id="unsupported-gpu-arch", message=f"NVIDIA's {refusal}.", fix=way_out)
        return
    toolkit = first_toolkit(tables, survey.cuda)
    if toolkit is None:
        cuda = survey.cuda or "of an unknown version"
        message = f"The matrix does not know which driver CUDA {cuda} needs."
        yield undetermined(
            message, fix="Add a row to `toolkits` in a --matrix file, or pass --driver any."
        )
        return
    capabilities = gpu.capabilities if gpu else ()
    ptx = {capability: ptx_to_compile(tensorflow, capability) for capability in capabilities}
    need = need_on_cards(tables, toolkit, ptx, jit=needs_jit)
    evidence = (f"the driver is {driver}; CUDA {toolkit.name} shipped with {toolkit.driver}",)
    best_driver = max(need.driver, toolkit.driver, key=numbers)
    fix = f"Upgrade the driver to {best_driver} or later. {way_out}"
    if not at_least(driver, need.driver):
        message = f"TensorFlow {tensorflow.version} on CUDA {survey.cuda} {need.refusal(driver)}."
        yield Finding(id="driver-too-old", message=message, evidence=evidence, fix=fix)
    elif not at_least(driver, toolkit.driver):
        message = f"CUDA {survey.cuda} runs on driver {driver} by {COMPATIBILITY_COST}."
        yield Finding(
            id="driver-too-old", severity="warning", message=message, evidence=evidence, fix=fix
        )
