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
from typing import IO, Any

from gpuimg.console import say_detail
from gpuimg.engine.logins import find_login, host_of, is_loopback
from gpuimg.engine.protocol import Engine
from gpuimg.errors import InputError, ServiceError
from gpuimg.programs import start_program
from gpuimg.progress import report, stage

# What Docker and Podman print once they have an image's manifest.
_SENDING_HAS_BEGUN = re.compile(r": Pulling from |^Getting image source signatures|^Copying ")


@contextlib.contextmanager
def saved_image(engine: Engine, image_id: str) -> Iterator[tarfile.TarFile]:
    """The image in the format of `docker save`, to be read once, in order."""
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
    """Runs the engine's `pull` or `push` and shows its progress. The last argument is the image in the registry."""
    command = [engine.executable, verb, *arguments]
    streams = {"stdin": stdin or subprocess.DEVNULL, "stderr": subprocess.STDOUT}
    with transfer_stage(verb, arguments[-1]), _child(command, **streams, text=True) as process:
        last_line = ""
        for last_line in process.stdout or ():
            say_detail(last_line)
            report(last_line.strip())
        if process.wait():
            raise ServiceError(
                f"{engine.name} could not {verb} {arguments[-1]}: {last_line.strip()}"
            )


def await_first_layer(
    engine: Engine, arguments: Sequence[str], seconds: float, *, stdin: IO[str] | None = None
) -> None:
    """Runs the engine's `pull` until the registry begins to send the image, which is the last argument.

    The engine may have proxies, mirrors and logins that gpuimg lacks, so only its own pull can tell.
    """
    streams = {"stdin": stdin or subprocess.DEVNULL, "stderr": subprocess.STDOUT}
    with _child([engine.executable, "pull", *arguments], **streams, text=True) as process:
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


def transfer_stage(verb: str, reference: str) -> contextlib.AbstractContextManager[None]:
    return stage(f"{verb.capitalize()}ing {reference.partition('@')[0]}")


@contextlib.contextmanager
def podman_access(reference: str) -> Iterator[tuple[list[str], IO[str]]]:
    """The options and stdin with which Podman copies on Docker's terms: its logins, and plain HTTP to this machine."""
    host = host_of(reference)
    options = ["--tls-verify=false"] if is_loopback(host) else []
    # A file with no name, so that the login is in no command line and nothing can leave it on the disk.
    with tempfile.TemporaryFile("w+") as logins:
        if entry := _login_entry(host):
            json.dump({"auths": {host: entry}}, logins)
            logins.seek(0)
            options.append("--authfile=/dev/stdin")
        yield options, logins


def _login_entry(host: str) -> dict[str, str] | None:
    """Podman reads Docker's configuration by itself, but not its `credsStore`."""
    try:
        login = find_login(host)
    except InputError:
        return None  # a broken helper need not keep Podman from a public image
    return {"auth": login.encoded, "identitytoken": login.identity_token} if login else None


@contextlib.contextmanager
def _child(command: Sequence[str], **options: Any) -> Iterator["subprocess.Popen[Any]"]:
    """A signal to gpuimg alone must also end the transfer."""
    with start_program(command, stdout=subprocess.PIPE, **options) as process:
        try:
            yield process
        finally:
            process.terminate()
