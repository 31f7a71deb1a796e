"""Turns a ContainerSpec into the command line of an engine's `run`."""

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import replace

from gpuimg.engine.protocol import ContainerSpec, Engine


def run_line(
    engine: Engine, container: ContainerSpec, *extra_options: str, detached: bool = False
) -> list[str]:
    """Return the command that starts the container.

    A detached container stays after it has ended, and with it its log.
    """
    command = [engine.executable, "run"]
    command += ["--detach"] if detached else ["--rm", "--interactive"]
    command += ["--pull=never", *extra_options]
    if container.name:
        command.append(f"--name={container.name}")
    return [*command, *_options(engine, container), container.image, *container.command]


def with_name(container: ContainerSpec, suffix: str) -> ContainerSpec:
    """Return the container named after its project for `docker ps`, unless the user named it."""
    if container.name:
        return container
    words = []
    if container.project:
        words = re.findall(r"[a-z0-9]+", container.project.name.lower()[:40])
    return replace(container, name="-".join(["gpuimg", *words, suffix]))


def access_options(engine: Engine, container: ContainerSpec) -> Iterator[str]:
    """Yield the options for the proxies, the GPUs, the user and the shared memory."""
    if not container.proxies:
        yield from engine.no_proxy_options(kept=container.environment)
    if container.gpus:
        yield from engine.gpu_options(container.gpus)
    else:
        # Where NVIDIA's runtime is the default, the image's own setting would bring in every card.
        yield "--env=NVIDIA_VISIBLE_DEVICES=void"
    if container.gpus or container.mounts:
        yield "--security-opt=label=disable"  # SELinux would refuse the host's devices and folders
    if container.as_caller:
        yield from engine.caller_options()
    if container.shared_memory:
        yield f"--shm-size={container.shared_memory}"


def mount_option(container: ContainerSpec, inside: str) -> str:
    """Return the value of --mount for one of the container's mounts."""
    source = str(container.mounts[inside])
    # This raises for a name that is not UTF-8, which an engine would mangle and then not find.
    source.encode()
    fields = ["type=bind", f"source={source}", f"target={inside}"]
    if inside in container.read_only:
        fields.append("readonly")
    return csv_option(*fields)


def csv_option(*fields: str) -> str:
    """Join the fields of an option that engines read as CSV, quoting any with a comma or quote."""
    line = io.StringIO()
    csv.writer(line).writerow(fields)
    return line.getvalue().removesuffix("\r\n")


def _options(engine: Engine, container: ContainerSpec) -> Iterator[str]:
    yield from access_options(engine, container)
    for name, value in container.environment.items():
        yield f"--env={name}" if value is None else f"--env={name}={value}"
    for inside in container.mounts:
        yield f"--mount={mount_option(container, inside)}"
    if container.scratch_folder:
        yield f"--tmpfs={container.scratch_folder}:exec,mode=1777"
    if container.workdir:
        yield f"--workdir={container.workdir}"
    if container.network:
        yield f"--network={container.network}"
    if container.network not in ("none", "host"):
        for outside, port in container.ports.items():
            yield f"--publish=127.0.0.1:{outside}:{port}"
    if container.project:
        yield f"--label=gpuimg.folder={container.project}"
    if container.terminal:
        yield "--tty"
        yield "--detach-keys=ctrl-^,ctrl-^"  # the default swallows the shell's Ctrl-P
    if container.skip_entrypoint:
        yield "--entrypoint="
    yield from container.engine_options
