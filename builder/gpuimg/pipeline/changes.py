"""Which images a git checkout has changed since one of its commits."""

import os
from collections.abc import Sequence
from pathlib import Path
from subprocess import DEVNULL, PIPE

from gpuimg.cache.folders import temporary_folder
from gpuimg.console import say
from gpuimg.errors import InputError
from gpuimg.locking.store import shipped_path
from gpuimg.matrix.load import load_matrix
from gpuimg.pipeline.choose import Selection
from gpuimg.pipeline.jobs import Job, all_jobs
from gpuimg.programs import start_program
from gpuimg.shipped import DATA

# What turns a lock into an image.
_RECIPE = (DATA / "templates", DATA.parent / "image", DATA.parent / "payload")


def changed_jobs(selection: Selection, jobs: Sequence[Job], ref: str) -> list[Job]:
    """Compares the working tree with the commit. Only files of this checkout count, not an installed gpuimg's."""
    checkout = _Checkout(ref)
    if any(
        path.is_relative_to(folder.resolve()) for path in checkout.changed for folder in _RECIPE
    ):
        return list(jobs)
    earlier: list[Job] = []
    with temporary_folder() as folder:
        shipped, *added = (
            checkout.as_it_was(path, folder / f"{number}.yaml")
            for number, path in enumerate([DATA / "matrix.yaml", *selection.matrix_files])
        )
        try:
            if shipped:
                earlier = all_jobs(
                    load_matrix(list(filter(None, added)), shipped=shipped), selection.flags
                )
        except InputError:
            say(f"The matrix of {ref} cannot be read, so every image counts as changed")
    known = {(target.name, target.stack) for job in earlier for target in job}
    return [
        job
        for job in jobs
        if shipped_path(job[0].stack).resolve() in checkout.changed
        or any((target.name, target.stack) not in known for target in job)
    ]


class _Checkout:
    def __init__(self, ref: str) -> None:
        found = _git("rev-parse", "--show-toplevel")
        if found is None:
            raise InputError("--changed-since needs a git checkout. Run it in one that you own.")
        self._root = Path(os.fsdecode(found).removesuffix("\n")).resolve()
        commit = _git("rev-parse", "--verify", "--end-of-options", f"{ref}^{{commit}}")
        if commit is None:
            raise InputError(
                f"This checkout has no commit {ref!r}. Fetch it; in a workflow, set fetch-depth: 0."
            )
        self._commit = commit.decode().strip()
        listings = (
            _git(
                "diff", "--name-only", "--no-renames", "-z", self._commit, "--", folder=self._root
            ),
            _git("ls-files", "--others", "--exclude-standard", "-z", folder=self._root),
        )
        if None in listings:
            raise InputError(
                f"git cannot compare this checkout with {ref}. `git diff {ref}` says why."
            )
        self.changed = {
            self._root / os.fsdecode(name)
            for name in b"".join(filter(None, listings)).split(b"\0")
            if name
        }

    def as_it_was(self, path: Path, copy: Path) -> Path | None:
        """None for a file that the commit did not have."""
        if path.resolve() not in self.changed:
            return path
        content = _git("show", f"{self._commit}:{path.resolve().relative_to(self._root)}")
        if content is None:
            return None
        copy.write_bytes(content)
        return copy


def _git(*arguments: str, folder: Path | None = None) -> bytes | None:
    git = start_program(["git", *arguments], cwd=folder, stdin=DEVNULL, stdout=PIPE, stderr=DEVNULL)
    output: bytes = git.communicate()[0]
    return None if git.returncode else output
