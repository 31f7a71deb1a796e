"""The commands that need no engine work on Windows and macOS, and the rest name the way on.

On those systems, `pytest --noconftest tests/test_other_hosts.py` tests the installed gpuimg. On
Linux, both are imitated.
"""

import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

from repositories import write_files

STAND_IN = Path(__file__).parent / "stand_ins" / "other_host.py"
REAL_HOST = {"win32": "windows", "darwin": "macos"}.get(sys.platform)
LOG = (
    "Ошибка: Could not load dynamic library 'cudnn64_8.dll'; dlerror: cudnn64_8.dll not found\r\n"
    "Skipping registering GPU devices...\r\n"
)


@pytest.fixture(params=[REAL_HOST] if REAL_HOST else ["windows", "macos"])
def host(request):
    return request.param


@pytest.fixture
def run(host, tmp_path):
    """Runs gpuimg in an empty folder, with no engine, and with pipes in Windows' usual encoding."""
    start = ["-m", "gpuimg"] if REAL_HOST else ["-Xwarn_default_encoding", STAND_IN, host]
    environment = os.environ | {
        "DOCKER_HOST": f"unix://{tmp_path}/no-docker",
        "GPUIMG_CACHE": str(tmp_path / "cache"),
        "PYTHONIOENCODING": "cp1252",
    }
    if not REAL_HOST:
        environment["PATH"] = str(tmp_path / "no-programs")

    def run(*arguments, exits=0, stdin=b""):
        result = subprocess.run(
            [sys.executable, *start, *arguments],
            input=stdin,
            capture_output=True,
            cwd=tmp_path,
            env=environment,
        )
        assert result.returncode == exits, result.stdout + result.stderr
        return result

    return run


def test_the_version_the_help_and_completion(run):
    assert run("--version").stdout.startswith(b"gpuimg, version ")
    assert b"Name the cause of a failure" in run("--help").stdout  # it imports every command
    assert run("completion", "zsh").stdout.startswith(b"#compdef gpuimg")


def test_list_takes_a_pattern_that_also_fits_a_file(run, tmp_path):
    (tmp_path / "tf1.15-training.log").touch()
    targets = json.loads(run("list", "tf1.15-t*", "--driver=any", "--json").stdout)["targets"]
    assert [target["target"] for target in targets] == ["tf1.15-turing"]


class RegistryThatWantsAToken(BaseHTTPRequestHandler):
    """Answers as the distribution project's "Token Authentication Specification" says."""

    def do_GET(self):
        is_for_token = self.path.startswith("/token")
        body = json.dumps({"token": "anyone"} if is_for_token else {"tags": []}).encode()
        self.send_response(200 if is_for_token or "Authorization" in self.headers else 401)
        self.send_header("WWW-Authenticate", f'Bearer realm="http://{self.headers["Host"]}/token"')
        self.end_headers()
        self.wfile.write(body)


def test_list_reads_a_registry_that_makes_it_look_for_a_login(run):
    with HTTPServer(("127.0.0.1", 0), RegistryThatWantsAToken) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        name = f"127.0.0.1:{server.server_port}/images"
        answer = json.loads(run("list", "--registry", name, "--json").stdout)
        server.shutdown()
    assert (answer["registry"], answer["targets"]) == (name, [])


def test_diagnose_reads_what_powershell_saves_and_what_a_pipe_brings(run, tmp_path):
    (tmp_path / "журнал.log").write_bytes(LOG.encode("utf-16"))
    answer = json.loads(run("diagnose", "журнал.log", "--json", exits=1).stdout)
    assert answer["findings"][0]["id"] == "missing-cuda-library"
    printed = run("diagnose", "-", stdin=LOG.encode(), exits=1).stdout
    assert b"missing-cuda-library" in printed
    assert "Ошибка".encode("cp1252", "backslashreplace") in printed


def test_init_writes_a_file_for_linux_which_resolve_reads(run, tmp_path):
    files = {
        "requirements/gpu.txt": b"tensorflow-gpu==1.14.0\r\n-r .\\common.txt\r\n",
        "requirements/common.txt": "# für Ёлка\r\nnumpy==1.16.4\r\n".encode("utf-16"),
        "src/модель.py": b"import tensorflow as tf\r\ntf.Session()\r\n",
    }
    write_files(tmp_path, files)
    assert b"Wrote gpuimg.yaml" in run("init", "--gpu=turing", "--driver=any").stdout
    written = (tmp_path / "gpuimg.yaml").read_bytes()
    assert b"- requirements/gpu.txt" in written
    assert b"\\" not in written
    assert b"\r" not in written

    answer = json.loads(run("init", "--gpu=turing", "--driver=any", "--force", "--json").stdout)
    assert answer["config"].encode() == written
    assert "src/модель.py" in json.dumps(answer["detected"]["evidence"], ensure_ascii=False)
    assert run("resolve", "--driver=any").stdout.startswith(b"tf1.14-turing: TensorFlow 1.14")


def test_build_names_the_way_on(run, host):
    result = run("build", "tf1.15-turing", "--driver=any", "--json", exits=4)
    [line] = result.stderr.decode().splitlines()
    assert {"windows": "WSL2", "macos": "DOCKER_HOST"}[host] in line
    assert line == f"Error: {json.loads(result.stdout)['error']}"


@pytest.mark.skipif(REAL_HOST == "macos", reason="only Windows refuses whole commands")
@pytest.mark.parametrize("host", ["windows"])
def test_on_windows_a_subcommand_is_refused_but_keeps_its_help(run):
    assert b"`gpuimg cache prune` needs Linux" in run("cache", "prune", exits=4).stderr
    assert b"--dry-run" in run("cache", "prune", "--help").stdout


@pytest.mark.skipif(REAL_HOST != "windows", reason="only Windows looks in the current folder")
def test_init_starts_no_git_that_lies_in_the_repository(run, tmp_path):
    # Given git's arguments, reg.exe ends with 1. git itself ends with 128 outside a checkout.
    program = Path(os.environ["SYSTEMROOT"], "System32", "reg.exe").read_bytes()
    write_files(
        tmp_path, {"train.py": "import tensorflow as tf\ntf.Session()\n", "git.exe": program}
    )
    said = run("init", "--gpu=turing", "--driver=any", "--verbose").stderr
    assert b"$ git" in said
    assert b"exit code 1." not in said
