"""Publishes the very image that was tested: its layers first, then its evidence, then its tags."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import msgspec

from gpuimg.checks.evidence.attached import attached_receipts
from gpuimg.checks.evidence.level import (
    EVIDENCE_VERSION,
    PROJECTS_CHECK,
    Assessment,
    assess,
    shows_something,
)
from gpuimg.checks.evidence.receipt import Receipt
from gpuimg.checks.evidence.sharing import for_sharing
from gpuimg.errors import RefusedError, ServiceError
from gpuimg.image.basics import basic_packages
from gpuimg.image.render import builder_digest
from gpuimg.locking.lock import format_lock
from gpuimg.pipeline.licence import holds_nvidias_tensorflow
from gpuimg.pipeline.release import Release
from gpuimg.progress import stage
from gpuimg.registry import artifacts
from gpuimg.registry.artifacts import Artifact
from gpuimg.registry.published import PublishedImage
from gpuimg.registry.repository import Repository
from gpuimg.registry.sbom import format_sbom
from gpuimg.registry.tags import descriptive_tag, immutable_tags, staging_tag, target_tag


@dataclass(frozen=True)
class PublishedTarget:
    """What one target got, or in a plan would get."""

    assessment: Assessment
    tags: tuple[str, ...]
    digest: str | None  # None in a plan for an image that is yet to be pushed


class _Destination(NamedTuple):
    release: Release
    immutable_tag: str
    existing: PublishedImage | None  # the image, if that tag has it already


@dataclass(frozen=True, kw_only=True)
class Publisher:
    repository: Repository
    stage: bool = False  # push without release tags
    allow_untested: bool = False
    allow_ngc: bool = False

    def plan(self, releases: Sequence[Release]) -> list[PublishedTarget]:
        """Return what publishing would do. Refuse all that can be, without asking the registry."""
        by_tag = {_immutable_tags(release)[0]: release for release in releases}
        planned = []
        for release in releases:
            self._check_licence(release)
            tag = _immutable_tags(release)[0]
            if by_tag[tag] is not release:
                names = f"{release.targets[0].name} {by_tag[tag].targets[0].name}"
                raise RefusedError(
                    f"The targets {names} are two builds of one lock, and only one can have the "
                    f"tag {tag}. Run `gpuimg build {names}`, so that they share an image."
                )
            staged = release.source if isinstance(release.source, PublishedImage) else None
            planned += self._checked_targets(release, tag, staged)
        return planned

    def publish(self, releases: Sequence[Release]) -> list[PublishedTarget]:
        """Publish the releases. Every refusal comes before the first push."""
        self.plan(releases)
        if self.repository.is_hidden():
            # It is new or, if it is somebody else's, the push will say so.
            destinations = [
                _Destination(release, _immutable_tags(release)[0], None) for release in releases
            ]
        else:
            destinations = [self._find_destination(release) for release in releases]
        for release, tag, existing in destinations:
            if existing:  # a receipt that is attached there may record a failure
                self._checked_targets(release, tag, existing, attached_receipts(existing))

        published = []
        for release, tag, existing in destinations:
            image = existing or self._push(release)
            published += self._attach_and_tag(release, tag, image)
        return published

    def _find_destination(self, release: Release) -> _Destination:
        """Return the first immutable tag that is free or holds this image, or else refuse."""
        for tag in _immutable_tags(release):
            found = PublishedImage.find(self.repository, tag)
            if found is None or _is_same_image(release, found):
                return _Destination(release, tag, found)
            # The next tag is only for a build by another gpuimg.
            if found.labels.get("gpuimg.builder") == release.builder:
                break
        assert found is not None
        raise self._tag_is_taken(release, tag, found.digest)

    def _push(self, release: Release) -> PublishedImage:
        """Push the layers under a staging tag, and check that they arrived unchanged."""
        if isinstance(release.source, PublishedImage):
            return release.source
        image_id = release.ids[0]
        tag = staging_tag(image_id)
        try:
            release.source.push(image_id, f"{self.repository.name}:{tag}")
        except ServiceError as error:
            raise ServiceError(
                f"{error}\nThis image's tags have not moved. Run this again to finish."
            ) from error
        image = PublishedImage.find(self.repository, tag)
        if image is None or image_id not in image.ids:
            raise ServiceError(
                f"{self.repository.name}:{tag} is not the image that was tested, so the engine or "
                "the registry converted it on the way. No release tag has moved. "
                "Use a registry that takes OCI images."
            )
        return image

    def _attach_and_tag(
        self, release: Release, immutable_tag: str, image: PublishedImage
    ) -> list[PublishedTarget]:
        targets = self._checked_targets(release, immutable_tag, image, attached_receipts(image))
        with stage("Attaching the evidence"):
            files = self._files_to_attach(release, targets)
            artifacts.attach(self.repository, image.stored.descriptor, files)
        if self.stage:
            return targets

        # This is asked again, since a push takes minutes and another publisher may have come first.
        digest = self.repository.digest(immutable_tag)
        if digest is None:
            self.repository.put_manifest(immutable_tag, image.stored)
        elif digest != image.digest:
            raise self._tag_is_taken(release, immutable_tag, digest)

        # A target's own tag comes last, since it tells a later plan that nothing is left to do.
        written = {immutable_tag}
        for target in targets:
            for tag in reversed(target.tags):
                if tag not in written:
                    self.repository.put_manifest(tag, image.stored)
                    written.add(tag)
        return targets

    def _checked_targets(
        self,
        release: Release,
        immutable_tag: str,
        image: PublishedImage | None,
        attached: Sequence[Receipt] = (),
    ) -> list[PublishedTarget]:
        """Return each target's evidence and tags. Refuse one whose evidence does not allow them."""
        # The assessment is attached too, so it must quote nothing that a shared receipt leaves out.
        receipts = [for_sharing(receipt) for receipt in (*release.receipts, *attached)]
        checked = []
        for target in release.targets:
            assessment = assess(target, receipts)
            self._check_evidence(assessment)
            tags: tuple[str, ...] = ()
            if not self.stage:
                tags = (target_tag(target), descriptive_tag(release.lock, target), immutable_tag)
            checked.append(PublishedTarget(assessment, tags, image.digest if image else None))
        return checked

    def _files_to_attach(
        self, release: Release, targets: Sequence[PublishedTarget]
    ) -> list[Artifact]:
        files = [
            Artifact(artifacts.LOCK, "gpuimg.lock", format_lock(release.lock).encode()),
            Artifact(artifacts.SBOM, "sbom.cdx.json", _sbom(release).encode()),
        ]
        for receipt in release.receipts:
            if shows_something(receipt):
                content = _json(for_sharing(receipt))
                files.append(Artifact(artifacts.RECEIPT, receipt.path.name, content))
        if not self.stage:
            assessments = [target.assessment for target in targets]
            content = _json({"version": EVIDENCE_VERSION, "targets": assessments})
            files.append(Artifact(artifacts.EVIDENCE, "evidence.json", content))
        return list(dict.fromkeys(files))

    def _check_licence(self, release: Release) -> None:
        lock = release.lock
        if holds_nvidias_tensorflow(lock.stack, lock.base_image) and not self.allow_ngc:
            raise RefusedError(
                f"{release.targets[0].name} holds NVIDIA's own TensorFlow, whose licence may not "
                "let you distribute it. Read that licence in the image and docs/publishing.md, "
                "and give --allow-ngc if it covers this registry and its readers."
            )

    def _check_evidence(self, assessment: Assessment) -> None:
        name = assessment.target
        if assessment.failed:
            raise RefusedError(
                f"The image of {name} failed {'; '.join(assessment.failed)}. A failed image is "
                "never published. Correct the cause and build again or, if the machine was at "
                "fault, repeat that test."
            )
        if PROJECTS_CHECK in assessment.not_run:
            raise RefusedError(
                "The project's check, as it is written now, has not passed in the image of "
                f"{name}. Run `gpuimg test`, and publish again."
            )
        if assessment.evidence != "gpu-tested" and not (self.stage or self.allow_untested):
            raise RefusedError(
                f"{name} has no passing receipt from one of its GPUs; it is "
                f"{assessment.evidence}. Not run: {'; '.join(assessment.not_run)}.\n"
                f"Run `gpuimg test {name}` on such a card, or --stage the image to test it "
                "elsewhere, or publish it as it is with --allow-untested."
            )

    def _tag_is_taken(self, release: Release, tag: str, digest: str) -> RefusedError:
        target = release.targets[0]
        pull = "gpuimg pull" if target.project_image else f"gpuimg pull {target.name}"
        return RefusedError(
            f"{self.repository.name}:{tag} already holds another build of this lock, and is never "
            "overwritten. To add targets or receipts to it, run "
            f"`{pull} --registry {self.repository.name} --digest {digest}`, test that image and "
            "publish again. Only a build of a changed lock, or by a later gpuimg, gets a tag of "
            "its own."
        )


def _immutable_tags(release: Release) -> list[str]:
    return immutable_tags(release.lock, release.targets[0], release.builder)


def _is_same_image(release: Release, found: PublishedImage) -> bool:
    if isinstance(release.source, PublishedImage):
        return found.digest == release.source.digest
    return release.ids[0] in found.ids


def _json(value: object) -> bytes:
    return msgspec.json.format(msgspec.json.encode(value)) + b"\n"


def _sbom(release: Release) -> str:
    """What another version of gpuimg has added to its image is not known, and so is not listed."""
    lock = release.lock
    is_built_as_today = release.builder == builder_digest(lock)
    return format_sbom(lock, basic_packages(lock.stack.base) if is_built_as_today else ())
