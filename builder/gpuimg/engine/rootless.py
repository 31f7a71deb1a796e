"""Explains what keeps a Podman from running without root, and what to do about it."""

import getpass
import os
import re
import shutil
from pathlib import Path

from gpuimg.findings import Finding
from gpuimg.host import read_text_or_empty

_DENIAL = re.compile("permission denied|operation not permitted|uidmap|subuid", re.IGNORECASE)


def explain_denial(output: str, name: str, executable: str, root: Path) -> Finding | None:
    """Return the finding for a Podman that did not start, if its output shows a lack of rights."""
    if not _DENIAL.search(output):
        return None
    evidence = tuple(output.strip().splitlines())
    # Whatever stopped it first, AppArmor would next, with "failed to reexec".
    # Source: containers/podman issue 24642.
    if _apparmor_restricts(root) and Path(executable).resolve() != root / "usr/bin/podman":
        return _stopped_by_apparmor(name, evidence)
    return _lacks_ids(name, evidence)


def predict_denial(name: str, root: Path) -> Finding | None:
    """Return what would stop a Podman that is not installed yet, and will not be in /usr/bin."""
    if os.getuid() == 0:
        return None
    if _apparmor_restricts(root):
        return _stopped_by_apparmor(name)
    if shutil.which("newuidmap") and _has_subordinate_ids(root):
        return None
    return _lacks_ids(name)


def _has_subordinate_ids(root: Path) -> bool:
    """Return whether /etc/subuid gives this user a range of ids, by number or by name."""
    owners = {
        line.partition(":")[0] for line in read_text_or_empty(root / "etc/subuid").splitlines()
    }
    try:
        return str(os.getuid()) in owners or getpass.getuser() in owners
    except (KeyError, OSError):  # the user has no name
        return False


def _apparmor_restricts(root: Path) -> bool:
    """Return whether only programs with a profile may use user namespaces, as from Ubuntu 24.04."""
    return (
        read_text_or_empty(root / "proc/sys/kernel/apparmor_restrict_unprivileged_userns").strip()
        == "1"
    )


def _stopped_by_apparmor(name: str, evidence: tuple[str, ...] = ()) -> Finding:
    return Finding(
        id="engine-permission-denied",
        message=f"AppArmor stops {name}: without root, it allows only /usr/bin/podman.",
        evidence=evidence,
        fix="Run `sudo apt install podman uidmap` and use `--engine podman`, "
        "with no other podman before it on PATH.",
    )


def _lacks_ids(name: str, evidence: tuple[str, ...] = ()) -> Finding:
    return Finding(
        id="engine-permission-denied",
        message=f"Without root, {name} needs user namespaces, `newuidmap` "
        "and a range of ids for you.",
        evidence=evidence,
        fix="Install the package uidmap, and run "
        "`sudo usermod --add-subuids 100000-165535 --add-subgids 100000-165535 $USER`.",
    )
