"""One loopback server that answers as the hosted registries do.

What they share is from the OCI distribution specification 1.1 and distribution's
docs/spec/auth/token.md. Where they differ, each service below names its sources.
"Measured" is github.com/lajstrom/lajstrom, docs/registries/.
"""

import json
import re
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

from registries import digest_of, encoded_login

INDEX = "application/vnd.oci.image.index.v1+json"
CHALLENGE = 'Bearer realm="{origin}/token",service="a, b"'


@dataclass(frozen=True)
class Service:
    name: str
    referrers: int = 200  # the status of that API
    tells_subject: bool = False  # the header OCI-Subject
    caches_referrers: bool = False
    anonymous_token: int = 200
    new_repository: int = 404
    known_types: tuple[str, ...] | None = None
    takes_list_tag_for_digest: bool = False
    pulls: float = float("inf")  # requests that may read a manifest


# Measured: no referrers API, and 403 from the token service for a private package.
GHCR = Service("GHCR", referrers=404, anonymous_token=403)
# 401 for what does not exist: terraform-provider-docker, issue 140.
# The limit, which spares HEAD: docker/docs, docker-hub/usage/pulls.md, and hub-feedback, 2464.
DOCKER_HUB = Service("Docker Hub", new_repository=401, pulls=100)
# Some of the types in the registry's docs/supported-media-types.md; the refusal is in ocx-sh/ocx,
# issue 480. The token: container_registry_authentication_service.rb.
# The tag sha256-DIGEST on gitlab.com: oras-go, issue 1396.
GITLAB = Service(
    "GitLab",
    referrers=404,
    anonymous_token=403,
    takes_list_tag_for_digest=True,
    known_types=(
        *("application/json", "application/octet-stream", "application/vnd.cyclonedx+json"),
        *("application/vnd.oci.empty.v1+json", "application/vnd.oci.image.config.v1+json"),
        "application/vnd.docker.container.image.v1+json",
    ),
)
# quay/quay, endpoints/v2/v2auth.py and referrers.py.
# Measured: no OCI-Subject, and lists that stay for 60 s.
QUAY = Service("Quay", new_repository=401, caches_referrers=True)
# Measured on 7.161. The 406 of earlier releases: go-containerregistry, issues 1962 and 2026.
ARTIFACTORY = Service("Artifactory", tells_subject=True)
OLDER_ARTIFACTORY = Service("Artifactory of 2024", referrers=406)
SERVICES = [GHCR, DOCKER_HUB, GITLAB, QUAY, ARTIFACTORY, OLDER_ARTIFACTORY]


class HostedRegistry(ThreadingHTTPServer):
    """One repository in memory. Its lists have short pages, so that every client must turn them."""

    def __init__(self, service):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.service = service
        self.blobs = {}
        self.manifests = {}
        self.uploads = {}
        self.cached = {}
        self.scheme = "http"
        self.is_public = False
        self.logins = []
        self.pulls = 0
        # Faults that a test may set:
        self.writes_left = float("inf")
        self.redirect = None
        self.token_reply = None
        self.retry_after = None

    @property
    def tags(self):
        return {
            name: digest_of(content)
            for name, (content, _) in self.manifests.items()
            if ":" not in name
        }

    def referrers(self, digest):
        """Return the entries of the manifests whose subject is this digest."""
        entries = []
        for name, (content, _) in list(self.manifests.items()):
            manifest = json.loads(content)
            if ":" in name and manifest.get("subject", {}).get("digest") == digest:
                keys = manifest.keys() & {"mediaType", "artifactType", "annotations"}
                described = {key: manifest[key] for key in sorted(keys)}
                entries.append({"digest": name, "size": len(content)} | described)
        return self.cached.setdefault(digest, entries) if self.service.caches_referrers else entries


def _error(status, code, detail="", headers=None):
    return (
        status,
        {"errors": [{"code": code, "message": code.lower(), "detail": detail}]},
        headers or {},
    )


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def serve(self):
        url = urlsplit(self.path)
        status, content, headers = self.answer(url.path, parse_qs(url.query), self.read_body())
        content = content if isinstance(content, bytes) else json.dumps(content).encode()
        self.send_response(status)
        for name, value in {
            "Content-Type": "application/json",
            "Content-Length": len(content),
            **headers,
        }.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(content)

    do_GET = do_HEAD = do_POST = do_PUT = do_PATCH = serve  # noqa: N815

    def read_body(self):
        if self.headers["Transfer-Encoding"] != "chunked":
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))
        chunks = []
        while size := int(self.rfile.readline(), 16):
            chunks.append(self.rfile.read(size + 2)[:-2])
        self.rfile.readline()
        return b"".join(chunks)

    def answer(self, path, query, body):
        server = self.server
        writes = self.command not in ("GET", "HEAD")
        if server.redirect:
            return 307, b"", {"Location": server.redirect + path}
        if path == "/token":
            return self.token(query or parse_qs(body.decode()))
        challenge = {
            "WWW-Authenticate": CHALLENGE.format(origin=f"{server.scheme}://{server.address}")
        }
        granted = re.fullmatch("Bearer may:(.*)", self.headers.get("Authorization", ""))
        if granted and path == "/v2/":
            return 200, {}, {}
        if not granted or ("push" if writes else "pull") not in granted[1]:
            return _error(401, "UNAUTHORIZED", headers=challenge)
        if server.retry_after:
            return _error(429, "TOOMANYREQUESTS", headers={"Retry-After": server.retry_after})
        server.writes_left -= writes
        if writes and server.writes_left < 0:
            return _error(400, "UNKNOWN", "cut off")
        kind, name = re.search("/(blobs|manifests|tags|referrers)/(.*)", path).groups()
        if kind != "blobs" and not writes and not server.manifests:
            if server.service.new_repository == 401:
                return _error(401, "UNAUTHORIZED", headers=challenge)
            return _error(404, "NAME_UNKNOWN")
        if kind == "blobs":
            return self.blob(path, name, query, body)
        if kind == "manifests":
            return self.put_manifest(name, body) if writes else self.manifest(name)
        if kind == "tags":
            return self.page(path, query, "tags", list(server.tags), {})
        if server.service.referrers != 200:
            return server.service.referrers, b"404 page not found", {"Content-Type": "text/plain"}
        return self.page(path, query, "manifests", server.referrers(name), {"Content-Type": INDEX})

    def token(self, fields):
        server = self.server
        login = self.headers.get("Authorization", "")
        server.logins.append(login)
        wanted = ",".join(
            scope.rpartition(":")[2] for text in fields.get("scope", ()) for scope in text.split()
        )
        if server.token_reply is not None:
            return 200, server.token_reply, {}
        if self.command == "POST" and "refresh_token" not in fields:
            return _error(405, "UNSUPPORTED")
        if login == f"Basic {encoded_login()}" or fields.get("refresh_token") == ["identity"]:
            return 200, {"token": f"may:{wanted}"}, {}
        if login:
            return _error(401, "UNAUTHORIZED")
        if not server.is_public and server.service.anonymous_token != 200:
            return _error(server.service.anonymous_token, "DENIED")
        return 200, {"token": "may:pull" if server.is_public else "may:"}, {}

    def blob(self, path, name, query, body):
        server = self.server
        if self.command in ("GET", "HEAD"):
            if name not in server.blobs:
                return _error(404, "BLOB_UNKNOWN")
            return 200, server.blobs[name], {"Docker-Content-Digest": name}
        if self.command == "POST":
            path += str(id(self)) + str(len(server.uploads))
        content = server.uploads[path] = server.uploads.get(path, b"") + body
        if self.command != "PUT":
            return (
                202,
                b"",
                {"Location": f"{path}?state=x", "Range": f"0-{max(len(content) - 1, 0)}"},
            )
        server.blobs[digest_of(content)] = content
        created = 201, b"", {"Docker-Content-Digest": digest_of(content)}
        return created if query["digest"] == [digest_of(content)] else _error(400, "DIGEST_INVALID")

    def put_manifest(self, name, body):
        service = self.server.service
        manifest = json.loads(body)
        for kind in filter(
            None, [manifest.get("artifactType"), manifest.get("config", {}).get("mediaType")]
        ):
            if service.known_types and kind not in service.known_types:
                return _error(400, "MANIFEST_INVALID", f"unknown media type: {kind}")
        self.server.manifests[name] = self.server.manifests[digest_of(body)] = (
            body,
            self.headers["Content-Type"],
        )
        told = (
            {"OCI-Subject": manifest["subject"]["digest"]}
            if service.tells_subject and "subject" in manifest
            else {}
        )
        return 201, b"", {"Docker-Content-Digest": digest_of(body), **told}

    def manifest(self, name):
        server = self.server
        if name not in server.manifests and server.service.takes_list_tag_for_digest:
            name = name.replace("sha256-", "sha256:")
        if name not in server.manifests:
            return _error(404, "MANIFEST_UNKNOWN")
        server.pulls += self.command == "GET"
        if self.command == "GET" and server.pulls > server.service.pulls:
            return _error(429, "TOOMANYREQUESTS")
        content, media_type = server.manifests[name]
        return (
            200,
            content,
            {"Content-Type": media_type, "Docker-Content-Digest": digest_of(content)},
        )

    def page(self, path, query, key, entries, headers):
        at = int(query.get("at", [0])[0])
        more = {"Link": f'<{path}?at={at + 2}>; rel="next"'} if entries[at + 2 :] else {}
        return 200, {key: entries[at : at + 2] or None}, headers | more
