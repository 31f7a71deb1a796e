"""Lets a repository's files use something outside the project only after the user gave --trust.

Each permission is a phrase that the user is shown, such as "mount /data for reading". The cache
remembers the fingerprints of the phrases that were agreed to, so rewording one asks everyone again.
"""

from collections.abc import Iterable, Iterator
from pathlib import Path

from gpuimg.addresses import without_secrets
from gpuimg.cache.folders import cache_root
from gpuimg.cache.writing import write_atomically
from gpuimg.console import printable, say
from gpuimg.documents import read_document
from gpuimg.errors import InputError
from gpuimg.locking.lock import fingerprint
from gpuimg.matrix.values import Record
from gpuimg.project.config import Project
from gpuimg.project.inputs import Inputs
from gpuimg.project.locking.consent import permissions_for_sources
from gpuimg.run.mounts import Mount, parse_mount
from gpuimg.untrusted_paths import is_safely_inside

_TRUST_VERSION = 1


class _TrustFile(Record, frozen=True, kw_only=True):
    """The permissions that the user has given to one folder."""

    version: int
    settings: tuple[str, ...] = ()  # fingerprints, since an index's address may hold a login


def ensure_trusted(project: Project, inputs: Inputs, *, granted: bool) -> None:
    """Ask, at the start of a command, for every permission that the project's settings need."""
    if cache_root().is_relative_to(project.folder) and not granted:
        raise InputError(
            f"gpuimg's cache, {cache_root()}, is in the project, whose files could then grant "
            "themselves anything. Set GPUIMG_CACHE to a folder outside it or, if the project is "
            "your own, give --trust each time."
        )
    require_consent(project.folder, _permissions_for_project(project, inputs), granted=granted)


def require_consent(folder: Path, permissions: Iterable[str], *, granted: bool) -> None:
    """Refuse what the user has not agreed to for this folder or, if `granted`, remember it."""
    asked = {fingerprint(text): printable(without_secrets(text)) for text in permissions}
    path = cache_root() / "trust" / f"{fingerprint(str(folder))}.yaml"
    if not asked:
        return
    agreed = _read_agreed(path)
    missing = [text for key, text in asked.items() if key not in agreed]
    if not missing:
        return
    listing = "".join(f"\n  - {text}" for text in missing)
    if not granted:
        raise InputError(
            f"The files in {folder} ask to{listing}\n"
            "If you agree, run the command again with --trust, which is remembered for this folder."
        )
    say(f"Trusting {folder} to{listing}")
    write_atomically(path, f"version: {_TRUST_VERSION}\nsettings: {sorted({*agreed, *asked})}\n")


def permissions_for_mounts(mounts: Iterable[Mount], folder: Path) -> Iterator[str]:
    """Yield a permission for each mount whose source is outside the folder, or in its .git."""
    for mount in mounts:
        if not is_safely_inside(mount.source, folder):
            access = "reading" if mount.read_only else "reading and writing"
            yield f"mount {mount.source} for {access}"


def permission_for_variable(name: str) -> str:
    """Return the permission to pass one of this machine's variables to the project's code."""
    return f"read this machine's variable {name}"


def _permissions_for_project(project: Project, inputs: Inputs) -> Iterator[str]:
    settings = project.settings
    yield from permissions_for_sources(inputs)
    if inputs.hook:
        digest = fingerprint(inputs.hook)[:12]
        yield f"run {settings.hook} (fingerprint {digest}) with this machine's network"
    for variable in settings.run.env:
        if "=" not in variable:
            yield permission_for_variable(variable)
    mounts = [parse_mount(text, project.folder) for text in settings.run.mounts]
    yield from permissions_for_mounts(mounts, project.folder)


def _read_agreed(path: Path) -> tuple[str, ...]:
    """Return the fingerprints of the permissions in a trust file."""
    try:
        return read_document(path, _TrustFile, version=_TRUST_VERSION).settings
    except InputError:  # it is missing or damaged, so the user is asked again
        return ()
