"""Finds problems with ptxas and libdevice.

All are warnings, since much of TensorFlow works without them.
"""

import shlex
from collections.abc import Iterator
from pathlib import PurePosixPath

from gpuimg.checks.audit.facts import Survey, TensorFlow, Tool
from gpuimg.findings import Finding
from gpuimg.matrix.drivers import floor_of_cuda
from gpuimg.matrix.gpus import Gpu
from gpuimg.matrix.tables import Places, Tables, row_for_series
from gpuimg.matrix.values import at_least

_WITHOUT_PTXAS = "its first operations stall while the driver compiles instead"
_WITHOUT_LIBDEVICE = "XLA fails, and from 2.11 on so does Keras's fit"


def tool_findings(
    survey: Survey,
    tensorflow: TensorFlow,
    gpu: Gpu | None,
    driver: str | None,
    tables: Tables,
    way_out: str,
) -> Iterator[Finding]:
    """Yield a finding for each tool that TensorFlow does not find, or finds unfit."""
    release = tensorflow.nvidia_release or "0"
    rows = [row for row in tables.tool_search if at_least(release, row.nvidia_from)]
    # A TensorFlow of unknown version is taken for the newest.
    row = row_for_series(rows, tensorflow.series or "999")
    if row is None:
        return

    ptxas = _tool_in_use(survey, "ptxas", row.ptxas)
    fix = f"{_install_advice(survey, tensorflow, 'ptxas', row.ptxas, ptxas)} {way_out}"
    if ptxas is None:
        yield Finding(
            id="ptxas-missing",
            severity="warning",
            message=f"TensorFlow finds no ptxas, so {_WITHOUT_PTXAS}.",
            evidence=_where_it_looks(survey, "ptxas", row.ptxas),
            fix=fix,
        )
    elif gpu and not set(gpu.capabilities) <= set(ptxas.targets):
        targets = " ".join(ptxas.targets) or "nothing: it does not run"
        yield Finding(
            id="ptxas-missing",
            severity="warning",
            message=f"The ptxas that TensorFlow finds cannot compile for {gpu.name}, "
            f"so {_WITHOUT_PTXAS}.",
            evidence=(f"{ptxas.path} compiles for {targets}",),
            fix=fix,
        )
    elif driver:
        yield from _too_new_for_driver(ptxas, driver, tables, way_out)

    if _tool_in_use(survey, "libdevice", row.libdevice) is None:
        advice = _install_advice(survey, tensorflow, "libdevice", row.libdevice, None)
        yield Finding(
            id="libdevice-missing",
            severity="warning",
            message=f"TensorFlow finds no libdevice, so {_WITHOUT_LIBDEVICE}.",
            evidence=_where_it_looks(survey, "libdevice", row.libdevice),
            fix=f"{advice} {way_out}",
        )


def _tool_in_use(survey: Survey, name: str, places: Places) -> Tool | None:
    """Return the tool in the first of these places that has one."""
    by_place = {tool.place: tool for tool in survey.tools if tool.name == name}
    return next((by_place[place] for place in places if place in by_place), None)


def _where_it_looks(survey: Survey, name: str, places: Places) -> tuple[str, ...]:
    """Name the places in which TensorFlow looks in vain, and the copies that are elsewhere."""
    paths = dict.fromkeys(tool.path for tool in survey.tools if tool.name == name)
    elsewhere = [f"{path} exists, but it does not look there" for path in paths]
    return (f"it looks in: {', '.join(places)}", *elsewhere)


def _too_new_for_driver(
    ptxas: Tool, driver: str, tables: Tables, way_out: str
) -> Iterator[Finding]:
    floor = floor_of_cuda(tables, ptxas.cuda)
    if floor and not at_least(driver, floor):
        yield Finding(
            id="driver-too-old",
            severity="warning",
            message=f"Driver {driver} cannot load what the ptxas of CUDA {ptxas.cuda} writes, "
            "so XLA fails.",
            evidence=(ptxas.path,),
            fix=f"Upgrade the driver to {floor} or later. {way_out}",
        )


def _install_advice(
    survey: Survey, tensorflow: TensorFlow, name: str, places: Places, used: Tool | None
) -> str:
    """Return a command that installs NVIDIA's wheel, and makes TensorFlow take its tool."""
    major = "12" if at_least(survey.cuda or "0", "12") else "11"
    wheel = f"nvidia-cuda-nvcc-cu{major}"
    root = shlex.quote(f"{PurePosixPath(tensorflow.folder).parent}/nvidia/cuda_nvcc")
    if name == "libdevice" or places[:1] == ("xla-flags",):
        setting = f"export XLA_FLAGS=--xla_gpu_cuda_data_dir={root}"
    elif places[:1] == ("path",):
        setting = f"export PATH={root}/bin:$PATH"
    elif used:
        # No setting goes before the one in use, so it must make way.
        setting = f"ln -s --backup {root}/bin/ptxas {shlex.quote(used.path)}"
    else:
        setting = f"mkdir -p bin && ln -s {root}/bin/ptxas bin/"
    return f"Run `{shlex.quote(survey.python)} -m pip install {wheel} && {setting}`."
