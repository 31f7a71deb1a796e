"""A package index on loopback, with made-up packages. It answers as PyPI or a private one does."""

import hashlib
import io
import json
import os
import re
import tarfile
import threading
import zipfile
from base64 import b64encode
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import quote, unquote

from gpuimg.locking.lock import Package


@dataclass(frozen=True)
class Kind:
    name: str
    is_html: bool = True  # which tells no dates and no sizes
    links: str = "/files"  # {origin} stands for the server's own address
    missing: int = 404
    ranges: bool = True
    metadata_files: bool = False
    head: bool = True
    left_out: tuple[str, ...] = ()  # of a file's keys in JSON


# PEP 691, 700 and 658. Its file server answers 501 to a range that counts from the end:
# pypi/warehouse, issue 12823.
PYPI = Kind("PyPI", is_html=False, links="{origin}/files", metadata_files=True)
CACHE = Kind("a cache of PyPI", is_html=False)
PYTORCH = Kind("PyTorch", missing=403)  # uv, issue 9746
KINDS = [
    PYPI,
    CACHE,
    PYTORCH,
    # uv, issue 16340 and pull request 18823
    Kind("Artifactory", links="../../files", missing=403),
    # nexus-public, issues 296 and 998; uv, issue 5351
    Kind("Nexus", links="../../files", ranges=False),
    # Its API is at version 1.0.
    Kind("devpi", is_html=False, links="../../files", left_out=("size", "upload-time")),
    # gitlab, app/presenters/packages/pypi/
    Kind("GitLab", links="{origin}/files"),
    # uv, issue 10394 and pull request 1713
    Kind("Azure Artifacts", links="{origin}/files", head=False),
]


def wheel_bytes(
    name, version, requires=(), *, tag="py3-none-any", module="", headers="", contents=None
):
    module_name = name.replace("-", "_")
    information = f"{module_name}-{version}.dist-info"
    metadata = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n{headers}"
    files = {
        **(contents or {f"{module_name}.py": f"VERSION = {version!r}\n{module}"}),
        f"{information}/METADATA": metadata
        + "".join(f"Requires-Dist: {line}\n" for line in requires),
        f"{information}/WHEEL": f"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: {tag}\n",
    }
    files[f"{information}/RECORD"] = "".join(
        f"{path},,\n" for path in [*files, f"{information}/RECORD"]
    )
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for path, text in files.items():
            archive.writestr(zipfile.ZipInfo(path), text)
    return content.getvalue()


class PackageIndex(ThreadingHTTPServer):
    def __init__(self, kind=CACHE):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.kind = kind
        self.origin = f"http://127.0.0.1:{self.server_port}"
        self.projects = {}
        self.contents = {}
        self.requests = []
        self.sent = 0
        self.is_closed = False  # as Artifactory is to a token that has expired
        self.login = None  # as in name:password
        self.forbidden = set()  # projects
        self.fault = None  # the status, body and headers of every answer
        self.prefix, self.query = "", None  # which may hold a token

    @property
    def url(self):
        return f"{self.origin}/simple/"

    def wheel(
        self,
        name,
        version,
        *requires,
        date="2019-01-01",
        tag="py3-none-any",
        yanked=False,
        **options,
    ):
        file = f"{name.replace('-', '_')}-{version}-{tag}.whl"
        return self._add(
            name,
            version,
            file,
            wheel_bytes(name, version, requires, tag=tag, **options),
            date,
            yanked,
        )

    def source(self, name, version, files, date="2019-01-01"):
        content = io.BytesIO()
        with tarfile.open(fileobj=content, mode="w:gz") as archive:
            for path, text in files.items():
                member = tarfile.TarInfo(f"{name}-{version}/{path}")
                member.size = len(text)
                member.mtime = 1_500_000_000
                archive.addfile(member, io.BytesIO(text.encode()))
        return self._add(name, version, f"{name}-{version}.tar.gz", content.getvalue(), date, False)

    def _add(self, name, version, file, content, date, yanked):
        sha256 = hashlib.sha256(content).hexdigest()
        self.contents[file] = content
        entry = {"filename": file, "hashes": {"sha256": sha256}, "size": len(content)}
        self.projects.setdefault(name, []).append(
            entry | {"upload-time": f"{date}T12:00:00Z", "yanked": yanked}
        )
        return Package(
            name=name, version=version, index="pypi", file=file, size=len(content), sha256=sha256
        )


def without_other_sources(monkeypatch):
    """Leave out the indexes and folders that this machine's own pip and uv name."""
    monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
    monkeypatch.setenv("UV_CONFIG_FILE", os.devnull)
    for name in [name for name in os.environ if re.match(r"(PIP|UV)_.*(INDEX|FIND_LINKS)", name)]:
        monkeypatch.delenv(name)


@contextmanager
def serving_index(kind=CACHE, prepare=lambda index: None):
    with PackageIndex(kind) as index:
        prepare(index)
        threading.Thread(target=index.serve_forever, args=[0.01], daemon=True).start()
        yield index
        index.shutdown()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server = self.server
        server.requests.append(self.path)
        if not self.has_login():
            return self.answer(401, b"")
        if server.is_closed:
            return self.answer(403, b"")
        if server.fault:
            return self.answer(*server.fault)
        path, _, query = map(unquote, self.path.partition("?"))
        has_query = "/files/" in path or server.query in (None, query)
        if not (has_query and path.startswith(server.prefix)):
            return self.answer(401, b"")
        path = path.removeprefix(server.prefix)
        if path == "/simple/":  # PEP 503
            return self.links(f'<a href="{name}/">{name}</a>' for name in server.projects)
        # As PyTorch's torch_stable.html, with no hashes and a folder in each name.
        if path == "/links.html":
            paths = [f"files/{quote(file)}" for file in server.contents]
            return self.links(f'<a href="{path}">{path}</a>' for path in paths)
        area, name = path.rstrip("/").split("/")[-2:]
        if name in server.forbidden:
            return self.answer(403, b"")
        if area == "simple" and name in server.projects:
            return self.page(name)
        if server.kind.metadata_files and name.endswith(".whl.metadata"):
            return self.metadata(name.removesuffix(".metadata"))
        return self.file(name)

    do_HEAD = do_GET  # noqa: N815

    def has_login(self):
        if not self.server.login:
            return True
        expected = b64encode(self.server.login.encode()).decode()
        return self.headers["Authorization"] == f"Basic {expected}"

    def metadata(self, file):
        wheel = zipfile.ZipFile(io.BytesIO(self.server.contents[file]))
        path = next(path for path in wheel.namelist() if path.endswith("/METADATA"))
        return self.answer(200, wheel.read(path))

    def file(self, name):
        kind = self.server.kind
        if name not in self.server.contents:
            return self.answer(kind.missing, b"")
        if self.command == "HEAD" and not kind.head:
            return self.answer(405, b"")
        content = self.server.contents[name]
        wanted = re.fullmatch(r"bytes=(\d*)-(\d*)", self.headers["Range"] or "")
        if not (wanted and kind.ranges):
            return self.answer(200, content)
        if not wanted[1]:
            return self.answer(501, b"")
        start = int(wanted[1])
        part = content[start : int(wanted[2]) + 1 if wanted[2] else None]
        return self.answer(
            206, part, {"Content-Range": f"bytes {start}-{start + len(part) - 1}/{len(content)}"}
        )

    def page(self, name):
        kind = self.server.kind
        prefix = quote(self.server.prefix)
        if kind.links.startswith("/"):
            folder = prefix + kind.links
        else:
            folder = kind.links.format(origin=self.server.origin + prefix)
        files = []
        for file in self.server.projects[name]:
            has_metadata = kind.metadata_files and file["filename"].endswith(".whl")
            entry = {"url": f"{folder}/{file['filename']}", "core-metadata": has_metadata} | file
            files.append({key: value for key, value in entry.items() if key not in kind.left_out})
        if kind.is_html:
            return self.links(
                f'<a href="{file["url"]}#sha256={file["hashes"]["sha256"]}">{file["filename"]}</a>'
                for file in files
            )
        page = {
            "meta": {"api-version": "1.0" if kind.left_out else "1.1"},
            "name": name,
            "files": files,
        }
        return self.answer(
            200, json.dumps(page).encode(), {"Content-Type": "application/vnd.pypi.simple.v1+json"}
        )

    def links(self, anchors):
        self.answer(200, "<br>".join(anchors).encode(), {"Content-Type": "text/html"})

    def answer(self, status, body, headers=None):
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **(headers or {})}.items():
            self.send_header(name, str(value))
        self.end_headers()
        if self.command != "HEAD":
            self.server.sent += len(body)
            with suppress(ConnectionError):
                self.wfile.write(body)

    def log_message(self, *_):
        pass
