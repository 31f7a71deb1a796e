"""What Docker and Podman share in asking nvidia-container-toolkit for a GPU, and in saying why that fails."""

import shutil
from collections.abc import Iterable

from gpuimg.engine.protocol import GpuRequest
from gpuimg.findings import Finding


def no_gpu_access(message: str, *, fix: str, evidence: Iterable[str] = ()) -> Finding:
    return Finding(
        id="container-toolkit-missing", message=message, evidence=tuple(evidence), fix=fix
    )


def toolkit_missing(setup: str) -> Finding:
    """`setup` is the command that connects the toolkit to the engine."""
    lead = "Containers cannot get a GPU: nvidia-container-toolkit is not"
    if shutil.which("nvidia-ctk"):
        return no_gpu_access(f"{lead} set up.", fix=f"Run `{setup}`.")
    return no_gpu_access(
        f"{lead} installed.",
        fix=f"Install the package nvidia-container-toolkit, then run `{setup}`.",
    )


def narrowing_options(request: GpuRequest) -> list[str]:
    """Where a container can only be given all the cards, as on WSL2, CUDA itself must hide the others."""
    if request.whole_host:
        return []
    return ["--env=CUDA_VISIBLE_DEVICES=" + ",".join(card.uuid for card in request.cards)]
