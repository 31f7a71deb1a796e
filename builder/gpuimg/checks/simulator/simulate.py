"""Runs the smoke test's GPU branch on simulated cards, in an image or in an interpreter on this machine."""

import dataclasses
import subprocess
import tempfile
import time
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

from msgspec.structs import replace

from gpuimg import progress
from gpuimg.cache.folders import temporary_folder
from gpuimg.checks.audit.facts import Survey
from gpuimg.checks.audit.gather import bare_container
from gpuimg.checks.delivery import payload_arguments, payload_program, run_in_interpreter
from gpuimg.checks.evidence.receipt import Simulation
from gpuimg.checks.results import read_checks
from gpuimg.checks.simulator.compile import install_simulator
from gpuimg.checks.simulator.events import read_events
from gpuimg.checks.simulator.stage import SimulatedCard, Stage
from gpuimg.checks.simulator.verdict import (
    COULD_NOT_RUN,
    fault_of_replaced_libraries,
    judge_run,
    not_simulated,
)
from gpuimg.engine.commands import ENGINE_FAILED, run_captured
from gpuimg.engine.protocol import Engine, Image
from gpuimg.errors import ServiceError
from gpuimg.findings import Finding
from gpuimg.matrix.drivers import describe_driver, first_driver_for
from gpuimg.matrix.load import Matrix
from gpuimg.matrix.values import at_least
from gpuimg.payload.checks import Plan

# A check may have to wait for several modules that each take ptxas its whole limit.
STALL_SECONDS = 300
_STALL_LIMITS_IN_A_RUN = 20

Run = subprocess.CompletedProcess[str]
# Under `compat`, training would compute its shapes and its number of steps on the card, which computes nothing.
_PLAIN = {"GPUIMG_COMPAT": ""}


@dataclasses.dataclass(frozen=True)
class Simulations:
    matrix: Matrix
    capabilities: Sequence[str]
    driver: str | None  # with none, the newest
    stall_seconds: float | None = None

    @property
    def cards(self) -> list[SimulatedCard]:
        driver = describe_driver(self.matrix.tables, self.driver)
        return [SimulatedCard(capability, driver) for capability in self.capabilities]

    def in_image(
        self, engine: Engine, image: Image, survey: Survey | Finding
    ) -> tuple[Simulation, ...]:
        def run(stage: Stage, survey: Survey, arguments: Sequence[str]) -> Run:
            command, skip = (survey.python, *arguments), bool(survey.skipped_entrypoint)
            container = dataclasses.replace(
                bare_container(image), command=command, skip_entrypoint=skip
            )
            container = dataclasses.replace(
                container, environment={**container.environment, **_PLAIN}
            )
            result = run_captured(
                engine, stage.added_to(container), stdin=payload_program(), timeout=self._timeout
            )
            if result.returncode == ENGINE_FAILED:
                raise ServiceError(f"{engine.name} could not mount it: {result.stderr.strip()}")
            return result

        return self._simulate_all(survey, why_not(survey, engine), temporary_folder, run)

    def in_interpreter(self, python: str, survey: Survey | Finding) -> tuple[Simulation, ...]:
        def run(stage: Stage, _: Survey, arguments: Sequence[str]) -> Run:
            return run_in_interpreter(python, arguments, self._timeout, stage.variables())

        # LD_PRELOAD cannot name a path with a space, as the cache's may have.
        return self._simulate_all(survey, why_not(survey), tempfile.TemporaryDirectory, run)

    @property
    def _timeout(self) -> float:
        return _STALL_LIMITS_IN_A_RUN * (self.stall_seconds or STALL_SECONDS)

    def _simulate_all(
        self,
        survey: Survey | Finding,
        obstacle: str | None,
        new_folder: Callable[[], AbstractContextManager[Path | str]],
        run: Callable[[Stage, Survey, Sequence[str]], Run],
    ) -> tuple[Simulation, ...]:
        def simulate(card: SimulatedCard) -> Simulation:
            nonlocal obstacle
            if reason := card_newer_than_driver(
                self.matrix, card
            ):  # which says nothing against the image
                return not_simulated(card, reason)
            if isinstance(survey, Survey) and not obstacle:
                try:
                    with new_folder() as folder:
                        return self._simulate(survey, card, Path(folder), run)
                except (OSError, ServiceError, subprocess.TimeoutExpired) as error:
                    obstacle = f"{COULD_NOT_RUN}: {error}"
            return not_simulated(card, str(obstacle))

        with (
            nullcontext()
            if obstacle or not self.capabilities
            else progress.stage("Trying a simulated card")
        ):
            return tuple(map(simulate, self.cards))

    def _simulate(
        self,
        survey: Survey,
        card: SimulatedCard,
        folder: Path,
        run: Callable[[Stage, Survey, Sequence[str]], Run],
    ) -> Simulation:
        if fault := fault_of_replaced_libraries(self.matrix, survey, card):
            detail = "the environment's cuBLAS and cuDNN, which the simulation replaces, fail on such a card"
            return replace(not_simulated(card, detail), status="failed", findings=(fault,))
        stage = Stage(folder, install_simulator(), survey, card)
        plan = Plan(
            tensorflow=survey.series,
            simulated=True,
            stall_seconds=self.stall_seconds or STALL_SECONDS,
        )
        started = time.monotonic()
        progress.report(f"capability {card.capability}")
        checks = read_checks(run(stage, survey, payload_arguments("smoke", plan._asdict())))
        result = judge_run(self.matrix, survey.series, card, checks, read_events(stage.log))
        return replace(result, seconds=round(time.monotonic() - started, 2))


def why_not(survey: Survey | Finding, engine: Engine | None = None) -> str | None:
    """Why no card can be simulated here."""
    if engine and engine.is_remote:
        return f"{engine.name} runs on another machine, and so cannot mount the simulation"
    if isinstance(survey, Finding):
        return survey.message
    if survey.tensorflow is None or survey.tensorflow.series is None:
        return f"{survey.python} has no TensorFlow"
    return None


def card_newer_than_driver(matrix: Matrix, card: SimulatedCard) -> str | None:
    first = first_driver_for(matrix.tables, card.capability)
    if first is None or at_least(card.driver.version, first):
        return None
    return f"driver {card.driver.version} does not know capability {card.capability}; give --driver {first} or later"
