"""Holds what Docker and Podman share in asking nvidia-container-toolkit for a GPU."""

import shutil
from collections.abc import Iterable

from gpuimg.engine.protocol import GpuRequest
from gpuimg.findings import Finding


def no_gpu_access(message: str, *, fix: str, evidence: Iterable[str] = ()) -> Finding:
    """Return the finding that a container cannot get a GPU from the engine."""
    return Finding(
        id="container-toolkit-missing", message=message, evidence=tuple(evidence), fix=fix
    )


def toolkit_missing(setup: str) -> Finding:
    """Return the finding that the toolkit is not installed, or not set up.

    `setup` is the command that connects it to the engine.
    """
    lead = "Containers cannot get a GPU: nvidia-container-toolkit is not"
    if shutil.which("nvidia-ctk"):
        return no_gpu_access(f"{lead} set up.", fix=f"Run `{setup}`.")
    return no_gpu_access(
        f"{lead} installed.",
        fix=f"Install the package nvidia-container-toolkit, then run `{setup}`.",
    )


def hide_other_cards_options(request: GpuRequest) -> list[str]:
    """Return the options by which CUDA itself hides the cards that were not asked for.

    They are needed where a container can only be given all the cards, as on WSL2.
    """
    if request.whole_host:
        return []
    return ["--env=CUDA_VISIBLE_DEVICES=" + ",".join(card.uuid for card in request.cards)]
