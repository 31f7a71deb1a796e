"""Runs containers through an engine's command line, and tells the engine's failures from theirs.

The command line carries a terminal and signals, as Docker's SDK does not. The "client" is the
process of that command line, such as `docker run`.
"""

import os
import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from gpuimg.engine.container_cleanup import EngineJob, await_container, tracked_job
from gpuimg.engine.protocol import ContainerSpec, Engine
from gpuimg.engine.relay import Relay
from gpuimg.engine.run_options import run_line, with_name
from gpuimg.errors import INTERRUPTED, ServiceError
from gpuimg.programs import CAPTURED, finish_program, run_program, start_program

ENGINE_FAILED = 125  # the exit code of `run` when no container started
_FORWARDED_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGUSR1, signal.SIGUSR2)
_ANSWER_SECONDS = 60
_START_SECONDS = 600  # without root, Podman first copies the image
_CREATION_SECONDS = 30
_GRACE_SECONDS = 5


@dataclass(frozen=True)
class AttachedResult:
    """How a container ended that ran on this process's streams."""

    code: int
    output: bytes  # the beginning and the end of both streams
    interrupted: bool


class NoAnswerError(ServiceError):
    """The container, or the engine itself, hung."""


def ask_engine(engine: Engine, *arguments: str) -> subprocess.CompletedProcess[str]:
    """Run a quick command of the engine, such as `ps`, and return its output."""
    with _reporting_timeout(engine):
        return run_program([engine.executable, *arguments], timeout=_ANSWER_SECONDS)


def run_captured(
    engine: Engine, container: ContainerSpec, *, stdin: str = "", timeout: float
) -> subprocess.CompletedProcess[str]:
    """Run the container and return its output, which the user does not see.

    A failure of the container is returned, and one of the engine is raised.
    """
    with tracked_job(engine) as job:
        container = with_name(container, job.suffix)
        command = run_line(engine, container, f"--label={job.label}", "--stop-timeout=0")
        with (
            _reporting_timeout(engine),
            _run_client(engine, job, command, own_session=True, **CAPTURED) as client,
        ):
            result = finish_program(client, stdin, timeout)
        job.ended_well = result.returncode == 0
        if result.returncode:
            # A dead engine or a full disk is no fault of the image.
            failure = failure_of_engine(engine, result.returncode, result.stderr)
            if failure:
                raise failure
        return result


def run_attached(engine: Engine, container: ContainerSpec) -> AttachedResult:
    """Run the container with this process's streams and signals."""
    received_signals: set[int] = set()
    with tracked_job(engine) as job, Relay() as relay:
        streams = {"stdout": relay.to(sys.stdout), "stderr": relay.to(sys.stderr)}
        container = with_name(container, job.suffix)

        def forward_signal(number: int, _: object) -> None:
            received_signals.add(number)
            if ask_engine(engine, "kill", f"--signal={number}", str(container.name)).returncode:
                # No container runs yet. The usual handler counts this signal, so that a second one
                # spares the clean-up.
                usual_handler = usual_handlers[signal.Signals(number)]
                if callable(usual_handler):
                    usual_handler(number, None)
                raise KeyboardInterrupt

        def forward_resize(number: int, _: object) -> None:
            relay.resize()
            if container.terminal:
                client.send_signal(number)

        command = run_line(engine, container, f"--label={job.label}")
        # In a session of its own the client misses the terminal's Ctrl-C, which the command would
        # otherwise get twice.
        own_session = not container.terminal
        with _run_client(engine, job, command, own_session=own_session, **streams) as client:
            usual_handlers = {
                number: signal.signal(number, forward_signal) for number in _FORWARDED_SIGNALS
            }
            usual_handlers[signal.SIGWINCH] = signal.signal(signal.SIGWINCH, forward_resize)
            try:
                code = client.wait()
            finally:
                for number, handler in usual_handlers.items():
                    signal.signal(number, handler)
        # From a terminal the user may have detached, and the container would still be running.
        job.ended_well = code == 0 and not container.terminal
    interrupted = code == INTERRUPTED or bool(received_signals & {signal.SIGINT, signal.SIGTERM})
    if code < 0:  # a signal killed the client; report that as a shell would
        code = 128 - code
    return AttachedResult(code, relay.transcript, interrupted)


def run_detached(engine: Engine, container: ContainerSpec) -> str:
    """Start the container in the background, and return its name.

    It outlives gpuimg, which keeps no track of it.
    """
    container = with_name(container, os.urandom(3).hex())
    command = run_line(engine, container, detached=True)
    with _reporting_timeout(engine):
        result = run_program(command, timeout=_START_SECONDS)
    if result.returncode:
        raise ServiceError(f"{engine.name} could not start the container: {result.stderr.strip()}")
    return str(container.name)


def failure_of_engine(engine: Engine, code: int, output: str) -> ServiceError | None:
    """Return the error to raise if a client failed because of the engine or its disk."""
    if code < 0:
        return ServiceError(
            f"{engine.name} was killed by {signal.Signals(-code).name} in the middle of the work. "
            "If `dmesg` says that memory ran out, free some. "
            "Then run the command again: finished layers and downloads are kept."
        )
    if any(cause in output.lower() for cause in ("no space left on device", "disk quota exceeded")):
        return out_of_space_error(engine)
    if ask_engine(engine, "ps", "--quiet").returncode:
        return ServiceError(
            f"{engine.name} stopped in the middle of the work. Start it and run the command again: "
            "finished layers and downloads are kept."
        )
    return None


def out_of_space_error(engine: Engine) -> ServiceError:
    """Return the error for a full disk under the engine's storage."""
    return ServiceError(
        f"{engine.name} ran out of disk space; it keeps its images in {engine.storage}. "
        f"Free some (`gpuimg cache`, `{engine.executable} system prune`), "
        "and run the command again."
    )


@contextmanager
def ended_on_exit(client: "subprocess.Popen[Any]") -> Iterator[None]:
    """End the client after the block.

    It is asked before it is killed, so that it can cancel its work and restore the terminal.
    """
    try:
        yield
    finally:
        client.terminate()
        try:
            client.wait(_GRACE_SECONDS)
        except subprocess.TimeoutExpired:
            client.kill()
            client.wait()


@contextmanager
def _run_client(
    engine: Engine, job: EngineJob, command: list[str], *, own_session: bool, **options: Any
) -> Iterator["subprocess.Popen[Any]"]:
    """Start the engine's `run`, and end it after the block.

    After a Ctrl-C it waits until the engine lists the container, which the clean-up would otherwise
    miss: Docker goes on creating a container whose client has gone, and lists it only afterwards.
    """
    client = start_program(command, start_new_session=own_session, **options)
    with ended_on_exit(client):
        try:
            yield client
        except KeyboardInterrupt:
            if own_session:
                await_container(engine, job, _CREATION_SECONDS, while_running=client)
            else:  # the client has had the Ctrl-C too
                await_container(engine, job, _GRACE_SECONDS)
            raise


@contextmanager
def _reporting_timeout(engine: Engine) -> Iterator[None]:
    try:
        yield
    except subprocess.TimeoutExpired as error:
        raise NoAnswerError(
            f"{engine.name} gave no answer in {error.timeout:.0f} s. Check that it is well."
        ) from error
