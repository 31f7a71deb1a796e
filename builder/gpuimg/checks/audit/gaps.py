"""Where an environment has no machine code for a GPU, and what follows from each such gap."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Literal

from gpuimg.checks.audit.facts import Code, Modules, Survey, TensorFlow
from gpuimg.checks.audit.verdicts import NEEDS_JIT
from gpuimg.console import human_duration
from gpuimg.findings import Finding
from gpuimg.matrix.gpus import Gpu
from gpuimg.matrix.machine_code import has_machine_code, has_ptx
from gpuimg.matrix.tables import Tables
from gpuimg.matrix.values import numbers
from gpuimg.payload.checks import MULTI_GPU_FAILURE
from gpuimg.payload.gpu_code import PTX_BYTES_IN_A_SECOND

Consequence = Literal["fails", "stalls", "pauses", "one-gpu"]


@dataclass(frozen=True)
class _Gap:
    file: str
    code: Code
    consequence: Consequence


def gap_findings(
    survey: Survey,
    tensorflow: TensorFlow,
    gpu: Gpu,
    tables: Tables,
    way_out: str,
    *,
    is_known_bad: bool,
) -> Iterator[Finding]:
    gaps = list(_gaps(survey, tensorflow, gpu.capabilities, tables))
    found = {gap.consequence for gap in gaps}
    wanted = f"{gpu.name} (capability {' and '.join(gpu.capabilities)})"

    def evidence(*consequences: Consequence) -> tuple[str, ...]:
        return _describe([gap for gap in gaps if gap.consequence in consequences])

    if "fails" in found:
        message = f"There is neither machine code nor PTX for {wanted}."
        yield Finding(
            id="unsupported-gpu-arch", message=message, evidence=evidence("fails"), fix=way_out
        )
    if "stalls" in found:
        ptx_bytes = sum(
            gap.code.ptx_bytes for gap in gaps if gap.consequence in ("stalls", "pauses")
        )
        can_work = not is_known_bad and "fails" not in found
        yield Finding(
            id=NEEDS_JIT,
            severity="warning",
            message=f"There is no machine code for {wanted}, so the driver compiles PTX, silently and slowly. "
            f"All of it takes about {human_duration(ptx_bytes / PTX_BYTES_IN_A_SECOND)}.",
            evidence=evidence("stalls", "pauses"),
            fix=f"Run `export CUDA_CACHE_MAXSIZE=4294967296` to wait only once. {way_out}"
            if can_work
            else way_out,
        )
    elif "pauses" in found:
        yield Finding(
            id="small-ptx-kernels",
            severity="info",
            message=f"Some small kernels have no machine code for {wanted}. The driver compiles each at its first use.",
            evidence=evidence("pauses"),
            fix="None is needed, on a driver that can compile them. Each takes less than a second.",
        )
    if "one-gpu" in found:
        yield Finding(
            id=MULTI_GPU_FAILURE,
            severity="warning",
            message=f"TensorFlow's own NCCL has no code for {wanted}, so training on several such GPUs fails.",
            evidence=evidence("one-gpu"),
            fix="Use one GPU, or give MirroredStrategy `cross_device_ops=tf.distribute.ReductionToOneDevice()`.",
        )


def ptx_to_compile(tensorflow: TensorFlow, capability: str) -> str | None:
    """The newest version of PTX that the driver must compile for TensorFlow, on such a card."""
    versions = []
    for modules in (modules for binary in tensorflow.binaries for modules in binary.modules):
        usable = [target for target in modules.ptx if has_ptx([target], capability)]
        if usable and not has_machine_code(modules.sass, capability):
            versions.append(modules.ptx_versions[usable[-1]])
    return max(versions, key=numbers, default=None)


def _gaps(
    survey: Survey, tensorflow: TensorFlow, capabilities: Sequence[str], tables: Tables
) -> Iterator[_Gap]:
    counted = {row.name for row in tables.libraries if not row.only_for and not row.hides_code}
    parts: list[tuple[str, Code]] = [
        (PurePosixPath(binary.path).name, modules)
        for binary in tensorflow.binaries
        for modules in binary.modules
    ]
    parts += [
        (library.soname, library.code)
        for library in survey.libraries
        if library.code and library.name in counted
    ]
    for file, code in parts:
        lacking = [
            capability for capability in capabilities if not has_machine_code(code.sass, capability)
        ]
        if lacking and (code.sass or code.ptx):
            yield _Gap(file, code, _consequence(code, lacking))


def _describe(gaps: Sequence[_Gap]) -> tuple[str, ...]:
    counts: Counter[str] = Counter()
    for gap in gaps:
        sass, ptx = (" ".join(targets) or "none" for targets in (gap.code.sass, gap.code.ptx))
        line = f"{gap.file} has machine code for {sass} and PTX for {ptx}"
        counts[line] += gap.code.count if isinstance(gap.code, Modules) else 0
    return tuple(
        f"{line}, in {count} of its modules" if count else line for line, count in counts.items()
    )


def _consequence(code: Code, lacking: Sequence[str]) -> Consequence:
    if isinstance(code, Modules) and code.are_nccl:
        return "one-gpu"
    if not all(has_ptx(code.ptx, capability) for capability in lacking):
        return "fails"
    return "pauses" if isinstance(code, Modules) and code.are_small else "stalls"
