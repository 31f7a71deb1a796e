"""The last step: publishes the very image that was tested. Its layers go first, then evidence, then tags."""

from collections.abc import Sequence
from dataclasses import dataclass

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
from gpuimg.locking.lock import format_lock
from gpuimg.pipeline.licence import holds_nvidias_tensorflow
from gpuimg.pipeline.release import Release
from gpuimg.progress import stage
from gpuimg.registry import artifacts
from gpuimg.registry.artifacts import Artifact
from gpuimg.registry.published import Published
from gpuimg.registry.repository import Repository
from gpuimg.registry.sbom import format_sbom
from gpuimg.registry.tags import descriptive_tag, immutable_tags, staging_tag, target_tag


@dataclass(frozen=True)
class Outcome:
    assessment: Assessment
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
        by_tag = {_immutable_tags(release)[0]: release for release in releases}
        outcomes = []
        for release in releases:
            self._check_licence(release)
            tag = _immutable_tags(release)[0]
            if (other := by_tag[tag]) is not release:
                names = f"{release.targets[0].name} {other.targets[0].name}"
                raise RefusedError(
                    f"The targets {names} are two builds of one lock, and only one can have the tag {tag}. "
                    f"Run `gpuimg build {names}`, so that they share an image."
                )
            outcomes += self._outcomes(
                release, tag, release.source if isinstance(release.source, Published) else None
            )
        return outcomes

    def publish(self, releases: Sequence[Release]) -> list[Outcome]:
        """Every refusal comes before the first push."""
        self.plan(releases)
        is_new = self.repository.is_hidden()  # if it is somebody else's, the push will say so
        places = [(_immutable_tags(it)[0], None) if is_new else self._place(it) for it in releases]
        for release, (tag, released) in zip(releases, places, strict=True):
            if released:
                self._outcomes(release, tag, released, attached_receipts(released))
        outcomes = []
        for release, (tag, released) in zip(releases, places, strict=True):
            outcomes += self._publish(release, tag, released or self._push(release))
        return outcomes

    def _publish(self, release: Release, immutable_tag: str, image: Published) -> list[Outcome]:
        outcomes = self._outcomes(release, immutable_tag, image, attached_receipts(image))
        with stage("Attaching the evidence"):
            artifacts.attach(
                self.repository, image.stored.descriptor, self._artifacts(release, outcomes)
            )
        if self.stage:
            return outcomes
        # Asked again, since a push takes minutes and another publisher may have come first.
        found = self.repository.digest(immutable_tag)
        if found is None:
            self.repository.put_manifest(immutable_tag, image.stored)
        elif found != image.digest:
            raise self._taken(release, immutable_tag, found)
        # The targets' own tags come last, since they tell a later plan that nothing is left to do.
        for tag in dict.fromkeys(tag for outcome in outcomes for tag in reversed(outcome.tags)):
            if tag != immutable_tag:
                self.repository.put_manifest(tag, image.stored)
        return outcomes

    def _push(self, release: Release) -> Published:
        if isinstance(release.source, Published):
            return release.source
        tag = staging_tag(release.ids[0])
        try:
            release.source.push(release.ids[0], f"{self.repository.name}:{tag}")
        except ServiceError as error:
            raise ServiceError(
                f"{error}\nThis image's tags have not moved. Run this again to finish."
            ) from error
        image = Published.find(self.repository, tag)
        if image is None or release.ids[0] not in image.ids:
            raise ServiceError(
                f"{self.repository.name}:{tag} is not the image that was tested, so the engine or the registry "
                "converted it on the way. No release tag has moved. Use a registry that takes OCI images."
            )
        return image

    def _place(self, release: Release) -> tuple[str, Published | None]:
        """The image's immutable tag, and the image if it is there already."""
        for tag in _immutable_tags(release):
            found = Published.find(self.repository, tag)
            if found is None or _is_same(release, found):
                return tag, found
            if found.labels.get("gpuimg.builder") == release.builder:
                break
        assert found is not None
        raise self._taken(release, tag, found.digest)

    def _taken(self, release: Release, tag: str, digest: str) -> RefusedError:
        target = release.targets[0]
        pull = ["gpuimg", "pull"] if target.project_image else ["gpuimg", "pull", target.name]
        pull += ["--registry", self.repository.name, "--digest", digest]
        return RefusedError(
            f"{self.repository.name}:{tag} already holds another build of this lock, and is never overwritten. "
            f"To add targets or receipts to it, run `{' '.join(pull)}`, test that image and publish again. "
            "Only a build of a changed lock, or by a later gpuimg, gets a tag of its own."
        )

    def _outcomes(
        self,
        release: Release,
        immutable_tag: str,
        image: Published | None,
        attached: Sequence[Receipt] = (),
    ) -> list[Outcome]:
        """Refuses a target whose evidence does not allow it."""
        outcomes = []
        for target in release.targets:
            found = assess(
                target, list(map(for_sharing, (*release.receipts, *attached)))
            )  # it is attached too
            self._check_evidence(found)
            tags = (
                ()
                if self.stage
                else (target_tag(target), descriptive_tag(release.lock, target), immutable_tag)
            )
            outcomes.append(Outcome(found, tags, image.digest if image else None))
        return outcomes

    def _artifacts(self, release: Release, outcomes: Sequence[Outcome]) -> list[Artifact]:
        files = [
            Artifact(artifacts.LOCK, "gpuimg.lock", format_lock(release.lock).encode()),
            Artifact(artifacts.SBOM, "sbom.cdx.json", format_sbom(release.lock).encode()),
        ]
        for receipt in filter(shows_something, release.receipts):
            files.append(
                Artifact(artifacts.RECEIPT, receipt.path.name, _json(for_sharing(receipt)))
            )
        if not self.stage:
            statement = {
                "version": EVIDENCE_VERSION,
                "targets": [outcome.assessment for outcome in outcomes],
            }
            files.append(Artifact(artifacts.EVIDENCE, "evidence.json", _json(statement)))
        return list(dict.fromkeys(files))

    def _check_licence(self, release: Release) -> None:
        lock = release.lock
        if holds_nvidias_tensorflow(lock.stack, lock.base_image) and not self.allow_ngc:
            raise RefusedError(
                f"{release.targets[0].name} holds NVIDIA's own TensorFlow, whose licence may not let you distribute "
                "it. Read that licence in the image and docs/publishing.md, and give --allow-ngc if it covers this "
                "registry and its readers."
            )

    def _check_evidence(self, found: Assessment) -> None:
        if found.failed:
            raise RefusedError(
                f"The image of {found.target} failed {'; '.join(found.failed)}. A failed image is never published. "
                "Correct the cause and build again or, if the machine was at fault, repeat that test."
            )
        if PROJECTS_CHECK in found.not_run:
            raise RefusedError(
                f"The project's check, as it is written now, has not passed in the image of {found.target}. "
                "Run `gpuimg test`, and publish again."
            )
        if found.evidence != "gpu-tested" and not (self.stage or self.allow_untested):
            raise RefusedError(
                f"{found.target} has no passing receipt from one of its GPUs; it is {found.evidence}. Not run: "
                f"{'; '.join(found.not_run)}.\nRun `gpuimg test {found.target}` on such a card, or --stage the "
                "image to test it elsewhere, or publish it as it is with --allow-untested."
            )


def _immutable_tags(release: Release) -> list[str]:
    return immutable_tags(release.lock, release.targets[0], release.builder)


def _is_same(release: Release, found: Published) -> bool:
    if isinstance(release.source, Published):
        return found.digest == release.source.digest
    return release.ids[0] in found.ids


def _json(value: object) -> bytes:
    return msgspec.json.format(msgspec.json.encode(value)) + b"\n"
