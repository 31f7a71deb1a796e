"""Implements the engine protocol for Docker with BuildKit."""

import json
import os
import platform
import re
import shutil
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import docker
import requests
import tomli
from docker.errors import DockerException, ImageNotFound
from docker.utils.config import load_general_config

from gpuimg.cache.folders import cache_root
from gpuimg.clock import FILE_TIME
from gpuimg.console import human_size, say_detail
from gpuimg.engine.building import build_image, inspect_new_image
from gpuimg.engine.cdi import KIND, Cdi
from gpuimg.engine.protocol import (
    PLATFORM,
    PROXY_VARIABLES,
    BuildContext,
    EngineAbsentError,
    EngineUnfitError,
    GpuRequest,
    Image,
)
from gpuimg.engine.run_options import csv_option
from gpuimg.engine.toolkit import hide_other_cards_options, no_gpu_access, toolkit_missing
from gpuimg.engine.transfer import await_first_layer, copy_image, transfer_stage
from gpuimg.errors import ServiceError
from gpuimg.findings import Finding
from gpuimg.host import ROOT, is_wsl, read_text_or_empty
from gpuimg.matrix.gpus import Card
from gpuimg.matrix.values import at_least
from gpuimg.programs import run_program
from gpuimg.progress import report

# The commands that connect the toolkit to Docker.
# Source: NVIDIA/cloud-native-docs, container-toolkit/install-guide.md.
_SETUP = "sudo nvidia-ctk runtime configure --runtime=docker && sudo systemctl restart docker"
_NO_CGROUPS = "sudo nvidia-ctk config --set nvidia-container-cli.no-cgroups --in-place"
_ROOTLESS_SETUP = (
    "nvidia-ctk runtime configure --runtime=docker --config=$HOME/.config/docker/daemon.json "
    f"&& systemctl --user restart docker && {_NO_CGROUPS}"
)
# The snap's own toolkit sets itself up at each start. Source: canonical/docker-snap.
_SNAP_SETUP = "sudo snap restart docker"
_LOCAL_SOCKET = "http+docker://localhost"  # the SDK's name for one


class Docker:
    """Docker, through its SDK and its command line. `Engine` describes the methods."""

    name = "Docker"

    def __init__(self, root: Path = ROOT) -> None:
        """Ask Docker about itself, and raise if it is absent, lacks BuildKit or denies access."""
        executable = shutil.which("docker")
        if executable is None:
            raise EngineAbsentError("Docker is not installed")
        try:
            self._client = docker.from_env()
            info = self._client.info()
        except (DockerException, OSError) as error:
            if "Permission denied" in str(error):
                raise EngineUnfitError(_permission_denied()) from error
            raise EngineAbsentError("Docker is not running") from error
        _require_buildkit(executable)

        self.executable = executable
        self.storage = _storage_folder(info, root)
        self.architecture = info.get("Architecture", platform.machine())
        self.is_remote = self._client.api.base_url != _LOCAL_SOCKET
        self._info = info
        self._root = root
        self._rootless = "name=rootless" in info.get("SecurityOptions", [])
        self._is_snap = Path(info["DockerRootDir"]).is_relative_to("/var/snap/docker")
        if self._is_snap:
            self.toolkit_setup = _SNAP_SETUP
        elif self._rootless:
            self.toolkit_setup = _ROOTLESS_SETUP
        else:
            self.toolkit_setup = _SETUP

        self._prefers_cdi = _prefers_cdi(info)
        cdi_folders: tuple[Path, ...] = ()
        if self._prefers_cdi and not self._is_snap:
            cdi_folders = tuple(Path(folder) for folder in info.get("CDISpecDirs") or ())
        self._cdi = Cdi(self.name, cdi_folders, root)

    def inspect(self, reference: str) -> Image | None:
        with _reporting_failure_to(f"inspect {reference}"):
            try:
                image = self._client.images.get(reference)
            except ImageNotFound:
                return None
            # With the containerd image store, the details give the size of the compressed layers.
            size = sum(layer["Size"] for layer in image.history())
            return Image.from_details(image.attrs | {"Size": size})

    def pull(self, reference: str) -> Image:
        received_bytes: dict[str, int] = {}  # by layer
        total_bytes: dict[str, int] = {}
        with transfer_stage("pull", reference), _reporting_failure_to(f"pull {reference}"):
            events = self._client.api.pull(reference, stream=True, decode=True, platform=PLATFORM)
            for event in events:
                if "error" in event:
                    raise DockerException(event["error"])
                counts = event.get("progressDetail")
                if not counts:
                    say_detail(" ".join(event[key] for key in ("id", "status") if event.get(key)))
                elif event["status"] == "Downloading" and counts.get("total"):
                    received_bytes[event["id"]] = counts.get("current", 0)
                    total_bytes[event["id"]] = counts["total"]
                    received = sum(received_bytes.values())
                    report(f"{human_size(received)} so far", received / sum(total_bytes.values()))
        return inspect_new_image(self, reference)

    def try_pull(self, reference: str, seconds: float) -> None:
        await_first_layer(self, [f"--platform={PLATFORM}", reference], seconds)

    def push(self, image_id: str, reference: str) -> None:
        # It goes through the command line, since the SDK gives up on a registry that is silent for
        # a minute over a large layer.
        try:
            self.tag(image_id, reference)
            copy_image(self, "push", [reference])
        finally:
            with suppress(DockerException, requests.RequestException):
                self._client.api.remove_image(reference, noprune=True)

    def build(self, context: BuildContext, *, no_cache: bool) -> Image:
        options = ["--load", "--provenance=false", f"--build-arg=SOURCE_DATE_EPOCH={FILE_TIME}"]
        if not context.network:
            options += [f"--build-arg={name}=" for name in _configured_proxies()]
        # With the containerd image store an id is the manifest's digest, which --iidfile does not
        # give.
        return build_image(
            self,
            context,
            options,
            no_cache=no_cache,
            id_option="--metadata-file",
            read_id=_image_id_in,
        )

    def tag(self, image_id: str, tag: str) -> None:
        repository, _, name = tag.rpartition(":")
        with _reporting_failure_to(f"tag {tag}"):
            self._client.api.tag(image_id, repository, name)

    def build_records(self, description: str) -> dict[str, int]:
        """Return BuildKit's records that match a pattern, and the steps built on them.

        Each id comes with the size that no image shares.
        """
        with _reporting_failure_to("list its build cache"):
            records = self._client.api.df().get("BuildCache") or []
        sizes: dict[str, int] = {}
        for record in sorted(records, key=lambda record: record["CreatedAt"]):  # parents first
            # Docker 26 spells the key with a space.
            parents = record.get("Parents") or record.get(" Parents") or ()
            is_built_on_match = any(parent in sizes for parent in parents)
            if re.search(description, record["Description"]) or is_built_on_match:
                sizes[record["ID"]] = 0 if record["Shared"] else record["Size"]
        return sizes

    def prune_build_records(self, ids: Collection[str]) -> None:
        """Remove these records. BuildKit keeps any that is in use or in an image."""
        with _reporting_failure_to("prune its build cache"):
            self._client.api.prune_builds(filters={"id": "|".join(ids)})  # type: ignore[arg-type]

    def gpu_options(self, request: GpuRequest) -> list[str]:
        gpus = self._gpus_value(request)
        if self._is_snap:
            # The snap's toolkit works only as a runtime, and a toolkit of the host's must not take
            # over. Source: the snap's README.
            driver = ",driver=nvidia.runtime-hook" if self._prefers_cdi else ""
            options = ["--runtime=nvidia", f"--gpus={gpus}{driver}"]
        else:
            options = [f"--gpus={gpus}"]
        if is_wsl(self._root):
            options += hide_other_cards_options(request)
        return options

    def _gpus_value(self, request: GpuRequest) -> str:
        """Return the value of --gpus."""
        devices = self._cdi.devices_for(request)
        # A spec that lacks a card would leave it out of "all". By its UUID, the card comes through
        # the older hook.
        spec_lacks_a_card = bool(self._cdi.offered) and not devices
        if is_wsl(self._root) or (request.whole_host and not spec_lacks_a_card):
            return "all"
        if not devices:
            # The snap's own spec names cards only by position. Source: nvidia/lib in the snap.
            devices = [card.position if self._is_snap else card.uuid for card in request.cards]
        return csv_option("device=" + ",".join(devices))

    def gpu_route(self, cards: Sequence[Card], driver: str | None) -> str | Finding:
        has_runtime = "nvidia" in (self._info.get("Runtimes") or ())
        if self._info.get("OperatingSystem") == "Docker Desktop":
            if is_wsl(self._root):
                return "Docker Desktop brings its own"
            return no_gpu_access(
                "Docker Desktop passes on a GPU only on Windows; "
                "here its containers run in a machine that has none.",
                fix="Install Docker Engine and run `docker context use default`, "
                "or use `--engine podman`.",
            )
        if self._is_snap:
            if has_runtime:
                return "Docker's snap brings its own"
            return no_gpu_access(
                "Docker's snap has not set up its NVIDIA runtime.", fix=f"Run `{_SNAP_SETUP}`."
            )
        cdi_problem = self._cdi.problem(cards, driver)
        if self._cdi.offers_all_of(cards):
            return cdi_problem or f"a CDI spec offers {KIND}"
        if shutil.which("nvidia-container-runtime-hook"):
            return self._cgroup_problem() or "nvidia-container-toolkit is installed"
        if has_runtime and self._info.get("Name") != platform.node():
            return "Docker, on another machine, has the nvidia runtime"
        if cdi_problem:
            return cdi_problem
        setup = self._cdi.generate_command() if self._cdi.folders else self.toolkit_setup
        return toolkit_missing(setup)

    def _cgroup_problem(self) -> Finding | None:
        """Return the finding for a rootless Docker whose toolkit is not set up for that."""
        settings = read_text_or_empty(self._root / "etc/nvidia-container-runtime/config.toml")
        if not self._rootless or re.search(r"^\s*no-cgroups\s*=\s*true", settings, re.MULTILINE):
            return None
        return no_gpu_access(
            "Docker runs without root, so the toolkit's hook may not change a container's cgroups.",
            fix=f"Run `{_NO_CGROUPS}`.",
        )

    def context_problem(self) -> Finding | None:
        if not self._is_snap or _snap_can_read(cache_root()):
            return None
        return Finding(
            id="engine-permission-denied",
            message="Docker's snap cannot read gpuimg's cache, "
            "which is hidden or outside your home.",
            evidence=(str(cache_root()),),
            fix="Set `export GPUIMG_CACHE=~/gpuimg-cache` here and in your shell's profile.",
        )

    def no_proxy_options(self, kept: Collection[str]) -> list[str]:
        return [f"--env={name}=" for name in _configured_proxies() if name not in kept]

    def caller_options(self) -> list[str]:
        if self._rootless:
            # Its daemon maps the container's root to the caller, and every other uid to a stranger.
            return []
        # Shared datasets are often open to a group.
        groups = [f"--group-add={group}" for group in os.getgroups()]
        return [f"--user={os.getuid()}:{os.getgid()}", *groups]


def _permission_denied() -> Finding:
    return Finding(
        id="engine-permission-denied",
        message="Docker is running, but denies you permission to use it.",
        fix="Run `sudo usermod -aG docker $USER` and log in again, "
        "or choose another engine, as with `--engine podman`.",
    )


def _require_buildkit(executable: str) -> None:
    plugin = run_program([executable, "buildx", "version"])
    if plugin.returncode or "buildah" in plugin.stdout:  # Podman may stand in as `docker`
        raise EngineAbsentError(
            "Docker has no BuildKit (install the package docker-buildx-plugin or docker-buildx)"
        )


def _prefers_cdi(info: dict[str, Any]) -> bool:
    """Return whether --gpus goes to CDI, and to the older hook only if the specs lack a card.

    That is so from Docker 29.2, where CDI's hook is installed.
    Source: moby/moby, daemon/devices_nvidia_linux.go.
    """
    version = re.match(r"\d+\.\d+", info.get("ServerVersion", ""))
    if version is None or not at_least(version[0], "29.2"):
        return False
    return shutil.which("nvidia-cdi-hook") is not None


def _configured_proxies() -> tuple[str, ...]:
    """Return the variables that Docker's client sets from config.json, unless they are given.

    Source: ParseProxyConfig in docker/cli.
    """
    return PROXY_VARIABLES if load_general_config().get("proxies") else ()


def _snap_can_read(folder: Path) -> bool:
    """Return whether snapd's interfaces `home` and `removable-media` let a snap read the folder."""
    home = Path(os.environ.get("HOME", "/root")).resolve()
    if folder.is_relative_to(home):
        # Only a name right below the home counts as hidden.
        return not str(folder.relative_to(home)).startswith(".")
    return any(folder.is_relative_to(media) for media in ("/media", "/mnt", "/run/media"))


def _image_id_in(metadata: str) -> str:
    return str(json.loads(metadata)["containerimage.digest"])


@contextmanager
def _reporting_failure_to(action: str) -> Iterator[None]:
    """Turn the SDK's errors into one that says what Docker could not do."""
    try:
        yield
    except (DockerException, requests.RequestException) as error:
        cause = getattr(error, "explanation", None) or error
        raise ServiceError(f"Docker could not {action}: {cause}") from error


def _storage_folder(info: dict[str, Any], root: Path) -> Path:
    """Return where Docker keeps its layers.

    New installs of Docker 29 leave them to the system's containerd, which ignores Docker's
    data-root.
    """
    driver_status = info.get("DriverStatus") or ()
    has_containerd_store = ["driver-type", "io.containerd.snapshotter.v1"] in driver_status
    containerd = info.get("Containerd") or {}
    is_system_containerd = containerd.get("Address") == "/run/containerd/containerd.sock"
    if not (has_containerd_store and is_system_containerd):
        return Path(info["DockerRootDir"])
    with suppress(tomli.TOMLDecodeError, KeyError):
        return Path(tomli.loads(read_text_or_empty(root / "etc/containerd/config.toml"))["root"])
    return Path("/var/lib/containerd")
