"""Finds out whether the engine can hand the host's cards to a container."""

import io
from collections.abc import Sequence

from msgspec.structs import replace

from gpuimg.engine.commands import run_captured
from gpuimg.engine.protocol import ContainerSpec, Engine, GpuRequest
from gpuimg.engine.toolkit import no_gpu_access
from gpuimg.errors import GpuAccessError, ServiceError
from gpuimg.findings import Finding
from gpuimg.host import visible_names
from gpuimg.matrix.gpus import Card, Host

_START_SECONDS = 300


def request_cards(engine: Engine, image_id: str, cards: Sequence[Card], host: Host) -> GpuRequest:
    """Return the request for these cards, or raise an error that says why it does not work.

    It is tried on an empty container, so that its failure is not taken for the workload's.
    """
    request = GpuRequest(tuple(cards), _is_whole_host(cards, host), host.driver)
    trial = ContainerSpec(image_id, ("true",), gpus=request, skip_entrypoint=True)
    result = run_captured(engine, trial, timeout=_START_SECONDS)
    if result.returncode == 0:
        return request
    if finding := _explain_failure(engine, cards, host, result.stderr):
        raise GpuAccessError(finding)
    raise ServiceError(
        f"{engine.name} could not start a container with the GPU: {result.stderr.strip()}\n"
        "Check that `nvidia-smi` works, "
        "and that nvidia-container-toolkit is set up for this engine."
    )


def _is_whole_host(cards: Sequence[Card], host: Host) -> bool:
    """Return whether asking the toolkit for "all" gives just these cards."""
    # "all" leaves out MIG slices.
    if any(card.mig_slice is not None for card in cards):
        return False
    # In a scheduler's job it also takes in the cards of other jobs.
    return len(cards) == len(host.cards) and not host.problem and visible_names() is None


def _explain_failure(
    engine: Engine, cards: Sequence[Card], host: Host, stderr: str
) -> Finding | None:
    """Return why a container with the cards did not start, if the cause is a known one."""
    from gpuimg.diagnose.scan import scan  # late, since every `gpuimg run` imports this module

    evidence = tuple(stderr.strip().splitlines())
    sightings = scan(io.BytesIO(stderr.encode(errors="replace")))
    if sightings.get("driver-refused"):
        return Finding(
            id="driver-too-old",
            message=f"The base image asks for a newer driver than {host.driver}.",
            evidence=evidence,
            fix="Upgrade the driver, or build with --base scratch.",
        )
    route = engine.gpu_route(cards, host.driver)
    if isinstance(route, Finding):
        return replace(route, evidence=(*route.evidence, *evidence))
    # The toolkit's files look right, but the engine started before they came, or looks elsewhere.
    if sightings.get("toolkit-absent") or sightings.get("cdi-unresolved"):
        message = (
            f"This machine has a fitting GPU, {cards[0].name}, but {engine.name} cannot pass it on."
        )
        return no_gpu_access(message, fix=f"Run `{engine.toolkit_setup}`.", evidence=evidence)
    return None
