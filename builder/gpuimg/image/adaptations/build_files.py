"""Gathers the files that adaptations add to a build's context."""

from pathlib import Path

from gpuimg import payload
from gpuimg.image.adaptations.bridge.generate import bridge_sources
from gpuimg.matrix.adaptations import Adaptation, Bridge
from gpuimg.matrix.stack import Stack

Sources = dict[str, str]  # the text of each file, by name

_OP_TOOLCHAIN = ("__init__", "elf", "installation", "nvcc", "op_toolchain")


def sources_by_folder(stack: Stack) -> dict[str, Sources]:
    """Return the files of each of the stack's adaptations that has any, by its folder."""
    found = {}
    for adaptation in stack.adaptations:
        if sources := _sources_of(adaptation):
            found[adaptation.build_folder] = sources
    if stack.adapts_op_builds:
        found["devel"] = payload_sources(_OP_TOOLCHAIN)
    return found


def _sources_of(adaptation: Adaptation) -> Sources:
    if isinstance(adaptation, Bridge):
        return bridge_sources()
    return payload_sources(adaptation.payload_modules)


def payload_sources(modules: tuple[str, ...]) -> Sources:
    """Return the text of these modules of the payload."""
    folder = Path(payload.__file__).parent
    files = [f"{module}.py" for module in modules]
    return {file: (folder / file).read_text("utf-8") for file in files}
