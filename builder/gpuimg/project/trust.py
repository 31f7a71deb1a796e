"""A repository's files reach beyond the project only after the user has agreed to it with --trust."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from gpuimg.cache.folders import cache_root
from gpuimg.cache.writing import write_atomically
from gpuimg.console import printable, say, without_secrets
from gpuimg.documents import read_document
from gpuimg.edge import is_within_edge
from gpuimg.errors import InputError
from gpuimg.locking.lock import fingerprint
from gpuimg.matrix.values import Record
from gpuimg.project.config import Project
from gpuimg.project.inputs import Inputs
from gpuimg.project.locking.consent import reaches_of_sources
from gpuimg.project.mounts import Mount, parse_mount

_TRUST_VERSION = 1


class _Trusted(Record, frozen=True, kw_only=True):
    version: int
    settings: tuple[str, ...] = ()  # fingerprints, since an index's address may hold a login


def ensure_trusted(checkout: Project, inputs: Inputs, *, granted: bool) -> None:
    """Asks at the start of a command for all that the project's settings need."""
    if cache_root().is_relative_to(checkout.folder) and not granted:
        raise InputError(
            f"gpuimg's cache, {cache_root()}, is in the project, whose files could then grant themselves anything. "
            "Set GPUIMG_CACHE to a folder outside it or, if the project is your own, give --trust each time."
        )
    require_consent(checkout.folder, _reaches(checkout, inputs), granted=granted)


def require_consent(folder: Path, reaches: Iterable[str], *, granted: bool) -> None:
    """Refuses what the user has not agreed to for this folder. With `granted`, remembers it."""
    asked = {fingerprint(reach): printable(without_secrets(reach)) for reach in reaches}
    path = cache_root() / "trust" / f"{fingerprint(str(folder))}.yaml"
    known = _agreed_to(path) if asked else ()
    new = "".join(f"\n  - {reach}" for key, reach in asked.items() if key not in known)
    if not new:
        return
    if not granted:
        raise InputError(
            f"The files in {folder} ask to{new}\n"
            "If you agree, run the command again with --trust, which is remembered for this folder."
        )
    say(f"Trusting {folder} to{new}")
    write_atomically(path, f"version: {_TRUST_VERSION}\nsettings: {sorted({*known, *asked})}\n")


def reaches_of_mounts(mounts: Iterable[Mount], folder: Path) -> Iterator[str]:
    for mount in mounts:
        if not is_within_edge(mount.source, folder):
            yield f"mount {mount.source} for {'reading' if mount.read_only else 'reading and writing'}"


def reach_of_variable(name: str) -> str:
    return f"read this machine's variable {name}"


def _agreed_to(path: Path) -> tuple[str, ...]:
    try:
        return read_document(path, _Trusted, version=_TRUST_VERSION).settings
    except InputError:  # it is missing or damaged, so the user is asked again
        return ()


def _reaches(checkout: Project, inputs: Inputs) -> Iterator[str]:
    settings = checkout.settings
    yield from reaches_of_sources(inputs)
    if inputs.hook:
        yield f"run {settings.hook} (fingerprint {fingerprint(inputs.hook)[:12]}) with this machine's network"
    yield from (reach_of_variable(variable) for variable in settings.run.env if "=" not in variable)
    mounts = [parse_mount(text, checkout.folder) for text in settings.run.mounts]
    yield from reaches_of_mounts(mounts, checkout.folder)
