"""Tells whether a project's lock still says what its files say. Nothing else outdates it."""

from packaging.utils import canonicalize_name

from gpuimg.addresses import address_name
from gpuimg.locking.lock import Lock
from gpuimg.locking.package_facts import TENSORFLOW, twin_name
from gpuimg.matrix.load import Matrix
from gpuimg.matrix.values import repository_of
from gpuimg.project.config import PROJECT_FILE
from gpuimg.project.inputs import Inputs
from gpuimg.project.locking.requirement_sources import (
    direct_entries,
    is_git,
    named_sources,
    source_of,
)


def why_outdated(lock: Lock, inputs: Inputs, matrix: Matrix) -> str | None:
    """Return why a project's lock may not be used any more, or None if it may."""
    if lock.project is None or lock.project.inputs not in inputs.fingerprints_for(lock.version):
        return f"{PROJECT_FILE} or the requirements have changed"
    # Trust is given to what the project's files say, and a lock comes with the repository too.
    if _has_unnamed_step(lock, inputs) or _has_unnamed_source(lock, inputs, matrix):
        return "it holds sources or steps that the project's files do not name"
    packages = lock.layers.of_project
    if any(twin_name(canonicalize_name(package.name)) == TENSORFLOW for package in packages):
        return "it would replace the stack's TensorFlow"
    return _why_hashes_differ(lock, inputs) or _why_base_is_unknown(lock, matrix)


def _has_unnamed_step(lock: Lock, inputs: Inputs) -> bool:
    """Tell whether the lock's apt packages, hook or builds with network differ from the files'."""
    assert lock.project is not None
    built_online = {package.name for package in lock.layers.packages if package.built_online}
    return (
        set(lock.project.unlocked_apt) != set(inputs.settings.apt)
        or lock.project.unlocked_hook != inputs.hook
        or not built_online.issubset(inputs.online)
    )


def _has_unnamed_source(lock: Lock, inputs: Inputs, matrix: Matrix) -> bool:
    """Tell whether a package comes from where neither the matrix nor the project's files say."""
    # Each is a kind of index, as a lock names it, and an address.
    named: set[tuple[str, str | None]] = set()
    for wheel in matrix.tables.wheels:
        if wheel.index:
            named.add(("other", wheel.index))
    for source in named_sources(inputs):
        named.add(("links" if source.is_flat else "other", source.origin))
    for entry in direct_entries(inputs):
        named.add(("git" if is_git(entry) else "url", source_of(entry, inputs).origin))
    return any(
        package.origin and (package.index, address_name(package.origin)) not in named
        for package in lock.layers.packages
    )


def _why_hashes_differ(lock: Lock, inputs: Inputs) -> str | None:
    hashed = {
        entry.name: entry for entry in inputs.entries if entry.checked_hashes and not entry.marker
    }
    for package in lock.layers.of_project:
        entry = hashed.get(package.name)
        if entry is None or not entry.specifier.contains(package.version, prereleases=True):
            continue
        if package.sha256 not in entry.checked_hashes:
            return f"{entry.place} states other hashes for {package.name}"
    return None


def _why_base_is_unknown(lock: Lock, matrix: Matrix) -> str | None:
    repositories = {repository_of(stack.image) for stack in matrix.stacks if stack.image}
    for image in (lock.stack.image, lock.stack.devel_image):
        if image and repository_of(image) not in repositories:
            return f"it is for a stack on {image}, and the matrix has none from that repository"
    return None
