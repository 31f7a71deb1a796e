"""Explains what keeps a Podman from running without root, and what to do about it."""

import getpass
import os
import re
import shutil
from pathlib import Path

from gpuimg.engine.podman_cdi import cdi_route, podman_cdi
from gpuimg.findings import Finding
from gpuimg.host import read_text_or_empty

_DENIAL = re.compile("permission denied|operation not permitted|uidmap|subuid", re.IGNORECASE)
_ADD_IDS = "sudo usermod --add-subuids 100000-165535 --add-subgids 100000-165535 $USER"
# What apt installs on Ubuntu 24.04, and the first Podman that reads every CDI spec.
_PODMAN_OF_NOBLE = "4.9.3"
_LATER_PODMAN = "5.1"


def explain_denial(output: str, name: str, executable: str, root: Path) -> Finding | None:
    """Return the finding for a Podman that did not start, if its output shows a lack of rights."""
    if not _DENIAL.search(output):
        return None
    evidence = tuple(output.strip().splitlines())
    # Whatever stopped it first, AppArmor would next, with "failed to reexec".
    # Source: containers/podman issue 24642.
    if _apparmor_restricts(root) and Path(executable).resolve() != root / "usr/bin/podman":
        return _stopped_by_apparmor(name, root, evidence)
    return _lacks_ids(name, evidence)


def certain_denial(name: str, root: Path) -> Finding | None:
    """Return why a Podman that is not installed yet, and not for /usr/bin, could not even start."""
    if os.getuid() == 0:
        return None
    # A program's own profile may allow namespaces to all that it starts.
    profile = read_text_or_empty(root / "proc/self/attr/current").strip()
    if _apparmor_restricts(root) and profile in ("", "unconfined"):
        return _stopped_by_apparmor(name, root)
    if _has_subordinate_ids(root) and not shutil.which("newuidmap"):
        return _lacks_ids(name)
    return None


def predict_denial(name: str, root: Path) -> Finding | None:
    """Return what would stop such a Podman, at its start or later.

    With no range of ids it starts, but fails on an image whose files have several owners.
    """
    if denial := certain_denial(name, root):
        return denial
    if os.getuid() == 0 or _has_subordinate_ids(root):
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


def _stopped_by_apparmor(name: str, root: Path, evidence: tuple[str, ...] = ()) -> Finding:
    """Return the finding, with every step that Ubuntu's own Podman needs on this machine."""
    steps = ["Run `sudo apt install podman uidmap`."]
    if not _has_subordinate_ids(root):
        steps.append(f"Run `{_ADD_IDS}`.")
    is_noble = "UBUNTU_CODENAME=noble" in read_text_or_empty(root / "etc/os-release")
    version = _PODMAN_OF_NOBLE if is_noble else _LATER_PODMAN
    route = cdi_route(podman_cdi(version, root, has_own_settings=False), cards=(), driver=None)
    if isinstance(route, Finding):
        steps.append(f"For the GPU: {route.fix}")
    steps.append("Use `--engine podman`, with no other podman before /usr/bin/podman on PATH.")
    return Finding(
        id="engine-permission-denied",
        message=f"AppArmor stops {name}: without root, it allows only /usr/bin/podman.",
        evidence=evidence,
        fix=" ".join(f"({number}) {step}" for number, step in enumerate(steps, 1)),
    )


def _lacks_ids(name: str, evidence: tuple[str, ...] = ()) -> Finding:
    return Finding(
        id="engine-permission-denied",
        message=f"Without root, {name} needs user namespaces, `newuidmap` "
        "and a range of ids for you.",
        evidence=evidence,
        fix=f"Install the package uidmap, and run `{_ADD_IDS}`.",
    )
