"""Publishes the very image that was tested: the layers first, then the evidence, and only then the tags."""

from collections.abc import Sequence
from dataclasses import dataclass

import msgspec

from gpuimg.console import say
from gpuimg.engine.protocol import Engine
from gpuimg.errors import RefusedError, ServiceError
from gpuimg.evidence.receipt import Receipt
from gpuimg.evidence.standing import EVIDENCE_VERSION, Standing, shows_something, standing
from gpuimg.locking.lock import Lock, format_lock
from gpuimg.matrix.resolve import Target
from gpuimg.registry import artifacts
from gpuimg.registry.artifacts import Artifact
from gpuimg.registry.published import Published
from gpuimg.registry.repository import Repository
from gpuimg.registry.sbom import format_sbom
from gpuimg.registry.tags import immutable_tag, release_tags, staging_tag


@dataclass(frozen=True)
class Release:
    """One image, and the targets that share it."""

    ids: tuple[str, ...]
    lock: Lock
    targets: tuple[Target, ...]
    receipts: tuple[Receipt, ...]
    source: Engine | Published  # what has its layers

    @property
    def immutable_tag(self) -> str:
        return immutable_tag(self.lock, self.targets[0])


@dataclass(frozen=True)
class Outcome:
    standing: Standing
    tags: tuple[str, ...]
    digest: str | None  # None in a plan for an image that is yet to be pushed


@dataclass(frozen=True, kw_only=True)
class Publisher:
    repository: Repository
    stage: bool = False
    allow_untested: bool = False
    allow_ngc: bool = False

    def plan(self, releases: Sequence[Release]) -> list[Outcome]:
        """Refuses whatever can be refused without asking the registry."""
        by_tag = {release.immutable_tag: release for release in releases}
        for release in releases:
            self._check_licence(release)
            if (other := by_tag[release.immutable_tag]) is not release:
                names = f"{release.targets[0].name} {other.targets[0].name}"
                raise RefusedError(
                    f"The targets {names} are two builds of one lock, and only one can have the tag "
                    f"{release.immutable_tag}. Run `gpuimg build {names}`, so that they share an image."
                )
        outcomes = [
            outcome
            for release in releases
            for outcome in self._outcomes(release, release.source if isinstance(release.source, Published) else None)
        ]
        for outcome in outcomes:
            self._check_evidence(outcome.standing)
        return outcomes

    def publish(self, releases: Sequence[Release]) -> list[Outcome]:
        """Every refusal comes before the first push."""
        self.plan(releases)
        pairs = [(release, self._already_released(release)) for release in releases]
        for release, released in pairs:
            if released:
                self._checked_outcomes(release, released)
        return [outcome for pair in pairs for outcome in self._publish(*pair)]

    def _checked_outcomes(self, release: Release, image: Published) -> list[Outcome]:
        """With the receipts that the registry already has."""
        outcomes = self._outcomes(release, image, image.receipts())
        for outcome in outcomes:
            self._check_evidence(outcome.standing)
        return outcomes

    def _publish(self, release: Release, released: Published | None) -> list[Outcome]:
        image = released or self._push(release)
        outcomes = self._checked_outcomes(release, image)
        say(f"Attaching the evidence to {image.reference}")
        artifacts.attach(self.repository, image.stored.descriptor, self._artifacts(release, outcomes))
        if self.stage:
            return outcomes
        # Asked again, since a push takes minutes and another publisher may have come first.
        if self._already_released(release, image.digest) is None:
            self.repository.put_manifest(release.immutable_tag, image.stored)
        for tag in dict.fromkeys(tag for outcome in outcomes for tag in outcome.tags):
            if tag != release.immutable_tag:
                self.repository.put_manifest(tag, image.stored)
        return outcomes

    def _push(self, release: Release) -> Published:
        if isinstance(release.source, Published):
            return release.source
        tag = staging_tag(release.ids[0])
        say(f"Pushing {release.ids[0]} to {self.repository.name}")
        try:
            release.source.push(release.ids[0], f"{self.repository.name}:{tag}")
        except ServiceError as error:
            raise ServiceError(f"{error}\nThis image's tags have not moved. Run this again to finish.") from error
        image = Published.find(self.repository, tag)
        if image is None or release.ids[0] not in image.ids:
            raise ServiceError(
                f"{self.repository.name}:{tag} is not the image that was tested, so the engine or the registry "
                "converted it on the way. No release tag has moved. Use a registry that takes OCI images."
            )
        return image

    def _already_released(self, release: Release, digest: str | None = None) -> Published | None:
        """The image under its immutable tag. Other content there is a refusal."""
        found = Published.find(self.repository, release.immutable_tag)
        digest = release.source.digest if isinstance(release.source, Published) else digest
        if found and not (found.digest == digest if digest else release.ids[0] in found.ids):
            options = f"{release.targets[0].name} --registry {self.repository.name}"
            raise RefusedError(
                f"{self.repository.name}:{release.immutable_tag} already holds another build of this lock, and is "
                f"never overwritten. To add targets or receipts to it, run `gpuimg pull {options} --digest "
                f"{found.digest}`, test that image and publish again. To replace it, publish a new lock."
            )
        return found

    def _outcomes(self, release: Release, image: Published | None, more: Sequence[Receipt] = ()) -> list[Outcome]:
        return [
            Outcome(
                standing(target, [*release.receipts, *more]),
                () if self.stage else release_tags(release.lock, target),
                image.digest if image else None,
            )
            for target in release.targets
        ]

    def _artifacts(self, release: Release, outcomes: Sequence[Outcome]) -> list[Artifact]:
        files = [
            Artifact(artifacts.LOCK, "gpuimg.lock", format_lock(release.lock).encode()),
            Artifact(artifacts.SBOM, "sbom.cdx.json", format_sbom(release.lock).encode()),
        ]
        for receipt in filter(shows_something, release.receipts):
            files.append(Artifact(artifacts.RECEIPT, receipt.path.name, _json(receipt.for_sharing())))
        if not self.stage:
            statement = {"version": EVIDENCE_VERSION, "targets": [outcome.standing for outcome in outcomes]}
            files.append(Artifact(artifacts.EVIDENCE, "evidence.json", _json(statement)))
        return list(dict.fromkeys(files))

    def _check_licence(self, release: Release) -> None:
        lock = release.lock
        if (lock.stack.base == "ngc" or "nvidia/tensorflow" in (lock.base_image or "")) and not self.allow_ngc:
            raise RefusedError(
                f"{release.targets[0].name} is built on NVIDIA's TensorFlow container, whose licence does not let you "
                "distribute it as a product by itself. Read /NGC-DL-CONTAINER-LICENSE in the image and "
                "docs/publishing.md, and give --allow-ngc if it covers this registry and its readers."
            )

    def _check_evidence(self, found: Standing) -> None:
        if found.failed:
            raise RefusedError(
                f"The image of {found.target} failed {'; '.join(found.failed)}. A failed image is never published. "
                "Correct the cause and build again or, if the machine was at fault, repeat that test."
            )
        if found.evidence != "gpu-tested" and not (self.stage or self.allow_untested):
            raise RefusedError(
                f"{found.target} has no passing receipt from one of its GPUs; it is {found.evidence}. Not run: "
                f"{'; '.join(found.not_run)}.\nRun `gpuimg test {found.target}` on such a card, or --stage the "
                "image to test it elsewhere, or publish it as it is with --allow-untested."
            )


def _json(value: object) -> bytes:
    return msgspec.json.format(msgspec.json.encode(value)) + b"\n"
