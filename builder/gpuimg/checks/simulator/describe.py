"""Describes each simulated run in words, with what the driver would have to compile."""

from collections.abc import Iterator, Sequence

from gpuimg.checks.evidence.receipt import PtxModule, Simulation
from gpuimg.checks.simulator.stage import PTXAS_SECONDS
from gpuimg.console import human_duration, printable

_MODULES_TO_NAME = 5


def simulation_lines(runs: Sequence[Simulation]) -> Iterator[str]:
    """Yield a line for each run, and indented below it those about its checks and modules."""
    for run in runs:
        yield printable(
            f"Simulated card {run.capability}, driver {run.driver}: {run.status}; {run.detail}"
        )
        for name, lacked in (run.uncompared or {}).items():
            yield printable(f"  {name} was not compared, because the card cannot compute {lacked}.")
        for line in describe_modules(run):
            yield printable(f"  {line}")


def describe_modules(simulation: Simulation) -> Iterator[str]:
    """Yield lines about the modules that have only PTX for the card."""
    compiled = [module for module in simulation.modules if module.outcome == "compiled"]
    too_large = [module for module in simulation.modules if module.outcome == "too-large"]
    unjudged = [module for module in simulation.modules if module.outcome == "unjudged"]
    if compiled:
        duration = human_duration(sum(module.seconds for module in compiled))
        yield (
            f"The driver would compile {_count(len(compiled))} from PTX, "
            f"which took ptxas {duration}:"
        )
        for module in compiled[:_MODULES_TO_NAME]:
            yield f"  {module.seconds:5.2f} s  {_name(module)}"
        if len(compiled) > _MODULES_TO_NAME:
            yield f"  and {len(compiled) - _MODULES_TO_NAME} quicker"
    for module in too_large:
        yield (
            f"Too large to compile in {PTXAS_SECONDS} s, and so not judged: {_name(module)}, "
            f"with {module.ptx_bytes / 1e6:.1f} MB of PTX"
        )
    if unjudged:
        yield (
            "Not judged, since the simulation's ptxas does not know the card or the PTX: "
            f"{_count(len(unjudged))}."
        )
    if simulation.unused_modules:
        unused = _count(simulation.unused_modules)
        line = f"The run did not need {unused} more with only PTX for this card."
        if simulation.unused_seconds is not None:
            line += f" At the same rate, add {human_duration(simulation.unused_seconds)}."
        yield line


def _name(module: PtxModule) -> str:
    kernel = module.kernel or "a module with no kernel"
    library = module.library or "made at run time"
    return f"{kernel} ({library})"


def _count(modules: int) -> str:
    return "1 module" if modules == 1 else f"{modules} modules"
