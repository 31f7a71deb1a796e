"""Defines the receipt, and keeps this machine's receipts in the cache.

A receipt records what was checked on which image, on which GPU and driver, with the figures. The
fields of these records, and their order, are a file format: docs/formats.md describes it.
"""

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
AUDIT_CHECK = "audit"  # the name of the audit among a receipt's checks
PROJECT_LAYER = "project"  # the layer of the check in gpuimg.yaml

Evidence = Literal["declared", "audited", "cpu-tested", "gpu-tested"]
CheckStatus = Literal["passed", "failed", "skipped"]
Moment = Annotated[datetime.datetime, msgspec.Meta(tz=True)]
Shape = TypeVar("Shape")


class CheckResult(msgspec.Struct, frozen=True, kw_only=True):
    """Records how one check ended, such as `matmul` in the layer TensorFlow."""

    name: str
    layer: str
    status: CheckStatus
    detail: str
    seconds: Annotated[float, msgspec.Meta(ge=0, le=1e9)]  # NaN could not be written back
    finding: str | None = None
    log: tuple[str, ...] = ()


class PtxModule(msgspec.Struct, frozen=True, kw_only=True):
    """Describes a module of GPU code that the driver would have to compile from PTX."""

    kernel: str  # the first in it
    library: str | None  # None if it was made at run time
    ptx_bytes: int
    seconds: float  # that ptxas took
    outcome: Literal["compiled", "too-large", "unjudged"]


class Simulation(msgspec.Struct, frozen=True, kw_only=True):
    """Records a run on a simulated card. A pass there never raises the evidence."""

    capability: str
    driver: str
    status: Literal["passed", "failed", "unsupported"]
    detail: str
    seconds: float = 0
    modules: tuple[PtxModule, ...] = ()
    unused_modules: int = 0  # that have only PTX for the card, and were not needed
    unused_seconds: float | None = None  # to compile those, at the rate of the others
    findings: tuple[Finding, ...] = ()
    # As in a receipt, these are UNSET in earlier ones.
    # The checks whose numbers it computed, and which were right.
    compared: tuple[str, ...] | msgspec.UnsetType = msgspec.UNSET
    # For each check whose numbers it could not compute, what it lacked.
    uncompared: dict[str, str] | msgspec.UnsetType = msgspec.UNSET


def with_simulated_findings(
    findings: Iterable[Finding], simulation: Iterable[Simulation]
) -> tuple[Finding, ...]:
    """Return the findings and the simulation's own, without warnings whose id is there already."""
    joined = list(findings)
    for run in simulation:
        for finding in run.findings:
            is_new_id = all(finding.id != other.id for other in joined)
            if finding not in joined and (finding.severity == "error" or is_new_id):
                joined.append(finding)
    return tuple(joined)


class ProjectCheck(msgspec.Struct, frozen=True, kw_only=True):
    """Records which version of a project's own check ran, and when.

    Its result is among the receipt's checks.
    """

    written: str  # a hash of the check as it was written
    time: Moment


class Receipt(msgspec.Struct, frozen=True, kw_only=True):
    """Records one test of one image."""

    version: int
    gpuimg: str
    time: Moment
    target: Name
    stack: str
    image_id: str
    lock: str | None  # the hash of the lock, as the image's label states it
    base_image: str | None  # likewise
    engine: str
    passed: bool
    evidence: Evidence
    verdict: Verdict | None = None  # the audit's, for the target's GPU
    verdicts: dict[str, Verdict] = {}  # the audit's, for each family
    gpu: Card | None
    driver: str | None
    notes: tuple[str, ...]  # what the run does not show, such as why no GPU ran it
    checks: tuple[CheckResult, ...]
    findings: tuple[Finding, ...]

    # Earlier receipts lack the fields below. They must be written back as they were, since a
    # registry knows each by its hash, so these are UNSET and not empty.
    simulation: tuple[Simulation, ...] | msgspec.UnsetType = msgspec.UNSET
    # The times of runs that are known to be earlier.
    follows: tuple[Moment, ...] | msgspec.UnsetType = msgspec.UNSET
    # A hash of the way in which the image was built, as its label states it.
    builder: str | msgspec.UnsetType = msgspec.UNSET
    project_check: ProjectCheck | msgspec.UnsetType = msgspec.UNSET

    @property
    def simulated_runs(self) -> tuple[Simulation, ...]:
        """Return the runs on simulated cards, of which an early receipt has none."""
        return () if self.simulation is msgspec.UNSET else self.simulation

    @property
    def image_passed(self) -> bool:
        """Return whether the image passed, whatever became of the project's own check.

        That check follows only a test that has passed.
        """
        return self.passed or any(check.layer == PROJECT_LAYER for check in self.checks)

    def without_project_check(self) -> "Receipt":
        """Return only what it says of the image, which several projects may share."""
        return msgspec.structs.replace(
            self,
            passed=self.image_passed,
            checks=tuple(check for check in self.checks if check.layer != PROJECT_LAYER),
            findings=tuple(finding for finding in self.findings if finding.id != "check-failed"),
            project_check=msgspec.UNSET,
        )

    def comes_after(self, failure: "Receipt") -> bool:
        """Return whether this run is known to be later than a failed one.

        Clocks differ between machines, so times decide only for a receipt that does not say what
        it follows.
        """
        if self.follows is not msgspec.UNSET:
            return failure.time in self.follows
        if failure.follows and self.time in failure.follows:
            return False
        return failure.time < self.time <= now()

    @property
    def path(self) -> Path:
        """Return where the cache keeps it, if it speaks only of the image."""
        return _image_folder(self.image_id) / f"{self.time:%Y%m%dT%H%M%S.%f}-{self.target}.json"

    def path_for(self, project: str | None) -> Path:
        """Return where the cache keeps it for a project, which is named as its images are.

        A receipt with a project's check is kept for that project alone.
        """
        if project and self.project_check:
            return _image_folder(self.image_id) / project / self.path.name
        return self.path

    def keep(self, project: str | None) -> None:
        """Add it to this machine's receipts. It replaces no later run of the project's check."""
        if not self.project_check:
            self.save()
            return
        if not self.path.exists():
            msgspec.structs.replace(self.without_project_check(), evidence="declared").save()
        if project:
            path = self.path_for(project)
            if not _holds_later_check(path, self.project_check):
                self.save(path)

    def save(self, path: Path | None = None) -> None:
        """Write it as JSON, by default to its place in the cache."""
        text = msgspec.json.format(msgspec.json.encode(self)).decode()
        write_atomically(path or self.path, f"{text}\n")


def now() -> datetime.datetime:
    """Return the time in UTC."""
    return datetime.datetime.now(datetime.timezone.utc)


def receipts_for(image_id: str, project: str | None = None) -> list[Receipt]:
    """Return the receipts that this machine keeps for an image, oldest first.

    They hold the results of the named project's check, and of no other project's.
    """
    folder = _image_folder(image_id)
    paths = {path.name: path for path in folder.glob("*.json")}
    if project:
        # The project's copy of a receipt takes the place of the image's.
        paths |= {path.name: path for path in (folder / project).glob("*.json")}
    receipts = readable_receipts(paths.values())
    own = [receipt for receipt in receipts if receipt.image_id == image_id]
    return sorted(own, key=lambda receipt: receipt.time)


def readable_receipts(paths: Iterable[Path]) -> Iterator[Receipt]:
    """Yield the receipt in each file, and warn of each file that holds none."""
    for path in paths:
        try:
            yield read_receipt(path)
        except InputError as error:
            say(f"Ignoring a receipt. {error}")


def read_receipt(path: Path) -> Receipt:
    """Return the receipt in a file, or raise InputError."""
    return convert_fields(read_fields(path), Receipt, str(path))


def read_fields(path: Path) -> dict[str, object]:
    """Return the JSON of the receipt in a file, as `parse_fields` does."""
    try:
        with path.open("rb") as file:
            return parse_fields(file.read(MAX_BYTES + 1), str(path))
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error


def parse_fields(source: bytes, origin: str) -> dict[str, object]:
    """Return the JSON of a receipt whose version this gpuimg reads. `origin` names it in errors."""
    if len(source) > MAX_BYTES:
        raise InputError(
            f"{origin} is larger than the limit of {MAX_BYTES:,} bytes. Check that it is a receipt."
        )
    try:
        fields = json.loads(source)
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"{origin} is not JSON ({error}). "
            "Give the receipt as it was written, with no other output around it."
        ) from error
    if not isinstance(fields, dict) or not isinstance(fields.get("version"), int):
        raise InputError(
            f"{origin} is not a receipt: it has no `version`. "
            "`gpuimg test` prints where its receipt is."
        )
    if fields["version"] > RECEIPT_VERSION:
        raise InputError(
            f"{origin} has format version {fields['version']}, "
            f"and this gpuimg reads {RECEIPT_VERSION}. Upgrade gpuimg."
        )
    return fields


def convert_fields(fields: dict[str, object], shape: type[Shape], origin: str) -> Shape:
    """Return a receipt's JSON as a record of this type, or raise InputError."""
    try:
        return msgspec.convert(fields, shape)
    except msgspec.ValidationError as error:
        raise InputError(
            f"{origin} is not a whole receipt: {error}. Run the test again."
        ) from error


def _holds_later_check(path: Path, check: ProjectCheck) -> bool:
    if not path.exists():
        return False
    kept = next(readable_receipts([path]), None)
    if kept is None or not kept.project_check:
        return False
    return kept.project_check.time > check.time


def _image_folder(image_id: str) -> Path:
    return cache_root() / "receipts" / image_id.removeprefix("sha256:")
