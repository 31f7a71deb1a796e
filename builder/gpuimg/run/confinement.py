"""Keeps a container from writing in .git, and from following a project's links out of the project.

The project's code may change its links at any time, so this is applied just before each container
starts. In this module, `inside` is a path in the container and `source` is one on the host.
"""

import posixpath
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path, PurePosixPath

from gpuimg.cache.folders import cache_folder
from gpuimg.engine.protocol import ContainerSpec
from gpuimg.errors import InputError
from gpuimg.run.mounts import WORKSPACE
from gpuimg.untrusted_paths import GIT, git_paths, real_path

_MOST_LINKS = 40  # as in Linux


def confine(
    container: ContainerSpec, git_entries: Iterable[Path], *, show_git: bool
) -> ContainerSpec:
    """Return the container with every .git read-only if `show_git`, and else hidden.

    The user has agreed to the mounts, so one whose own source is in .git is left as it is. Mount
    points that are missing in the user's folders are created.
    """
    _refuse_sources_that_became_links(container.mounts)
    own_git = git_paths(container.mounts[WORKSPACE])
    if any(source in own_git for source in container.mounts.values()):
        show_git = True  # whoever mounts the project's .git needs those of its submodules too
    unlinked_entries = [entry for entry in git_entries if not entry.is_symlink()]

    container = _with_links_followed(container)
    mounts = dict(container.mounts)
    read_only = set(container.read_only)
    for git in dict.fromkeys(own_git + unlinked_entries):
        for inside in _paths_in_container(container.mounts, git):
            mounts[inside] = git if show_git else _empty_like(git)
            read_only.add(inside)
    for inside in sorted(mounts):
        _make_mount_point(mounts, read_only, inside)
    return replace(container, mounts=mounts, read_only=frozenset(read_only))


def _refuse_sources_that_became_links(mounts: Mapping[str, Path]) -> None:
    for inside, source in mounts.items():
        if real_path(source) != source:
            raise InputError(
                f"{source} has become a link to {real_path(source)} since this command began, so "
                f"it is not mounted at {inside}. Find out what made the link before you go on."
            )


def _paths_in_container(mounts: Mapping[str, Path], host_path: Path) -> Iterator[str]:
    """Yield each path at which the mount of a folder above `host_path` shows it."""
    for outer, source in mounts.items():
        if source in host_path.parents:
            inside = posixpath.join(outer, host_path.relative_to(source))
            if _innermost_mount(mounts, inside) == outer:  # else another mount covers it
                yield inside


def _empty_like(path: Path) -> Path:
    """Return an empty folder or file to mount over this one."""
    if path.is_dir():
        return cache_folder("mounted", "empty-folder")
    file = cache_folder("mounted") / "empty-file"
    file.touch()
    return file


def _with_links_followed(container: ContainerSpec) -> ContainerSpec:
    """Return the container with each mount at the path to which its links really lead.

    The engine would follow a link on the way to a mount point too, and as root create its target.
    """
    mounts: dict[str, Path] = {}
    read_only = set()
    outermost_first = sorted(container.mounts, key=lambda inside: inside.count("/"))
    for written in outermost_first:
        inside = _follow_links(mounts, written)
        source = container.mounts[written]
        taken_by = mounts.get(inside) or container.mounts.get(inside)
        if inside == "/" or taken_by not in (None, source):
            raise InputError(
                f"A link leads from {written} to {inside}, which a mount there would hide. "
                "Remove it."
            )
        mounts[inside] = source
        if written in container.read_only:
            read_only.add(inside)
    return replace(container, mounts=mounts, read_only=frozenset(read_only))


def _follow_links(mounts: Mapping[str, Path], written: str) -> str:
    """Return where a path leads in the container, by the links that the mounted folders hold."""
    resolved = "/"
    remaining = list(PurePosixPath(written).parts)
    links_followed = 0
    while remaining:
        step = posixpath.normpath(posixpath.join(resolved, remaining.pop(0))).replace("//", "/")
        outer = _innermost_mount(mounts, step)
        on_host = mounts[outer] / posixpath.relpath(step, outer) if outer else None
        if on_host is None or not on_host.is_symlink():
            resolved = step
            continue
        links_followed += 1
        if links_followed > _MOST_LINKS:
            raise InputError(
                f"The links on the way to {written} go round in a circle. Remove {on_host}."
            )
        remaining = [*on_host.readlink().parts, *remaining]
    return resolved


def _innermost_mount(mount_points: Iterable[str], inside: str) -> str | None:
    """Return the mount point whose source holds this path of the container."""
    holding = [outer for outer in mount_points if PurePosixPath(inside).is_relative_to(outer)]
    return max(holding, key=len, default=None)


def _make_mount_point(mounts: Mapping[str, Path], read_only: set[str], inside: str) -> None:
    """Create the folder or file to mount on, if it lies within another mount.

    The engine would otherwise make it as root, in the user's folder.
    """
    outer = _innermost_mount(mounts, posixpath.dirname(inside))
    if outer is None:
        return
    within = PurePosixPath(inside).relative_to(outer)
    point = mounts[outer] / within
    if point.exists():
        return
    is_in_git = any(name.lower() == GIT for name in within.parts)
    if outer in read_only or is_in_git:
        closed_folder = outer if outer in read_only else GIT
        raise InputError(
            f"To mount {mounts[inside]} at {inside}, gpuimg would have to create that in "
            f"{closed_folder}, where it may not write. Mount it elsewhere."
        )
    try:
        folder = point if mounts[inside].is_dir() else point.parent
        folder.mkdir(parents=True, exist_ok=True)
        point.touch()
    except OSError as error:
        raise InputError(
            f"Cannot make {point} to mount on: {error.strerror}. Mount it elsewhere than {inside}."
        ) from error
