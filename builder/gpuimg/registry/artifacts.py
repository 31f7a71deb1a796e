"""Attaches files to an image's digest as OCI artifacts, and reads them back.

Unless the registry says that it lists them itself, their list goes under the tag sha256-DIGEST, as
the OCI specification asks.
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
from gpuimg.registry.repository import Repository, StoredManifest
from gpuimg.registry.session import UnsupportedError

RECEIPT = "application/vnd.gpuimg.receipt.v1+json"
EVIDENCE = "application/vnd.gpuimg.evidence.v1+json"
LOCK = "application/vnd.gpuimg.lock.v1+yaml"
SBOM = "application/vnd.cyclonedx+json"

_ANY_BYTES = "application/octet-stream"
# Lists of referrers repeat these annotations, which spares a request for each artifact's manifest.
_KIND = "gpuimg.kind"
_FILE = "gpuimg.file"
_NO_CONFIGURATION = b"{}"
_ATTEMPTS = 5


@dataclass(frozen=True)
class Artifact:
    """Holds a file to attach. Its kind is one of the media types above."""

    kind: str
    file_name: str
    content: bytes


@dataclass(frozen=True)
class Referrers:
    """Lists the artifacts that are said to be attached to an image."""

    image_digest: str
    entries: Sequence[Descriptor]
    # A registry makes its own list from the manifests' subjects. The list under a tag is written by
    # whoever can push, and may name any manifest.
    is_made_by_registry: bool


def attach(repository: Repository, subject: Descriptor, artifacts: Sequence[Artifact]) -> None:
    """Attach the files to the image that `subject` points to.

    Nothing in an artifact comes from the clock, so attaching it again changes nothing.
    """
    repository.put_blob(_NO_CONFIGURATION)
    unlisted = []
    for artifact in artifacts:
        repository.put_blob(artifact.content)
        try:
            entry = _put_manifest(repository, subject, artifact, artifact.kind)
        except UnsupportedError:  # GitLab takes only the types on a list of its own
            entry = _put_manifest(repository, subject, artifact, _ANY_BYTES)
        if entry:
            unlisted.append(entry)
    if unlisted:
        _add_to_list(repository, subject.digest, unlisted)


def listed(repository: Repository, digest: str) -> Referrers:
    """Return what is listed as attached to the image, by the registry or else under a tag.

    Quay's own list lags a minute behind, and a registry may have gained the API since the image was
    published.
    """
    if entries := repository.referrers(digest):
        return Referrers(digest, entries, is_made_by_registry=True)
    stored = repository.manifest(_list_tag(digest))
    index = repository.decode(stored.content, oci.Index) if stored else oci.Index()
    return Referrers(digest, index.manifests or (), is_made_by_registry=False)


def download(repository: Repository, referrers: Referrers, kind: str) -> list[bytes]:
    """Download each file of this kind once, leaving out artifacts whose subject is another image.

    Anyone who can push can attach anything, so what a file says must itself name the image.
    """

    def download_file(entry: Descriptor) -> bytes | None:
        digest = _file_digest(repository, referrers, entry)
        return repository.blob(digest) if digest else None

    wanted = [entry for entry in referrers.entries if _is_of_kind(entry, kind)]
    files = [file for file in in_parallel(download_file, wanted) if file is not None]
    return list(dict.fromkeys(files))


def _is_of_kind(entry: Descriptor, kind: str) -> bool:
    annotations = entry.annotations or {}
    return kind in (entry.artifact_type, annotations.get(_KIND))


def _file_digest(repository: Repository, referrers: Referrers, entry: Descriptor) -> str | None:
    """Return the digest of an artifact's file, or None if the artifact is not this image's."""
    annotated = (entry.annotations or {}).get(_FILE, "")
    if referrers.is_made_by_registry and re.match(oci.DIGEST_PATTERN, annotated):
        return annotated
    manifest = _manifest_of(repository, entry)
    if manifest is None or manifest.subject is None or not manifest.layers:
        return None
    if manifest.subject.digest != referrers.image_digest:
        return None
    return manifest.layers[0].digest


def _manifest_of(repository: Repository, entry: Descriptor) -> oci.Manifest | None:
    """Return an entry's manifest, from its own copy if that is sound. Registries limit reads."""
    if entry.data and oci.digest_of(entry.data) == entry.digest:
        return repository.decode(entry.data, oci.Manifest)
    stored = repository.manifest(entry.digest)
    return repository.decode(stored.content, oci.Manifest) if stored else None


def _put_manifest(
    repository: Repository, subject: Descriptor, artifact: Artifact, media_type: str
) -> Descriptor | None:
    """Upload the artifact's manifest, and return its entry unless the registry lists it."""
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
    stored = StoredManifest(msgspec.json.encode(manifest), oci.MANIFEST)
    if repository.put_manifest(stored.descriptor.digest, stored):
        return None
    return replace(
        stored.descriptor,
        artifact_type=media_type,
        annotations=manifest.annotations,
        data=stored.content,
    )


class _RawIndex(msgspec.Struct):
    """Holds an index whose entries stay as other tools wrote them."""

    manifests: list[dict[str, Any]] | None = None


def _add_to_list(repository: Repository, digest: str, entries: Sequence[Descriptor]) -> None:
    """Add the entries to the list under the image's tag sha256-DIGEST.

    Registries have no compare-and-swap, so this reads the list back in case another publisher wrote
    over it.
    """
    for _ in range(_ATTEMPTS):
        stored = repository.manifest(_list_tag(digest))
        present = []
        if stored:
            present = repository.decode(stored.content, _RawIndex).manifests or []
        known = {entry.get("digest") for entry in present}
        missing = {entry.digest: entry for entry in entries if entry.digest not in known}
        if not missing:
            return
        index = {
            "schemaVersion": 2,
            "mediaType": oci.INDEX,
            "manifests": [*present, *missing.values()],
        }
        repository.put_manifest(
            _list_tag(digest), StoredManifest(msgspec.json.encode(index), oci.INDEX)
        )
    raise ServiceError(
        f"Others keep changing {repository.name}:{_list_tag(digest)}. "
        "Run this again when they are done."
    )


def _list_tag(digest: str) -> str:
    return digest.replace(":", "-")
