"""Guards against paths that lead where they should not, in folders that the user did not write.

A project's files may come from anyone, and its code may change them between two steps of a
command. So call these functions just before a path is used.
"""

import os
from pathlib import Path

from gpuimg.errors import InputError

GIT = ".git"
PROJECT_FILE = "gpuimg.yaml"  # here it only marks a folder as a project's


def real_path(path: Path) -> Path:
    """Return the path with every link followed. Unlike `Path.resolve`, it bears a loop of links."""
    return Path(os.path.realpath(path))


def is_safely_inside(path: Path, folder: Path) -> bool:
    """Tell whether the path, with its links followed, is in the folder and outside git's files."""
    real = real_path(path)
    if not real.is_relative_to(folder):
        return False
    # Some disks ignore letter case.
    names = [name.lower() for name in real.relative_to(folder).parts]
    if GIT in names:
        return False
    return not any(real.is_relative_to(git) for git in git_paths(folder))


def git_paths(folder: Path) -> list[Path]:
    """Return the folder's .git and, if that is a file that points to it, git's real folder."""
    git = real_path(folder / GIT)
    if not git.exists():
        return []
    if not git.is_file():
        return [git]
    with git.open(encoding="utf-8", errors="replace") as file:
        written = file.readline(4096).removeprefix("gitdir:").strip()
    pointed_to = real_path(folder / written.replace("\0", ""))
    if (pointed_to / "HEAD").is_file():
        return [git, pointed_to]
    return [git]


def first_untrusted_link(path: Path) -> Path | None:
    """Return the first link on the way to the path that lies in an untrusted folder."""
    root, *names = path.absolute().parts
    folder = Path(root)
    for name in names:
        if (folder / name).is_symlink() and is_untrusted_folder(folder):
            return folder / name
        folder = real_path(folder / name)
    return None


def refuse_untrusted_link(path: Path) -> None:
    """Refuse to write to a path that goes through a link in an untrusted folder."""
    if link := first_untrusted_link(path):
        raise InputError(
            f"{link} is a link to {real_path(link)}, "
            "and gpuimg writes through no link of a repository's. "
            "Remove the link or, if you mean that place, name it by its own path."
        )


def is_untrusted_folder(folder: Path) -> bool:
    """Tell whether the folder is untrusted: within a project, a git checkout or the current folder.

    The current folder counts because `gpuimg run` lets code write there. The home folder and those
    above it are the user's own, unless they are a project.
    """
    # pathlib's expanduser raises for a user with no home.
    home = real_path(Path(os.path.expanduser("~")))  # noqa: PTH111
    for place in (folder, *folder.parents):
        if os.path.lexists(place / PROJECT_FILE):
            return True
        if home.is_relative_to(place):
            continue
        if place == Path.cwd() or os.path.lexists(place / GIT):
            return True
    return False
