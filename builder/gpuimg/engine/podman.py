"""Podman, the user's own or the embedded one."""

import json
import os
import re
import shutil
import subprocess
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from gpuimg.cache.folders import cache_folder
from gpuimg.cache.writing import write_atomically
from gpuimg.clock import FILE_TIME
from gpuimg.console import human_size, say
from gpuimg.engine.building import build_image, build_record, listed_image
from gpuimg.engine.cdi import KIND, REFRESHED_FOLDER, STATIC_FOLDER, Cdi
from gpuimg.engine.protocol import (
    PLATFORM,
    BuildContext,
    Engine,
    EngineAbsentError,
    EngineUnfitError,
    GpuRequest,
    Image,
)
from gpuimg.engine.rootless import denial_in
from gpuimg.engine.toolkit import narrowing_options, toolkit_missing
from gpuimg.engine.transfer import await_first_layer, copy_image, podman_access
from gpuimg.errors import ServiceError
from gpuimg.findings import Finding
from gpuimg.host import ROOT, text_of
from gpuimg.matrix.gpus import Card
from gpuimg.matrix.values import at_least
from gpuimg.programs import run_program

_AS_CALLER = "--userns=keep-id"
_NO_PROXY = "--http-proxy=false"
_OLDEST_VERSION = "4.2"  # the first with --build-context
# Before each Podman, the newest CDI that was read: the vendored container-device-interface/specs-go at its tags.
_NEWEST_CDI_BEFORE = {"4.3": "0.4", "4.7": "0.5", "5.1": "0.6"}


class Podman:
    def __init__(
        self,
        executable: str = "podman",
        *,
        name: str = "Podman",
        root: Path = ROOT,
        own_settings: bool = False,
    ) -> None:
        found = shutil.which(executable)
        if found is None:
            raise EngineAbsentError("Podman is not installed")
        self.name, self.executable = name, found
        self.is_remote = "CONTAINER_HOST" in os.environ
        result = self._ask("info", "--format=json")
        if result.returncode:
            if denial := denial_in(result.stderr, name, found, root):
                raise EngineUnfitError(denial)
            raise EngineAbsentError(f"{name} does not start ({result.stderr.strip()})")
        info = json.loads(result.stdout)
        version = info["version"]["Version"].partition("-")[0]
        if not at_least(version, _OLDEST_VERSION):
            raise EngineAbsentError(f"Podman {version} is older than {_OLDEST_VERSION}")
        self.storage = Path(info["store"]["graphRoot"])
        self._rootless = info["host"]["security"]["rootless"]
        self.architecture = info["host"]["arch"]
        self.cdi = podman_cdi(version, root, own_settings=own_settings)
        self.toolkit_setup = self.cdi.generate_command()

    def inspect(self, reference: str) -> Image | None:
        if self._ask("image", "exists", reference).returncode == 1:
            return None
        return Image.from_details(json.loads(self._require("image", "inspect", reference))[0])

    def pull(self, reference: str) -> Image:
        with podman_access(reference) as (options, logins):
            copy_image(self, "pull", [*options, f"--platform={PLATFORM}", reference], stdin=logins)
        return listed_image(self, reference)

    def try_pull(self, reference: str, seconds: float) -> None:
        with podman_access(reference) as (options, logins):
            await_first_layer(
                self, [*options, f"--platform={PLATFORM}", reference], seconds, stdin=logins
            )

    def push(self, image_id: str, reference: str) -> None:
        with podman_access(reference) as (options, logins):
            copy_image(self, "push", [*options, image_id, reference], stdin=logins)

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
        # Podman keeps cache mounts in its temporary folder, which goes with the build: buildah's CacheParent.
        links = {} if no_cache else {f"buildah-cache-{os.getuid()}": cache_folder("compiled")}
        return build_image(self, context, options, no_cache=no_cache, links=links)

    def tag(self, image_id: str, tag: str) -> None:
        self._require("tag", image_id, tag)

    def gpu_options(self, request: GpuRequest) -> list[str]:
        devices = self.cdi.devices_for(request)
        # Where a card has no name, Podman still has the last word: it may read folders that gpuimg does not know.
        if devices is None and request.whole_host and not self.cdi.offered:
            devices = ["all"]
        elif devices is None:
            devices = [
                card.position if card.mig_slice is None else card.uuid for card in request.cards
            ]
        options = [f"--device={KIND}={device}" for device in devices]
        return options + narrowing_options(request) if self.cdi.offers_only_all else options

    def gpu_route(self, cards: Sequence[Card], driver: str | None) -> str | Finding:
        return cdi_route(self.cdi, cards, driver)

    def context_problem(self) -> Finding | None:
        return None

    def no_proxy_options(self, kept: Collection[str]) -> list[str]:
        # containers.conf may even turn on every variable of the host. A remote client lacks that option.
        return [_NO_PROXY] if self.is_remote else [_NO_PROXY, "--env-host=false"]

    def caller_options(self) -> list[str]:
        return [_AS_CALLER] if self._rootless else [f"--user={os.getuid()}:{os.getgid()}"]

    def _ask(self, *arguments: str) -> subprocess.CompletedProcess[str]:
        return run_program([self.executable, *arguments])

    def _require(self, *arguments: str) -> str:
        result = self._ask(*arguments)
        if result.returncode:
            raise ServiceError(
                f"{self.name} could not {' '.join(arguments)}: {result.stderr.strip()}"
            )
        return result.stdout


def cdi_route(cdi: Cdi, cards: Sequence[Card], driver: str | None) -> str | Finding:
    if problem := cdi.problem(cards, driver):
        return problem
    return f"a CDI spec offers {KIND}" if cdi.offered else toolkit_missing(cdi.generate_command())


def podman_cdi(version: str, root: Path, *, own_settings: bool) -> Cdi:
    """With `own_settings`, the Podman has a containers.conf in place of the machine's, as the embedded one does."""
    folders: tuple[Path, ...] = (STATIC_FOLDER, REFRESHED_FOLDER)
    # 5.5 brought the setting, and for that one series its default lacked /var/run/cdi: containers/common, default.go.
    if at_least(version, "5.5"):
        if not at_least(version, "5.6"):
            folders = (STATIC_FOLDER,)
        for file in _settings_files(root, own_settings):
            if setting := re.search(
                r"^\s*cdi_spec_dirs\s*=\s*\[([^]]*)", text_of(file), re.MULTILINE
            ):
                folders = tuple(map(Path, re.findall(r"""["'](/[^"']*)""", setting[1])))
    newest = next(
        (cdi for podman, cdi in _NEWEST_CDI_BEFORE.items() if not at_least(version, podman)), None
    )
    return Cdi(f"Podman {version}", folders, root, newest)


def _settings_files(root: Path, own_settings: bool) -> Iterator[Path]:
    """In the order of containers.conf(5), in which the last counts."""
    only = os.environ.get("CONTAINERS_CONF")
    if only and not own_settings:
        yield Path(only)
    elif not own_settings:
        personal = Path(
            os.environ.get("XDG_CONFIG_HOME") or f"{os.environ.get('HOME', '')}/.config"
        )
        for folder in (root / "usr/share", root / "etc", personal):
            yield folder / "containers/containers.conf"
            if os.access(drop_ins := folder / "containers/containers.conf.d", os.R_OK):
                yield from sorted(drop_ins.glob("*.conf"))
    if override := os.environ.get("CONTAINERS_CONF_OVERRIDE"):
        yield Path(override)


def announce_first_copy(engine: Engine, image: Image) -> None:
    """To run an image as its user, Podman without root copies it with other owners (podman, issue 25087)."""
    marker = build_record(image.id).with_suffix(".copied")
    if _AS_CALLER in engine.caller_options() and not marker.exists():
        size = human_size(image.size)
        say(
            f"{engine.name} may first copy this image for your user id, which takes up to {size} and some minutes"
        )
        write_atomically(marker, "")
