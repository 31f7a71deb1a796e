"""Files attached to an image's digest, as OCI artifacts.

A registry with no referrers API keeps their list under the tag sha256-DIGEST, where oras and cosign also look.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import msgspec
from msgspec.structs import replace

from gpuimg.errors import ServiceError
from gpuimg.image import oci
from gpuimg.image.oci import Descriptor
from gpuimg.locking.indexes import in_parallel
from gpuimg.registry.repository import Repository, Stored

RECEIPT = "application/vnd.gpuimg.receipt.v1+json"
EVIDENCE = "application/vnd.gpuimg.evidence.v1+json"
LOCK = "application/vnd.gpuimg.lock.v1+yaml"
SBOM = "application/vnd.cyclonedx+json"

_NO_CONFIGURATION = b"{}"
_ATTEMPTS = 5


@dataclass(frozen=True)
class Artifact:
    kind: str
    file_name: str
    content: bytes


def attach(repository: Repository, subject: Descriptor, artifacts: Sequence[Artifact]) -> None:
    """Nothing in an artifact comes from the clock, so attaching it again changes nothing."""
    repository.put_blob(_NO_CONFIGURATION)
    entries = [_upload(repository, subject, artifact) for artifact in artifacts]
    if repository.referrers(subject.digest) is None:
        _add_to_list(repository, subject.digest, entries)


def attached(repository: Repository, digest: str, kind: str) -> list[bytes]:
    entries = repository.referrers(digest)
    if entries is None:
        listing = repository.manifest(_list_tag(digest))
        entries = list(repository.decode(listing.content, oci.Index).manifests or ()) if listing else []

    def download(entry: Descriptor) -> list[bytes]:
        stored = repository.manifest(entry.digest)
        manifest = stored and repository.decode(stored.content, oci.Manifest)
        if manifest and manifest.subject and manifest.subject.digest == digest:
            return [repository.blob(layer) for layer in manifest.layers[:1]]
        return []

    wanted = [entry for entry in entries if entry.artifact_type == kind]
    return [content for contents in in_parallel(download, wanted) for content in contents]


def _upload(repository: Repository, subject: Descriptor, artifact: Artifact) -> Descriptor:
    title = {"org.opencontainers.image.title": artifact.file_name}
    manifest = oci.Manifest(
        schema_version=2,
        media_type=oci.MANIFEST,
        artifact_type=artifact.kind,
        config=Descriptor.of(_NO_CONFIGURATION, oci.EMPTY),
        layers=(replace(Descriptor.of(artifact.content, artifact.kind), annotations=title),),
        subject=subject,
    )
    stored = Stored(msgspec.json.encode(manifest), oci.MANIFEST)
    repository.put_blob(artifact.content)
    repository.put_manifest(stored.descriptor.digest, stored)
    return replace(stored.descriptor, artifact_type=artifact.kind)


class _Listing(msgspec.Struct):
    """Other tools' entries stay as they wrote them."""

    manifests: list[dict[str, Any]] | None = None


def _add_to_list(repository: Repository, digest: str, entries: Sequence[Descriptor]) -> None:
    """Registries have no compare-and-swap, so this reads the list back in case another publisher wrote over it."""
    for _ in range(_ATTEMPTS):
        stored = repository.manifest(_list_tag(digest))
        listed = (stored and repository.decode(stored.content, _Listing).manifests) or []
        known = {entry.get("digest") for entry in listed}
        missing = {entry.digest: entry for entry in entries if entry.digest not in known}
        if not missing:
            return
        index = {"schemaVersion": 2, "mediaType": oci.INDEX, "manifests": [*listed, *missing.values()]}
        repository.put_manifest(_list_tag(digest), Stored(msgspec.json.encode(index), oci.INDEX))
    raise ServiceError(
        f"Others keep changing {repository.name}:{_list_tag(digest)}. Run this again when they are done."
    )


def _list_tag(digest: str) -> str:
    return digest.replace(":", "-")
