"""Times `gpuimg diagnose` on generated logs, as lines and as one single line.

    python scripts/benchmark_diagnose.py       each kind of log at 100 MB, and the first up to 1 GB
    python scripts/benchmark_diagnose.py 300   the same, up to 300 MB

Each log goes through a pipe, and ends with a cause that must be found. Exits 1 if a run takes more than 10 s of CPU
for each 100 MB, or 200 MB of memory.
"""

import json
import os
import random
import subprocess
import sys
import time
from pathlib import Path

import yaml

SECONDS_PER_MEGABYTE = 0.1
MEMORY_LIMIT = 200e6
LAST_LINE = b"ImportError: libstdc++.so.6: version `GLIBCXX_9.9' not found"


def training(chance: random.Random) -> str:
    clock = f"{chance.randrange(24):02}:{chance.randrange(60):02}:{chance.randrange(60):02}.{chance.randrange(10**6):06}"
    return f"2024-03-01 {clock}: I tensorflow/train.cc:{chance.randrange(999)}] loss = {chance.random():.6f}\n"


def progress_bars(chance: random.Random) -> str:
    bar = "\x1b[32m━━━━━━━━\x1b[0m\x1b[37m━━━━\x1b[0m"
    return f"\x1b[1m{chance.randrange(999)}/999\x1b[0m {bar} \x1b[1m3s\x1b[0m 9ms/step - loss: {chance.random():.4f}\n"


def samples() -> dict[str, bytes]:
    """About 5 MB of each kind. `failures` holds nothing but lines that the rules look for, in random order."""
    chance = random.Random(0)
    cases = yaml.safe_load(
        (Path(__file__).parent.parent / "tests" / "logs.yaml").read_text()
    ).values()
    failures = [
        f"{line}\n" for case in cases for line in case["log"].splitlines() if "GLIBC" not in line
    ]
    return {
        "training": "".join(training(chance) for _ in range(70_000)).encode(),
        "prefixed": "".join(
            f"[pod/train-0/main] {training(chance)}" for _ in range(55_000)
        ).encode(),
        "progress bars": "".join(progress_bars(chance) for _ in range(50_000)).encode(),
        "failures": "".join(chance.choices(failures, k=50_000)).encode(),
    }


def measure(sample: bytes, size: int) -> tuple[float, float, int]:
    """Wall seconds, CPU seconds and peak bytes."""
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
        usage = os.wait4(process.pid, 0)[2]
    assert any("GLIBCXX_9.9" in finding["message"] for finding in findings), findings
    return time.perf_counter() - started, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024


def benchmark(largest: int) -> bool:
    print("log            form      MB    wall s  CPU s   peak MB")
    sizes = [size for size in (100, 300, 1000) if size <= largest]
    within_limits = True
    for kind, lines in samples().items():
        for form, sample in (("lines", lines), ("one line", lines.replace(b"\n", b" "))):
            for size in sizes if kind == "training" else sizes[:1]:
                wall, cpu, peak = measure(sample, size * 10**6)
                print(
                    f"{kind:<15}{form:<10}{size:<6}{wall:<8.1f}{cpu:<8.1f}{peak / 1e6:.0f}",
                    flush=True,
                )
                within_limits &= cpu < SECONDS_PER_MEGABYTE * size and peak < MEMORY_LIMIT
    return within_limits


if __name__ == "__main__":
    sys.exit(not benchmark(int(sys.argv[1]) if sys.argv[1:] else 1000))
