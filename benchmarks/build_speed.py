"""Measures gpuimg's builds beside a hand-written Dockerfile for the same packages, in one run.

    python benchmarks/build_speed.py [start-up] [builds] [rebuilds] [first-build] [bridged]

With no argument it runs them all. GPUIMG_ENGINE chooses the engine, and BUILD_RUNS how often
`builds` repeats each build. It empties the engine's cache of gpuimg's builds, and needs 25 GB.
"""

import json
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from statistics import median
from unittest import mock

from gpuimg.cache.folders import cache_root, temporary_folder
from gpuimg.engine.image_cleanup import prune_build_cache, remove_image
from gpuimg.engine.protocol import BuildContext, Engine, Image
from gpuimg.engine.select import open_engine
from gpuimg.image.builder import Builder
from gpuimg.image.context import write_standalone_context
from gpuimg.locking.fetch import cached_path, fetch
from gpuimg.locking.lock import Lock
from measuring import GPUIMG, Timing, chosen_engine, report, timed, timed_command, watching_machine
from real_packages import INDEXES, shipped_lock

# Each with the highest share of the hand-written Dockerfile's time that is good enough.
TIME_GOALS = {"tf1.15-scratch": 0.6, "tf2.6-scratch": 0.5}
STACKS = tuple(TIME_GOALS)
BUILD_RUNS = int(os.environ.get("BUILD_RUNS", "3"))
SAME_CUDA_AS_THE_FIRST = "tf1.14-scratch"
PROJECT = "version: 1\ntarget: tf1.15-turing\ndate: 2021-02-01\npackages: [tqdm]\n"
# Runs gpuimg, and prints its peak memory in kB as it ends. getrusage's peak may be that of the
# process that started this one, or of a child such as the engine's client.
WITH_PEAK_MEMORY = r"""
import atexit, re
from gpuimg.cli.process import main
atexit.register(lambda: print(re.search(r"VmHWM:\s*(\d+)", open("/proc/self/status").read())[1]))
main()
"""


def import_seconds() -> float:
    """Return the time that Python takes to start with three libraries, as a yardstick."""
    return timed_command(sys.executable, "-c", "import click, yaml, jinja2", runs=21).seconds


def fetched_lock(stack: str) -> Lock:
    """Return a shipped lock, once its packages are in the cache."""
    lock = shipped_lock(stack)
    fetch(lock.layers.packages, INDEXES)
    return lock


def start_up() -> None:
    """Time the commands that need neither an engine nor the network."""
    for arguments in (["--help"], ["list"], ["resolve", "tf1.15-ampere"]):
        seconds = timed_command(*GPUIMG, *arguments, runs=21).seconds
        report(f"gpuimg {arguments[0]}", seconds, import_seconds(), "s", goal=3)


def build_by_hand(engine: Engine, lock: Lock) -> Timing[Image]:
    """Build the lock's packages with hand-written.Dockerfile."""
    with temporary_folder() as folder:
        dockerfile = Path(__file__).with_name("hand-written.Dockerfile").read_text()
        write_standalone_context(lock, dockerfile, INDEXES, folder)
        for package in set(lock.layers.packages) - set(lock.layers.bootstrap):
            if package.index == "pypi":
                subfolder = folder / "pip"
            elif package in lock.layers.shell:
                subfolder = folder / "shell"
            else:
                subfolder = folder / "conda"
            subfolder.mkdir(exist_ok=True)
            os.link(cached_path(package), subfolder / package.file)
        files = "".join(f"/context/shell/{package.file}\n" for package in lock.layers.shell)
        (folder / "shell.txt").write_text(f"@EXPLICIT\n{files}")
        return timed(partial(engine.build, BuildContext(folder, {}), no_cache=True))


def layers_of(engine: Engine, image: Image) -> list[str]:
    """Return the digests of an image's layers, the lowest first."""
    [details] = json.loads(timed_command(engine.executable, "inspect", image.id).result)
    return list(details["RootFS"]["Layers"])


def builds() -> None:
    """Compare the time and size of gpuimg's builds, without their checks, with those by hand."""
    engine = chosen_engine()
    for stack in STACKS:
        lock = fetched_lock(stack)
        our_times = []
        their_times = []
        # They take turns, so that a slow spell of the machine meets both.
        for run in range(1, BUILD_RUNS + 1):
            prune_build_cache(engine)
            theirs = build_by_hand(engine, lock)
            ours = timed(partial(Builder(engine, INDEXES, no_cache=True).build_anew, lock))
            times = f"{ours.seconds:.1f} s against {theirs.seconds:.1f}"
            print(f"{stack}, run {run}: {times}", flush=True)
            our_times.append(ours.seconds)
            their_times.append(theirs.seconds)
            for image in (ours.result, theirs.result):
                check = ["python", "-c", "import tensorflow"]
                timed_command(engine.executable, "run", "--rm", "--pull=never", image.id, *check)
            if stack == STACKS[0] and run == BUILD_RUNS:
                second_stack(engine, ours.result)
            for image in (ours.result, theirs.result):
                remove_image(engine, image.id)
        goal = TIME_GOALS[stack]
        report(f"{stack}, build", median(our_times), median(their_times), "s", goal=goal)
        report(f"{stack}, size", ours.result.size / 1e9, theirs.result.size / 1e9, "GB", goal=0.85)


def second_stack(engine: Engine, first: Image) -> None:
    """Time a build that can reuse the first image's CUDA, and say whether it did."""
    lock = fetched_lock(SAME_CUDA_AS_THE_FIRST)
    second = timed(partial(Builder(engine, INDEXES).build_anew, lock))
    is_shared = layers_of(engine, first)[:2] == layers_of(engine, second.result)[:2]
    outcome = "shared" if is_shared else "NOT SHARED"
    print(f"{SAME_CUDA_AS_THE_FIRST} after it: {second.seconds:.0f} s, CUDA layer {outcome}")
    remove_image(engine, second.result.id)


def rebuilds() -> None:
    """Measure the memory of whole commands, with their checks, and a build with nothing changed."""
    engine = chosen_engine()
    with temporary_folder() as folder:
        (folder / "gpuimg.yaml").write_text(PROJECT)
        fetched_lock(STACKS[0])
        watched = sys.executable, "-c", WITH_PEAK_MEMORY
        for step, arguments in {"locking": ["lock"], "a build": ["build", "--no-cache"]}.items():
            output = timed_command(*watched, *arguments, folder=folder).result
            report(f"memory in {step}", int(output.split()[-1]) * 1024 / 1e6, 300, "MB", goal=1)
        seconds = timed_command(*GPUIMG, "build", runs=7, folder=folder).seconds
        report("nothing changed", seconds, import_seconds(), "s", goal=20)
        # The image must go, or the next run would time its reuse.
        answer = timed_command(*GPUIMG, "build", "--json", folder=folder).result
        remove_image(engine, json.loads(answer)["images"][0]["id"])
        prune_build_cache(engine)


@contextmanager
def empty_cache() -> Iterator[None]:
    """Give the commands in the block a cache of their own, and empty it afterwards."""
    with temporary_folder() as folder, mock.patch.dict(os.environ, GPUIMG_CACHE=str(folder)):
        try:
            yield
        finally:
            timed_command(*GPUIMG, "cache", "prune", "--all")


def first_build_by_hand() -> None:
    """Install the embedded engine, download and build by hand.

    It runs in a process of its own, which lets go of the cache as it ends.
    """
    engine = open_engine("embedded")
    build_by_hand(engine, fetched_lock(STACKS[0]))


def first_build() -> None:
    """Time a first build on the embedded engine. Each side installs that, downloads and builds."""
    with empty_cache():
        ours = timed_command(*GPUIMG, "build", "tf1.15-turing", "--engine=embedded").seconds
    with empty_cache():
        script = "import build_speed; build_speed.first_build_by_hand()"
        theirs = timed_command(sys.executable, "-c", script, folder=Path(__file__).parent).seconds
    print(f"first build: {ours:.0f} s with its checks, against {theirs:.0f} s by hand with none")


def bridged() -> None:
    """Measure the README's build from an empty cache, with NVIDIA's base out of reach.

    It runs on the embedded engine, and then again to see that the image's id stays the same.
    """
    command = [*GPUIMG, "build", "tf1.15-ampere"]
    command += ["--base-mirror=127.0.0.1:9", "--engine=embedded", "--json"]
    with empty_cache():
        with watching_machine(cache_root()) as peaks:
            build = timed_command(*command)
        [image] = json.loads(build.result)["images"]
        print(
            f"bridged, first build with its checks: {build.seconds:.0f} s, "
            f"{peaks.memory / 1e9:.1f} GB of memory and {peaks.disk / 1e9:.1f} GB of disk at most",
            flush=True,
        )
        report("bridged, size", image["size"] / 1e9, 5, "GB", goal=1)
        seconds = timed_command(*command, runs=7).seconds
        report("bridged, nothing changed", seconds, import_seconds(), "s", goal=20)
        [again] = json.loads(timed_command(*command, "--no-cache").result)["images"]
        outcome = "the same id" if again["id"] == image["id"] else "A DIFFERENT ID"
        print(f"bridged, a second build without the cache has {outcome}")


PARTS = {
    "start-up": start_up,
    "builds": builds,
    "rebuilds": rebuilds,
    "first-build": first_build,
    "bridged": bridged,
}

if __name__ == "__main__":
    if not set(sys.argv[1:]) <= set(PARTS):
        sys.exit(__doc__)
    for name in sys.argv[1:] or PARTS:
        PARTS[name]()
