"""One repository of a registry: its manifests, small blobs and tags. Engines carry the layers."""

import re
from dataclasses import dataclass
from typing import TypeVar

import msgspec
from requests.utils import parse_header_links

from gpuimg.errors import InputError, ServiceError
from gpuimg.registry import oci
from gpuimg.registry.oci import Descriptor
from gpuimg.registry.session import HiddenError, RegistrySession, UnsupportedError

MAX_BLOB_BYTES = 4 << 20

_PART = r"[a-z0-9]+(?:(?:[._]|__|-+)[a-z0-9]+)*"
_ADDRESS = re.compile(
    rf"(?:(https?)://)?([a-z0-9][a-z0-9.-]*(?::[0-9]{{1,5}})?)/({_PART}(?:/{_PART})*)"
)
_ACCEPT = {"Accept": ", ".join([oci.MANIFEST, oci.INDEX, oci.DOCKER_MANIFEST, oci.DOCKER_INDEX])}

Shape = TypeVar("Shape")


@dataclass(frozen=True)
class Stored:
    """A manifest, byte for byte as the registry has it."""

    content: bytes
    media_type: str

    @property
    def descriptor(self) -> Descriptor:
        return Descriptor.of(self.content, self.media_type)


class Repository:
    def __init__(self, address: str, *, writing: bool = False) -> None:
        # GitHub's owner names have capitals, and no registry's repositories do.
        parts = (
            _ADDRESS.fullmatch(address.strip().rstrip("/").lower()) if len(address) < 256 else None
        )
        if parts is None or not re.search(r"[.:]|^localhost$", parts[2]):
            login, _, rest = address.partition("@sha256:")[0].rpartition("@")
            shown = (f"...@{rest}" if login else address)[:256]
            raise InputError(
                f"{shown!r} is not a repository. Write it as HOST[:PORT]/REPO with no login and no tag, such as "
                "registry.example.org/lab/tensorflow; on Docker Hub the host is docker.io."
            )
        scheme, host, path = parts.groups()
        self.name, self._root = f"{host}/{path}", f"/v2/{path}"
        scope = f"repository:{path}:{'pull,push' if writing else 'pull'}"
        self._session = RegistrySession(host, scheme=scheme, scope=scope)

    def manifest(self, reference: str) -> Stored | None:
        headers, content = self._session.request(
            "GET", f"{self._root}/manifests/{reference}", headers=_ACCEPT
        )
        if content is not None and ":" in reference:
            self._verify(content, reference)
        return (
            None
            if content is None
            else Stored(content, headers.get("Content-Type", "").partition(";")[0])
        )

    def is_hidden(self) -> bool:
        """Whether it may be one that the first push will create."""
        try:
            self._session.request("GET", f"{self._root}/tags/list", params={"n": 1})
        except HiddenError:
            return True
        return False

    def digest(self, reference: str) -> str | None:
        """Docker Hub does not count this against its limit of pulls, as it counts reading the manifest."""
        headers, content = self._session.request(
            "HEAD", f"{self._root}/manifests/{reference}", headers=_ACCEPT
        )
        if content is None:
            return None
        if "Docker-Content-Digest" in headers:
            return str(headers["Docker-Content-Digest"])
        stored = self.manifest(reference)
        return stored.descriptor.digest if stored else None

    def put_manifest(self, reference: str, manifest: Stored) -> bool:
        """Whether the registry says that it now lists the manifest among the referrers of its subject."""
        location, headers = (
            f"{self._root}/manifests/{reference}",
            {"Content-Type": manifest.media_type},
        )
        return (
            "OCI-Subject"
            in self._session.request("PUT", location, data=manifest.content, headers=headers)[0]
        )

    def blob(self, digest: str) -> bytes:
        _, content = self._session.request(
            "GET", f"{self._root}/blobs/{digest}", limit=MAX_BLOB_BYTES
        )
        return self._verify(content, digest)

    def put_blob(self, content: bytes) -> None:
        digest = oci.digest_of(content)
        if self._session.request("HEAD", f"{self._root}/blobs/{digest}")[1] is None:
            upload = self._session.request("POST", f"{self._root}/blobs/uploads/")[0].get(
                "Location", ""
            )
            headers = {"Content-Type": "application/octet-stream"}
            self._session.request(
                "PUT", upload, params={"digest": digest}, data=content, headers=headers
            )

    def tags(self) -> list[str]:
        pages = self._pages(f"{self._root}/tags/list") or ()
        return [tag for page in pages for tag in self.decode(page, _TagList).tags or ()]

    def referrers(self, digest: str) -> list[Descriptor]:
        """None are found where the registry has no referrers API."""
        try:
            pages = self._pages(f"{self._root}/referrers/{digest}") or ()
        except UnsupportedError:
            return []
        return [entry for page in pages for entry in self.decode(page, oci.Index).manifests or ()]

    def decode(self, content: bytes, shape: type[Shape]) -> Shape:
        try:
            return msgspec.json.decode(content, type=shape)
        except (msgspec.DecodeError, RecursionError) as error:
            raise ServiceError(
                f"{self.name} holds something that gpuimg did not publish ({error}). Check the repository's name."
            ) from error

    def _pages(self, location: str) -> list[bytes] | None:
        pages: dict[str, bytes] = {}
        while location and location not in pages:
            headers, content = self._session.request("GET", location)
            if content is None:
                return None
            pages[location] = content
            links = parse_header_links(headers.get("Link", ""))
            location = next((link["url"] for link in links if link.get("rel") == "next"), "")
        return list(pages.values())

    def _verify(self, content: bytes | None, digest: str) -> bytes:
        if content is None or oci.digest_of(content) != digest:
            raise ServiceError(
                f"{self.name} has lost or altered {digest}. Have the registry's storage checked."
            )
        return content


class _TagList(msgspec.Struct):
    tags: list[str] | None = None
