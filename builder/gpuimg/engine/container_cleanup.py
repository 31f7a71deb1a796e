"""Sees to it that no container outlives the command that started it.

Each run or build is a job, with a folder in the cache that names its engine. A job that does not
end well removes its containers. If gpuimg is killed first, the folder stays, and the next gpuimg
to open that engine removes them.
"""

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

_JOBS_FOLDER = "containers"  # in the cache
_REMOVAL_SECONDS = 60


@dataclass
class EngineJob:
    """One run or build. Its containers carry the name of its temporary folder."""

    folder: Path
    ended_well: bool = False  # so the engine has cleaned up by itself

    @property
    def label(self) -> str:
        """Return the label that marks the job's containers.

        A name would not do: the user may give one that another container has.
        """
        return f"gpuimg.job={self.folder.name}"

    @property
    def suffix(self) -> str:
        """Return the random part of the folder's name."""
        return self.folder.name.removeprefix("gpuimg-")


@contextmanager
def tracked_job(engine: Engine) -> Iterator[EngineJob]:
    """Yield a new job, and afterwards remove its containers unless it has ended well.

    The job's folder stays for as long as its containers may.
    """
    with claimed_folder(_JOBS_FOLDER) as folder:
        job = EngineJob(folder)
        try:
            (folder / "engine").write_text(_identity_of(engine), encoding="utf-8")
            yield job
        finally:
            if job.ended_well:
                remove_tree(folder)
            else:
                _clean_up(engine, job)


def remove_abandoned_containers(engine: Engine) -> None:
    """Remove the containers and temporary folders that a killed gpuimg left behind."""
    remove_abandoned_temporaries()
    for folder in abandoned_folders(_JOBS_FOLDER):
        engine_file = folder / "engine"
        identity = engine_file.read_text(encoding="utf-8") if engine_file.exists() else ""
        if not identity:  # the job was killed before it started anything
            remove_tree(folder)
        elif identity == _identity_of(engine) and _clean_up(engine, EngineJob(folder)):
            say(f"Removed {folder.name}, which an earlier gpuimg could not clean up")


def await_container(
    engine: Engine,
    job: EngineJob,
    seconds: float,
    *,
    while_running: "subprocess.Popen[bytes] | None" = None,
) -> None:
    """Wait until the engine lists the job's container, so that it can be removed.

    It gives up after `seconds`, or when the process `while_running` ends.
    """
    deadline = time.monotonic() + seconds
    with suppress(subprocess.TimeoutExpired):
        while time.monotonic() < deadline:
            if while_running and while_running.poll() is not None:
                return
            if _list_containers(engine, job, "--all", timeout=seconds).stdout:
                return
            time.sleep(0.05)


def has_jobs_under_way() -> bool:
    """Return whether a gpuimg that is still alive has a run or a build going."""
    job_folders = set((cache_root() / _JOBS_FOLDER).glob(TEMPORARY_NAME))
    return bool(job_folders - set(abandoned_folders(_JOBS_FOLDER)))


def _identity_of(engine: Engine) -> str:
    """Return what tells this engine from others, since several may share a cache."""
    return ascii([platform.node(), str(engine.storage), os.environ.get("DOCKER_HOST")])


def _ask_uninterrupted(
    engine: Engine, *arguments: str, timeout: float = _REMOVAL_SECONDS
) -> subprocess.CompletedProcess[str]:
    """Run the engine's command in a session of its own, which a second Ctrl-C does not stop."""
    return run_program([engine.executable, *arguments], timeout=timeout, start_new_session=True)


def _list_containers(
    engine: Engine, job: EngineJob, *options: str, timeout: float = _REMOVAL_SECONDS
) -> subprocess.CompletedProcess[str]:
    """Ask for the ids of the job's running containers or, with --all, of all its containers."""
    return _ask_uninterrupted(
        engine, "ps", *options, "--quiet", f"--filter=label={job.label}", timeout=timeout
    )


def _clean_up(engine: Engine, job: EngineJob) -> bool:
    """Remove the job's containers and then its folder, and return whether that worked."""
    try:
        _kill_build_steps(job.folder)
        containers = [
            *_build_containers(engine, job.folder),
            *_list_containers(engine, job, "--all").stdout.split(),
            job.folder.name,  # a container that an earlier gpuimg left has this name, and no label
        ]
        _ask_uninterrupted(engine, "rm", "--force", *containers)
        still_running = _list_containers(engine, job)
    except subprocess.TimeoutExpired:
        return False
    if still_running.returncode or still_running.stdout.strip():
        return False
    _unmount_build_mounts(job.folder)
    remove_tree(job.folder)
    return True


# The rest is for Podman. Docker's daemon cancels a build that loses its client. Podman has no
# daemon, and when it is interrupted it leaves its working containers, its mounts and the running
# step behind.


def _build_containers(engine: Engine, folder: Path) -> Iterator[str]:
    """Yield the ids of Podman's working containers for the job in this folder."""
    with suppress(OSError):  # Docker's storage is closed to users
        for state in engine.storage.glob("*-containers/*/userdata/buildah.json"):
            with suppress(FileNotFoundError):
                if folder.name.encode() in state.read_bytes():
                    yield state.parent.parent.name


def _kill_build_steps(folder: Path) -> None:
    for pid_file in folder.glob("buildah*/pid"):
        with suppress(OSError, ValueError):
            pid = int(pid_file.read_text())
            # The id may be another process's by now; only the step has this folder mounted.
            step_folder = f"{folder.name}/{pid_file.parent.name}/run/"
            if step_folder.encode() in Path(f"/proc/{pid}/mountinfo").read_bytes():
                os.kill(pid, signal.SIGKILL)


def _unmount_build_mounts(folder: Path) -> None:
    """Unmount all that is mounted in the folder, the latest first."""
    if not any(folder.glob("buildah*")):
        return
    for line in reversed(Path("/proc/self/mountinfo").read_bytes().splitlines()):
        point = _mount_point_of(line)
        if Path(point).is_relative_to(folder):
            run_program(["umount", "--lazy", point])


def _mount_point_of(line: bytes) -> str:
    """Return the fifth field of a line of mountinfo, which escapes white space in octal."""
    escaped = line.split(b" ")[4]
    return os.fsdecode(re.sub(rb"\\([0-7]{3})", lambda octal: bytes([int(octal[1], 8)]), escaped))
