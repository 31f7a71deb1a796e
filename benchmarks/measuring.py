"""Runs and times gpuimg and other programs, for the scripts beside it."""

import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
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
