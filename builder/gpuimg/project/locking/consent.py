"""Lists what a project's sources ask of this machine, in the words that --trust agrees to."""

from collections.abc import Iterator

from gpuimg.locking.sources import Source
from gpuimg.locking.variables import VARIABLE
from gpuimg.project.inputs import Inputs
from gpuimg.project.locking.requirement_sources import (
    direct_entries,
    is_git,
    named_sources,
    source_of,
)


def permissions_for_sources(inputs: Inputs) -> Iterator[str]:
    """Yield a phrase for each permission that the project's sources of packages need.

    Every address counts, since a request to it carries the logins that this machine has stored for
    its host.
    """
    for source in named_sources(inputs):
        yield from _permissions_for(source, "take packages from", inputs)
    for entry in direct_entries(inputs):
        action = "read the git repository" if is_git(entry) else "take a package from"
        yield from _permissions_for(source_of(entry, inputs), action, inputs)
    if inputs.settings.base_image:
        yield f"build on the image {inputs.settings.base_image}"
    for name in sorted(inputs.online):
        yield f"build {name} from source with this machine's network"


def _permissions_for(source: Source, action: str, inputs: Inputs) -> Iterator[str]:
    """Yield the phrases for one source, and none for a path inside the project."""
    if source.path is None:
        yield f"{action} {source.address}"
        for variable in VARIABLE.findall(source.address):
            yield f"send this machine's variable {variable} to {source.address}"
    elif source.confined_to != inputs.folder:
        yield f"{action} {source.path}"
