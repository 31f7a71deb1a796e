"""Publishes a run's ports and serves Jupyter and TensorBoard, on this machine's loopback only."""

import json
import socket
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import msgspec

from gpuimg.console import say
from gpuimg.engine.commands import run_captured
from gpuimg.engine.protocol import ContainerSpec, Engine
from gpuimg.errors import InputError, ServiceError
from gpuimg.run.container import ready_to_start

_LOOPBACK = "127.0.0.1"
_START_SECONDS = 300
# Runs in a trial container, and prints a _TrialReport.
_TRIAL_SCRIPT = """\
import json, os, shutil, sys
routes = open("/proc/net/route").readlines()[1:]
programs = list(filter(shutil.which, json.loads(sys.argv[1])))
network = os.readlink("/proc/self/ns/net")
print(json.dumps({"network": network, "routed": bool(routes), "programs": programs}))
"""


@dataclass(frozen=True)
class Server:
    """A web server that gpuimg knows how to start."""

    name: str
    package: str  # what to install where the image lacks it
    programs: tuple[str, ...]  # the first that the image has is used
    arguments: tuple[str, ...]
    address_option: str  # the option that says where it listens
    usual_port: int


class Connected(NamedTuple):
    """A container with its ports published, and the servers to start in it."""

    container: ContainerSpec
    server_commands: list[list[str]]


class _TrialReport(msgspec.Struct):
    """What a trial container found out about its network and its programs."""

    network: str  # the id of its network namespace
    routed: bool
    programs: list[str]  # those of the servers that it has


def jupyter() -> Server:
    """Return JupyterLab or, where the image has only that, the classic notebook."""
    return Server(
        name="Jupyter",
        package="jupyterlab",
        programs=("jupyter-lab", "jupyter-notebook"),
        arguments=("--no-browser", "--allow-root", "--port-retries=0"),
        address_option="--ip",
        usual_port=8888,
    )


def tensorboard(logdir: str) -> Server:
    """Return a TensorBoard that shows this folder of the container."""
    return Server(
        name="TensorBoard",
        package="tensorboard",
        programs=("tensorboard",),
        arguments=(f"--logdir={logdir}",),
        address_option="--host",
        usual_port=6006,
    )


def publish_ports(
    engine: Engine, container: ContainerSpec, ports: Mapping[int, int], servers: Sequence[Server]
) -> Connected:
    """Publish the ports, find a free one for each server, and say where each will be.

    `ports` gives the host's port by the container's.
    """
    if not ports and not servers:
        return Connected(container, [])
    if container.network == "none":
        if servers:
            raise InputError(
                "With --network none, no server can be reached. "
                "Drop it, --jupyter or --tensorboard."
            )
        return Connected(container, [])

    trial = _run_trial(engine, container, servers)
    # With no network of its own to publish from, the container takes the host's, and a server must
    # keep to loopback.
    on_host_network = not trial.routed or trial.network == _own_network_id()
    address = _LOOPBACK if on_host_network else "0.0.0.0"
    published: dict[int, int] = {}  # the container's port, by the host's
    other_ports = dict(ports)
    commands = []
    for server in servers:
        program = _program_of(server, trial)
        wanted = other_ports.pop(server.usual_port, server.usual_port)
        port = _first_free_port(wanted, taken={*published, *other_ports, *other_ports.values()})
        # It has the same number inside, so that the addresses which the server prints are right.
        published[port] = port
        commands.append(
            [program, *server.arguments, f"{server.address_option}={address}", f"--port={port}"]
        )
        say(f"{server.name} will be at http://{_LOOPBACK}:{port}/")

    for inside, outside in other_ports.items():
        if on_host_network:
            say(
                f"{engine.name} gives the container this machine's own network, so port {inside} "
                f"is reached as {inside}. "
                f"Have the program listen on {_LOOPBACK}, or other machines can reach it too."
            )
        elif _is_free(outside):
            published[outside] = inside
        else:
            say(
                f"Port {outside} of this machine is taken, so {inside} is not published. "
                f"Try --port OTHER:{inside}."
            )
    network = "host" if on_host_network else container.network
    return Connected(replace(container, network=network, ports=published), commands)


def _run_trial(engine: Engine, container: ContainerSpec, servers: Sequence[Server]) -> _TrialReport:
    programs: list[str] = []
    for server in servers:
        programs += server.programs
    trial = replace(container, gpus=None, terminal=False, skip_entrypoint=True)
    trial = ready_to_start(trial, ["python", "-I", "-S", "-c", _TRIAL_SCRIPT, json.dumps(programs)])
    result = run_captured(engine, trial, timeout=_START_SECONDS)
    if result.returncode:
        raise ServiceError(
            f"{engine.name} could not start a container on its network: {result.stderr.strip()}\n"
            "Repair its network, or build and run with --engine embedded."
        )
    return msgspec.json.decode(result.stdout, type=_TrialReport)


def _own_network_id() -> str:
    return str(Path("/proc/self/ns/net").readlink())


def _program_of(server: Server, trial: _TrialReport) -> str:
    for program in server.programs:
        if program in trial.programs:
            return program
    raise InputError(
        f"The image has no {server.name}. Add {server.package} to `packages` in gpuimg.yaml "
        "(`gpuimg init` writes that file), and run `gpuimg build`."
    )


def _first_free_port(lowest: int, *, taken: set[int]) -> int:
    for port in range(lowest, 65536):
        if port not in taken and _is_free(port):
            return port
    raise InputError(
        f"No port from {lowest} up is free on this machine. Choose a lower one with --port."
    )


def _is_free(port: int) -> bool:
    try:
        socket.create_server((_LOOPBACK, port)).close()
    except OSError:
        return False
    return True
