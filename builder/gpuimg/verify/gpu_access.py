"""Whether the engine can hand the host's cards to a container."""

import io
from collections.abc import Sequence

from gpuimg.engine.commands import run_captured
from gpuimg.engine.protocol import Container, Engine, GpuRequest
from gpuimg.errors import GpuAccessError, ServiceError
from gpuimg.findings import Finding
from gpuimg.matrix.gpus import Card, Host

_START_SECONDS = 300


def request_cards(engine: Engine, image_id: str, cards: Sequence[Card], host: Host) -> GpuRequest:
    """Tries the request on an empty container, so that its failure is not taken for the workload's."""
    request = GpuRequest(tuple(cards), whole_host=len(cards) == len(host.cards) and not host.problem)
    trial = Container(image_id, ("true",), gpus=request, skip_entrypoint=True)
    result = run_captured(engine, trial, timeout=_START_SECONDS)
    if result.returncode == 0:
        return request
    from gpuimg.diagnose.scan import scan  # late, since every `gpuimg run` imports this module

    evidence = tuple(result.stderr.strip().splitlines())
    sightings = scan(io.BytesIO(result.stderr.encode(errors="replace")))
    if sightings.get("toolkit-absent"):
        raise GpuAccessError(
            Finding(
                id="container-toolkit-missing",
                message=f"This machine has a fitting GPU, {cards[0].name}, but {engine.name} cannot pass it on.",
                evidence=evidence,
                fix=f"Install the package nvidia-container-toolkit, then run `{engine.toolkit_setup}`.",
            )
        )
    if sightings.get("driver-refused"):
        raise GpuAccessError(
            Finding(
                id="driver-too-old",
                message=f"The base image asks for a newer driver than {host.driver}.",
                evidence=evidence,
                fix="Upgrade the driver, or build with --base scratch.",
            )
        )
    raise ServiceError(
        f"{engine.name} could not start a container with the GPU: {result.stderr.strip()}\n"
        "Check that `nvidia-smi` works, and that nvidia-container-toolkit is set up for this engine."
    )
