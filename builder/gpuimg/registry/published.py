"""Reads an image as a registry has it, without downloading its layers."""

import functools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import msgspec

from gpuimg.console import printable, say
from gpuimg.errors import InputError, ServiceError
from gpuimg.locking.lock import Lock, parse_lock
from gpuimg.registry import artifacts, oci
from gpuimg.registry.repository import Repository, StoredManifest


class _ContainerConfig(msgspec.Struct, rename="pascal"):
    """Holds what gpuimg reads of the `config` key in an image's configuration."""

    labels: dict[str, str] | None = None


class _ImageConfig(msgspec.Struct):
    """Holds what gpuimg reads of an image's configuration."""

    config: _ContainerConfig


@dataclass(frozen=True)
class PublishedImage:
    """Stands for an image in a registry. It fetches each of its parts at first use."""

    repository: Repository
    stored: StoredManifest

    @classmethod
    def find(cls, repository: Repository, tag_or_digest: str) -> "PublishedImage | None":
        """Return the image with this tag or digest, or None if the repository has none."""
        stored = repository.manifest(tag_or_digest)
        return cls(repository, stored) if stored else None

    @classmethod
    def find_each(
        cls, repository: Repository, tags: Iterable[str]
    ) -> "Iterator[PublishedImage | None]":
        """Yield each image once, however many of the tags it has, and None if any is missing."""
        seen = set()
        for digest in map(repository.digest, tags):
            if digest not in seen:
                seen.add(digest)
                yield cls.find(repository, digest) if digest else None

    @property
    def digest(self) -> str:
        """Return the digest of its manifest."""
        return self.stored.descriptor.digest

    @property
    def reference(self) -> str:
        """Return the name by which an engine pulls exactly this image."""
        return f"{self.repository.name}@{self.digest}"

    @functools.cached_property
    def _manifest(self) -> oci.Manifest:
        return self.repository.decode(self.stored.content, oci.Manifest)

    @property
    def ids(self) -> tuple[str, str]:
        """Return both ids that an engine may have for it.

        Engines call an image by its configuration's digest, but Docker's containerd store calls it
        by its manifest's.
        """
        return self._manifest.config.digest, self.digest

    @property
    def download_size(self) -> int:
        """Return the size of its compressed layers, in bytes."""
        return sum(layer.size for layer in self._manifest.layers)

    @functools.cached_property
    def labels(self) -> dict[str, str]:
        """Return the image's labels."""
        content = self.repository.blob(self._manifest.config.digest)
        return self.repository.decode(content, _ImageConfig).config.labels or {}

    @functools.cached_property
    def _attached(self) -> artifacts.Referrers:
        return artifacts.listed(self.repository, self.digest)

    @functools.cached_property
    def attached_lock(self) -> Lock | None:
        """Return the attached lock whose hash the image itself states, if there is one."""
        for content in artifacts.download(self.repository, self._attached, artifacts.LOCK):
            try:
                lock = parse_lock(content, f"A lock attached to {self.reference}")
            except InputError as error:
                say(printable(f"Ignoring a lock. {error}"))
                continue
            if lock.digest == self.labels.get("gpuimg.lock"):
                return lock
        return None

    @property
    def lock(self) -> Lock:
        """Return the attached lock, or raise an error if there is none."""
        if self.attached_lock:
            return self.attached_lock
        raise ServiceError(
            f"{self.reference} does not have its lock attached, so `gpuimg publish` did not put it "
            "there or did not finish. Publish it again; to copy an image between registries, "
            "use `oras copy --recursive`."
        )

    def is_of(self, lock: Lock) -> bool:
        """Return whether it was built from this lock. One that pins no base digest accepts any."""
        return self.lock == lock.pinned_as(self.lock.pinned_base)

    def receipt_files(self) -> Iterable[bytes]:
        """Download the attached receipts. Anyone who can push may have written them."""
        return artifacts.download(self.repository, self._attached, artifacts.RECEIPT)
