"""What keeps a Podman from running without root, and what to do about it."""

import getpass
import os
import re
import shutil
from contextlib import suppress
from pathlib import Path

from gpuimg.findings import Finding
from gpuimg.host import text_of


def denial_in(output: str, name: str, executable: str, root: Path) -> Finding | None:
    """From what a Podman said when it did not start."""
    if not re.search(
        "permission denied|operation not permitted|uidmap|subuid", output, re.IGNORECASE
    ):
        return None
    evidence = tuple(output.strip().splitlines())
    # Whatever stopped it first, AppArmor would next, with "failed to reexec": containers/podman issue 24642.
    if _apparmor_restricts(root) and Path(executable).resolve() != root / "usr/bin/podman":
        return _stopped_by_apparmor(name, evidence)
    return _lacks_ids(name, evidence)


def foreseen_denial(name: str, root: Path) -> Finding | None:
    """For a Podman that is not installed yet, and will not be in /usr/bin."""
    if os.getuid() == 0:
        return None
    if _apparmor_restricts(root):
        return _stopped_by_apparmor(name)
    owners = {line.partition(":")[0] for line in text_of(root / "etc/subuid").splitlines()}
    with suppress(KeyError, OSError):  # the user has no name
        if shutil.which("newuidmap") and (
            str(os.getuid()) in owners or getpass.getuser() in owners
        ):
            return None
    return _lacks_ids(name)


def _apparmor_restricts(root: Path) -> bool:
    """As Ubuntu does from 24.04: only the programs that a profile names may use a user namespace."""
    return text_of(root / "proc/sys/kernel/apparmor_restrict_unprivileged_userns").strip() == "1"


def _stopped_by_apparmor(name: str, evidence: tuple[str, ...] = ()) -> Finding:
    return Finding(
        id="engine-permission-denied",
        message=f"AppArmor stops {name}: without root, it allows only /usr/bin/podman.",
        evidence=evidence,
        fix="Run `sudo apt install podman uidmap` and use `--engine podman`, with no other podman before it on PATH.",
    )


def _lacks_ids(name: str, evidence: tuple[str, ...] = ()) -> Finding:
    return Finding(
        id="engine-permission-denied",
        message=f"Without root, {name} needs user namespaces, `newuidmap` and a range of ids for you.",
        evidence=evidence,
        fix="Install the package uidmap, and run "
        "`sudo usermod --add-subuids 100000-165535 --add-subgids 100000-165535 $USER`.",
    )
