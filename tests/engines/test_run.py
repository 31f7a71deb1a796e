"""`gpuimg run` in a project, whose image here is the small one."""

import fcntl
import json
import os
import shutil
import signal
import socket
import struct
import subprocess
import sys
import termios
from contextlib import contextmanager, suppress
from dataclasses import replace

import pytest
import requests

from docker_daemons import PrivateDocker
from gpuimg.engine.transcript import HEAD_BYTES, TAIL_BYTES
from gpuimg.project.config import find_project
from support import SMALL_MATRIX, STAND_INS, free_port, output_of, read_until, wait_for

pytestmark = pytest.mark.engine

TARGET = "tf1.1-turing-scratch"
RUN = ("run", "--matrix", SMALL_MATRIX)
PROMPT = b"gpuimg:/workspace"
SETUP = """
import socket, setuptools
routes = open("/proc/net/route").read().partition("\\n")[2]
open("setups", "a").write(socket.gethostname() + " " + routes + "\\n")
setuptools.setup(
    name="mine", version="3", package_dir={"": "src"}, py_modules=["mine"],
    entry_points={"console_scripts": ["mine=mine:main"]},
)
"""
NO_KERNEL = (
    "F tensorflow/core/util/gpu.cc:1] "
    "Internal: no kernel image is available for execution on the device"
)


@pytest.fixture
def project(bench, small_image, tmp_path, monkeypatch):
    """Writes gpuimg.yaml in the current folder, and gives the project its image."""
    folder = tmp_path / "mon prôjet"
    folder.mkdir()
    monkeypatch.chdir(folder)

    def write(settings=""):
        (folder / "gpuimg.yaml").write_text(f"version: 1\ntarget: {TARGET}\n{settings}")
        return folder

    tag = f"{find_project(write()).image_name}:{TARGET}"
    bench.ask("tag", f"gpuimg:{TARGET}", tag)
    yield write
    bench.ask("rmi", tag)


@contextmanager
def running(gpuimg, *arguments):
    process = gpuimg.start(*RUN, *arguments)
    try:
        yield process
    finally:
        process.terminate()
        process.communicate()


def with_servers(folder):
    """Options under which the image has stand-ins for the servers."""
    for name in ("jupyter-lab", "tensorboard"):
        shutil.copy(STAND_INS / "server.py", folder / name)
    return ["--env=PATH=/workspace:/opt/conda/bin:/usr/bin"]


def test_settings_come_from_the_file_and_flags_overrule_them(bench, project, tmp_path):
    folder = project(
        "run:\n  mounts: ['../sets:data/mnist:ro']\n  env: [A=file, B=file, TOKEN, ABSENT]\n"
    )
    (tmp_path / "sets").mkdir()
    (tmp_path / "sets/digits").write_text("123")
    (tmp_path / "one file").write_text("4")
    (folder / "sub").mkdir()
    gpuimg = bench.gpuimg.with_environment(TOKEN="secret", OTHER="secret")
    assert "--trust" in gpuimg(*RUN, "--", "true", exits=2).stderr
    script = """
        pwd; cat ../data/mnist/digits /one; echo " $A $B $TOKEN ${OTHER-}${ABSENT-}"
        ! touch ../data/mnist/new && touch ~/.netrc
    """
    flags = ["--trust", "-e", "B=$(flag), 'x'", "-v", "../../one file:/one"]
    result = gpuimg(*RUN, *flags, "--", "sh", "-c", script, cwd=folder / "sub")
    assert result.stdout == "/workspace/sub\n1234 file $(flag), 'x' secret \n"
    assert "not passed on: ABSENT" in result.stderr
    assert (
        gpuimg(*RUN, TARGET, "--", "sh", "-c", "test ! -e ~/.netrc && echo ${A-unset}").stdout
        == "unset\n"
    )


def test_a_linked_dataset_is_named_and_can_be_mounted(bench, project, tmp_path):
    (tmp_path / "digits").write_text("123")
    (project() / "data").symlink_to(tmp_path / "digits")
    assert (
        "To bring it in: --mount data --trust" in bench.gpuimg(*RUN, "cat", "data", exits=1).stderr
    )
    assert (
        f"mount {tmp_path}/digits"
        in bench.gpuimg(*RUN, "--mount", "data", "cat", "data", exits=2).stderr
    )
    assert bench.gpuimg(*RUN, "--trust", "--mount", "data", "cat", "data").stdout == "123"


def test_the_project_is_installed_once_in_the_container_and_stays_editable(bench, project):
    folder = project("install: true\n")
    (folder / "src").mkdir()
    (folder / "setup.py").write_text(SETUP)
    (folder / "src/mine.py").write_text("def main(): print('first')")
    assert bench.gpuimg(*RUN, "--", "mine").stdout == "first\n"
    setups = (folder / "setups").read_text()
    assert all(len(line.split()) == 1 for line in setups.splitlines()), "the setup had a route"
    assert socket.gethostname() not in setups.split()

    (folder / "src/mine.py").write_text("def main(): print('the second')")
    assert bench.gpuimg(*RUN, "--", "sh", "-c", "cd / && mine").stdout == "the second\n"
    assert (folder / "setups").read_text() == setups

    (folder / "setup.py").write_text("raise SystemExit('needs cython')")
    failure = bench.gpuimg(*RUN, "--", "mine", exits=2).stderr
    assert "needs cython" in failure
    assert "--no-install" in failure
    bench.gpuimg(*RUN, "--no-install", "--", "mine", exits=127)


def test_on_the_hosts_network_servers_listen_on_loopback_and_a_free_port(
    bench, project, closed_port
):
    options = [
        *with_servers(project()),
        "--jupyter",
        "--tensorboard",
        "my logs",
        f"--port={closed_port}:8888",
        f"--port={free_port()}:6006",  # the same test may be running on the other engine
    ]
    with (
        socket.create_server(("127.0.0.1", closed_port)),
        running(bench.gpuimg, *options) as process,
    ):
        jupyter, tensorboard = (
            read_until(process.stderr, name).split()[-1] for name in ("Jupyter", "TensorBoard")
        )
        assert str(closed_port) not in jupyter
        allowed = ["127.0.0.1", "0.0.0.0"] if has_bridge(bench) else ["127.0.0.1"]
        # The second server's output stays off the first's stdout.
        for stream in (process.stdout, process.stderr):
            assert read_until(stream, "listening on").split()[2] in allowed
        assert "jupyter-lab --no-browser" in requests.get(jupyter).text
        assert "--logdir=my logs" in requests.get(tensorboard).text
    assert bench.ask("ps", "--all", "--quiet", "--filter=name=gpuimg-") == ""


def has_bridge(bench):
    return (
        bench.engine.name == "Docker"
        and "bridge" in bench.ask("network", "ls", "--format={{.Name}}").split()
    )


def test_on_a_bridge_ports_are_published_on_loopback(
    docker, tmp_path_factory, tmp_path, monkeypatch
):
    PrivateDocker.skip_unless_possible(bridge=True)
    monkeypatch.chdir(tmp_path)
    with PrivateDocker(tmp_path_factory.mktemp("bridge"), bridge=True) as daemon:
        daemon.copy_image(docker, docker.build_small(TARGET))
        its_network = ("nsenter", f"--net=/proc/{daemon.process.pid}/ns/net")
        gpuimg = replace(
            docker.gpuimg.with_environment(DOCKER_HOST=daemon.host), launcher=its_network
        )
        options = [TARGET, *with_servers(tmp_path), "--tensorboard=logs", "--port=7000:5000"]
        with running(gpuimg, *options, "--", "jupyter-lab", "--port=5000") as process:
            read_until(process.stdout, "listening on")
            read_until(process.stderr, "listening on")
            published = daemon.ask("ps", "--format={{.Ports}}").strip().split(", ")
            assert sorted(published) == ["127.0.0.1:6006->6006/tcp", "127.0.0.1:7000->5000/tcp"]
            fetch = (
                "import sys; from urllib.request import urlopen; "
                "print(urlopen(f'http://127.0.0.1:{sys.argv[1]}').read())"
            )
            assert "tensorboard" in output_of(*its_network, sys.executable, "-c", fetch, 6006)
            assert "--port=5000" in output_of(*its_network, sys.executable, "-c", fetch, 7000)


def test_a_server_that_the_image_lacks_is_named(bench, project):
    assert "Add jupyterlab to `packages`" in bench.gpuimg(*RUN, "--jupyter", exits=2).stderr


class Terminal:
    """A shell from `gpuimg run`, in a terminal's window."""

    def __init__(self, gpuimg):
        self.keyboard, self.device = os.openpty()
        os.set_blocking(self.keyboard, False)
        self.settings = termios.tcgetattr(self.device)
        self._screen = bytearray()
        streams = dict.fromkeys(["stdin", "stdout", "stderr"], self.device)
        self.process = gpuimg.start(
            *RUN, start_new_session=True, preexec_fn=self._take_control, **streams
        )

    @staticmethod
    def _take_control():
        for number in (signal.SIGINT, signal.SIGHUP):
            signal.signal(number, signal.SIG_DFL)
        fcntl.ioctl(0, termios.TIOCSCTTY, 0)

    def type(self, keys, until):
        def has_shown():
            with suppress(BlockingIOError):
                self._screen.extend(os.read(self.keyboard, 65536))
            return until in self._screen

        self._screen.clear()
        os.write(self.keyboard, keys)
        wait_for(has_shown)


@pytest.fixture
def terminal(bench, project):
    terminal = Terminal(bench.gpuimg)
    try:
        terminal.type(b"", until=PROMPT)
        yield terminal
    finally:
        terminal.process.send_signal(signal.SIGHUP)
        terminal.process.wait()
        os.close(terminal.device)


def test_the_shell_follows_the_windows_size_and_ctrl_c_ends_only_its_program(terminal):
    program = (
        b"import os, time; [print(*os.get_terminal_size(), time.sleep(0.1)) for _ in range(9999)]"
    )
    terminal.type(b"python -c '%s'\r" % program, until=b" None")
    fcntl.ioctl(terminal.keyboard, termios.TIOCSWINSZ, struct.pack("4H", 33, 111, 0, 0))
    terminal.type(b"", until=b"111 33")
    terminal.type(b"\x03", until=PROMPT)
    terminal.type(b"exit 30\r", until=b"exit")
    assert terminal.process.wait(120) == 30
    assert termios.tcgetattr(terminal.device) == terminal.settings
    os.close(terminal.keyboard)


def test_closing_the_terminal_ends_the_container(bench, terminal):
    os.close(terminal.keyboard)
    terminal.process.wait(120)
    assert bench.ask("ps", "--quiet", "--filter=name=gpuimg-") == ""


def test_a_failure_is_diagnosed_after_its_own_output(bench, project):
    filler = HEAD_BYTES + 3 * TAIL_BYTES
    script = (
        f"import sys; print('x' * {filler}); "
        "sys.stderr.write(sys.argv[1] + '\\n'); sys.exit(int(sys.argv[2]))"
    )
    result = bench.gpuimg(*RUN, "--", "python", "-c", script, NO_KERNEL, 9, exits=9)
    assert result.stdout == "x" * filler + "\n"
    assert "error [" in result.stderr.partition(f"{NO_KERNEL}\n\nThe command exited with 9.")[2]
    assert bench.gpuimg(*RUN, "--", "sh", "-c", 'echo "$0" >&2', NO_KERNEL).stderr.endswith(
        f"{NO_KERNEL}\n"
    )
    assert bench.gpuimg(*RUN, "--", "python", "-c", "1 / 0", exits=1).stderr.endswith(
        "division by zero\n"
    )


def test_a_silent_crash_is_diagnosed_from_its_signal(bench, project):
    assert (
        "AVX" in bench.gpuimg(*RUN, "--", "sh", "-c", "ulimit -c 0; kill -ILL $$", exits=132).stderr
    )


def test_a_reader_that_leaves_ends_the_container(bench, project):
    process = bench.gpuimg.start(*RUN, "--", "yes")
    assert process.stdout.readline() == "y\n"
    process.stdout.close()
    assert process.wait(120) != 0
    assert "Traceback" not in process.stderr.read()
    assert bench.ask("ps", "--quiet", "--filter=name=gpuimg-") == ""


def test_the_dev_container_file_starts_the_same_container(bench, project):
    folder = project(
        "run:\n  mounts: ['gpuimg.yaml:/settings:ro']\n  env: [A=1]\n  ports: [6006]\n"
    )
    for _ in range(2):
        bench.gpuimg.with_environment(TOKEN="secret")(*RUN, "--devcontainer", "--env=TOKEN")
    path = folder / ".devcontainer/devcontainer.json"
    file = json.loads(path.read_text())
    assert (file["containerEnv"]["TOKEN"], file["forwardPorts"]) == ("${localEnv:TOKEN}", [6006])
    options = [f"--mount={mount}" for mount in (file["workspaceMount"], *file["mounts"])]
    options += [f"--env={name}={value}" for name, value in file["containerEnv"].items()]
    script = "test /settings -ef /workspace/gpuimg.yaml; echo $A $HOME"
    assert bench.shell(file["image"], script, *options, *file["runArgs"]) == "1 /home/gpuimg\n"

    assert (
        "variable of this machine"
        in bench.gpuimg(*RUN, "--devcontainer", "-eA=${localEnv:KEY}", exits=2).stderr
    )
    path.write_text(edited := path.read_text().replace("6006", "6007"))
    assert "was edited" in bench.gpuimg(*RUN, "--devcontainer", exits=2).stderr
    assert path.read_text() == edited


def test_a_detached_container_has_its_projects_name_and_the_options_given(bench, project):
    folder = project()
    (folder / "settings.env").write_bytes(
        b"# saved on Windows\r\nRATE=0.1 $HOME\r\nUSER=file\r\nMODE=file\r\n"
    )
    ranked = "--env-file=settings.env", "--env=MODE=flag", "--", "sh", "-c", "echo $USER $MODE"
    assert bench.gpuimg(*RUN, *ranked).stdout == "file flag\n"
    options = (
        "--env-file=settings.env",
        "--shm-size=96m",
        "--network=none",
        "--engine-arg=--hostname=lab",
    )
    script = 'echo "$RATE|$HOSTNAME|$(df --output=size /dev/shm | tail -1)|$(ls /sys/class/net)"'
    name = bench.gpuimg(*RUN, "--detach", *options, "--", "sh", "-c", script).stdout.strip()
    try:
        assert name.startswith("gpuimg-mon-pr-jet-")
        bench.ask("wait", name)
        assert bench.ask("logs", name) == "0.1 $HOME|lab|    98304|lo\n"
        assert (
            bench.ask(
                "ps", "--all", "--format={{.Names}}", f"--filter=label=gpuimg.folder={folder}"
            )
            == f"{name}\n"
        )
        # The refusal of a name that is taken must not cost the other container its life.
        bench.gpuimg(*RUN, "--name", name, "--", "true", exits=125)
        assert bench.ask("logs", name).startswith("0.1")
    finally:
        bench.ask("rm", "--force", name)


def test_a_dry_run_prints_the_command_that_would_run(bench, project):
    folder = project()
    line = bench.gpuimg(
        *RUN, "--dry-run", "--name=mine", "--", "sh", "-c", "echo 'a  b' > made"
    ).stdout
    assert line.count("\n") == 1
    assert "--name=mine" in line
    assert not (folder / "made").exists()
    output_of("sh", "-c", line, stdin=subprocess.DEVNULL)
    assert (folder / "made").read_text() == "a  b\n"
