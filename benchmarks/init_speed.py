"""Times `gpuimg init` on made-up repositories of 1,000 to 10,000 Python files."""

import resource
import shutil
import statistics
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

import click

from gpuimg.cache.folders import temporary_folder
from gpuimg.cli.output import print_table

HEAD = """\
import os
import numpy as np
import tensorflow as tf
from tensorflow.contrib import layers
"""
FUNCTION = '''

def block_{number}(inputs, width, training=False):
    """A layer with batch normalisation, and the loss on its weights."""
    with tf.variable_scope("block_{number}"):
        weights = tf.get_variable("weights", [inputs.shape[-1], width], \
initializer=layers.xavier_initializer())
        hidden = tf.layers.batch_normalization(tf.matmul(inputs, weights), training=training)
        if os.environ.get("VERBOSE"):
            print("block {number}", np.prod(weights.shape))  # its size
    return tf.nn.relu(hidden), tf.reduce_sum(tf.square(weights))
'''


class Seconds(NamedTuple):
    """Holds how long one run took."""

    wall: float
    cpu: float


def write_repository(root: Path, count: int, samples: list[Path]) -> None:
    """Write that many Python files: copies of the samples if there are any, or else made up."""
    (root / "requirements.txt").write_text("tensorflow-gpu==1.12.0\n")
    for index in range(count):
        path = root / f"package_{index // 50}" / f"module_{index}.py"
        path.parent.mkdir(exist_ok=True)
        if samples:
            shutil.copyfile(samples[index % len(samples)], path)
        else:
            functions = [FUNCTION.format(number=f"{index}_{part}") for part in range(14)]
            path.write_text(HEAD + "".join(functions))


def measure(root: Path) -> Seconds:
    """Time one `gpuimg init` of the repository."""
    command = [sys.executable, "-m", "gpuimg", "init", str(root), "--dry-run", "--gpu", "ampere"]
    started = time.perf_counter()
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    cpu = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    return Seconds(wall=time.perf_counter() - started, cpu=cpu)


@click.command(help=__doc__)
@click.option(
    "--code",
    type=click.Path(path_type=Path, exists=True),
    help="Repeat the Python files under this folder.",
)
@click.option("--runs", default=3, show_default=True, help="How many runs to take the median of.")
def main(code: Path | None, runs: int) -> None:
    samples = sorted(code.rglob("*.py")) if code else []
    rows = [("files", "code", "wall", "CPU", "peak memory")]
    for count in (1_000, 3_000, 10_000):
        with temporary_folder() as root:
            write_repository(root, count, samples)
            size = sum(path.stat().st_size for path in root.rglob("*.py"))
            times = [measure(root) for _ in range(runs)]
        wall = statistics.median(run.wall for run in times)
        cpu = statistics.median(run.cpu for run in times)
        memory = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1000
        costs = f"{wall:.1f} s", f"{cpu:.1f} s", f"{memory:.0f} MB"
        rows.append((f"{count:,}", f"{size / 1e6:.0f} MB", *costs))
    print_table(rows)


if __name__ == "__main__":
    main()
