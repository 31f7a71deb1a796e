"""A package index on loopback, with packages that the tests make up. It answers as PyPI or a private index does."""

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


# PEP 691, 700 and 658. Its file server answers 501 to a range that counts from the end: pypi/warehouse, issue 12823.
PYPI = Kind("PyPI", is_html=False, links="{origin}/files", metadata_files=True)
CACHE = Kind("a cache of PyPI", is_html=False)
PYTORCH = Kind("PyTorch", missing=403)  # uv, issue 9746
KINDS = [
    PYPI,
    CACHE,
    PYTORCH,
    Kind("Artifactory", links="../../files", missing=403),  # uv, issue 16340 and pull request 18823
    Kind(
        "Nexus", links="../../files", ranges=False
    ),  # nexus-public, issues 296 and 998; uv, issue 5351
    Kind(
        "devpi", is_html=False, links="../../files", left_out=("size", "upload-time")
    ),  # its API is at version 1.0
    Kind("GitLab", links="{origin}/files"),  # gitlab, app/presenters/packages/pypi/
    Kind(
        "Azure Artifacts", links="{origin}/files", head=False
    ),  # uv, issue 10394 and pull request 1713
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
        self.kind, self.origin = kind, f"http://127.0.0.1:{self.server_port}"
        self.projects, self.contents, self.requests, self.sent = {}, {}, [], 0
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
                member.size, member.mtime = len(text), 1_500_000_000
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
    """Leaves out the indexes and folders that this machine's own pip and uv name."""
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
        self.server.requests.append(self.path)
        if (
            self.server.login
            and self.headers["Authorization"]
            != f"Basic {b64encode(self.server.login.encode()).decode()}"
        ):
            return self.answer(401, b"")
        if self.server.is_closed:
            return self.answer(403, b"")
        if self.server.fault:
            return self.answer(*self.server.fault)
        path, _, query = self.path.partition("?")
        self.path, is_file = unquote(path), "/files/" in path
        if not (is_file or self.server.query in (None, unquote(query))) or not self.path.startswith(
            self.server.prefix
        ):
            return self.answer(401, b"")
        self.path = self.path.removeprefix(self.server.prefix)
        if self.path == "/simple/":  # PEP 503
            return self.links(f'<a href="{name}/">{name}</a>' for name in self.server.projects)
        if (
            self.path == "/links.html"
        ):  # as PyTorch's torch_stable.html, with no hashes and a folder in each name
            return self.links(
                f'<a href="files/{quote(file)}">files/{quote(file)}</a>'
                for file in self.server.contents
            )
        *_, area, name = self.path.rstrip("/").split("/")
        kind = self.server.kind
        if name in self.server.forbidden:
            return self.answer(403, b"")
        if area == "simple" and name in self.server.projects:
            return self.page(name)
        if kind.metadata_files and name.endswith(".whl.metadata"):
            wheel = zipfile.ZipFile(
                io.BytesIO(self.server.contents[name.removesuffix(".metadata")])
            )
            return self.answer(
                200,
                wheel.read(next(path for path in wheel.namelist() if path.endswith("/METADATA"))),
            )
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

    do_HEAD = do_GET  # noqa: N815

    def page(self, name):
        kind, files = self.server.kind, []
        for file in self.server.projects[name]:
            prefix = quote(self.server.prefix)
            folder = (
                prefix + kind.links
                if kind.links[0] == "/"
                else kind.links.format(origin=self.server.origin + prefix)
            )
            link = {"url": f"{folder}/{file['filename']}"}
            served = {"core-metadata": kind.metadata_files and file["filename"].endswith(".whl")}
            files.append(
                {
                    key: value
                    for key, value in (link | served | file).items()
                    if key not in kind.left_out
                }
            )
        if kind.is_html:
            links = (
                f'<a href="{it["url"]}#sha256={it["hashes"]["sha256"]}">{it["filename"]}</a>'
                for it in files
            )
            return self.links(links)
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
