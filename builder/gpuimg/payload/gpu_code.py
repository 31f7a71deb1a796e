"""Tells which GPUs a library holds code for."""

from pathlib import Path
from typing import Any, Dict, Iterable, List, NamedTuple, Tuple

from .elf import DamagedError, ElfFile
from .fatbin import (
    Container,
    Entry,
    UnreadableCodeError,
    as_its_text_says,
    containers,
    start_of,
)

# ptxas 12.9 took about a second for each 200 kB of TensorFlow's PTX, on one core.
PTX_BYTES_IN_A_SECOND = 200_000
_NAMES_BYTES = 2000  # machine code begins with the names of its kernels


class _ModuleKind(NamedTuple):
    """Holds what the modules of one group have in common."""

    sass: Tuple[str, ...]
    ptx_versions: Tuple[Tuple[str, str], ...]  # each target, with the version of its PTX
    is_small: bool
    is_nccl: bool


def describe_binary(path: str, *, by_module: bool = False) -> Dict[str, Any]:
    """Return the GPU code in a file, or else the `problem` that kept it from being read.

    NVIDIA's libraries keep other modules for each GPU, so only their whole counts. TensorFlow needs
    each of its modules, and so is read `by_module`.
    """
    try:
        if not Path(path).is_file():
            raise DamagedError("it is not a regular file")
        with Path(path).open("rb") as file:
            elf = ElfFile(file)
            if not elf.sections:
                return {"path": path, "problem": "it has no table of sections"}
            facts = _by_module(elf) if by_module else _as_a_whole(containers(elf))
            return dict(facts, path=path)
    except (DamagedError, UnreadableCodeError, OSError) as error:
        return {"path": path, "problem": str(error), "damaged": isinstance(error, DamagedError)}


def _as_a_whole(found: Iterable[Container]) -> Dict[str, Any]:
    """Return every target for which any of these modules has code."""
    by_target = {}
    ptx_bytes = 0
    for container in found:
        by_target.update({(entry.kind, entry.target): entry for entry in container.entries})
        ptx_bytes += _ptx_bytes(container)
    return {
        "sass": _targets(by_target.values(), "sass"),
        "ptx": _targets(by_target.values(), "ptx"),
        "ptx_bytes": ptx_bytes,
    }


def _by_module(elf: ElfFile) -> Dict[str, Any]:
    """Return the code of the whole file, and under `modules` that of each group of like modules."""
    found = []
    groups: Dict[_ModuleKind, List[Container]] = {}
    for place, entries in containers(elf):
        found.append(Container(place, [as_its_text_says(elf, entry) for entry in entries]))
    for container in found:
        if container.entries:
            groups.setdefault(_kind_of(elf, container), []).append(container)
    modules = [
        dict(
            _as_a_whole(group),
            count=len(group),
            ptx_versions=dict(kind.ptx_versions),
            are_small=kind.is_small,
            are_nccl=kind.is_nccl,
        )
        for kind, group in groups.items()
    ]
    return dict(_as_a_whole(found), modules=modules)


def _kind_of(elf: ElfFile, container: Container) -> _ModuleKind:
    versions = {entry.target: entry.version for entry in container.entries if entry.kind == "ptx"}
    # Only NCCL, where it is linked in, comes as machine code alone in a build that has PTX.
    is_nccl = not versions and b"nccl" in start_of(elf, container.entries[0], _NAMES_BYTES)
    return _ModuleKind(
        sass=tuple(_targets(container.entries, "sass")),
        ptx_versions=tuple(sorted(versions.items())),
        is_small=_ptx_bytes(container) <= PTX_BYTES_IN_A_SECOND,
        is_nccl=is_nccl,
    )


def _ptx_bytes(container: Container) -> int:
    """Return the size of a module's largest PTX, since the driver compiles only one of them."""
    return max((entry.size for entry in container.entries if entry.kind == "ptx"), default=0)


def _targets(entries: Iterable[Entry], kind: str) -> List[str]:
    targets = {entry.target for entry in entries if entry.kind == kind}
    return sorted(targets, key=lambda target: (float(target.rstrip("af")), target))
