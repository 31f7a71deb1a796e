"""Runs the smoke test in an image, on a card that its stack fits or else on the CPU, and keeps the receipt."""

import shlex
from dataclasses import dataclass

from msgspec import UNSET
from msgspec.structs import replace

from gpuimg import __version__
from gpuimg.checks.audit.gate import Gate
from gpuimg.checks.audit.gather import survey_image
from gpuimg.checks.delivery import payload_arguments, payload_program
from gpuimg.checks.evidence.level import lacked_gpu, placed_after, with_evidence
from gpuimg.checks.evidence.receipt import (
    RECEIPT_VERSION,
    CheckResult,
    Receipt,
    Simulation,
    now,
    receipts_for,
    with_simulated_findings,
)
from gpuimg.checks.gpu_access import request_cards
from gpuimg.checks.results import findings_of, read_checks
from gpuimg.checks.simulator.simulate import Simulations
from gpuimg.checks.simulator.verdict import COULD_NOT_RUN
from gpuimg.engine.commands import ENGINE_FAILED, run_captured
from gpuimg.engine.protocol import ContainerSpec, Engine, Image, typed_name
from gpuimg.errors import GpuRequiredError, ServiceError
from gpuimg.findings import Finding, has_error
from gpuimg.matrix.drivers import compatibility_note
from gpuimg.matrix.gpus import Card, Gpu, Host
from gpuimg.matrix.load import Matrix
from gpuimg.matrix.request import choose_driver
from gpuimg.matrix.resolve import Target, fitting_cards
from gpuimg.payload import all_reduce
from gpuimg.payload.checks import BROKEN, MULTI_GPU_FAILURE, Plan
from gpuimg.progress import stage

STALL_SECONDS = 180
JIT_STALL_SECONDS = 3600
# The payload watches each check. This many stall limits bound the whole run, should the engine itself hang.
_STALL_LIMITS_IN_A_RUN = 30
_SHARED_MEMORY = 1 << 30  # NCCL needs more than the 64 MB that engines give


@dataclass(frozen=True)
class Simulating:
    """Which cards to simulate after a test that has passed."""

    wanted: bool | None  # None: each that no real card covers
    driver: str | None = None  # as typed
    gpu: Gpu | None = None  # in place of the target's


@dataclass(frozen=True)
class SmokeTest:
    matrix: Matrix
    host: Host
    require_gpu: bool = False
    stall_seconds: float | None = None
    simulating: Simulating = Simulating(wanted=False)

    def run(
        self, engine: Engine, image: Image, target: Target, audit: Gate | None = None
    ) -> Receipt:
        """An audit goes into the receipt, and one that rejected the image takes the test's place."""
        cards, left_out = fitting_cards(self.matrix.tables, self.host, target)
        card = cards[0] if cards else None
        notes = _notes(target, card, left_out, self.host.driver)
        checks: tuple[CheckResult, ...]
        if audit and not audit.passed:
            card, notes, checks = None, ["The audit rejected the image, so no smoke test ran."], ()
        elif card is None and self.require_gpu:
            checks = (_no_gpu(notes[0]),)
        else:
            with stage(f"Testing on {card.name if card else 'the CPU'}"):
                checks = self._run_checks(engine, image, target, cards)
        findings = (
            *(audit.findings if audit else ()),
            *findings_of(checks, self.matrix, card, self.host.driver),
        )
        findings = tuple(_with_way_to_use(finding, engine, image, target) for finding in findings)
        simulation = () if has_error(findings) else self._simulate(engine, image, target, audit)
        findings = with_simulated_findings(findings, simulation)
        receipt = Receipt(
            version=RECEIPT_VERSION,
            gpuimg=__version__,
            time=now(),
            target=target.name,
            stack=target.stack.name,
            image_id=image.id,
            lock=image.labels.get("gpuimg.lock"),
            base_image=image.labels.get("gpuimg.base") or None,
            engine=engine.name,
            passed=not has_error(findings),
            evidence="declared",
            verdict=audit.verdict if audit else None,
            verdicts=audit.verdicts if audit else {},
            gpu=card,
            driver=self.host.driver,
            notes=(*notes, *base_notes(target, image.labels.get("gpuimg.base"))),
            checks=(audit.check, *checks) if audit else checks,
            findings=findings,
            simulation=simulation,
            builder=image.labels.get("gpuimg.builder", UNSET),
        )
        earlier = receipts_for(image.id)
        receipt = with_evidence(placed_after(receipt, earlier, ran_here=True), target, earlier)
        receipt.save()
        return receipt

    def refuse_if_gpu_lacking(self, target: Target) -> None:
        """Spares the build of an image whose test could only fail."""
        cards, left_out = fitting_cards(self.matrix.tables, self.host, target)
        if self.require_gpu and not cards:
            raise GpuRequiredError(
                *findings_of([_no_gpu(f"{'; '.join(left_out)}.")], self.matrix)[:1]
            )

    def reusable_receipt(self, image: Image, target: Target) -> Receipt | None:
        """The receipt of an audit and test that passed here, with this card and driver, if none has failed since."""
        receipts = [
            it.without_project_check() for it in receipts_for(image.id) if not lacked_gpu(it)
        ]
        failures = [receipt for receipt in receipts if not receipt.passed]
        for receipt in reversed(receipts):
            if not receipt.passed or not all(map(receipt.comes_after, failures)):
                continue
            same_run = (receipt.gpuimg, receipt.target, receipt.driver) == (
                __version__,
                target.name,
                self.host.driver,
            )
            audited = receipt.verdict is not None and (receipt.verdict != "jit" or target.allow_jit)
            same_run = same_run and self._has_simulations(receipt, target)
            if (
                same_run
                and audited
                and receipt.gpu == self._card(target)
                and (receipt.gpu or not self.require_gpu)
            ):
                return receipt
        return None

    def passed_on_same_kind(self, receipt: Receipt, target: Target) -> bool:
        """Whether the receipt's test passed on the kind of card, or the CPU, that a test here would run on."""
        card = self._card(target)
        is_same_kind = (receipt.gpu and receipt.gpu.capability) == (card and card.capability)
        return receipt.passed and is_same_kind and self._has_simulations(receipt, target)

    def simulations(self, target: Target) -> Simulations:
        wanted, gpu, card = (
            self.simulating.wanted,
            self.simulating.gpu or target.gpu,
            self._card(target),
        )
        capabilities = [] if wanted is False else list(gpu.capabilities)
        if wanted is None and card and card.capability in capabilities:
            capabilities.remove(card.capability)
        driver = choose_driver(self.simulating.driver, gpu, self.host)
        return Simulations(self.matrix, capabilities, driver, self.stall_seconds)

    def _has_simulations(self, receipt: Receipt, target: Target) -> bool:
        done = {
            (run.capability, run.driver)
            for run in receipt.simulated_runs
            if COULD_NOT_RUN not in run.detail
        }
        return all(
            (card.capability, card.driver.version) in done
            for card in self.simulations(target).cards
        )

    def _simulate(
        self, engine: Engine, image: Image, target: Target, audit: Gate | None
    ) -> tuple[Simulation, ...]:
        simulations = self.simulations(target)
        if not simulations.capabilities:
            return ()
        survey = audit and audit.survey
        return simulations.in_image(
            engine, image, survey or survey_image(engine, image, self.matrix.tables)
        )

    def _card(self, target: Target) -> Card | None:
        return next(iter(fitting_cards(self.matrix.tables, self.host, target)[0]), None)

    def _run_checks(
        self, engine: Engine, image: Image, target: Target, cards: list[Card]
    ) -> tuple[CheckResult, ...]:
        """Only the all-reduce gets a second card, so that one which is busy or of another kind spoils nothing else."""
        checks = self._run_payload("smoke", engine, image, target, cards[:1])
        pair = [card for card in cards if card.mig_slice is None][:2]  # NCCL cannot use MIG slices
        if len(pair) < 2 or checks[-1].name != all_reduce.NAME:
            return checks
        try:
            [result] = self._run_payload(all_reduce.NAME, engine, image, target, pair)
        except ServiceError as error:
            return (*checks[:-1], replace(checks[-1], finding=MULTI_GPU_FAILURE, detail=str(error)))
        if result.name != all_reduce.NAME:  # the container ended with no report
            result = replace(
                checks[-1], finding=MULTI_GPU_FAILURE, detail=result.detail, log=result.log
            )
        return (*checks[:-1], result)

    def _run_payload(
        self, task: str, engine: Engine, image: Image, target: Target, cards: list[Card]
    ) -> tuple[CheckResult, ...]:
        plan = Plan(
            gpu=bool(cards),
            tensorflow=target.stack.series,
            compiled_cudnn=target.stack.compiled_cudnn,
            cudnn_parts={row.name: list(row.parts) for row in self.matrix.tables.cudnn_parts},
            nccl_sass=list(target.stack.nccl_sass),
            stall_seconds=self.stall_seconds
            or (JIT_STALL_SECONDS if target.jit else STALL_SECONDS),
        )
        container = ContainerSpec(
            image.id,
            ("python", *payload_arguments(task, plan._asdict())),
            gpus=request_cards(engine, image.id, cards, self.host) if cards else None,
            shared_memory=_SHARED_MEMORY,
        )
        timeout = _STALL_LIMITS_IN_A_RUN * max(plan.stall_seconds, STALL_SECONDS)
        result = run_captured(engine, container, stdin=payload_program(), timeout=timeout)
        if result.returncode == ENGINE_FAILED:
            raise ServiceError(
                f"{engine.name} could not start the test: {result.stderr.strip()}\nCheck the engine."
            )
        return read_checks(result)


def _with_way_to_use(finding: Finding, engine: Engine, image: Image, target: Target) -> Finding:
    """A fault of the test must not cost the user the image."""
    if finding.id != BROKEN:
        return finding
    command = shlex.join([typed_name(engine), "tag", image.id, target.tag])
    way = f"To use the image anyway, run `{command}` and then `gpuimg run`. It gains no evidence."
    return replace(finding, fix=f"{finding.fix} {way}")


def _notes(target: Target, card: Card | None, left_out: list[str], driver: str | None) -> list[str]:
    if card is None:
        return [f"No GPU ran the test: {'; '.join(left_out)}."]
    notes = []
    if card.capability not in target.gpu.capabilities:
        notes.append(
            f"{card.name} ran the test, but is no {target.gpu.name} card, so the target is not gpu-tested."
        )
    if left_out:
        notes.append(f"Some GPUs were left out: {'; '.join(left_out)}.")
    if caveat := compatibility_note(target.stack, driver):
        notes.append(caveat)
    return notes


def base_notes(target: Target, pinned_base: str | None) -> list[str]:
    base = (pinned_base or "").partition("@")[0]
    if base and base not in (target.stack.image, target.stack.devel_image):
        return [
            f"The base is {base}, in place of NVIDIA's image; the stack's versions may not describe it."
        ]
    return []


def _no_gpu(why: str) -> CheckResult:
    return CheckResult(
        name="require-gpu",
        layer="host",
        status="failed",
        detail=why,
        seconds=0,
        finding="gpu-required",
    )
