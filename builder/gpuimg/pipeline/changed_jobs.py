"""Finds the images that a git checkout has changed since one of its commits."""

import os
from collections.abc import Sequence
from pathlib import Path
from subprocess import DEVNULL, PIPE

from gpuimg.cache.folders import temporary_folder
from gpuimg.console import say
from gpuimg.errors import InputError
from gpuimg.locking.store import shipped_path, tool_path
from gpuimg.matrix.load import load_matrix
from gpuimg.matrix.request import Flags
from gpuimg.matrix.target import Target
from gpuimg.pipeline.jobs import Job, all_jobs
from gpuimg.programs import start_program
from gpuimg.shipped import DATA, PACKAGE

# These turn a lock into an image, so a change in one may change every image.
_BUILD_INPUTS = (
    DATA / "templates",
    tool_path("basics"),
    PACKAGE / "image",
    PACKAGE / "locking/tables",
    PACKAGE / "payload",
)


def changed_jobs(
    jobs: Sequence[Job], ref: str, matrix_files: Sequence[Path], flags: Flags
) -> list[Job]:
    """Return the jobs that differ between the working tree and the commit.

    Only files of this checkout count, and not those of a gpuimg that is installed elsewhere.
    """
    changes = _Changes(ref)
    for build_input in _BUILD_INPUTS:
        if any(path.is_relative_to(build_input.resolve()) for path in changes.paths):
            return list(jobs)

    earlier_targets = _earlier_targets(changes, ref, matrix_files, flags)
    known = {(target.name, target.stack) for target in earlier_targets}
    changed = []
    for job in jobs:
        has_changed_lock = shipped_path(job[0].stack).resolve() in changes.paths
        has_changed_target = any((target.name, target.stack) not in known for target in job)
        if has_changed_lock or has_changed_target:
            changed.append(job)
    return changed


def _earlier_targets(
    changes: "_Changes", ref: str, matrix_files: Sequence[Path], flags: Flags
) -> list[Target]:
    """Return the grid's targets as the matrix files of the commit gave them."""
    with temporary_folder() as folder:
        shipped = changes.as_it_was(DATA / "matrix.yaml", folder / "0.yaml")
        added = []
        for number, path in enumerate(matrix_files, start=1):
            if earlier := changes.as_it_was(path, folder / f"{number}.yaml"):
                added.append(earlier)
        if shipped is None:
            return []
        try:
            jobs = all_jobs(load_matrix(added, shipped=shipped), flags)
        except InputError:
            say(f"The matrix of {ref} cannot be read, so every image counts as changed")
            return []
    return [target for job in jobs for target in job]


class _Changes:
    """The files in which the current folder's checkout differs from a commit."""

    def __init__(self, ref: str) -> None:
        root = _git("rev-parse", "--show-toplevel")
        if root is None:
            raise InputError("--changed-since needs a git checkout. Run it in one that you own.")
        self._root = Path(os.fsdecode(root).removesuffix("\n")).resolve()

        commit = _git("rev-parse", "--verify", "--end-of-options", f"{ref}^{{commit}}")
        if commit is None:
            raise InputError(
                f"This checkout has no commit {ref!r}. Fetch it; in a workflow, set fetch-depth: 0."
            )
        self._commit = commit.decode().strip()

        edited = _git(
            "diff", "--name-only", "--no-renames", "-z", self._commit, "--", folder=self._root
        )
        untracked = _git("ls-files", "--others", "--exclude-standard", "-z", folder=self._root)
        if edited is None or untracked is None:
            raise InputError(
                f"git cannot compare this checkout with {ref}. `git diff {ref}` says why."
            )
        names = (edited + untracked).split(b"\0")
        self.paths = {self._root / os.fsdecode(name) for name in names if name}

    def as_it_was(self, path: Path, copy: Path) -> Path | None:
        """Return a file with the commit's content, which may be `copy`. None if it is new."""
        if path.resolve() not in self.paths:
            return path
        content = _git("show", f"{self._commit}:{path.resolve().relative_to(self._root)}")
        if content is None:
            return None
        copy.write_bytes(content)
        return copy


def _git(*arguments: str, folder: Path | None = None) -> bytes | None:
    """Return git's output, or None if it fails."""
    git = start_program(["git", *arguments], cwd=folder, stdin=DEVNULL, stdout=PIPE, stderr=DEVNULL)
    output: bytes = git.communicate()[0]
    return None if git.returncode else output
