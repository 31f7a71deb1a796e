"""Helpers that fixtures and tests share."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

import pytest
from click.testing import CliRunner

from gpuimg import console
from gpuimg.cache import folders
from gpuimg.cli.main import gpuimg as command_line
from gpuimg.host import detect_host
from gpuimg.locking.fetch import cached_path

ROOT = Path(__file__).parent.parent
STAND_INS = ROOT / "tests" / "stand_ins"
SMALL_MATRIX = STAND_INS / "small-matrix.yaml"


@dataclass(frozen=True)
class Gpuimg:
    """Runs the real command: in this process, which is much quicker, unless it needs its own."""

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
        """Start it in a process of its own, and return that."""
        command = list(map(str, [*self.launcher, sys.executable, "-m", "gpuimg", *arguments]))
        streams = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return subprocess.Popen(
            command, env=os.environ | self.environment, text=True, **streams | options
        )

    def __call__(self, *arguments, exits=0, stdin="", cwd=None, bug=False):
        """Run it and check its exit code. With `exits=None`, any code will do."""
        reads_stdin = "-" in arguments
        if self.own_process or self.launcher or reads_stdin:
            process = self.start(*arguments, cwd=cwd)
            stdout, stderr = process.communicate(stdin)
            code = process.returncode
        else:
            with pytest.MonkeyPatch.context() as patch, _as_a_new_process(patch):
                patch.chdir(cwd or Path.cwd())
                result = CliRunner().invoke(
                    command_line,
                    list(map(str, arguments)),
                    catch_exceptions=False,
                    env=self.environment,
                    prog_name="gpuimg",
                )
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
    """Forget what gpuimg keeps for the life of a process."""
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
    """Read up to the line that holds the text, and return that line."""
    lines = []
    for line in stream:
        if text in line:
            return line
        lines.append(line)
    raise AssertionError(f"{text!r} never came after:\n{''.join(lines)}")


def as_foreground_job():
    """Return the options of `start` under which a test can press Ctrl-C.

    It needs a process group to go to, and SIGINT must not be ignored, as a background job's is.
    """
    return {
        "start_new_session": True,
        "preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    }


def copy_of_cache(cache, folder):
    """Return a cache with the same packages and locks, in which nothing was built."""
    shutil.copytree(
        cache / "packages", folder / "packages", copy_function=os.link, ignore=lambda *_: [".lock"]
    )
    shutil.copytree(cache / "locks", folder / "locks", ignore=lambda *_: ["built"])
    return folder


def copy_packages(packages, other_cache):
    """Put these downloads in another cache as new files, which share no time or mode with ours."""
    for package in set(packages):
        copy = other_cache / "packages" / package.sha256 / package.file
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(cached_path(package), copy)


def temporary_files(cache):
    return [*cache.glob("tmp/*"), *cache.glob("containers/*")]


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (answer := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return answer


def compile_stand_in(source, library):
    soname = f"-Wl,-soname,{library.name}"
    output_of("gcc", "-shared", "-fPIC", soname, "-o", library, STAND_INS / source)


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@dataclass(frozen=True)
class Workbench:
    """An engine, and a gpuimg that uses it."""

    engine: object
    gpuimg: Gpuimg
    is_private: bool = True  # it holds no image and no build cache of the developer's

    def ask(self, *arguments):
        """Run a command of the engine's own, and return its output."""
        return output_of(self.engine.executable, *arguments)

    def shell(self, image, script, *options):
        """Run a script in an image with no network and no entrypoint, and return its output."""
        isolated = ["run", "--rm", "--network=none", "--entrypoint="]
        return self.ask(*isolated, *options, image, "bash", "-ec", script)

    def build_small(self, target, *options):
        """Build a target of the small matrix, and return its tag.

        With no TensorFlow in it the image fails its test, so it is tagged here.
        """
        answer = self.gpuimg.json("build", target, "--matrix", SMALL_MATRIX, *options, exits=1)
        [image] = answer["images"]
        assert [finding["id"] for finding in image["findings"]] == ["tensorflow-missing"], image
        self.engine.tag(image["id"], f"gpuimg:{target}")
        return f"gpuimg:{target}"

    def remove_if_present(self, *tags):
        subprocess.run([self.engine.executable, "rmi", *tags], capture_output=True)

    def skip_unless_private(self):
        if not self.is_private:
            pytest.skip("needs --private-docker, since it could remove what you have built")


def empty_embedded_podman(cache):
    """Remove all its images. `system reset` would take the machine's Podman networks too."""
    output_of(cache / "engine/podman", "rmi", "--all", "--force")
