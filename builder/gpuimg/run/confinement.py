"""Keeps a container within the project's edge. It is applied just before each container of a project starts."""

import posixpath
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path, PurePosixPath

from gpuimg.cache.folders import cache_folder
from gpuimg.edge import GIT, git_places, real_path
from gpuimg.engine.protocol import ContainerSpec
from gpuimg.errors import InputError
from gpuimg.run.mounts import WORKSPACE

_MOST_LINKS = 40  # as in Linux


def confined(
    container: ContainerSpec, git_entries: Iterable[Path], *, shows_git: bool
) -> ContainerSpec:
    """The entries are read-only if it `shows_git`, and else hidden.

    The mounts have been agreed to, so one whose own source is in .git is left as it is.
    """
    for inside, source in container.mounts.items():
        if real_path(source) != source:
            raise InputError(
                f"{source} has become a link to {real_path(source)} since this command began, so it is not mounted at "
                f"{inside}. Find out what made the link before you go on."
            )
    own = git_places(container.mounts[WORKSPACE])
    shows_git = shows_git or any(
        source in own for source in container.mounts.values()
    )  # with its submodules
    places = dict.fromkeys([*own, *(entry for entry in git_entries if not entry.is_symlink())])
    container = _with_links_followed(container)
    mounts, read_only = dict(container.mounts), set(container.read_only)
    for place in places:
        for inside in _seen_at(container.mounts, place):
            mounts[inside] = place if shows_git else _empty_like(place)
            read_only.add(inside)
    for inside in sorted(mounts):
        _make_mount_point(mounts, read_only, inside)
    return replace(container, mounts=mounts, read_only=frozenset(read_only))


def _seen_at(mounts: Mapping[str, Path], place: Path) -> Iterator[str]:
    """The container's paths at which a mount of a folder above this place shows it."""
    for outer, source in mounts.items():
        if source in place.parents:
            inside = posixpath.join(outer, place.relative_to(source))
            if _mount_holding(mounts, inside) == outer:
                yield inside


def _empty_like(place: Path) -> Path:
    if place.is_dir():
        return cache_folder("mounted", "empty-folder")
    file = cache_folder("mounted") / "empty-file"
    file.touch()
    return file


def _with_links_followed(container: ContainerSpec) -> ContainerSpec:
    """The engine would follow a link on the way to a mount's place too, and as root create what it leads to."""
    mounts: dict[str, Path] = {}
    read_only = set()
    for written in sorted(container.mounts, key=lambda inside: inside.count("/")):
        inside = _follow_links(mounts, written)
        source = container.mounts[written]
        taken_by = mounts.get(inside) or container.mounts.get(inside)
        if inside == "/" or taken_by not in (None, source):
            raise InputError(
                f"A link leads from {written} to {inside}, which a mount there would hide. Remove it."
            )
        mounts[inside] = source
        if written in container.read_only:
            read_only.add(inside)
    return replace(container, mounts=mounts, read_only=frozenset(read_only))


def _follow_links(mounts: Mapping[str, Path], written: str) -> str:
    """Where a path leads in the container, by the links that the mounted folders hold."""
    place, names, links = "/", list(PurePosixPath(written).parts), 0
    while names:
        step = posixpath.normpath(posixpath.join(place, names.pop(0))).replace("//", "/")
        outer = _mount_holding(mounts, step)
        on_host = mounts[outer] / posixpath.relpath(step, outer) if outer else None
        if on_host is None or not on_host.is_symlink():
            place = step
        elif (links := links + 1) > _MOST_LINKS:
            raise InputError(
                f"The links on the way to {written} go round in a circle. Remove {on_host}."
            )
        else:
            names[:0] = on_host.readlink().parts
    return place


def _mount_holding(mounts: Iterable[str], inside: str) -> str | None:
    return max(
        (outer for outer in mounts if PurePosixPath(inside).is_relative_to(outer)),
        key=len,
        default=None,
    )


def _make_mount_point(mounts: Mapping[str, Path], read_only: set[str], inside: str) -> None:
    """Within another mount, the engine would make it as root, in the user's folder."""
    outer = _mount_holding(mounts, posixpath.dirname(inside))
    if outer is None:
        return
    within = PurePosixPath(inside).relative_to(outer)
    point = mounts[outer] / within
    if point.exists():
        return
    if outer in read_only or GIT in (name.lower() for name in within.parts):
        raise InputError(
            f"To mount {mounts[inside]} at {inside}, gpuimg would have to create that in "
            f"{outer if outer in read_only else GIT}, where it may not write. Mount it elsewhere."
        )
    try:
        (point if mounts[inside].is_dir() else point.parent).mkdir(parents=True, exist_ok=True)
        point.touch()
    except OSError as error:
        raise InputError(
            f"Cannot make {point} to mount on: {error.strerror}. Mount it elsewhere than {inside}."
        ) from error
