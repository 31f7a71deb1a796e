"""Runs and times gpuimg and other programs, for the scripts beside it."""

import json
import os
import re
import shutil
import statistics
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Generic, TypeVar

from gpuimg.engine.protocol import Engine
from gpuimg.engine.select import open_engine

GPUIMG = [sys.executable, "-m", "gpuimg"]

Result = TypeVar("Result")


@dataclass(frozen=True)
class Timing(Generic[Result]):
    """Holds the median time of some runs, and what the last of them gave."""

    seconds: float
    result: Result


def timed(action: Callable[[], Result], runs: int = 1) -> Timing[Result]:
    """Time a function."""
    seconds = []
    for _ in range(runs):
        started = time.perf_counter()
        result = action()
        seconds.append(time.perf_counter() - started)
    return Timing(statistics.median(seconds), result)


def timed_command(*command: str, runs: int = 1, folder: Path | None = None) -> Timing[str]:
    """Time a command, whose stdout is the result. If it fails, exit with its stderr."""
    run = partial(subprocess.run, command, cwd=folder, capture_output=True, text=True)
    timing = timed(run, runs)
    if timing.result.returncode:
        sys.exit(timing.result.stderr)
    return Timing(timing.seconds, timing.result.stdout)


@dataclass
class Peaks:
    """Holds the most bytes that were in use, beyond those in use at the start."""

    memory: int = 0
    disk: int = 0


@contextmanager
def watching_machine(folder: Path) -> Iterator[Peaks]:
    """Sample the memory, and the folder's disk, of a machine that does nothing but the block.

    The whole machine counts, since an engine's processes and tmpfs are not those of gpuimg.
    """
    peaks = Peaks()
    memory_at_start, disk_at_start = _available_memory(), shutil.disk_usage(folder).free
    has_ended = threading.Event()

    def sample() -> None:
        while not has_ended.wait(0.2):
            peaks.memory = max(peaks.memory, memory_at_start - _available_memory())
            peaks.disk = max(peaks.disk, disk_at_start - shutil.disk_usage(folder).free)

    sampler = threading.Thread(target=sample)
    sampler.start()
    try:
        yield peaks
    finally:
        has_ended.set()
        sampler.join()


def _available_memory() -> int:
    [kilobytes] = re.findall(r"MemAvailable:\s*(\d+)", Path("/proc/meminfo").read_text())
    return int(kilobytes) * 1024


def output_of(*command: str | Path) -> str:
    """Return a command's stdout, whatever its exit code."""
    return subprocess.run(command, capture_output=True, text=True).stdout


def report(measure: str, ours: float, theirs: float, unit: str, *, goal: float) -> None:
    """Print gpuimg's figure beside another. The goal is the highest ratio that is good enough."""
    ratio = ours / theirs
    outcome = "met" if ratio <= goal else "MISSED"
    print(
        f"{measure}: {ours:.4g} {unit} against {theirs:.4g}, "
        f"ratio {ratio:.3f}, goal {goal}, {outcome}"
    )


def chosen_engine() -> Engine:
    """Open the engine that GPUIMG_ENGINE names, which is the one that gpuimg itself will use."""
    return open_engine(os.environ.get("GPUIMG_ENGINE", "auto"))


def ask_gpuimg(*arguments: str) -> dict[str, Any]:
    """Return the answer of a gpuimg command with --json. If that is an error, exit."""
    output = subprocess.run([*GPUIMG, *arguments, "--json"], stdout=subprocess.PIPE).stdout
    answer: dict[str, Any] = json.loads(output)
    if "error" in answer:
        sys.exit(1)  # gpuimg has said why
    return answer


def build_target(target: str) -> str:
    """Build a target and return its image's tag. If it fails its checks, exit."""
    [image] = ask_gpuimg("build", target, "--driver=any")["images"]
    if not image["tag"]:
        sys.exit(f"{target} failed its build")
    return str(image["tag"])
