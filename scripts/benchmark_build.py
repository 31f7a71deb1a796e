"""Measures gpuimg's builds beside a hand-written Dockerfile for the same packages, on one engine, in one run.

    python scripts/benchmark_build.py [start-up] [builds] [rebuilds] [first-build] [bridged]      by default, all

GPUIMG_ENGINE chooses the engine. It empties the engine's cache of gpuimg's builds, and needs 25 GB.
"""

import json
import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from statistics import median
from unittest import mock

from benchmark_audit import timed
from gpuimg.cache.folders import temporary_folder
from gpuimg.engine.image_cleanup import prune_build_cache, remove_image
from gpuimg.engine.protocol import BuildContext, Engine, Image
from gpuimg.engine.select import open_engine
from gpuimg.image.builder import Builder
from gpuimg.image.context import write_standalone_context
from gpuimg.locking.fetch import cached_path, fetch
from gpuimg.locking.lock import Lock
from real_packages import GPUIMG, INDEXES, shipped_lock

STACKS = ("tf1.15-scratch", "tf2.6-scratch")
BUILD_RUNS = 3
SAME_CUDA_AS_THE_FIRST = "tf1.14-scratch"
PROJECT = "version: 1\ntarget: tf1.15-turing\ndate: 2021-02-01\npackages: [tqdm]\n"
# Not getrusage, whose peak may be that of the process that started this one, or of a child such as the engine's client.
WITH_PEAK_MEMORY = (
    "import atexit, re; from gpuimg.cli.process import main; "
    "atexit.register(lambda: print(re.search(r'VmHWM:\\s*(\\d+)', open('/proc/self/status').read())[1])); main()"
)


def seconds_of(*command: str, runs: int, folder: Path | None = None) -> tuple[float, str]:
    seconds, result = timed(
        partial(subprocess.run, command, cwd=folder, capture_output=True, text=True), runs
    )
    if result.returncode:
        sys.exit(result.stderr)
    return seconds, result.stdout


def import_seconds() -> float:
    return seconds_of(sys.executable, "-c", "import click, yaml, jinja2", runs=21)[0]


def report(measure: str, ours: float, theirs: float, unit: str, goal: float) -> None:
    outcome = "met" if ours / theirs <= goal else "MISSED"
    print(
        f"{measure}: {ours:.4g} {unit} against {theirs:.4g}, ratio {ours / theirs:.3f}, goal {goal}, {outcome}"
    )


def start_up() -> None:
    for arguments in (["--help"], ["list"], ["resolve", "tf1.15-ampere"]):
        report(
            f"gpuimg {arguments[0]}",
            seconds_of(*GPUIMG, *arguments, runs=21)[0],
            import_seconds(),
            "s",
            3,
        )


def build_by_hand(engine: Engine, lock: Lock) -> tuple[float, Image]:
    with temporary_folder() as folder:
        dockerfile = Path(__file__).with_name("hand-written.Dockerfile").read_text()
        write_standalone_context(lock, dockerfile, INDEXES, folder)
        for package in set(lock.layers.packages) - set(lock.layers.bootstrap):
            kind = (
                "pip"
                if package.index == "pypi"
                else "shell"
                if package in lock.layers.shell
                else "conda"
            )
            (folder / kind).mkdir(exist_ok=True)
            os.link(cached_path(package), folder / kind / package.file)
        files = "".join(f"/context/shell/{package.file}\n" for package in lock.layers.shell)
        (folder / "shell.txt").write_text(f"@EXPLICIT\n{files}")
        return timed(partial(engine.build, BuildContext(folder, {}), no_cache=True), runs=1)


def layers_of(engine: Engine, image: Image) -> list[str]:
    return seconds_of(
        engine.executable, "inspect", '--format={{join .RootFS.Layers " "}}', image.id, runs=1
    )[1].split()


def builds(engine: Engine) -> None:
    for stack in STACKS:
        lock = shipped_lock(stack)
        fetch(lock.layers.packages, INDEXES)
        our_times, their_times = [], []
        for run in range(
            1, BUILD_RUNS + 1
        ):  # in turns, so that a slow spell of the machine meets both
            prune_build_cache(engine)
            their_seconds, theirs = build_by_hand(engine, lock)
            our_seconds, ours = timed(
                partial(Builder(engine, INDEXES, no_cache=True).build_anew, lock), runs=1
            )
            print(
                f"{stack}, run {run}: {our_seconds:.1f} s against {their_seconds:.1f}", flush=True
            )
            our_times.append(our_seconds)
            their_times.append(their_seconds)
            for image in (ours, theirs):
                seconds_of(
                    engine.executable,
                    "run",
                    "--rm",
                    image.id,
                    "python",
                    "-c",
                    "import tensorflow",
                    runs=1,
                )
            if stack == STACKS[0] and run == BUILD_RUNS:
                second_stack(engine, ours)
            for image in (ours, theirs):
                remove_image(engine, image.id)
        report(f"{stack}, build", median(our_times), median(their_times), "s", 0.7)
        report(f"{stack}, size", ours.size / 1e9, theirs.size / 1e9, "GB", 0.85)


def second_stack(engine: Engine, first: Image) -> None:
    lock = shipped_lock(SAME_CUDA_AS_THE_FIRST)
    fetch(lock.layers.packages, INDEXES)
    seconds, second = timed(partial(Builder(engine, INDEXES).build_anew, lock), runs=1)
    shared = layers_of(engine, first)[:2] == layers_of(engine, second)[:2]
    print(
        f"{SAME_CUDA_AS_THE_FIRST} after it: {seconds:.0f} s, CUDA layer {'shared' if shared else 'NOT SHARED'}"
    )
    remove_image(engine, second.id)


def rebuilds(engine: Engine) -> None:
    """Whole commands, with their audit and smoke test."""
    with temporary_folder() as folder:
        (folder / "gpuimg.yaml").write_text(PROJECT)
        fetch(shipped_lock(STACKS[0]).layers.packages, INDEXES)
        watched = sys.executable, "-c", WITH_PEAK_MEMORY
        locking = seconds_of(*watched, "lock", runs=1, folder=folder)[1]
        building = seconds_of(*watched, "build", "--no-cache", runs=1, folder=folder)[1]
        for step, output in {"locking": locking, "a build": building}.items():
            report(f"memory in {step}", int(output.split()[-1]) * 1024 / 1e6, 300, "MB", 1)
        report(
            "nothing changed",
            seconds_of(*GPUIMG, "build", runs=7, folder=folder)[0],
            import_seconds(),
            "s",
            20,
        )
        answer = seconds_of(*GPUIMG, "build", "--json", runs=1, folder=folder)[1]
        remove_image(
            engine, json.loads(answer)["images"][0]["id"]
        )  # or the next run would time its reuse
        prune_build_cache(engine)


@contextmanager
def empty_cache() -> Iterator[None]:
    with temporary_folder() as folder, mock.patch.dict(os.environ, GPUIMG_CACHE=str(folder)):
        try:
            yield
        finally:
            seconds_of(*GPUIMG, "cache", "prune", "--all", runs=1)


def first_build_by_hand() -> None:
    """In a process of its own, which lets go of the cache as it ends."""
    lock, engine = shipped_lock(STACKS[0]), open_engine("embedded")
    fetch(lock.layers.packages, INDEXES)
    build_by_hand(engine, lock)


def first_build() -> None:
    """A first build on the embedded engine. Each side installs that, downloads and builds."""
    with empty_cache():
        ours = seconds_of(*GPUIMG, "build", "tf1.15-turing", "--engine=embedded", runs=1)[0]
    with empty_cache():
        script = "import benchmark_build; benchmark_build.first_build_by_hand()"
        theirs = seconds_of(sys.executable, "-c", script, runs=1, folder=Path(__file__).parent)[0]
    print(f"first build: {ours:.0f} s with its checks, against {theirs:.0f} s by hand with none")


def bridged() -> None:
    """The README's first command with NVIDIA's base out of reach, on the embedded engine, whose ids can be compared."""
    fetch(shipped_lock("tf1.15-scratch-bridged80").layers.packages, INDEXES)
    command = (
        *GPUIMG,
        "build",
        "tf1.15-ampere",
        "--base-mirror=127.0.0.1:9",
        "--engine=embedded",
        "--json",
    )
    ids = set()
    for run in (1, 2):
        seconds, answer = seconds_of(*command, "--no-cache", runs=1)
        [image] = json.loads(answer)["images"]
        report(f"bridged, uncached build {run} with its checks", seconds, 8 * 60, "s", 1)
        ids.add(image["id"])
    report("bridged, size", image["size"] / 1e9, 5, "GB", 1)
    print(f"bridged, the two builds have {'one id' if len(ids) == 1 else 'DIFFERENT IDS'}")
    report("bridged, nothing changed", seconds_of(*command, runs=7)[0], import_seconds(), "s", 20)


if __name__ == "__main__":
    chosen_engine = partial(open_engine, os.environ.get("GPUIMG_ENGINE", "auto"))
    parts: dict[str, Callable[[], None]] = {
        "start-up": start_up,
        "builds": lambda: builds(chosen_engine()),
        "rebuilds": lambda: rebuilds(chosen_engine()),
        "first-build": first_build,
        "bridged": bridged,
    }
    if not set(sys.argv[1:]) <= set(parts):
        sys.exit(__doc__)
    for name in sys.argv[1:] or parts:
        parts[name]()
