"""A receipt records what was checked on which image, on which GPU and driver, with the figures."""

import datetime
import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Annotated, Literal, TypeVar

import msgspec

from gpuimg.cache.folders import cache_root
from gpuimg.cache.writing import write_atomically
from gpuimg.console import say
from gpuimg.errors import InputError
from gpuimg.findings import Finding, Verdict
from gpuimg.matrix.gpus import Card
from gpuimg.matrix.values import Name

RECEIPT_VERSION = 1
MAX_BYTES = 2_000_000
PROJECT_LAYER = "project"  # of the check in gpuimg.yaml

Evidence = Literal["declared", "audited", "cpu-tested", "gpu-tested"]
Moment = Annotated[datetime.datetime, msgspec.Meta(tz=True)]
Shape = TypeVar("Shape")


class CheckResult(msgspec.Struct, frozen=True, kw_only=True):
    name: str
    layer: str
    status: Literal["passed", "failed", "skipped"]
    detail: str
    seconds: Annotated[float, msgspec.Meta(ge=0, le=1e9)]  # NaN could not be written back
    finding: str | None = None
    log: tuple[str, ...] = ()


class Module(msgspec.Struct, frozen=True, kw_only=True):
    """GPU code that the driver would have to compile."""

    kernel: str  # the first in it
    library: str | None  # None if it was made at run time
    ptx_bytes: int
    seconds: float  # that ptxas took
    outcome: Literal["compiled", "too-large", "unjudged"]


class Simulation(msgspec.Struct, frozen=True, kw_only=True):
    """A run on a simulated card. It is no evidence."""

    capability: str
    driver: str
    status: Literal["passed", "failed", "unsupported"]
    detail: str
    seconds: float = 0
    modules: tuple[Module, ...] = ()
    unused_modules: int = 0  # that have only PTX for the card, and were not needed
    unused_seconds: float | None = None  # for those, at the rate of the others
    findings: tuple[Finding, ...] = ()


def with_simulated(
    findings: Iterable[Finding], simulation: Iterable[Simulation]
) -> tuple[Finding, ...]:
    """Adds the simulation's, but for warnings of a kind that has been reported already."""
    joined = list(findings)
    for finding in (finding for run in simulation for finding in run.findings):
        is_known = any(finding.id == other.id for other in joined)
        if finding not in joined and (finding.severity == "error" or not is_known):
            joined.append(finding)
    return tuple(joined)


class ProjectCheck(msgspec.Struct, frozen=True, kw_only=True):
    """Which version of a project's own check was run, and when. Its result is among the receipt's checks."""

    written: str  # a hash
    time: Moment


class Receipt(msgspec.Struct, frozen=True, kw_only=True):
    version: int
    gpuimg: str
    time: Moment
    target: Name
    stack: str
    image_id: str
    lock: str | None  # the hash of the lock, and the base, as the image's labels state them
    base_image: str | None
    engine: str
    passed: bool
    evidence: Evidence
    verdict: Verdict | None = None  # the audit's, for the target's GPU
    verdicts: dict[str, Verdict] = {}  # and for each family
    gpu: Card | None
    driver: str | None
    notes: tuple[str, ...]  # what the run does not show, such as why no GPU ran it
    checks: tuple[CheckResult, ...]
    findings: tuple[Finding, ...]
    # Earlier receipts lack these, and must be written back as they were: a registry knows each by its hash.
    simulation: tuple[Simulation, ...] | msgspec.UnsetType = msgspec.UNSET
    follows: tuple[Moment, ...] | msgspec.UnsetType = (
        msgspec.UNSET
    )  # the times of runs known to be earlier
    builder: str | msgspec.UnsetType = (
        msgspec.UNSET
    )  # the image's label: a hash of the way in which it was built
    project_check: ProjectCheck | msgspec.UnsetType = msgspec.UNSET

    @property
    def simulated_runs(self) -> tuple[Simulation, ...]:
        return () if self.simulation is msgspec.UNSET else self.simulation

    @property
    def image_passed(self) -> bool:
        """Whatever became of the project's own check, which follows only a test that has passed."""
        return self.passed or any(check.layer == PROJECT_LAYER for check in self.checks)

    def without_project_check(self) -> "Receipt":
        """What it says of the image, which several projects may share."""
        return msgspec.structs.replace(
            self,
            passed=self.image_passed,
            checks=tuple(check for check in self.checks if check.layer != PROJECT_LAYER),
            findings=tuple(finding for finding in self.findings if finding.id != "check-failed"),
            project_check=msgspec.UNSET,
        )

    def comes_after(self, failure: "Receipt") -> bool:
        """Clocks differ between machines, so times decide only for a receipt that does not say what it follows."""
        if self.follows is msgspec.UNSET:
            return failure.time < self.time <= now() and self.time not in (failure.follows or ())
        return failure.time in self.follows

    @property
    def path(self) -> Path:
        """Where it is kept if it speaks only of the image."""
        return _folder(self.image_id) / f"{self.time:%Y%m%dT%H%M%S.%f}-{self.target}.json"

    def path_for(self, project: str | None) -> Path:
        """One with a project's check is kept for that project alone, which is named as its images are."""
        return (
            _folder(self.image_id) / project / self.path.name
            if project and self.project_check
            else self.path
        )

    def keep(self, project: str | None) -> None:
        """Adds it to this machine's receipts. It replaces no later run of the project's check."""
        if not self.project_check:
            self.save()
            return
        if not self.path.exists():
            msgspec.structs.replace(self.without_project_check(), evidence="declared").save()
        if project:
            path = self.path_for(project)
            kept = next(readable_receipts([path]), None) if path.exists() else None
            if not (
                kept and kept.project_check and kept.project_check.time > self.project_check.time
            ):
                self.save(path)

    def save(self, path: Path | None = None) -> None:
        write_atomically(
            path or self.path, msgspec.json.format(msgspec.json.encode(self)).decode() + "\n"
        )


def now() -> datetime.datetime:
    return datetime.datetime.now(datetime.timezone.utc)


def receipts_for(image_id: str, project: str | None = None) -> list[Receipt]:
    """The receipts that this machine keeps for an image, oldest first, with the results of this project's check."""
    paths = {path.name: path for path in _folder(image_id).glob("*.json")}
    if project:
        paths |= {path.name: path for path in (_folder(image_id) / project).glob("*.json")}
    receipts = readable_receipts(paths.values())
    return sorted(
        (receipt for receipt in receipts if receipt.image_id == image_id),
        key=lambda receipt: receipt.time,
    )


def readable_receipts(paths: Iterable[Path]) -> Iterator[Receipt]:
    for path in paths:
        try:
            yield read_receipt(path)
        except InputError as error:
            say(f"Ignoring a receipt. {error}")


def read_receipt(path: Path) -> Receipt:
    return convert_fields(read_fields(path), Receipt, str(path))


def read_fields(path: Path) -> dict[str, object]:
    try:
        with path.open("rb") as file:
            return parse_fields(file.read(MAX_BYTES + 1), str(path))
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error


def parse_fields(source: bytes, origin: str) -> dict[str, object]:
    """The JSON of a receipt whose version this gpuimg reads."""
    if len(source) > MAX_BYTES:
        raise InputError(
            f"{origin} is larger than the limit of {MAX_BYTES:,} bytes. Check that it is a receipt."
        )
    try:
        fields = json.loads(source)
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"{origin} is not JSON ({error}). Give the receipt as it was written, with no other output around it."
        ) from error
    if not isinstance(fields, dict) or not isinstance(fields.get("version"), int):
        raise InputError(
            f"{origin} is not a receipt: it has no `version`. `gpuimg test` prints where its receipt is."
        )
    if fields["version"] > RECEIPT_VERSION:
        raise InputError(
            f"{origin} has format version {fields['version']}, and this gpuimg reads {RECEIPT_VERSION}. Upgrade gpuimg."
        )
    return fields


def convert_fields(fields: dict[str, object], shape: type[Shape], origin: str) -> Shape:
    try:
        return msgspec.convert(fields, shape)
    except msgspec.ValidationError as error:
        raise InputError(
            f"{origin} is not a whole receipt: {error}. Run the test again."
        ) from error


def _folder(image_id: str) -> Path:
    return cache_root() / "receipts" / image_id.removeprefix("sha256:")
