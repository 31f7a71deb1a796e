"""Ports, Jupyter and TensorBoard, on this machine's loopback only."""

import json
import os
import socket
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import msgspec

from gpuimg.console import say
from gpuimg.engine.commands import run_captured
from gpuimg.engine.protocol import ContainerSpec, Engine
from gpuimg.errors import InputError, ServiceError
from gpuimg.run.container import ready_to_start

_LOOPBACK = "127.0.0.1"
_START_SECONDS = 300
_SURVEY = """\
import json, os, shutil, sys
routes = open("/proc/net/route").readlines()[1:]
programs = list(filter(shutil.which, json.loads(sys.argv[1])))
print(json.dumps({"network": os.readlink("/proc/self/ns/net"), "routed": bool(routes), "programs": programs}))
"""


@dataclass(frozen=True)
class Server:
    name: str
    package: str
    programs: tuple[str, ...]  # the first that the image has
    arguments: tuple[str, ...]
    address_option: str
    usual_port: int


class _Survey(msgspec.Struct):
    network: str
    routed: bool
    programs: list[str]


def jupyter() -> Server:
    arguments = ("--no-browser", "--allow-root", "--port-retries=0")
    return Server(
        "Jupyter", "jupyterlab", ("jupyter-lab", "jupyter-notebook"), arguments, "--ip", 8888
    )


def tensorboard(logdir: str) -> Server:
    return Server(
        "TensorBoard", "tensorboard", ("tensorboard",), (f"--logdir={logdir}",), "--host", 6006
    )


def connect(
    engine: Engine, container: ContainerSpec, ports: Mapping[int, int], servers: Sequence[Server]
) -> tuple[ContainerSpec, list[list[str]]]:
    """The container with its ports within reach, and the command of each server."""
    if not ports and not servers:
        return container, []
    if container.network == "none":
        if servers:
            raise InputError(
                "With --network none, no server can be reached. Drop it, --jupyter or --tensorboard."
            )
        return container, []
    survey = _survey(engine, container, servers)
    # With no network of its own to publish from, the container takes the host's, and a server must keep to loopback.
    on_host = not survey.routed or survey.network == os.readlink("/proc/self/ns/net")  # noqa: PTH115
    published: dict[int, int] = {}
    ports, commands = dict(ports), []
    for server in servers:
        program = _program(server, survey)
        first = ports.pop(server.usual_port, server.usual_port)
        port = _free_port(first, taken={*published, *ports, *ports.values()})
        published[port] = (
            port  # the same number inside, so that the addresses which the server prints are right
        )
        address = _LOOPBACK if on_host else "0.0.0.0"
        commands.append(
            [program, *server.arguments, f"{server.address_option}={address}", f"--port={port}"]
        )
        say(f"{server.name} will be at http://{_LOOPBACK}:{port}/")
    for inside, outside in ports.items():
        if on_host:
            say(
                f"{engine.name} gives the container this machine's own network, so port {inside} is reached as "
                f"{inside}. Have the program listen on {_LOOPBACK}, or other machines can reach it too."
            )
        elif _is_free(outside):
            published[outside] = inside
        else:
            say(
                f"Port {outside} of this machine is taken, so {inside} is not published. Try --port OTHER:{inside}."
            )
    return replace(
        container, network="host" if on_host else container.network, ports=published
    ), commands


def _survey(engine: Engine, container: ContainerSpec, servers: Sequence[Server]) -> _Survey:
    programs = json.dumps([program for server in servers for program in server.programs])
    trial = replace(container, gpus=None, terminal=False, skip_entrypoint=True)
    trial = ready_to_start(trial, ["python", "-I", "-S", "-c", _SURVEY, programs])
    result = run_captured(engine, trial, timeout=_START_SECONDS)
    if result.returncode:
        raise ServiceError(
            f"{engine.name} could not start a container on its network: {result.stderr.strip()}\n"
            "Repair its network, or build and run with --engine embedded."
        )
    return msgspec.json.decode(result.stdout, type=_Survey)


def _program(server: Server, survey: _Survey) -> str:
    for program in server.programs:
        if program in survey.programs:
            return program
    raise InputError(
        f"The image has no {server.name}. Add {server.package} to `packages` in gpuimg.yaml (`gpuimg init` writes "
        "that file), and run `gpuimg build`."
    )


def _free_port(first: int, *, taken: set[int]) -> int:
    for port in range(first, 65536):
        if port not in taken and _is_free(port):
            return port
    raise InputError(
        f"No port from {first} up is free on this machine. Choose a lower one with --port."
    )


def _is_free(port: int) -> bool:
    try:
        socket.create_server((_LOOPBACK, port)).close()
    except OSError:
        return False
    return True
