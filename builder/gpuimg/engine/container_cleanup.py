"""Sees to it that no container outlives its command: at once, or after a SIGKILL in the next run."""

import os
import platform
import re
import signal
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from gpuimg.cache.folders import (
    TEMPORARY_NAME,
    abandoned_folders,
    cache_root,
    claimed_folder,
    remove_abandoned_temporaries,
    remove_tree,
)
from gpuimg.console import say
from gpuimg.engine.protocol import Engine
from gpuimg.programs import run_program

_AREA = "containers"
_REMOVAL_SECONDS = 60


@dataclass
class Job:
    """One run or build. Its containers carry the name of its temporary folder."""

    folder: Path
    ended_well: bool = False  # so the engine has cleaned up by itself

    @property
    def label(self) -> str:
        """A name would not do: the user may give one that another container has."""
        return f"gpuimg.job={self.folder.name}"

    @property
    def suffix(self) -> str:
        return self.folder.name.removeprefix("gpuimg-")


@contextmanager
def tracked(engine: Engine) -> Iterator[Job]:
    """The job's folder stays for as long as its containers may."""
    with claimed_folder(_AREA) as folder:
        job = Job(folder)
        try:
            (folder / "engine").write_text(_identity(engine), encoding="utf-8")
            yield job
        finally:
            if job.ended_well:
                remove_tree(folder)
            else:
                _remove(engine, folder)


def remove_abandoned_containers(engine: Engine) -> None:
    remove_abandoned_temporaries()
    for folder in abandoned_folders(_AREA):
        identity = (
            (folder / "engine").read_text(encoding="utf-8") if (folder / "engine").exists() else ""
        )
        if not identity:  # it got no further than that
            remove_tree(folder)
        elif identity == _identity(engine) and _remove(engine, folder):
            say(f"Removed {folder.name}, which an earlier gpuimg could not clean up")


def await_container(
    engine: Engine,
    job: Job,
    seconds: float,
    *,
    for_as_long_as: "subprocess.Popen[bytes] | None" = None,
) -> None:
    """Until the engine lists the job's container, and it can so be removed."""
    deadline = time.monotonic() + seconds
    with suppress(subprocess.TimeoutExpired):
        while time.monotonic() < deadline and not (
            for_as_long_as and for_as_long_as.poll() is not None
        ):
            if _ask(
                engine, "ps", "--all", "--quiet", f"--filter=label={job.label}", timeout=seconds
            ).stdout:
                return
            time.sleep(0.05)


def has_jobs_under_way() -> bool:
    return bool(set((cache_root() / _AREA).glob(TEMPORARY_NAME)) - set(abandoned_folders(_AREA)))


def _identity(engine: Engine) -> str:
    """Several machines and engines may share a cache."""
    return ascii([platform.node(), str(engine.storage), os.environ.get("DOCKER_HOST")])


def _ask(
    engine: Engine, *arguments: str, timeout: float = _REMOVAL_SECONDS
) -> subprocess.CompletedProcess[str]:
    """In a session of its own, which a second Ctrl-C does not reach."""
    return run_program([engine.executable, *arguments], timeout=timeout, start_new_session=True)


def _remove(engine: Engine, folder: Path) -> bool:
    """False where the engine does not answer."""
    listing = "ps", "--all", "--quiet", f"--filter=label={Job(folder).label}"
    try:
        _end_build_steps(folder)
        # By name too, as a container that an earlier gpuimg left behind has no label.
        containers = [
            *_build_containers(engine, folder),
            *_ask(engine, *listing).stdout.split(),
            folder.name,
        ]
        _ask(engine, "rm", "--force", *containers)
        remaining = _ask(engine, *(word for word in listing if word != "--all"))
    except subprocess.TimeoutExpired:
        return False
    if remaining.returncode or remaining.stdout.strip():
        return False
    _unmount_within(folder)
    remove_tree(folder)
    return True


# Docker's daemon cancels a build that loses its client. Podman has no daemon, and when it is interrupted it leaves its
# working containers, its mounts and the running step behind.
def _build_containers(engine: Engine, folder: Path) -> Iterator[str]:
    with suppress(OSError):  # Docker's storage is closed to users
        for state in engine.storage.glob("*-containers/*/userdata/buildah.json"):
            with suppress(FileNotFoundError):
                if folder.name.encode() in state.read_bytes():
                    yield state.parent.parent.name


def _end_build_steps(folder: Path) -> None:
    for pid_file in folder.glob("buildah*/pid"):
        with suppress(OSError, ValueError):
            pid = int(pid_file.read_text())
            # The id may be another process's by now; only the step has this file mounted.
            if (
                f"{folder.name}/{pid_file.parent.name}/run/".encode()
                in Path(f"/proc/{pid}/mountinfo").read_bytes()
            ):
                os.kill(pid, signal.SIGKILL)


def _unmount_within(folder: Path) -> None:
    mounts = (
        Path("/proc/self/mountinfo").read_bytes().splitlines()
        if any(folder.glob("buildah*"))
        else []
    )
    for line in reversed(mounts):
        point = re.sub(
            rb"\\([0-7]{3})", lambda escape: bytes([int(escape[1], 8)]), line.split(b" ")[4]
        )
        if Path(os.fsdecode(point)).is_relative_to(folder):
            run_program(["umount", "--lazy", os.fsdecode(point)])
