"""The files that adaptations add to a build's context."""

from collections.abc import Callable
from pathlib import Path

from gpuimg import payload
from gpuimg.image.adaptations.bridge.generate import bridge_sources
from gpuimg.matrix.adaptations import Adaptation, Bridge, Recompiled, XlaFlags
from gpuimg.matrix.stack import Stack

Sources = dict[str, str]  # the text of each file, by name


def _payload_sources(*modules: str) -> Sources:
    return {
        f"{module}.py": Path(payload.__file__).with_name(f"{module}.py").read_text("utf-8")
        for module in modules
    }


def _recompiler_sources() -> Sources:
    """A package that the build's own Python runs."""
    return _payload_sources("__init__", "containers", "elf", "installation", "lz4", "recompile")


# Each has a folder in the context for its sources. If it needs tools, the lock has a layer of the same name.
_WITH_SOURCES: dict[type[Adaptation], tuple[str, Callable[[], Sources]]] = {
    Recompiled: ("recompiler", _recompiler_sources),
    Bridge: ("bridge", bridge_sources),
    XlaFlags: ("xla_flags", lambda: _payload_sources("gpuimg_xla_flags")),
}


def sources_by_layer(stack: Stack) -> dict[str, Sources]:
    found = {}
    for adaptation in stack.adaptations:
        if type(adaptation) in _WITH_SOURCES:
            layer, read_sources = _WITH_SOURCES[type(adaptation)]
            found[layer] = read_sources()
    return found
