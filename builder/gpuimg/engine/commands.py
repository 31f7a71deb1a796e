"""Runs containers through an engine's command line, which carries a terminal and signals as Docker's SDK does not."""

import csv
import io
import os
import re
import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

from gpuimg.engine.container_cleanup import Job, await_container, tracked
from gpuimg.engine.protocol import ContainerSpec, Engine
from gpuimg.engine.relay import Relay
from gpuimg.errors import INTERRUPTED, ServiceError
from gpuimg.programs import CAPTURED, finish_program, run_program, start_program

ENGINE_FAILED = 125  # the exit code of `run` when no container started
_FORWARDED_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGUSR1, signal.SIGUSR2)
_ANSWER_SECONDS = 60
_START_SECONDS = 600  # without root, Podman first copies the image
_CREATION_SECONDS = 30
_GRACE_SECONDS = 5


@dataclass(frozen=True)
class Outcome:
    code: int
    output: bytes  # the beginning and the end of both streams
    interrupted: bool


class NoAnswerError(ServiceError):
    """The container, or the engine itself, hung."""


def ask(engine: Engine, *arguments: str) -> subprocess.CompletedProcess[str]:
    return _captured(engine, [engine.executable, *arguments], _ANSWER_SECONDS)


def run_captured(
    engine: Engine, container: ContainerSpec, *, stdin: str = "", timeout: float
) -> subprocess.CompletedProcess[str]:
    with tracked(engine) as job:
        command = _tracked_line(engine, container, job, "--stop-timeout=0")
        with (
            _answering(engine),
            _client(engine, job, command, **CAPTURED, start_new_session=True) as client,
        ):
            result = finish_program(client, stdin, timeout)
        job.ended_well = result.returncode == 0
        # A dead engine or a full disk is no fault of the image.
        if result.returncode and (
            failure := failure_of_engine(engine, result.returncode, result.stderr)
        ):
            raise failure
        return result


def run_attached(engine: Engine, container: ContainerSpec) -> Outcome:
    """Runs with this process's streams and signals."""
    received: set[int] = set()
    with tracked(engine) as job, Relay() as relay:
        streams = {"stdout": relay.to(sys.stdout), "stderr": relay.to(sys.stderr)}

        def forward(number: int, _: object) -> None:
            received.add(number)
            if ask(
                engine, "kill", f"--signal={number}", str(named(container, job.suffix).name)
            ).returncode:
                # No container runs yet. The usual handler counts this signal, so that a second spares the clean-up.
                if callable(usual := handlers[signal.Signals(number)]):
                    usual(number, None)
                raise KeyboardInterrupt

        def resize(number: int, _: object) -> None:
            relay.resize()
            if container.terminal:
                client.send_signal(number)

        # In a session of its own the client misses the terminal's Ctrl-C, which the command would else get twice.
        command = _tracked_line(engine, container, job)
        with _client(
            engine, job, command, **streams, start_new_session=not container.terminal
        ) as client:
            handlers = {number: signal.signal(number, forward) for number in _FORWARDED_SIGNALS}
            handlers[signal.SIGWINCH] = signal.signal(signal.SIGWINCH, resize)
            try:
                code = client.wait()
            finally:
                for number, handler in handlers.items():
                    signal.signal(number, handler)
        job.ended_well = (
            code == 0 and not container.terminal
        )  # from a terminal, the user may have detached
    interrupted = code == INTERRUPTED or not received.isdisjoint({signal.SIGINT, signal.SIGTERM})
    return Outcome(code if code >= 0 else 128 - code, relay.kept, interrupted)


def run_detached(engine: Engine, container: ContainerSpec) -> str:
    """Returns its name. It outlives gpuimg, which keeps no track of it."""
    container = named(container, os.urandom(3).hex())
    result = _captured(engine, run_line(engine, container, detached=True), _START_SECONDS)
    if result.returncode:
        raise ServiceError(f"{engine.name} could not start the container: {result.stderr.strip()}")
    return str(container.name)


def csv_option(*fields: str) -> str:
    """Engines read some options as CSV, so a field with a comma or a quote needs quoting."""
    line = io.StringIO()
    csv.writer(line).writerow(fields)
    return line.getvalue().removesuffix("\r\n")


def _captured(
    engine: Engine, command: list[str], timeout: float
) -> subprocess.CompletedProcess[str]:
    with _answering(engine):
        return run_program(command, timeout=timeout)


@contextmanager
def _answering(engine: Engine) -> Iterator[None]:
    try:
        yield
    except subprocess.TimeoutExpired as error:
        raise NoAnswerError(
            f"{engine.name} gave no answer in {error.timeout:.0f} s. Check that it is well."
        ) from error


@contextmanager
def _client(
    engine: Engine, job: Job, command: list[str], **options: Any
) -> Iterator["subprocess.Popen[Any]"]:
    """The engine's `run`. Docker goes on creating a container whose client has gone, and lists it only afterwards."""
    client = start_program(command, **options)
    with ended_on_exit(client):
        try:
            yield client
        except KeyboardInterrupt:
            if options["start_new_session"]:
                await_container(engine, job, _CREATION_SECONDS, for_as_long_as=client)
            else:  # the client has had the Ctrl-C too
                await_container(engine, job, _GRACE_SECONDS)
            raise


@contextmanager
def ended_on_exit(client: "subprocess.Popen[Any]") -> Iterator[None]:
    """Asks first, so that the client can cancel its work and restore the terminal."""
    try:
        yield
    finally:
        client.terminate()
        try:
            client.wait(_GRACE_SECONDS)
        except subprocess.TimeoutExpired:
            client.kill()
            client.wait()


def out_of_space(engine: Engine) -> ServiceError:
    return ServiceError(
        f"{engine.name} ran out of disk space; it keeps its images in {engine.storage}. "
        f"Free some (`gpuimg cache`, `{engine.executable} system prune`), and run the command again."
    )


def failure_of_engine(engine: Engine, code: int, output: str) -> ServiceError | None:
    """From how its client ended."""
    if code < 0:
        return ServiceError(
            f"{engine.name} was killed by {signal.Signals(-code).name} in the middle of the work. If `dmesg` says that "
            "memory ran out, free some. Then run the command again: finished layers and downloads are kept."
        )
    if any(cause in output.lower() for cause in ("no space left on device", "disk quota exceeded")):
        return out_of_space(engine)
    if ask(engine, "ps", "--quiet").returncode:
        return ServiceError(
            f"{engine.name} stopped in the middle of the work. Start it and run the command again: "
            "finished layers and downloads are kept."
        )
    return None


def run_line(
    engine: Engine, container: ContainerSpec, *options: str, detached: bool = False
) -> list[str]:
    """A detached container stays after it has ended, and with it its log."""
    options = (*(["--detach"] if detached else ["--rm", "--interactive"]), "--pull=never", *options)
    options += (f"--name={container.name}",) if container.name else ()
    return [
        engine.executable,
        "run",
        *options,
        *_options(engine, container),
        container.image,
        *container.command,
    ]


def named(container: ContainerSpec, suffix: str) -> ContainerSpec:
    """Unless the user has named it, after its project, which `docker ps` then shows."""
    words = (
        re.findall(r"[a-z0-9]+", container.project.name.lower()[:40]) if container.project else []
    )
    return replace(container, name=container.name or "-".join(["gpuimg", *words, suffix]))


def _tracked_line(engine: Engine, container: ContainerSpec, job: Job, *options: str) -> list[str]:
    return run_line(engine, named(container, job.suffix), f"--label={job.label}", *options)


def access_options(engine: Engine, container: ContainerSpec) -> Iterator[str]:
    """The GPUs, the proxies, the user and the shared memory."""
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
    fields = ["type=bind", f"source={container.mounts[inside]}", f"target={inside}"]
    str(
        container.mounts[inside]
    ).encode()  # an engine would mangle a name that is not UTF-8, and then miss the folder
    if inside in container.read_only:
        fields.append("readonly")
    return csv_option(*fields)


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
        yield from (
            f"--publish=127.0.0.1:{outside}:{inside}" for outside, inside in container.ports.items()
        )
    if container.project:
        yield f"--label=gpuimg.folder={container.project}"
    if container.terminal:
        yield from (
            "--tty",
            "--detach-keys=ctrl-^,ctrl-^",
        )  # the default swallows the shell's Ctrl-P
    if container.skip_entrypoint:
        yield "--entrypoint="
    yield from container.engine_options
