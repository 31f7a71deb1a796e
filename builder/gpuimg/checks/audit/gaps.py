"""Finds the gaps in an environment's machine code for a GPU, and what follows from each."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Literal

from gpuimg.checks.audit.facts import GpuCode, ModuleGroup, Survey, TensorFlow
from gpuimg.checks.audit.verdicts import NEEDS_JIT
from gpuimg.console import human_duration
from gpuimg.findings import Finding
from gpuimg.matrix.gpus import Gpu
from gpuimg.matrix.machine_code import has_machine_code, has_ptx
from gpuimg.matrix.tables import Tables
from gpuimg.matrix.values import numbers
from gpuimg.payload.checks import MULTI_GPU_FAILURE
from gpuimg.payload.gpu_code import PTX_BYTES_IN_A_SECOND

# fails    there is no PTX either
# stalls   the driver compiles PTX, for minutes
# pauses   the driver compiles small modules, each within about a second
# one-gpu  only NCCL lacks the code
Consequence = Literal["fails", "stalls", "pauses", "one-gpu"]


@dataclass(frozen=True)
class _Gap:
    """Describes code in one file that has no machine code for the GPU."""

    file: str
    code: GpuCode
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
    """Yield one finding for each consequence that the gaps for this GPU have."""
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
        duration = human_duration(ptx_bytes / PTX_BYTES_IN_A_SECOND)
        fix = way_out
        if not is_known_bad and "fails" not in found:
            fix = f"Run `export CUDA_CACHE_MAXSIZE=4294967296` to wait only once. {way_out}"
        yield Finding(
            id=NEEDS_JIT,
            severity="warning",
            message=f"There is no machine code for {wanted}, so the driver compiles PTX, "
            f"silently and slowly. All of it takes about {duration}.",
            evidence=evidence("stalls", "pauses"),
            fix=fix,
        )
    elif "pauses" in found:
        yield Finding(
            id="small-ptx-kernels",
            severity="info",
            message=f"Some small kernels have no machine code for {wanted}. "
            "The driver compiles each at its first use.",
            evidence=evidence("pauses"),
            fix="None is needed, on a driver that can compile them. Each takes less than a second.",
        )
    if "one-gpu" in found:
        yield Finding(
            id=MULTI_GPU_FAILURE,
            severity="warning",
            message=f"TensorFlow's own NCCL has no code for {wanted}, "
            "so training on several such GPUs fails.",
            evidence=evidence("one-gpu"),
            fix="Use one GPU, or give MirroredStrategy "
            "`cross_device_ops=tf.distribute.ReductionToOneDevice()`.",
        )


def ptx_to_compile(tensorflow: TensorFlow, capability: str) -> str | None:
    """Return the newest version of PTX that the driver must compile for TensorFlow on a card."""
    versions = []
    for binary in tensorflow.binaries:
        for group in binary.modules:
            usable = [target for target in group.ptx if has_ptx([target], capability)]
            if usable and not has_machine_code(group.sass, capability):
                versions.append(group.ptx_versions[usable[-1]])
    return max(versions, key=numbers, default=None)


def _gaps(
    survey: Survey, tensorflow: TensorFlow, capabilities: Sequence[str], tables: Tables
) -> Iterator[_Gap]:
    for file, code in _code_by_file(survey, tensorflow, tables):
        lacking = [
            capability for capability in capabilities if not has_machine_code(code.sass, capability)
        ]
        if lacking and (code.sass or code.ptx):
            yield _Gap(file, code, _consequence(code, lacking))


def _code_by_file(
    survey: Survey, tensorflow: TensorFlow, tables: Tables
) -> Iterator[tuple[str, GpuCode]]:
    """Yield each piece of GPU code that counts for a verdict, with the name of its file."""
    for binary in tensorflow.binaries:
        for group in binary.modules:
            yield PurePosixPath(binary.path).name, group
    counted = {row.name for row in tables.libraries if not row.only_for and not row.hides_code}
    for library in survey.libraries:
        if library.code and library.name in counted:
            yield library.soname, library.code


def _consequence(code: GpuCode, lacking: Sequence[str]) -> Consequence:
    """Return what happens on cards of the capabilities for which the machine code is lacking."""
    if isinstance(code, ModuleGroup) and code.are_nccl:
        return "one-gpu"
    if not all(has_ptx(code.ptx, capability) for capability in lacking):
        return "fails"
    if isinstance(code, ModuleGroup) and code.are_small:
        return "pauses"
    return "stalls"


def _describe(gaps: Sequence[_Gap]) -> tuple[str, ...]:
    """Say what each file has instead. Groups of modules that have the same share one line."""
    modules_by_line: Counter[str] = Counter()
    for gap in gaps:
        sass = " ".join(gap.code.sass) or "none"
        ptx = " ".join(gap.code.ptx) or "none"
        line = f"{gap.file} has machine code for {sass} and PTX for {ptx}"
        modules_by_line[line] += gap.code.count if isinstance(gap.code, ModuleGroup) else 0
    return tuple(
        f"{line}, in {count} of its modules" if count else line
        for line, count in modules_by_line.items()
    )
