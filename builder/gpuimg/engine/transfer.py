"""Moves images between an engine and a registry or an archive."""

import contextlib
import json
import re
import signal
import subprocess
import tarfile
import tempfile
import threading
from collections.abc import Iterator, Sequence
from typing import IO, Any, NamedTuple

from gpuimg.console import say_detail
from gpuimg.engine.logins import find_login, host_of, is_loopback
from gpuimg.engine.protocol import Engine
from gpuimg.errors import InputError, ServiceError
from gpuimg.programs import start_program
from gpuimg.progress import report, stage

# What Docker and Podman print once they have an image's manifest.
_SENDING_HAS_BEGUN = re.compile(r": Pulling from |^Getting image source signatures|^Copying ")
# How they say that a registry has answered, and lacks the image. In brackets, Podman first tells
# what its mirrors said. Source: containers/image, docker_image_src.go.
_NOT_IN_REGISTRY = re.compile(
    r"manifest for \S+ not found"  # Docker
    r"|(manifest|name) unknown[^]]*$"  # the registry's own words
    r"|[:@]\S+ not found$"  # Docker with the containerd image store
)


class PodmanAccess(NamedTuple):
    """What a `podman pull` or `podman push` needs to be let into a registry."""

    options: list[str]
    stdin: IO[str]  # holds the login


@contextlib.contextmanager
def saved_image(engine: Engine, image_id: str) -> Iterator[tarfile.TarFile]:
    """Yield the image in the format of `docker save`, to be read once, in order."""
    failure = ServiceError(
        f"{engine.name} could not save the image. Its own output above names the cause."
    )
    with _child([engine.executable, "save", image_id], stdin=subprocess.DEVNULL) as process:
        try:
            with tarfile.open(fileobj=process.stdout, mode="r|") as archive:
                yield archive
        except tarfile.ReadError as error:
            raise failure from error
        process.communicate()
        if process.returncode:
            raise failure


def copy_image(
    engine: Engine, verb: str, arguments: Sequence[str], *, stdin: IO[str] | None = None
) -> None:
    """Run the engine's `pull` or `push`, and show its progress.

    The last argument is the image's name in the registry.
    """
    reference = arguments[-1]
    command = [engine.executable, verb, *arguments]
    with transfer_stage(verb, reference), _child_with_text_output(command, stdin) as process:
        last_line = ""
        for last_line in process.stdout or ():
            say_detail(last_line)
            report(last_line.strip())
        if process.wait():
            raise ServiceError(f"{engine.name} could not {verb} {reference}: {last_line.strip()}")


def await_first_layer(
    engine: Engine, arguments: Sequence[str], seconds: float, *, stdin: IO[str] | None = None
) -> None:
    """Run the engine's `pull` until the registry begins to send the image, the last argument.

    The engine may have proxies, mirrors and logins that gpuimg lacks, so only its own pull can tell
    whether the image is to be had.
    """
    with _child_with_text_output([engine.executable, "pull", *arguments], stdin) as process:
        timer = threading.Timer(seconds, process.kill)
        timer.start()
        try:
            last_line = ""
            for last_line in process.stdout or ():
                if _SENDING_HAS_BEGUN.search(last_line):
                    return
            code = process.wait()
        finally:
            timer.cancel()
    if code:
        cause = f"no answer in {seconds:g} s" if code == -signal.SIGKILL else last_line.strip()
        raise ServiceError(f"{engine.name} could not pull {arguments[-1]}: {cause}")


def is_not_in_registry(failed_pull: ServiceError) -> bool:
    """Return whether a pull failed for want of the image, and not of a network or a login."""
    return bool(_NOT_IN_REGISTRY.search(str(failed_pull)))


def transfer_stage(verb: str, reference: str) -> contextlib.AbstractContextManager[None]:
    """Return the stage of progress for a pull or a push, which names no digest."""
    return stage(f"{verb.capitalize()}ing {reference.partition('@')[0]}")


@contextlib.contextmanager
def podman_access(reference: str) -> Iterator[PodmanAccess]:
    """Yield what Podman needs to copy as Docker does: its logins, and plain HTTP to loopback."""
    host = host_of(reference)
    options = ["--tls-verify=false"] if is_loopback(host) else []
    # The file has no name, so the login is in no command line and cannot be left on the disk.
    with tempfile.TemporaryFile("w+") as logins:
        if entry := _login_entry(host):
            json.dump({"auths": {host: entry}}, logins)
            logins.seek(0)
            options.append("--authfile=/dev/stdin")
        yield PodmanAccess(options, logins)


def _login_entry(host: str) -> dict[str, str] | None:
    """Return the user's login for the host, as an entry of Podman's auth file.

    Podman reads Docker's configuration by itself, but not its `credsStore`.
    """
    try:
        login = find_login(host)
    except InputError:
        return None  # a broken helper need not keep Podman from a public image
    if login is None:
        return None
    return {"auth": login.encoded, "identitytoken": login.identity_token}


def _child_with_text_output(
    command: Sequence[str], stdin: IO[str] | None
) -> contextlib.AbstractContextManager["subprocess.Popen[str]"]:
    """Start a child whose stdout gives the lines of both its streams."""
    return _child(command, stdin=stdin or subprocess.DEVNULL, stderr=subprocess.STDOUT, text=True)


@contextlib.contextmanager
def _child(command: Sequence[str], **options: Any) -> Iterator["subprocess.Popen[Any]"]:
    """Start a child and end it after the block, so that a signal to gpuimg alone stops it too."""
    with start_program(command, stdout=subprocess.PIPE, **options) as process:
        try:
            yield process
        finally:
            process.terminate()
