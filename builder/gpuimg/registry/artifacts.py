"""Files attached to an image's digest, as OCI artifacts.

Unless the registry says that it lists them, their list goes under the tag sha256-DIGEST, as the OCI specification asks.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import msgspec
from msgspec.structs import replace

from gpuimg.errors import ServiceError
from gpuimg.locking.indexes import in_parallel
from gpuimg.registry import oci
from gpuimg.registry.oci import Descriptor
from gpuimg.registry.repository import Repository, Stored
from gpuimg.registry.session import UnsupportedError

RECEIPT = "application/vnd.gpuimg.receipt.v1+json"
EVIDENCE = "application/vnd.gpuimg.evidence.v1+json"
LOCK = "application/vnd.gpuimg.lock.v1+yaml"
SBOM = "application/vnd.cyclonedx+json"

_ANY_BYTES = "application/octet-stream"
# Lists of referrers repeat these annotations, which spares a request for each artifact's manifest.
_KIND, _FILE = "gpuimg.kind", "gpuimg.file"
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
    unlisted = []
    for artifact in artifacts:
        repository.put_blob(artifact.content)
        try:
            unlisted += _upload(repository, subject, artifact, artifact.kind)
        except UnsupportedError:  # GitLab takes only the types on a list of its own
            unlisted += _upload(repository, subject, artifact, _ANY_BYTES)
    if unlisted:
        _add_to_list(repository, subject.digest, unlisted)


def listed(repository: Repository, digest: str) -> Sequence[Descriptor]:
    """Quay's own list lags a minute behind, and a registry may have gained the API since the image was published."""
    if entries := repository.referrers(digest):
        return entries
    listing = repository.manifest(_list_tag(digest))
    return (listing and repository.decode(listing.content, oci.Index).manifests) or ()


def download(repository: Repository, entries: Sequence[Descriptor], kind: str) -> list[bytes]:
    """Anyone who can push can list anything, so what a file says must itself name the image."""

    def files_of(entry: Descriptor) -> list[bytes]:
        if re.match(oci.DIGEST_PATTERN, digest := (entry.annotations or {}).get(_FILE, "")):
            return [repository.blob(digest)]
        stored = repository.manifest(entry.digest)
        layers = repository.decode(stored.content, oci.Manifest).layers if stored else ()
        return [repository.blob(layer.digest) for layer in layers[:1]]

    wanted = [
        entry
        for entry in entries
        if kind in (entry.artifact_type, (entry.annotations or {}).get(_KIND))
    ]
    return list(dict.fromkeys(file for files in in_parallel(files_of, wanted) for file in files))


def _upload(
    repository: Repository, subject: Descriptor, artifact: Artifact, media_type: str
) -> list[Descriptor]:
    """Its entry, if the registry does not list it by itself."""
    file = Descriptor.of(artifact.content, media_type)
    manifest = oci.Manifest(
        schema_version=2,
        media_type=oci.MANIFEST,
        artifact_type=media_type,
        config=Descriptor.of(_NO_CONFIGURATION, oci.EMPTY),
        layers=(replace(file, annotations={"org.opencontainers.image.title": artifact.file_name}),),
        subject=subject,
        annotations={_KIND: artifact.kind, _FILE: file.digest},
    )
    stored = Stored(msgspec.json.encode(manifest), oci.MANIFEST)
    if repository.put_manifest(stored.descriptor.digest, stored):
        return []
    return [replace(stored.descriptor, artifact_type=media_type, annotations=manifest.annotations)]


class _Listing(msgspec.Struct):
    """Other tools' entries stay as they wrote them."""

    manifests: list[dict[str, Any]] | None = None


def _add_to_list(repository: Repository, digest: str, entries: Sequence[Descriptor]) -> None:
    """Registries have no compare-and-swap, so this reads the list back in case another publisher wrote over it."""
    for _ in range(_ATTEMPTS):
        stored = repository.manifest(_list_tag(digest))
        present = (stored and repository.decode(stored.content, _Listing).manifests) or []
        known = {entry.get("digest") for entry in present}
        missing = {entry.digest: entry for entry in entries if entry.digest not in known}
        if not missing:
            return
        index = {
            "schemaVersion": 2,
            "mediaType": oci.INDEX,
            "manifests": [*present, *missing.values()],
        }
        repository.put_manifest(_list_tag(digest), Stored(msgspec.json.encode(index), oci.INDEX))
    raise ServiceError(
        f"Others keep changing {repository.name}:{_list_tag(digest)}. Run this again when they are done."
    )


def _list_tag(digest: str) -> str:
    return digest.replace(":", "-")
