"""Imports receipts that were written elsewhere, by `gpuimg test` or by an image's self-test."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec
from msgspec.structs import replace

from gpuimg import __version__
from gpuimg.checks.evidence.level import placed_after, with_evidence
from gpuimg.checks.evidence.receipt import (
    RECEIPT_VERSION,
    CheckResult,
    Moment,
    Receipt,
    convert_fields,
    now,
    read_fields,
)
from gpuimg.checks.results import findings_of
from gpuimg.checks.smoke import base_notes
from gpuimg.console import say
from gpuimg.errors import InputError, RefusedError
from gpuimg.locking.lock import Lock
from gpuimg.matrix.gpus import Card
from gpuimg.matrix.load import Matrix
from gpuimg.matrix.resolve import Target
from gpuimg.matrix.rules import obstacles
from gpuimg.matrix.values import Capability
from gpuimg.payload.selftest import IMAGE_ID_VARIABLE

_LAST_CHECK = "keras-fit"


class _Card(Card, frozen=True, kw_only=True):
    capability: Capability


class _SelfTest(msgspec.Struct, frozen=True, kw_only=True):
    time: Moment
    lock: str
    image_id: str | None
    gpu: _Card | None
    driver: str | None
    notes: tuple[str, ...]
    checks: tuple[CheckResult, ...]


@dataclass(frozen=True)
class Subject:
    """An image that a receipt may be about."""

    ids: tuple[str, ...]  # the first is the one under which its receipts are kept
    lock: Lock
    target: Target
    receipts: tuple[Receipt, ...]  # those that are known already


def read_imported(
    paths: Sequence[Path], subjects: Sequence[Subject], matrix: Matrix
) -> list[Receipt]:
    """The receipts in these files and folders. One that belongs to none of the images stops them all."""
    receipts = []
    for path in _files(paths):
        fields = read_fields(path)
        if fields.get("selftest"):
            report = convert_fields(fields, _SelfTest, str(path))
            subject = _subject_of(path, report.image_id, report.lock, subjects)
            receipt = _from_selftest(path, report, subject, matrix)
        else:
            receipt = convert_fields(fields, Receipt, str(path))
            subject = _subject_of(path, receipt.image_id, None, subjects)
            receipt = replace(receipt, image_id=subject.ids[0])
        if receipt.time > now():
            say(
                f"{path} is dated {receipt.time:%Y-%m-%d %H:%M %Z}, which is yet to come. Check that machine's clock."
            )
        receipts.append(receipt)
    placed = []
    for subject in subjects:
        own = [receipt for receipt in receipts if receipt.image_id == subject.ids[0]]
        placed += [
            placed_after(receipt, [*subject.receipts, *own], ran_here=False) for receipt in own
        ]
    return placed


def _files(paths: Sequence[Path]) -> Iterator[Path]:
    for path in paths:
        yield from sorted(path.rglob("[!.]*.json")) if path.is_dir() else [path]


def _subject_of(
    path: Path, image_id: str | None, lock_hash: str | None, subjects: Sequence[Subject]
) -> Subject:
    for subject in subjects:
        is_same_lock = lock_hash in (None, subject.lock.digest)
        if is_same_lock and image_id in (None, *subject.ids):
            return subject
    ours = ", ".join(f"{subject.target.name} ({subject.ids[0]})" for subject in subjects)
    raise RefusedError(
        f"{path} belongs to another image, {image_id or f'one of the lock {lock_hash}'!a}, and not to {ours}. "
        "Test this very image: `gpuimg pull --digest` or `gpuimg export` takes it to the GPU."
    )


def _from_selftest(path: Path, report: _SelfTest, subject: Subject, matrix: Matrix) -> Receipt:
    card, lock, target = report.gpu, subject.lock, subject.target
    notes = (
        *report.notes,
        *base_notes(target, lock.pinned_base),
        "The image tested itself, on another machine.",
    )
    if report.image_id is None:
        if lock.has_unlocked_steps or (lock.base_image and not lock.base_digest):
            raise RefusedError(
                f"{path} names only the image's lock, which does not pin all that is in the image. "
                f"Run the self-test again with {IMAGE_ID_VARIABLE}={subject.ids[0]} in its environment."
            )
        notes += ("The self-test did not know the image's id, so it was matched by its lock.",)
    # The self-test runs on any card. A failure on one that the stack never fitted says nothing of the image.
    tables = matrix.tables
    if card and (
        why := next(
            obstacles(tables, lock.stack, [card.capability], driver=None, allow_jit=True), None
        )
    ):
        raise RefusedError(
            f"{path} comes from {card.name!a}, which {lock.stack.name} does not fit: {why}. "
            f"Run the self-test on a {target.gpu.name} card."
        )
    passed = all(check.status != "failed" for check in report.checks)
    if passed and _LAST_CHECK not in (check.name for check in report.checks):
        raise InputError(
            f"{path} ends before the last check, {_LAST_CHECK}. Run the self-test again."
        )
    try:
        findings = findings_of(report.checks, matrix)
    except KeyError as error:
        raise InputError(
            f"{path} names the finding {error}, which this gpuimg does not know. Upgrade it."
        ) from error
    receipt = Receipt(
        version=RECEIPT_VERSION,
        gpuimg=__version__,
        time=report.time,
        target=target.name,
        stack=lock.stack.name,
        image_id=subject.ids[0],
        lock=report.lock,
        base_image=lock.pinned_base,
        engine="self-test",
        passed=passed,
        evidence="declared",
        gpu=card,
        driver=report.driver,
        notes=notes,
        checks=report.checks,
        findings=findings,
    )
    return with_evidence(receipt, target, subject.receipts)
