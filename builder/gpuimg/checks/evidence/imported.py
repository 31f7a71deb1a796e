"""Imports receipts that `gpuimg test`, or an image's self-test, wrote on another machine."""

from collections.abc import Sequence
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
from gpuimg.matrix.rules import obstacles
from gpuimg.matrix.target import Target
from gpuimg.matrix.values import Capability
from gpuimg.payload.selftest import IMAGE_ID_VARIABLE

_LAST_CHECK = "keras-fit"


class _ReportedCard(Card, frozen=True, kw_only=True):
    """Narrows a card to one with a well-formed capability, since the file may hold anything."""

    capability: Capability


class _SelfTestReport(msgspec.Struct, frozen=True, kw_only=True):
    """Holds what payload/selftest.py writes, which names no target and no outcome."""

    time: Moment
    lock: str
    image_id: str | None
    gpu: _ReportedCard | None
    driver: str | None
    notes: tuple[str, ...]
    checks: tuple[CheckResult, ...]


@dataclass(frozen=True)
class KnownImage:
    """Describes an image that a receipt may be about."""

    ids: tuple[str, ...]  # the first is the one under which its receipts are kept
    lock: Lock
    target: Target
    receipts: tuple[Receipt, ...]  # those that are known already


def read_imported(
    paths: Sequence[Path], subjects: Sequence[KnownImage], matrix: Matrix
) -> list[Receipt]:
    """Return the receipts in these files and folders, each matched to one of the images.

    Refuse them all if one belongs to none of the images.
    """
    receipts = [_read_file(path, subjects, matrix) for path in _files(paths)]
    imported = []
    for subject in subjects:
        own = [receipt for receipt in receipts if receipt.image_id == subject.ids[0]]
        known = [*subject.receipts, *own]
        imported += [placed_after(receipt, known, ran_here=False) for receipt in own]
    return imported


def _files(paths: Sequence[Path]) -> list[Path]:
    files = []
    for path in paths:
        if path.is_dir():
            files += sorted(path.rglob("[!.]*.json"))
        else:
            files.append(path)
    return files


def _read_file(path: Path, subjects: Sequence[KnownImage], matrix: Matrix) -> Receipt:
    """Return the file's receipt, with the id under which its image's receipts are kept."""
    fields = read_fields(path)
    if fields.get("selftest"):
        report = convert_fields(fields, _SelfTestReport, str(path))
        subject = _subject_of(path, subjects, image_id=report.image_id, lock_hash=report.lock)
        receipt = _receipt_of_selftest(path, report, subject, matrix)
    else:
        receipt = convert_fields(fields, Receipt, str(path))
        subject = _subject_of(path, subjects, image_id=receipt.image_id, lock_hash=None)
        receipt = replace(receipt, image_id=subject.ids[0])
    if receipt.time > now():
        say(
            f"{path} is dated {receipt.time:%Y-%m-%d %H:%M %Z}, which is yet to come. "
            "Check that machine's clock."
        )
    return receipt


def _subject_of(
    path: Path, subjects: Sequence[KnownImage], *, image_id: str | None, lock_hash: str | None
) -> KnownImage:
    """Return the image with this id and lock, or refuse the file. None matches any."""
    for subject in subjects:
        is_same_lock = lock_hash is None or lock_hash == subject.lock.digest
        is_same_image = image_id is None or image_id in subject.ids
        if is_same_lock and is_same_image:
            return subject
    theirs = image_id or f"one of the lock {lock_hash}"
    ours = ", ".join(f"{subject.target.name} ({subject.ids[0]})" for subject in subjects)
    raise RefusedError(
        f"{path} belongs to another image, {theirs!a}, and not to {ours}. "
        "Test this very image: `gpuimg pull --digest` or `gpuimg export` takes it to the GPU."
    )


def _receipt_of_selftest(
    path: Path, report: _SelfTestReport, subject: KnownImage, matrix: Matrix
) -> Receipt:
    """Turn a self-test's report into a receipt, or refuse one that proves nothing of the image."""
    lock = subject.lock
    target = subject.target
    notes = [*report.notes, *base_notes(target, lock.pinned_base)]
    notes.append("The image tested itself, on another machine.")
    if report.image_id is None:
        _refuse_unpinned_lock(path, subject)
        notes.append("The self-test did not know the image's id, so it was matched by its lock.")
    if report.gpu:
        _refuse_unfit_card(path, report.gpu, subject, matrix)

    passed = all(check.status != "failed" for check in report.checks)
    ran_to_the_end = any(check.name == _LAST_CHECK for check in report.checks)
    if passed and not ran_to_the_end:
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
        gpu=report.gpu,
        driver=report.driver,
        notes=tuple(notes),
        checks=report.checks,
        findings=findings,
    )
    return with_evidence(receipt, target, subject.receipts)


def _refuse_unpinned_lock(path: Path, subject: KnownImage) -> None:
    """Refuse to match a report by a lock from which different images can be built."""
    lock = subject.lock
    has_unpinned_base = lock.base_image and not lock.base_digest
    if lock.has_unlocked_steps or has_unpinned_base:
        raise RefusedError(
            f"{path} names only the image's lock, which does not pin all that is in the image. "
            f"Run the self-test again with {IMAGE_ID_VARIABLE}={subject.ids[0]} in its environment."
        )


def _refuse_unfit_card(path: Path, card: Card, subject: KnownImage, matrix: Matrix) -> None:
    """Refuse a report from a card that the stack never fitted.

    The self-test runs on any card, and a failure on such a one says nothing of the image.
    """
    stack = subject.lock.stack
    reasons = obstacles(matrix.tables, stack, [card.capability], driver=None, allow_jit=True)
    if reason := next(reasons, None):
        raise RefusedError(
            f"{path} comes from {card.name!a}, which {stack.name} does not fit: {reason}. "
            f"Run the self-test on a {subject.target.gpu.name} card."
        )
