"""Times the simulated card.

    python benchmarks/simulation_speed.py epoch CHECKOUT   an epoch of tkipf/gcn, beside the CPU's
    python benchmarks/simulation_speed.py build TARGET     the share of the card in a build

For `epoch`, CHECKOUT is the repository at the commit below, and the bridged image must be built.
`build` removes the simulated card from the cache, so that its first run is as on a new machine,
but for the downloads.
"""

import argparse
import re
import resource
import statistics
from pathlib import Path

from compare_losses import ON_CARD, ON_CPU, PACKAGES, SCIPY, TARGET, Repository, install_packages
from measuring import GPUIMG, build_target, report, timed_command

GCN = Repository(
    "gcn",
    "tkipf/gcn",
    "39a4089fe72ad9f055ed6fdb9746abdcfebc4d81",
    "a graph convolutional network",
    (SCIPY, "networkx==2.6.3"),
)
EPOCHS = 40


def seconds_of_an_epoch(checkout: Path, options: tuple[str, ...]) -> float:
    """Return the median of the times that the repository's own script prints."""
    path = f"--env=PYTHONPATH=/workspace:/workspace/{PACKAGES}"
    script = f"cd gcn && python train.py --epochs {EPOCHS}"
    command = *GPUIMG, "run", TARGET, *options, path, "--", "sh", "-c", script
    printed = timed_command(*command, folder=checkout).result
    return statistics.median(map(float, re.findall(r"(?m)^Epoch.* time= (\S+)", printed)))


def time_epoch(checkout: Path) -> None:
    install_packages(GCN, checkout)
    on_cpu = seconds_of_an_epoch(checkout, ON_CPU)
    report("An epoch", seconds_of_an_epoch(checkout, ON_CARD), on_cpu, "s", goal=15)


def time_build(target: str) -> None:
    """A build's checks are those of `test`, which repeats them however often it is run."""
    build_target(target)
    test = *GPUIMG, "test", target, "--driver=any"
    timed_command(*GPUIMG, "cache", "prune", "simulator")
    without = timed_command(*test, "--no-simulate", runs=3).seconds
    first = timed_command(*test).seconds - without
    print(f"Simulating adds {first:.0f} s at first, with compiling the card and its kernels.")
    again = timed_command(*test, runs=3).seconds - without
    print(f"It adds {again:.0f} s once they are cached.")
    build = *GPUIMG, "build", target, "--driver=any"
    unchanged = timed_command(*build, runs=3).seconds
    plain = timed_command(*build, "--no-simulate", runs=3).seconds
    print(f"An unchanged build takes {unchanged:.1f} s, and {plain:.1f} s with --no-simulate.")
    largest = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1000
    print(f"The largest process outside the container took {largest:.0f} MB.")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("measure", choices=["epoch", "build"])
    parser.add_argument("subject", metavar="CHECKOUT|TARGET")
    arguments = parser.parse_args()
    if arguments.measure == "epoch":
        time_epoch(Path(arguments.subject))
    else:
        time_build(arguments.subject)


if __name__ == "__main__":
    main()
