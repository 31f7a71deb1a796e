"""Whether the engine can hand the host's cards to a container."""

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
    """Tries the request on an empty container, so that its failure is not taken for the workload's."""
    has_slices = any(card.mig_slice is not None for card in cards)
    # To the toolkit, "all" leaves out MIG slices. In a scheduler's job it also takes in the cards of other jobs.
    whole_host = (
        len(cards) == len(host.cards)
        and not host.problem
        and not has_slices
        and visible_names() is None
    )
    request = GpuRequest(tuple(cards), whole_host, host.driver)
    trial = ContainerSpec(image_id, ("true",), gpus=request, skip_entrypoint=True)
    result = run_captured(engine, trial, timeout=_START_SECONDS)
    if result.returncode == 0:
        return request
    from gpuimg.diagnose.scan import scan  # late, since every `gpuimg run` imports this module

    evidence = tuple(result.stderr.strip().splitlines())
    sightings = scan(io.BytesIO(result.stderr.encode(errors="replace")))
    if sightings.get("driver-refused"):
        raise GpuAccessError(
            Finding(
                id="driver-too-old",
                message=f"The base image asks for a newer driver than {host.driver}.",
                evidence=evidence,
                fix="Upgrade the driver, or build with --base scratch.",
            )
        )
    route = engine.gpu_route(cards, host.driver)
    if isinstance(route, Finding):
        raise GpuAccessError(replace(route, evidence=(*route.evidence, *evidence)))
    # The toolkit's files look right, but the engine started before they came, or looks elsewhere.
    if sightings.get("toolkit-absent") or sightings.get("cdi-unresolved"):
        message = (
            f"This machine has a fitting GPU, {cards[0].name}, but {engine.name} cannot pass it on."
        )
        raise GpuAccessError(
            no_gpu_access(message, fix=f"Run `{engine.toolkit_setup}`.", evidence=evidence)
        )
    raise ServiceError(
        f"{engine.name} could not start a container with the GPU: {result.stderr.strip()}\n"
        "Check that `nvidia-smi` works, and that nvidia-container-toolkit is set up for this engine."
    )
