"""Helpers that fixtures and tests share."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
import uuid
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

import pytest
from click.testing import CliRunner

from gpuimg import console
from gpuimg.cache import folders
from gpuimg.cli.main import gpuimg as command_line
from gpuimg.host import detect_host

ROOT = Path(__file__).parent.parent
STAND_INS = ROOT / "tests" / "stand_ins"
SMALL_MATRIX = STAND_INS / "small-matrix.yaml"


@dataclass(frozen=True)
class Gpuimg:
    """The real command. It runs in this process, which is much quicker, unless it needs one of its own."""

    environment: dict = field(default_factory=dict)
    launcher: tuple = ()  # a command that runs it, as another user or in another network
    own_process: bool = False

    def with_environment(self, **variables):
        environment = self.environment | {name: str(value) for name, value in variables.items()}
        read_at_start = any(name.startswith(("PYTHON", "LD_")) for name in variables)
        return replace(self, environment=environment, own_process=self.own_process or read_at_start)

    def with_cards(self, *capabilities, driver="570.86.10"):
        return self.with_environment(
            STAND_IN_CARDS=" ".join(map(str, capabilities)), STAND_IN_DRIVER=driver
        )

    def start(self, *arguments, **options):
        command = list(map(str, [*self.launcher, sys.executable, "-m", "gpuimg", *arguments]))
        streams = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return subprocess.Popen(
            command, env=os.environ | self.environment, text=True, **streams | options
        )

    def __call__(self, *arguments, exits=0, stdin="", cwd=None, bug=False):
        """With `exits=None`, any exit code will do."""
        if self.own_process or self.launcher or "-" in arguments:  # which reads the real stdin
            process = self.start(*arguments, cwd=cwd)
            stdout, stderr = process.communicate(stdin)
            code = process.returncode
        else:
            with pytest.MonkeyPatch.context() as patch, _as_a_new_process(patch):
                patch.chdir(cwd or Path.cwd())
                words, settings = (
                    list(map(str, arguments)),
                    {"env": self.environment, "prog_name": "gpuimg"},
                )
                result = CliRunner().invoke(command_line, words, catch_exceptions=False, **settings)
            code, stdout, stderr = result.exit_code, result.stdout, result.stderr
        assert exits in (code, None), stdout + stderr
        # A bug has the exit code of a failed check.
        assert ("met a bug of its own" in stdout + stderr) == bug, stdout + stderr
        return subprocess.CompletedProcess(arguments, code, stdout, stderr)

    def json(self, command, *arguments, exits=0):
        answer = json.loads(self(command, "--json", *arguments, exits=exits).stdout)
        assert answer["schema"] == 1
        return answer


@contextmanager
def _as_a_new_process(patch):
    """Forgets what gpuimg keeps for the life of a process."""
    patch.setattr(console, "verbose", False)
    detect_host.cache_clear()
    try:
        yield
    finally:
        detect_host.cache_clear()
        folders._shared_claim.cache_clear()


def output_of(*command, **options):
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def read_until(stream, text):
    """The line that holds the text."""
    lines = []
    for line in stream:
        if text in line:
            return line
        lines.append(line)
    raise AssertionError(f"{text!r} never came after:\n{''.join(lines)}")


def as_foreground_job():
    """Options for `start`: a process group for Ctrl-C to go to, and SIGINT not ignored as a background job's is."""
    return {
        "start_new_session": True,
        "preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    }


def copy_of_cache(cache, folder):
    """A cache with the same packages and locks, in which nothing was built."""
    shutil.copytree(
        cache / "packages", folder / "packages", copy_function=os.link, ignore=lambda *_: [".lock"]
    )
    shutil.copytree(cache / "locks", folder / "locks", ignore=lambda *_: ["built"])
    return folder


def temporary_files(cache):
    return [*cache.glob("tmp/*"), *cache.glob("containers/*")]


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (answer := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return answer


def compile_library(source, destination):
    output_of(
        "gcc",
        "-shared",
        "-fPIC",
        f"-Wl,-soname,{destination.name}",
        "-o",
        destination,
        STAND_INS / source,
    )


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@dataclass(frozen=True)
class Workbench:
    """An engine, and a gpuimg that uses it."""

    engine: object
    gpuimg: Gpuimg

    def ask(self, *arguments):
        return output_of(self.engine.executable, *arguments)

    def shell(self, image, script, *options):
        return self.ask(
            "run", "--rm", "--network=none", "--entrypoint=", *options, image, "bash", "-ec", script
        )

    def build_small(self, target, *options):
        """With no TensorFlow in it the image fails its test, so it is tagged here."""
        [image] = self.gpuimg.json("build", target, "--matrix", SMALL_MATRIX, *options, exits=1)[
            "images"
        ]
        assert [finding["id"] for finding in image["findings"]] == ["tensorflow-missing"], image
        self.engine.tag(image["id"], f"gpuimg:{target}")
        return f"gpuimg:{target}"


class PrivateDocker:
    """A daemon that a test may fill or kill. With `bridge` it gets one, in a network of its own."""

    def __init__(self, folder, *options, bridge=False, environment=None):
        self.folder, self.host, self._environment = folder, f"unix://{folder}/sock", environment
        (folder / "daemon.json").write_text("{}")
        own_network = ["unshare", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
        self._command = [*own_network, "dockerd"] if bridge else ["dockerd", "--bridge=none"]
        self._command += [
            f"--host={self.host}",
            f"--data-root={folder}/data",
            f"--exec-root={folder}/exec",
        ]
        self._command += [f"--pidfile={folder}/pid", f"--config-file={folder}/daemon.json"]
        # Not the folder's name, whose random underscores may make it no valid namespace.
        self._command += [f"--containerd-namespace=gpuimg-test-{uuid.uuid4().hex}", *options]
        self._command += [
            "--iptables=false",
            "--ip6tables=false",
            "--ip-forward=false",
            "--ip-masq=false",
        ]

    @staticmethod
    def is_possible():
        return os.getuid() == 0 and shutil.which("dockerd") is not None

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.process.terminate()
        self.process.wait()
        subprocess.run(["umount", self.folder / "exec/netns/default"], capture_output=True)

    def start(self):
        with (self.folder / "log").open("a") as log:
            self.process = subprocess.Popen(
                self._command, env=self._environment, stdout=log, stderr=log
            )
        while subprocess.run(
            ["docker", "--host", self.host, "info"], capture_output=True
        ).returncode:
            assert self.process.poll() is None, (self.folder / "log").read_text()
            time.sleep(0.2)
        return self

    def ask(self, *arguments):
        return output_of("docker", "--host", self.host, *arguments)

    def copy_image(self, source, tag):
        source.ask("save", "--output", self.folder / "image.tar", tag)
        self.ask("load", "--input", self.folder / "image.tar")
        (self.folder / "image.tar").unlink()
