"""Words each simulated run, with what the driver would have to compile."""

from collections.abc import Iterator, Sequence

from gpuimg.checks.evidence.receipt import Module, Simulation
from gpuimg.checks.simulator.stage import PTXAS_SECONDS
from gpuimg.console import human_duration, printable

_NAMED_MODULES = 5


def simulation_lines(runs: Sequence[Simulation]) -> Iterator[str]:
    for run in runs:
        yield printable(
            f"Simulated card {run.capability}, driver {run.driver}: {run.status}; {run.detail}"
        )
        yield from (printable(f"  {line}") for line in describe_modules(run))


def describe_modules(simulation: Simulation) -> Iterator[str]:
    compiled = [module for module in simulation.modules if module.outcome == "compiled"]
    if compiled:
        seconds = sum(module.seconds for module in compiled)
        yield f"The driver would compile {_count(len(compiled))} from PTX, which took ptxas {human_duration(seconds)}:"
        yield from (
            f"  {module.seconds:5.2f} s  {_name(module)}" for module in compiled[:_NAMED_MODULES]
        )
        if len(compiled) > _NAMED_MODULES:
            yield f"  and {len(compiled) - _NAMED_MODULES} quicker"
    for module in simulation.modules:
        if module.outcome == "too-large":
            size = f"{module.ptx_bytes / 1e6:.1f} MB of PTX"
            yield f"Too large to compile in {PTXAS_SECONDS} s, and so not judged: {_name(module)}, with {size}"
    if unjudged := sum(module.outcome == "unjudged" for module in simulation.modules):
        yield f"Not judged, since the simulation's ptxas does not know the card or the PTX: {_count(unjudged)}."
    if simulation.unused_modules:
        unused = f"The run did not need {_count(simulation.unused_modules)} more with only PTX for this card."
        if simulation.unused_seconds is not None:
            unused += f" At the same rate, add {human_duration(simulation.unused_seconds)}."
        yield unused


def _name(module: Module) -> str:
    return f"{module.kernel or 'a module with no kernel'} ({module.library or 'made at run time'})"


def _count(modules: int) -> str:
    return "1 module" if modules == 1 else f"{modules} modules"
