"""Findings about ptxas and libdevice. All are warnings: much of TensorFlow works without them."""

import shlex
from collections.abc import Iterator
from pathlib import PurePosixPath

from gpuimg.checks.audit.facts import Survey, TensorFlow, Tool
from gpuimg.findings import Finding
from gpuimg.matrix.drivers import floor_of_cuda
from gpuimg.matrix.gpus import Gpu
from gpuimg.matrix.tables import Places, Tables, row_for_series
from gpuimg.matrix.values import at_least

_WITHOUT = {
    "ptxas": "its first operations stall while the driver compiles instead",
    "libdevice": "XLA fails, and from 2.11 on so does Keras's fit",
}


def tool_findings(
    survey: Survey,
    tensorflow: TensorFlow,
    gpu: Gpu | None,
    driver: str | None,
    tables: Tables,
    way_out: str,
) -> Iterator[Finding]:
    release = tensorflow.nvidia_release or "0"
    rows = [row for row in tables.tool_search if at_least(release, row.nvidia_from)]
    row = row_for_series(rows, tensorflow.series or "999")
    for name, places in [("ptxas", row.ptxas), ("libdevice", row.libdevice)] if row else []:
        found = {tool.place: tool for tool in survey.tools if tool.name == name}
        used = next((found[place] for place in places if place in found), None)
        fix = f"{_install_advice(survey, tensorflow, name, places, used)} {way_out}"
        if used is None:
            elsewhere = dict.fromkeys(
                f"{tool.path} exists, but it does not look there" for tool in found.values()
            )
            message = f"TensorFlow finds no {name}, so {_WITHOUT[name]}."
            evidence = (f"it looks in: {', '.join(places)}", *elsewhere)
            id = "ptxas-missing" if name == "ptxas" else "libdevice-missing"
            yield Finding(id=id, severity="warning", message=message, evidence=evidence, fix=fix)
        elif name == "ptxas" and gpu and not set(gpu.capabilities) <= set(used.targets):
            message = f"The ptxas that TensorFlow finds cannot compile for {gpu.name}, so {_WITHOUT[name]}."
            evidence = (
                f"{used.path} compiles for {' '.join(used.targets) or 'nothing: it does not run'}",
            )
            yield Finding(
                id="ptxas-missing", severity="warning", message=message, evidence=evidence, fix=fix
            )
        elif name == "ptxas" and driver:
            yield from _too_new_for_driver(used, driver, tables, way_out)


def _too_new_for_driver(
    ptxas: Tool, driver: str, tables: Tables, way_out: str
) -> Iterator[Finding]:
    floor = floor_of_cuda(tables, ptxas.cuda)
    if floor and not at_least(driver, floor):
        yield Finding(
            id="driver-too-old",
            severity="warning",
            message=f"Driver {driver} cannot load what the ptxas of CUDA {ptxas.cuda} writes, so XLA fails.",
            evidence=(ptxas.path,),
            fix=f"Upgrade the driver to {floor} or later. {way_out}",
        )


def _install_advice(
    survey: Survey, tensorflow: TensorFlow, name: str, places: Places, used: Tool | None
) -> str:
    wheel = (
        "nvidia-cuda-nvcc-cu12" if at_least(survey.cuda or "0", "12") else "nvidia-cuda-nvcc-cu11"
    )
    root = shlex.quote(f"{PurePosixPath(tensorflow.folder).parent}/nvidia/cuda_nvcc")
    if name == "libdevice" or places[:1] == ("xla-flags",):
        setting = f"export XLA_FLAGS=--xla_gpu_cuda_data_dir={root}"
    elif places[:1] == ("path",):
        setting = f"export PATH={root}/bin:$PATH"
    elif used:  # no setting goes before it
        setting = f"ln -s --backup {root}/bin/ptxas {shlex.quote(used.path)}"
    else:
        setting = f"mkdir -p bin && ln -s {root}/bin/ptxas bin/"
    return f"Run `{shlex.quote(survey.python)} -m pip install {wheel} && {setting}`."
