"""Times `gpuimg diagnose` on generated logs, as lines and as one single line.

    python benchmarks/diagnose_speed.py       each kind of log at 100 MB, and the first up to 1 GB
    python benchmarks/diagnose_speed.py 300   the same, up to 300 MB

Each log goes through a pipe, and ends with a cause that must be found. It exits 1 if a run takes
more than 10 s of CPU for each 100 MB, or 200 MB of memory.
"""

import json
import os
import random
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

import yaml

SECONDS_PER_MEGABYTE = 0.1
MEMORY_LIMIT = 200e6
KNOWN_LOGS = Path(__file__).parent.parent / "tests" / "logs.yaml"
LAST_LINE = b"ImportError: libstdc++.so.6: version `GLIBCXX_9.9' not found"


class Cost(NamedTuple):
    """Holds what one run took."""

    wall_seconds: float
    cpu_seconds: float
    peak_bytes: int


def training(chance: random.Random) -> str:
    """Return a line as TensorFlow logs it in training."""
    clock = ":".join(f"{chance.randrange(limit):02}" for limit in (24, 60, 60))
    timestamp = f"2024-03-01 {clock}.{chance.randrange(10**6):06}"
    place = f"tensorflow/train.cc:{chance.randrange(999)}"
    return f"{timestamp}: I {place}] loss = {chance.random():.6f}\n"


def progress_bars(chance: random.Random) -> str:
    """Return a line as Keras prints it for a step, with its colours."""
    step = f"\x1b[1m{chance.randrange(999)}/999\x1b[0m"
    bar = "\x1b[32m━━━━━━━━\x1b[0m\x1b[37m━━━━\x1b[0m"
    return f"{step} {bar} \x1b[1m3s\x1b[0m 9ms/step - loss: {chance.random():.4f}\n"


def samples() -> dict[str, bytes]:
    """Return about 5 MB of each kind of log.

    `failures` holds nothing but lines that the rules look for, in random order.
    """
    chance = random.Random(0)
    failures = []
    for case in yaml.safe_load(KNOWN_LOGS.read_text()).values():
        # No line may give the same finding as LAST_LINE.
        failures += [f"{line}\n" for line in case["log"].splitlines() if "GLIBC" not in line]
    return {
        "training": "".join(training(chance) for _ in range(70_000)).encode(),
        "prefixed": "".join(
            f"[pod/train-0/main] {training(chance)}" for _ in range(55_000)
        ).encode(),
        "progress bars": "".join(progress_bars(chance) for _ in range(50_000)).encode(),
        "failures": "".join(chance.choices(failures, k=50_000)).encode(),
    }


def measure(sample: bytes, size: int) -> Cost:
    """Diagnose a log that repeats the sample up to that many bytes."""
    started = time.perf_counter()
    command = [sys.executable, "-m", "gpuimg", "diagnose", "--json", "-"]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    ) as process:
        assert process.stdin
        assert process.stdout
        for written in range(0, size, len(sample)):
            process.stdin.write(sample[: size - written])
        process.stdin.write(LAST_LINE)
        process.stdin.close()
        findings = json.load(process.stdout)["findings"]
        _, _, usage = os.wait4(process.pid, 0)
    assert any("GLIBCXX_9.9" in finding["message"] for finding in findings), findings
    cpu_seconds = usage.ru_utime + usage.ru_stime
    return Cost(time.perf_counter() - started, cpu_seconds, usage.ru_maxrss * 1024)


def benchmark(largest: int) -> bool:
    """Print a row for each log of up to `largest` MB, and tell whether all kept to the limits."""
    print("log            form      MB    wall s  CPU s   peak MB")
    sizes = [size for size in (100, 300, 1000) if size <= largest]
    within_limits = True
    for kind, lines in samples().items():
        sizes_of_kind = sizes if kind == "training" else sizes[:1]
        for form, sample in (("lines", lines), ("one line", lines.replace(b"\n", b" "))):
            for size in sizes_of_kind:
                wall, cpu, peak = measure(sample, size * 10**6)
                print(
                    f"{kind:<15}{form:<10}{size:<6}{wall:<8.1f}{cpu:<8.1f}{peak / 1e6:.0f}",
                    flush=True,
                )
                if cpu >= SECONDS_PER_MEGABYTE * size or peak >= MEMORY_LIMIT:
                    within_limits = False
    return within_limits


if __name__ == "__main__":
    largest = int(sys.argv[1]) if len(sys.argv) > 1 else 1000
    sys.exit(not benchmark(largest))
