"""Where a repository ends. Its files may come from anyone, and its code may change them between two steps.

So each path is judged when it is used. What is outside the folder, or in .git, is beyond the edge.
"""

import os
from pathlib import Path

from gpuimg.errors import InputError

GIT = ".git"
_PROJECT_FILE = "gpuimg.yaml"


def real_path(path: Path) -> Path:
    """With every link followed. Unlike `Path.resolve`, it does not raise for a loop of links."""
    return Path(os.path.realpath(path))


def is_within_edge(path: Path, folder: Path) -> bool:
    """Whether the path, as its links lead now, is the repository's own to read and write."""
    real = real_path(path)
    if not real.is_relative_to(folder):
        return False
    names = [
        name.lower() for name in real.relative_to(folder).parts
    ]  # some disks ignore letter case
    return GIT not in names and not any(map(real.is_relative_to, git_places(folder)))


def git_places(folder: Path) -> list[Path]:
    """The folder's .git and, if that is a file that points to it, git's real folder."""
    git = real_path(folder / GIT)
    if not git.is_file():
        return [git] if git.exists() else []
    with git.open(errors="replace") as file:
        pointed_to = real_path(
            folder / file.readline(4096).removeprefix("gitdir:").strip().replace("\0", "")
        )
    return [git, pointed_to] if (pointed_to / "HEAD").is_file() else [git]


def repository_link(path: Path) -> Path | None:
    """The first link on the way to the path that lies in a repository."""
    place = Path(path.absolute().anchor)
    for name in path.absolute().parts[1:]:
        if (place / name).is_symlink() and is_in_repository(place):
            return place / name
        place = real_path(place / name)
    return None


def refuse_repository_link(path: Path) -> None:
    """Call it just before writing to the path."""
    if link := repository_link(path):
        raise InputError(
            f"{link} is a link to {real_path(link)}, and gpuimg writes through no link of a repository's. "
            "Remove the link or, if you mean that place, name it by its own path."
        )


def is_in_repository(folder: Path) -> bool:
    """A project, a git checkout, or the current folder, since `gpuimg run` lets code write there.

    The home folder is the user's own, unless it is a project.
    """
    home = real_path(Path(os.path.expanduser("~")))  # noqa: PTH111 (pathlib's raises where there is none)
    for place in (folder, *folder.parents):
        if os.path.lexists(place / _PROJECT_FILE):
            return True
        if not home.is_relative_to(place) and (place == Path.cwd() or os.path.lexists(place / GIT)):
            return True
    return False
