"""Runs a command, a shell or servers in a container, and explains a failure."""

import io
import os
import re
import signal
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from gpuimg.console import printable, say
from gpuimg.edge import real_path
from gpuimg.engine.commands import Outcome
from gpuimg.engine.protocol import ContainerSpec
from gpuimg.matrix.gpus import Gpu
from gpuimg.matrix.load import Matrix
from gpuimg.matrix.values import numbers
from gpuimg.run.container import ready_to_start
from gpuimg.run.mounts import WORKSPACE

_PROMPT = r"gpuimg:\w\$ "  # bash's own would say "I have no name!"
_CRASHES = {
    128 + signal.Signals[name] for name in ("SIGILL", "SIGABRT", "SIGBUS", "SIGSEGV", "SIGKILL")
}


def with_command(
    container: ContainerSpec, command: Sequence[str], servers: Sequence[Sequence[str]]
) -> ContainerSpec:
    """Servers run for as long as the command. With no command the first takes its place, and with neither, a shell."""
    if not command and not servers:
        container = replace(container, environment={"PS1": _PROMPT, **container.environment})
    main, *others = [*filter(None, [command]), *servers] or [["bash"]]
    return ready_to_start(container, main, beside=others)


def explain_failure(
    outcome: Outcome,
    container: ContainerSpec,
    matrix: Matrix,
    capabilities: Sequence[str],
    driver: str | None,
) -> None:
    from gpuimg.diagnose.log import diagnose_log

    log = outcome.output
    if outcome.code in _CRASHES:
        log += f"\n{signal.strsignal(outcome.code - 128)}\n".encode()  # as a shell would have said
    # Without a card, the host's facts say nothing about this run. Of several, the newest counts, as in a log.
    gpu = Gpu.of_capability(max(capabilities, key=numbers)) if capabilities else None
    if findings := diagnose_log(io.BytesIO(log), matrix, gpu, driver if gpu else None):
        say(f"\nThe command exited with {outcome.code}. gpuimg's diagnosis of its output:")
        for finding in findings:
            say(f"\n{finding}")
    if b"No such file or directory" in log:
        for link in _links_out_of_sight(container):
            say(
                printable(
                    f"{link} is a link to {real_path(Path(link))}. To bring it in: --mount {link} --trust"
                )
            )
    if re.search(rb"\.git/.*Read-only file system", log):
        git = os.path.relpath(container.mounts[WORKSPACE] / ".git")
        say(f"The container may only read .git. To let it write there: --mount {git}:.git")


def _links_out_of_sight(container: ContainerSpec) -> Iterator[str]:
    """Datasets are often linked into a project."""
    folder = container.mounts[WORKSPACE]
    for path in sorted(filter(Path.is_symlink, folder.iterdir())):
        place = real_path(path)
        if not any(map(place.is_relative_to, container.mounts.values())):
            yield os.path.relpath(path)
