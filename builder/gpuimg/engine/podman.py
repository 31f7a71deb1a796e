"""Implements the engine protocol for Podman, the user's own or the embedded one."""

import json
import os
import shutil
import subprocess
from collections.abc import Collection, Sequence
from pathlib import Path

from gpuimg.cache.folders import cache_folder
from gpuimg.cache.writing import write_atomically
from gpuimg.clock import FILE_TIME
from gpuimg.console import human_size, say
from gpuimg.engine.building import build_image, build_marker, inspect_new_image
from gpuimg.engine.cdi import KIND
from gpuimg.engine.podman_cdi import cdi_route, podman_cdi
from gpuimg.engine.protocol import (
    PLATFORM,
    BuildContext,
    Engine,
    EngineAbsentError,
    EngineUnfitError,
    GpuRequest,
    Image,
)
from gpuimg.engine.rootless import explain_denial
from gpuimg.engine.toolkit import hide_other_cards_options
from gpuimg.engine.transfer import await_first_layer, copy_image, podman_access
from gpuimg.errors import ServiceError
from gpuimg.findings import Finding
from gpuimg.host import ROOT
from gpuimg.matrix.gpus import Card
from gpuimg.matrix.values import at_least
from gpuimg.programs import run_program

_AS_CALLER = "--userns=keep-id"
_NO_PROXY = "--http-proxy=false"
_OLDEST_VERSION = "4.2"  # the first with --build-context


class Podman:
    """Podman, through its command line. `Engine` describes the methods."""

    def __init__(
        self,
        executable: str = "podman",
        *,
        name: str = "Podman",
        root: Path = ROOT,
        has_own_settings: bool = False,
    ) -> None:
        """Ask Podman about itself, and raise if it is absent, too old or denied permission."""
        found = shutil.which(executable)
        if found is None:
            raise EngineAbsentError("Podman is not installed")
        self.name = name
        self.executable = found
        self.is_remote = "CONTAINER_HOST" in os.environ
        result = self._ask("info", "--format=json")
        if result.returncode:
            if denial := explain_denial(result.stderr, name, found, root):
                raise EngineUnfitError(denial)
            raise EngineAbsentError(f"{name} does not start ({result.stderr.strip()})")
        info = json.loads(result.stdout)
        version = info["version"]["Version"].partition("-")[0]
        if not at_least(version, _OLDEST_VERSION):
            raise EngineAbsentError(f"Podman {version} is older than {_OLDEST_VERSION}")
        self.storage = Path(info["store"]["graphRoot"])
        self._rootless = info["host"]["security"]["rootless"]
        self.architecture = info["host"]["arch"]
        self.cdi = podman_cdi(version, root, has_own_settings=has_own_settings)
        self.toolkit_setup = self.cdi.generate_command()

    def inspect(self, reference: str) -> Image | None:
        if self._ask("image", "exists", reference).returncode == 1:
            return None
        return Image.from_details(json.loads(self._require("image", "inspect", reference))[0])

    def pull(self, reference: str) -> Image:
        with podman_access(reference) as access:
            arguments = [*access.options, f"--platform={PLATFORM}", reference]
            copy_image(self, "pull", arguments, stdin=access.stdin)
        return inspect_new_image(self, reference)

    def try_pull(self, reference: str, seconds: float) -> None:
        with podman_access(reference) as access:
            arguments = [*access.options, f"--platform={PLATFORM}", reference]
            await_first_layer(self, arguments, seconds, stdin=access.stdin)

    def push(self, image_id: str, reference: str) -> None:
        with podman_access(reference) as access:
            copy_image(self, "push", [*access.options, image_id, reference], stdin=access.stdin)

    def build(self, context: BuildContext, *, no_cache: bool) -> Image:
        options = [
            "--layers",
            "--force-rm",
            "--pull=never",
            "--identity-label=false",
            f"--timestamp={FILE_TIME}",
        ]
        if not context.network:
            options.append(_NO_PROXY)
        links = {}
        if not no_cache:
            # Podman keeps cache mounts in its temporary folder, which goes with the build.
            # Source: buildah's CacheParent.
            links[f"buildah-cache-{os.getuid()}"] = cache_folder("compiled")
        return build_image(self, context, options, no_cache=no_cache, links=links)

    def tag(self, image_id: str, tag: str) -> None:
        self._require("tag", image_id, tag)

    def gpu_options(self, request: GpuRequest) -> list[str]:
        devices = self.cdi.devices_for(request)
        if devices is None:
            devices = self._guess_devices(request)
        options = [f"--device={KIND}={device}" for device in devices]
        if self.cdi.offers_only_all:
            options += hide_other_cards_options(request)
        return options

    def _guess_devices(self, request: GpuRequest) -> list[str]:
        """Return the usual names of cards that no known spec offers.

        Podman still has the last word, since it may read folders that gpuimg does not know.
        """
        if request.whole_host and not self.cdi.offered:
            return ["all"]
        return [card.position if card.mig_slice is None else card.uuid for card in request.cards]

    def gpu_route(self, cards: Sequence[Card], driver: str | None) -> str | Finding:
        return cdi_route(self.cdi, cards, driver)

    def context_problem(self) -> Finding | None:
        return None

    def no_proxy_options(self, kept: Collection[str]) -> list[str]:
        if self.is_remote:  # a remote client lacks --env-host
            return [_NO_PROXY]
        # containers.conf may even turn on every variable of the host.
        return [_NO_PROXY, "--env-host=false"]

    def caller_options(self) -> list[str]:
        return [_AS_CALLER] if self._rootless else [f"--user={os.getuid()}:{os.getgid()}"]

    def _ask(self, *arguments: str) -> subprocess.CompletedProcess[str]:
        return run_program([self.executable, *arguments])

    def _require(self, *arguments: str) -> str:
        """Return the output of a command that must succeed."""
        result = self._ask(*arguments)
        if result.returncode:
            raise ServiceError(
                f"{self.name} could not {' '.join(arguments)}: {result.stderr.strip()}"
            )
        return result.stdout


def announce_first_copy(engine: Engine, image: Image) -> None:
    """Warn, once for each image, that a Podman without root may be slow to start it.

    To run an image as its user, it copies the image with other owners (podman, issue 25087).
    """
    marker = build_marker(image.id).with_suffix(".copied")
    if _AS_CALLER in engine.caller_options() and not marker.exists():
        say(
            f"{engine.name} may first copy this image for your user id, "
            f"which takes up to {human_size(image.size)} and some minutes"
        )
        write_atomically(marker, "")
