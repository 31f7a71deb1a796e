"""Which GPUs a library holds code for."""

from pathlib import Path
from typing import Any, Dict, Iterable, List, Tuple

from .containers import (
    Container,
    Entry,
    UnreadableCodeError,
    as_its_text_says,
    containers,
    start_of,
)
from .elf import DamagedError, ElfFile

# ptxas 12.9 took about a second for each 200 kB of TensorFlow's PTX, on one core.
PTX_BYTES_IN_A_SECOND = 200_000
_NAMES_BYTES = 2000  # machine code begins with the names of its kernels


def describe_binary(path: str, *, by_module: bool = False) -> Dict[str, Any]:
    """NVIDIA's libraries keep other modules for each GPU, so only their whole counts. TensorFlow needs each module."""
    try:
        if not Path(path).is_file():
            raise DamagedError("it is not a regular file")
        with Path(path).open("rb") as file:
            elf = ElfFile(file)
            if not elf.sections:
                return {"path": path, "problem": "it has no table of sections"}
            return dict(_by_module(elf) if by_module else _as_a_whole(containers(elf)), path=path)
    except (DamagedError, UnreadableCodeError, OSError) as error:
        return {"path": path, "problem": str(error), "damaged": isinstance(error, DamagedError)}


def _as_a_whole(found: Iterable[Container]) -> Dict[str, Any]:
    targets, ptx_bytes = {}, 0
    for container in found:
        targets.update({(entry.kind, entry.target): entry for entry in container.entries})
        ptx_bytes += _ptx_bytes(container)
    return {
        "sass": _targets(targets.values(), "sass"),
        "ptx": _targets(targets.values(), "ptx"),
        "ptx_bytes": ptx_bytes,
    }


def _by_module(elf: ElfFile) -> Dict[str, Any]:
    found = [
        Container(place, [as_its_text_says(elf, entry) for entry in entries])
        for place, entries in containers(elf)
    ]
    alike: Dict[Tuple[Any, ...], List[Container]] = {}
    for container in filter(lambda container: container.entries, found):
        versions = {
            entry.target: entry.version for entry in container.entries if entry.kind == "ptx"
        }
        is_small = _ptx_bytes(container) <= PTX_BYTES_IN_A_SECOND
        # Only NCCL, where it is linked in, comes as machine code alone in a build that has PTX.
        is_nccl = not versions and b"nccl" in start_of(elf, container.entries[0], _NAMES_BYTES)
        sass = tuple(_targets(container.entries, "sass"))
        alike.setdefault((sass, tuple(sorted(versions.items())), is_small, is_nccl), []).append(
            container
        )
    modules = [
        dict(
            _as_a_whole(group),
            count=len(group),
            ptx_versions=dict(versions),
            are_small=is_small,
            are_nccl=is_nccl,
        )
        for (_, versions, is_small, is_nccl), group in alike.items()
    ]
    return dict(_as_a_whole(found), modules=modules)


def _ptx_bytes(container: Container) -> int:
    """The driver compiles only one of a container's texts."""
    return max((entry.size for entry in container.entries if entry.kind == "ptx"), default=0)


def _targets(entries: Iterable[Entry], kind: str) -> List[str]:
    targets = {entry.target for entry in entries if entry.kind == kind}
    return sorted(targets, key=lambda target: (float(target.rstrip("af")), target))
