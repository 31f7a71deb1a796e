"""Packs a git requirement's commit as an archive for the cache, so that builds need no network."""

import datetime
import hashlib
import os
import re
import shutil
import subprocess
from pathlib import Path

from gpuimg.addresses import hosts_only
from gpuimg.cache.folders import temporary_folder
from gpuimg.console import printable, say
from gpuimg.errors import InputError, ServiceError
from gpuimg.locking.lock import Package
from gpuimg.locking.sources import Source
from gpuimg.locking.variables import with_variables
from gpuimg.programs import run_program

# These overrule the repository's own attributes, which could run a filter that the user has set up,
# or make the archive differ by machine.
_ATTRIBUTES = "* -filter -text -ident -export-ignore -export-subst -working-tree-encoding\n"
_ENVIRONMENT = {"GIT_ALLOW_PROTOCOL": "file:git:http:https:ssh", "GIT_TERMINAL_PROMPT": "0"}


def archive_revision(
    source: Source, revision: str | None, date: datetime.date, destination: Path
) -> str:
    """Write an archive of the revision to the destination, and return its commit.

    A branch, the default one if none is named, is taken as it was on the date.
    """
    with temporary_folder() as clone:
        _clone(source, clone)
        commit = _find_commit(clone, revision, date)
        if commit is None:
            raise InputError(
                f"{source} has no branch, tag or commit {revision or 'at all'}. Correct it."
            )
        _archive(clone, commit, destination)
    return commit


def restore_archive(package: Package, source: Source, path: Path) -> None:
    """Write a locked package's archive again from its repository, and check it against the lock."""
    with temporary_folder() as folder:
        archive_revision(source, package.commit, datetime.date.max, folder / "archive")
        if hashlib.sha256((folder / "archive").read_bytes()).hexdigest() != package.sha256:
            raise ServiceError(
                f"{source} at {package.commit} is not what the lock states. Run `gpuimg lock`."
            )
        shutil.move(folder / "archive", path)


def _clone(source: Source, clone: Path) -> None:
    if shutil.which("git") is None:
        raise ServiceError(f"{source} is a git repository, and git is not installed. Install it.")
    say(f"Fetching {printable(str(source))}")
    address = with_variables(source.address)
    result = _git(clone, "clone", "--bare", "--quiet", "--template=", "--", address, ".")
    if result.returncode:
        raise ServiceError(
            printable(f"git could not fetch {source}:\n{hosts_only(result.stderr.strip())}\n")
            + "Check the address, the network and your login."
        )


def _find_commit(clone: Path, revision: str | None, date: datetime.date) -> str | None:
    """Return the commit that a revision names, or None if the repository has none."""
    if not revision:
        revision = _branch_on_date(clone, "HEAD", date)
    elif not re.fullmatch(r"\w[\w./+-]*", revision):
        return None  # git could take it for an option or an expression
    elif _git(clone, "show-ref", "--verify", f"refs/heads/{revision}").returncode == 0:
        revision = _branch_on_date(clone, f"refs/heads/{revision}", date)
    result = _git(clone, "rev-parse", "--verify", "--quiet", f"{revision}^{{commit}}")
    return result.stdout.strip() or None


def _branch_on_date(clone: Path, branch: str, date: datetime.date) -> str:
    """Return the branch's last commit up to the date, or the branch itself if it began later."""
    result = _git(clone, "rev-list", "-1", "--first-parent", f"--before={date}T23:59:59Z", branch)
    return result.stdout.strip() or branch


def _archive(clone: Path, commit: str, destination: Path) -> None:
    (clone / "info").mkdir(exist_ok=True)
    (clone / "info" / "attributes").write_text(_ATTRIBUTES)
    # Uncompressed, since what gzip writes differs between versions of git.
    options = ["--format=tar", "--prefix=source/", f"--output={destination}"]
    result = _git(clone, "-c", "tar.umask=022", "archive", *options, commit)
    if result.returncode:
        raise ServiceError(
            f"git could not pack {commit}: {printable(result.stderr.strip())}\nCheck the disk."
        )


def _git(clone: Path, *arguments: str) -> subprocess.CompletedProcess[str]:
    # Inside a git hook these would point at the user's own repository.
    inherited = {
        name: value
        for name, value in os.environ.items()
        if name not in ("GIT_DIR", "GIT_WORK_TREE")
    }
    command = ["git", "-c", "safe.bareRepository=all", *arguments]
    return run_program(command, cwd=clone, env=inherited | _ENVIRONMENT)
