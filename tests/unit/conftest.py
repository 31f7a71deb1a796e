"""A stand-in machine: a PATH, a Docker daemon and a root folder with only what a test adds."""

import json
import socketserver
import tempfile
import threading
from http.server import BaseHTTPRequestHandler

import pytest


class DockerAnswers(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        body = json.dumps(self.server.info).encode()
        self.wfile.write(b"HTTP/1.0 200 OK\r\nContent-Length: %d\r\n\r\n%s" % (len(body), body))


@pytest.fixture
def programs(tmp_path, monkeypatch):
    """Adds a script to a PATH that holds nothing else."""
    folder = tmp_path / "bin"
    folder.mkdir()
    monkeypatch.setenv("PATH", str(folder))

    def add(name, script=""):
        (folder / name).write_text(f"#!/bin/sh\n{script}\n")
        (folder / name).chmod(0o755)

    return add


@pytest.fixture
def docker_daemon(programs, monkeypatch):
    programs("docker", "echo '{}'")
    # The path of a socket must be short.
    with (
        tempfile.TemporaryDirectory() as folder,
        socketserver.UnixStreamServer(f"{folder}/sock", DockerAnswers) as server,
    ):
        server.requests = []
        # The keys are those of SystemInfo in moby's api/swagger.yaml.
        server.info = {
            "ApiVersion": "1.45",
            "DockerRootDir": "/on/another/machine",
            "Architecture": "x86_64",
        }
        monkeypatch.setenv("DOCKER_HOST", f"unix://{folder}/sock")
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def root(tmp_path):
    def with_files(files):
        for name, text in files.items():
            (tmp_path / "root" / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / "root" / name).write_text(text)
        return tmp_path / "root"

    return with_files
