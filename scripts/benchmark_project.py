"""Measures a project's daily work.

    python scripts/benchmark_project.py lock          a first lock of wheels, beside `uv pip compile`
    python scripts/benchmark_project.py add FOLDER    one more package in a copy of that project, beside its full build

GPUIMG_ENGINE chooses the engine.
"""

import os
import shutil
import statistics
import sys
import tempfile
from pathlib import Path

import uv

from benchmark_build import report, seconds_of
from gpuimg.project.config import PROJECT_FILE, find_project
from gpuimg.project.editing import with_packages
from real_packages import GPUIMG, INDEXES

RUNS = 7
DATE = "2022-12-15"
PACKAGES = [
    "matplotlib",
    "pandas",
    "pillow",
    "pyyaml",
    "scikit-image",
    "scikit-learn",
    "seaborn",
    "tqdm",
]
ADDED = ["toposort", "addict", "colorama"]
# `gpuimg build` up to its audit.
WITHOUT_CHECKS = """
import os, sys
from gpuimg.image.builder import open_builder
from gpuimg.matrix.request import Flags
from gpuimg.pipeline.choose import Selection, announced_target
from gpuimg.pipeline.lock import find_lock
selection = Selection(Flags(), trust=True, engine_choice=os.environ.get("GPUIMG_ENGINE", "auto"))
builder = open_builder(selection.engine_choice, selection.indexes, no_cache="--no-cache" in sys.argv)
print(builder.build(find_lock(selection, announced_target(selection, None))).id)
"""


def first_lock() -> None:
    """Each run has an empty cache. The two take turns, so that both meet the same index."""
    ours, theirs = [], []
    for _ in range(RUNS):
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            settings = f"version: 1\ntarget: tf2.10-ampere\ndate: {DATE}\nrequirements: [requirements.txt]\n"
            (folder / "gpuimg.yaml").write_text(settings)
            (folder / "requirements.txt").write_text("\n".join(["tensorflow==2.10.1", *PACKAGES]))
            os.environ.update(GPUIMG_CACHE=f"{name}/ours", UV_CACHE_DIR=f"{name}/theirs")
            os.environ.update(UV_DEFAULT_INDEX=INDEXES.settings.pypi)
            ours.append(seconds_of(*GPUIMG, "lock", runs=1, folder=folder)[0])
            command = [
                uv.find_uv_bin(),
                "pip",
                "compile",
                "requirements.txt",
                f"--exclude-newer={DATE}",
            ]
            command += [
                "--python-version=3.10",
                "--python-platform=x86_64-manylinux_2_28",
                "--generate-hashes",
            ]
            theirs.append(
                seconds_of(*command, f"--python={sys.executable}", runs=1, folder=folder)[0]
            )
    report("a first lock", statistics.median(ours), statistics.median(theirs), "s", 1.5)


def one_more_package(project: Path) -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(shutil.copytree(project, Path(name, "copy"), symlinks=True))
        build = sys.executable, "-c", WITHOUT_CHECKS
        seconds_of(*build, runs=1, folder=folder)  # for the lock and the downloads
        full = seconds_of(*build, "--no-cache", runs=1, folder=folder)[0]
        additions = []
        for package in ADDED:
            checkout = find_project(folder)
            assert checkout is not None
            (folder / PROJECT_FILE).write_text(with_packages(checkout, [package]))
            additions.append(seconds_of(*build, runs=1, folder=folder)[0])
    report("one package added, with its locking", statistics.median(additions), full, "s", 0.1)


if __name__ == "__main__":
    if sys.argv[1:] == ["lock"]:
        first_lock()
    elif sys.argv[1:2] == ["add"] and len(sys.argv) == 3:
        one_more_package(Path(sys.argv[2]))
    else:
        sys.exit(__doc__)
