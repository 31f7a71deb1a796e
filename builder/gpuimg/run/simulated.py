"""Runs the user's own command on a simulated card, and says whether its numbers are real."""

from collections.abc import Iterator
from contextlib import contextmanager

from gpuimg.cache.folders import temporary_folder
from gpuimg.checks.audit.facts import Survey
from gpuimg.checks.audit.gather import survey_image
from gpuimg.checks.simulator.compile import install_simulator
from gpuimg.checks.simulator.describe import describe_modules
from gpuimg.checks.simulator.events import Events, read_events
from gpuimg.checks.simulator.simulate import card_newer_than_driver, why_not_simulated
from gpuimg.checks.simulator.stage import SimulatedCard, StagedCard
from gpuimg.checks.simulator.verdict import (
    fault_of_replaced_libraries,
    kernel_faults,
    not_simulated,
    own_trouble,
    refusals,
    what_was_lacking,
    with_modules,
)
from gpuimg.console import printable, say
from gpuimg.engine.protocol import ContainerSpec, Engine, Image
from gpuimg.errors import NothingFitsError
from gpuimg.matrix.load import Matrix


@contextmanager
def on_simulated_card(
    matrix: Matrix, engine: Engine, image: Image, container: ContainerSpec, card: SimulatedCard
) -> Iterator[ContainerSpec]:
    """Yield the container with the simulated card in it, and afterwards say what the card saw."""
    if reason := card_newer_than_driver(matrix, card):
        raise NothingFitsError(f"No card can be simulated: {reason}.")
    survey = survey_image(engine, image, matrix.tables)
    if reason := why_not_simulated(survey, engine):
        raise NothingFitsError(
            f"No card can be simulated: {reason.rstrip('.')}. Run without --simulate."
        )
    assert isinstance(survey, Survey)
    with temporary_folder() as folder:
        stage = StagedCard(folder, install_simulator(), survey, card)
        say(f"Running on {card}. It is no GPU: it computes on the CPU, and slowly.")
        if fault := fault_of_replaced_libraries(matrix, survey, card):
            say(f"A real card would fail where this one does not. {fault.message} {fault.fix}")
        with stage.serving():
            yield stage.added_to(container)
        _report(matrix, survey.series, card, read_events(stage.log))


def _report(matrix: Matrix, series: str | None, card: SimulatedCard, events: Events) -> None:
    """Say what the card computed, and where a real one would have behaved otherwise."""
    faults = [*refusals(matrix, series, card, events), *kernel_faults(card, events)]
    if lacked := dict.fromkeys(event.detail for event in events.of_kind("uncomputed")):
        say(
            "\nThe command's numbers are not real, and neither is any model that it saved. "
            "The simulated card cannot compute:"
        )
        for what in lacked:
            say(printable(f"  {what}"))
    elif faults:
        say("\nThe simulated card did not do all of the command's work.")
    elif events.of_kind("launched"):
        say("\nThe simulated card computed all that the command asked of it.")
    else:
        say("\nThe command gave the simulated card nothing to compute.")
    for line in describe_modules(with_modules(not_simulated(card, ""), events)):
        say(printable(line))
    if lack := what_was_lacking(events):
        say(printable(f"A real card may get further, because {lack}."))
    if trouble := own_trouble(events):
        say(printable(f"The simulation may have missed a fault, because {trouble}."))
    for finding in faults:
        say(str(finding))
