"""The files that adaptations add to a build's context."""

from collections.abc import Callable
from pathlib import Path

from gpuimg import payload
from gpuimg.image.adaptations.bridge.sources import bridge_sources
from gpuimg.matrix.adaptations import Adaptation, Bridge, Recompiled
from gpuimg.matrix.stack import Stack

Sources = dict[str, str]  # the text of each file, by name


def _recompiler_sources() -> Sources:
    """A package that the build's own Python runs."""
    names = [f"{module}.py" for module in ("__init__", "containers", "elf", "installation", "lz4", "recompile")]
    return {name: Path(payload.__file__).with_name(name).read_text("utf-8") for name in names}


# Each has a layer of the lock for its tools, and a folder of the same name in the context for its sources.
_WITH_SOURCES: dict[type[Adaptation], tuple[str, Callable[[], Sources]]] = {
    Recompiled: ("recompiler", _recompiler_sources),
    Bridge: ("bridge", bridge_sources),
}


def sources_by_layer(stack: Stack) -> dict[str, Sources]:
    found = {}
    for adaptation in stack.adaptations:
        if type(adaptation) in _WITH_SOURCES:
            layer, read_sources = _WITH_SOURCES[type(adaptation)]
            found[layer] = read_sources()
    return found
