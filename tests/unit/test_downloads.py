"""Checks that downloads resume, are verified, and fail clearly, against a server with faults."""

import datetime
import hashlib
import io
import os
import random
import shutil
import signal
import subprocess
import tarfile
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from msgspec.structs import replace

from gpuimg.errors import InputError, ServiceError
from gpuimg.image.basics import basic_packages
from gpuimg.locking.conda import CondaSolver
from gpuimg.locking.fetch import cached_path, fetch, fetching_ahead, unpacked
from gpuimg.locking.indexes import Indexes
from gpuimg.locking.lock import Package, format_lock, read_lock
from gpuimg.locking.settings import Settings
from support import (
    ROOT,
    as_foreground_job,
    copy_packages,
    output_of,
    read_until,
    temporary_files,
    wait_for,
)

CONTENT = random.Random(0).randbytes(1_000_000)
SHA256 = hashlib.sha256(CONTENT).hexdigest()
CONDA = Package(
    name="a",
    version="1",
    index="conda-forge/noarch",
    file="a-1-0.conda",
    size=len(CONTENT),
    sha256=SHA256,
)
WHEEL = replace(CONDA, index="pypi", file="a-1-py3-none-any.whl")


class FaultyIndex(BaseHTTPRequestHandler):
    """Serves the server's content, with the next of its faults."""

    def do_GET(self):
        if self.path == "/simple/garbled/":
            return self.answer(200, b'{"files": [', kind="application/vnd.pypi.simple.v1+json")
        if self.path == "/simple/a/":
            return self.answer(200, f'<a href="/files/{WHEEL.file}">{WHEEL.file}</a>'.encode())
        self.server.requests.append((self.path, self.headers["Range"]))
        fault = self.server.faults.pop(0) if self.server.faults else None
        if isinstance(fault, int):
            return self.answer(fault, b"")
        if fault == "silence":
            return self.server.ended.wait()
        return self.send_content(fault)

    def send_content(self, fault):
        start = 0
        if self.headers["Range"] and fault != "no ranges":
            start = int(self.headers["Range"].removeprefix("bytes=").removesuffix("-"))
        content = self.server.content
        damaged = {"wrong": content[::-1], "short": content[:99], "long": content * 2}
        body = damaged.get(fault, content)[start:]
        bytes_sent = {"cut": 1 << 18, "stall": 1 << 18, "hang": 0}.get(fault)
        self.answer(206 if start else 200, body, cut=bytes_sent)
        if fault in ("stall", "hang"):
            self.server.ended.wait()

    def answer(self, status, body, cut=None, kind="text/html"):
        self.send_response(status)
        self.send_header("Content-Type", kind)
        if status == 429:
            self.send_header("Retry-After", "86400")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body[:cut])

    def log_message(self, *_):
        pass


@pytest.fixture(autouse=True)
def clean_environment(monkeypatch, tmp_path):
    for name in (
        "GPUIMG_PYPI",
        "GPUIMG_CONDA_FORGE",
        "PIP_INDEX_URL",
        "UV_INDEX_URL",
        "UV_DEFAULT_INDEX",
        "CONDARC",
    ):
        monkeypatch.delenv(name, raising=False)
    for name in ("GPUIMG_CACHE", "HOME", "XDG_CONFIG_HOME"):
        monkeypatch.setenv(name, str(tmp_path))


@pytest.fixture
def server():
    with ThreadingHTTPServer(("127.0.0.1", 0), FaultyIndex) as server:
        server.faults = []
        server.requests = []
        server.content = CONTENT
        server.ended = threading.Event()
        server.address = f"127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.ended.set()
        server.shutdown()


@pytest.fixture
def pauses(monkeypatch):
    """Make retries immediate, and return the list of the seconds that each would have waited."""
    seconds = []
    monkeypatch.setattr(time, "sleep", seconds.append)
    monkeypatch.setattr("gpuimg.locking.fetch.TIMEOUT_SECONDS", 0.5)
    return seconds


@pytest.fixture
def indexes(server):
    url = f"http://me:secret@{server.address}"
    return Indexes(Settings(pypi=f"{url}/simple/", conda_forge=f"{url}/conda-forge/"))


def test_each_file_is_downloaded_once_from_its_index(server, indexes):
    for _ in range(2):
        fetch([CONDA, WHEEL, CONDA], indexes)
    assert sorted(server.requests) == [
        ("/conda-forge/noarch/a-1-0.conda", None),
        (f"/files/{WHEEL.file}", None),
    ]
    assert cached_path(CONDA).read_bytes() == cached_path(WHEEL).read_bytes() == CONTENT


def test_a_cut_download_resumes(server, indexes):
    server.faults = ["cut", "cut"]
    fetch([CONDA], indexes)
    assert [wanted for _, wanted in server.requests] == [None, "bytes=262144-", "bytes=524288-"]
    assert cached_path(CONDA).read_bytes() == CONTENT


@pytest.mark.parametrize(
    "faults",
    [
        ["cut", "no ranges"],
        ["cut", 416],
        [503, 429],
        ["wrong"],
        ["long"],
        ["short"],
        ["stall"] * 3,
        ["silence"],
    ],
    ids=str,
)
def test_a_passing_fault_is_overcome(server, indexes, pauses, faults):
    server.faults = list(faults)
    fetch([CONDA], indexes)
    assert cached_path(CONDA).read_bytes() == CONTENT


LASTING_FAULTS = {
    "wrong": "SHA-256 is not the lock's",
    "short": "fewer than the 1000000 bytes",
    "hang": "stalled",
    "silence": "stalled",
    404: "404",
    429: "429",
    503: "503",
}


@pytest.mark.parametrize(("fault", "cause"), LASTING_FAULTS.items())
def test_a_lasting_fault_is_named_without_the_login(server, indexes, pauses, fault, cause):
    server.faults = [fault] * 10
    with pytest.raises(ServiceError, match=cause) as failure:
        fetch([CONDA], indexes)
    assert "secret" not in str(failure.value)
    assert not cached_path(CONDA).exists()
    assert len(server.requests) <= 5
    assert sum(pauses) <= 120
    server.faults = []
    fetch([CONDA], indexes)
    assert cached_path(CONDA).read_bytes() == CONTENT


@pytest.mark.parametrize(("fault", "cause"), [(429, "429"), (503, "503"), ("silence", "timed out")])
def test_a_failing_project_page_is_named(server, indexes, pauses, monkeypatch, fault, cause):
    monkeypatch.setattr("gpuimg.locking.indexes.TIMEOUT_SECONDS", 0.2)
    server.faults = [fault] * 10
    with pytest.raises(ServiceError, match=f"Cannot look up b .*{cause}"):
        indexes.project_files("b")


def test_a_silent_channel_ends_the_solve(server, indexes, monkeypatch):
    monkeypatch.setattr("gpuimg.locking.conda.SOLVE_SECONDS", 0.5)
    server.faults = ["silence"] * 100
    solver = CondaSolver(indexes.settings, glibc="2.28", date=datetime.date(2024, 1, 1))
    with pytest.raises(ServiceError, match="no whole answer") as failure:
        solver.environment(["python"])
    assert "secret" not in str(failure.value)


def test_a_garbled_project_page_is_named(indexes):
    with pytest.raises(ServiceError, match="Cannot look up garbled"):
        fetch([replace(WHEEL, name="garbled")], indexes)


def test_an_altered_file_is_replaced(indexes):
    fetch([CONDA], indexes)
    cached_path(CONDA).write_bytes(CONTENT[::-1])
    fetch([CONDA], indexes)
    assert cached_path(CONDA).read_bytes() == CONTENT


def test_a_file_that_the_mirror_lacks_is_named(indexes):
    with pytest.raises(ServiceError, match=r"does not offer a-2\.tar\.gz"):
        fetch([replace(WHEEL, file="a-2.tar.gz")], indexes)


@pytest.mark.parametrize("variable", ["http_proxy", "PIP_PROXY"])
def test_the_users_proxy_carries_the_download(server, monkeypatch, closed_port, variable):
    for name in ("no_proxy", "NO_PROXY", "http_proxy", "HTTP_PROXY"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv(variable, f"http://{server.address}")
    monkeypatch.setenv("GPUIMG_CONDA_FORGE", f"http://127.0.0.1:{closed_port}/mirror")
    fetch([CONDA], Indexes())
    assert server.requests == [(f"http://127.0.0.1:{closed_port}/mirror/noarch/a-1-0.conda", None)]


def conda_package(server, members):
    """Make the index serve a package of these members: bytes for a file, and text for a link."""
    content = io.BytesIO()
    with tarfile.open(fileobj=content, mode="w:bz2") as archive:
        for name, member in members.items():
            entry = tarfile.TarInfo(name)
            if isinstance(member, str):
                entry.type = tarfile.SYMTYPE
                entry.linkname = member
                archive.addfile(entry)
            else:
                entry.size = len(member)
                archive.addfile(entry, io.BytesIO(member))
    server.content = content.getvalue()
    sha256 = hashlib.sha256(server.content).hexdigest()
    return replace(CONDA, file="a-1-0.tar.bz2", size=len(server.content), sha256=sha256)


def test_a_member_whose_name_leads_outside_is_not_written_there(server, indexes, tmp_path):
    package = conda_package(
        server, {"../../escaped": b"", f"{tmp_path}/escaped": b"", "kept": b"1"}
    )
    fetch([package], indexes)
    with unpacked(package) as folder:
        assert (folder / "kept").read_bytes() == b"1"
        assert not (tmp_path / "escaped").exists()


@pytest.mark.parametrize(
    "members", [{"bin/a": "/etc/hostname"}, {"bin": "../..", "bin/escaped": b""}], ids=str
)
def test_a_link_that_leads_outside_is_refused(server, indexes, tmp_path, members):
    package = conda_package(server, members)
    fetch([package], indexes)
    with pytest.raises(InputError, match="reaches outside its folder"), unpacked(package):
        pass
    assert temporary_files(tmp_path) == []
    assert list(tmp_path.rglob("escaped")) == []


@pytest.fixture(scope="module")
def cache_with_basics(tmp_path_factory):
    """A cache with the real package that every image takes, which the faulty server lacks."""
    folder = tmp_path_factory.mktemp("basics")
    fetch(basic_packages("ngc"), Indexes())
    copy_packages(basic_packages("ngc"), folder)
    return folder


@pytest.fixture
def render(gpuimg, server, cache_with_basics, tmp_path):
    """Return gpuimg, and arguments that make it download and unpack a package with no engine."""
    shutil.copytree(cache_with_basics, tmp_path, dirs_exist_ok=True)
    package = replace(conda_package(server, {"bin/a": CONTENT}), index="conda-forge/linux-64")
    lock = read_lock(ROOT / "locks/tf1.15-ngc23.03.lock")
    lock = replace(lock, layers=replace(lock.layers, bootstrap=(package,)))
    path = tmp_path / "my.lock"
    path.write_text(format_lock(lock))
    arguments = ("render", "tf1.15-ampere", "--lock", path, "--out", tmp_path / "out")
    return gpuimg.with_environment(GPUIMG_CONDA_FORGE=f"http://{server.address}"), arguments


@pytest.mark.parametrize(
    ("number", "code"), [(signal.SIGINT, 130), (signal.SIGTERM, 130), (signal.SIGKILL, -9)]
)
def test_an_interrupted_download_ends_though_it_is_stalled_and_resumes(
    render, server, tmp_path, number, code
):
    gpuimg, arguments = render
    server.faults = ["stall"] * 10
    process = gpuimg.start(*arguments, **as_foreground_job())
    wait_for(lambda: any(part.stat().st_size for part in tmp_path.glob("packages/*/*.part")))
    process.send_signal(number)
    message = process.communicate()[1]
    assert ("Interrupted" in message) == (code == 130)
    assert "Traceback" not in message
    assert temporary_files(tmp_path) == []
    assert process.returncode == code
    assert len(server.requests) == 1
    server.faults = []
    gpuimg(*arguments)
    assert server.requests[-1][1] == "bytes=262144-"
    assert (tmp_path / "out/tools/a").read_bytes() == CONTENT


@pytest.mark.parametrize(
    ("link", "target"), [("Dockerfile", "new"), ("tools", "."), (".gpuimg.sha256", "new")]
)
def test_render_writes_through_no_link_in_its_folder(render, tmp_path, link, target):
    gpuimg, arguments = render
    for name in ("out", "outside"):
        (tmp_path / name).mkdir()
    (tmp_path / "out" / link).symlink_to(tmp_path / "outside" / target)
    message = gpuimg(*arguments, exits=None).stderr
    assert list((tmp_path / "outside").iterdir()) == []
    assert "is a link" in message


def test_two_commands_at_once_download_a_file_once(render, server, tmp_path):
    gpuimg, arguments = render
    server.faults = ["stall"]
    processes = [gpuimg.start(*arguments[:-1], tmp_path / name) for name in ("one", "two")]
    for process in processes:
        read_until(process.stderr, "Downloading")
    server.ended.set()
    assert [process.wait() for process in processes] == [0, 0]
    assert [wanted for _, wanted in server.requests] == [None, "bytes=262144-"]


@pytest.mark.parametrize(
    ("fault", "cause"), [("wrong", "SHA-256"), ("short", "fewer than"), (404, "404")]
)
def test_a_lasting_fault_exits_4_and_the_next_run_succeeds(render, server, tmp_path, fault, cause):
    gpuimg, arguments = render
    server.faults = [fault] * 10
    assert cause in gpuimg(*arguments, exits=4).stderr
    assert temporary_files(tmp_path) == []
    server.faults = []
    gpuimg(*arguments)


@pytest.mark.parametrize(("size", "step"), [("500k", ".part"), ("1500k", "Cannot unpack")])
def test_a_full_disk_is_named_and_damages_nothing(render, cache_with_basics, tmp_path, size, step):
    gpuimg, arguments = render
    disk = tmp_path / "disk"
    disk.mkdir()
    mount = ["mount", "--types=tmpfs", f"--options=size={size}", "tmpfs", disk]
    if os.getuid() != 0 or subprocess.run(mount).returncode != 0:
        pytest.skip("needs root to mount a small disk")
    try:
        shutil.copytree(cache_with_basics, disk, dirs_exist_ok=True)
        gpuimg = gpuimg.with_environment(GPUIMG_CACHE=disk)
        message = gpuimg(*arguments, exits=4).stderr
        assert all(text in message for text in (step, str(disk), "ree some space"))
        assert temporary_files(disk) == []
        output_of("mount", "--options=remount,size=20m", disk)
        gpuimg(*arguments)
        assert (tmp_path / "out/tools/a").read_bytes() == CONTENT
    finally:
        output_of("umount", disk)


@pytest.mark.parametrize("fault", [503, "wrong"])
def test_locking_against_a_failing_channel_exits_4_and_keeps_the_old_lock(
    gpuimg, server, tmp_path, fault
):
    server.faults = [fault] * 1000
    (tmp_path / "my.lock").write_text("old")
    mirrored = gpuimg.with_environment(GPUIMG_CONDA_FORGE=f"http://{server.address}/conda-forge")
    result = mirrored("lock", "tf1.15-turing", "--out", tmp_path / "my.lock", exits=4)
    assert "name a mirror" in result.stderr
    assert (tmp_path / "my.lock").read_text() == "old"


@pytest.mark.parametrize("fault", [None, 404])
def test_a_download_ahead_is_silent_and_spares_a_later_one(server, monkeypatch, capsys, fault):
    monkeypatch.setenv("GPUIMG_CONDA_FORGE", f"http://{server.address}")
    server.faults.append(fault)
    with fetching_ahead([CONDA]):
        wait_for(lambda: server.requests if fault else cached_path(CONDA).exists())
    assert capsys.readouterr().err == ""
    fetch([CONDA], Indexes())
    assert cached_path(CONDA).read_bytes() == CONTENT
    assert len(server.requests) == (2 if fault else 1)
