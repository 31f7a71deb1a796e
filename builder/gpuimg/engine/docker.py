"""Docker with BuildKit."""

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
from gpuimg.engine.building import build_image, listed_image
from gpuimg.engine.cdi import KIND, Cdi
from gpuimg.engine.commands import csv_option
from gpuimg.engine.protocol import (
    PLATFORM,
    PROXY_VARIABLES,
    BuildContext,
    EngineAbsentError,
    EngineUnfitError,
    GpuRequest,
    Image,
)
from gpuimg.engine.toolkit import narrowing_options, no_gpu_access, toolkit_missing
from gpuimg.engine.transfer import await_first_layer, copy_image, transfer_stage
from gpuimg.errors import ServiceError
from gpuimg.findings import Finding
from gpuimg.host import ROOT, is_wsl, text_of
from gpuimg.matrix.gpus import Card
from gpuimg.matrix.values import at_least
from gpuimg.programs import run_program
from gpuimg.progress import report

# NVIDIA/cloud-native-docs, container-toolkit/install-guide.md.
_SETUP = "sudo nvidia-ctk runtime configure --runtime=docker && sudo systemctl restart docker"
_NO_CGROUPS = "sudo nvidia-ctk config --set nvidia-container-cli.no-cgroups --in-place"
_ROOTLESS_SETUP = (
    "nvidia-ctk runtime configure --runtime=docker --config=$HOME/.config/docker/daemon.json "
    f"&& systemctl --user restart docker && {_NO_CGROUPS}"
)
_SNAP_SETUP = "sudo snap restart docker"  # its own toolkit sets itself up at each start: canonical/docker-snap


class Docker:
    name = "Docker"

    def __init__(self, root: Path = ROOT) -> None:
        executable = shutil.which("docker")
        if executable is None:
            raise EngineAbsentError("Docker is not installed")
        self.executable = executable
        try:
            self._client = docker.from_env()
            info = self._client.info()
        except (DockerException, OSError) as error:
            if "Permission denied" in str(error):
                denial = Finding(
                    id="engine-permission-denied",
                    message="Docker is running, but denies you permission to use it.",
                    fix="Run `sudo usermod -aG docker $USER` and log in again, "
                    "or choose another engine, as with `--engine podman`.",
                )
                raise EngineUnfitError(denial) from error
            raise EngineAbsentError("Docker is not running") from error
        plugin = run_program([executable, "buildx", "version"])
        if plugin.returncode or "buildah" in plugin.stdout:
            raise EngineAbsentError(
                "Docker has no BuildKit (install the package docker-buildx-plugin or docker-buildx)"
            )
        self.storage = _storage(info, root)
        self._rootless = "name=rootless" in info.get("SecurityOptions", [])
        self._is_snap = Path(info["DockerRootDir"]).is_relative_to("/var/snap/docker")
        self._info, self._root = info, root
        self.architecture = info.get("Architecture", platform.machine())
        self.is_remote = (
            self._client.api.base_url != "http+docker://localhost"
        )  # the SDK's name for a local socket
        if self._is_snap:
            self.toolkit_setup = _SNAP_SETUP
        else:
            self.toolkit_setup = _ROOTLESS_SETUP if self._rootless else _SETUP
        # From 29.2, --gpus goes to CDI where this hook is installed, and to the older hook if the specs lack a card:
        # moby/moby, daemon/devices_nvidia_linux.go.
        version = re.match(r"\d+\.\d+", info.get("ServerVersion", ""))
        self._prefers_cdi = bool(
            version and at_least(version[0], "29.2") and shutil.which("nvidia-cdi-hook")
        )
        folders = info.get("CDISpecDirs") if self._prefers_cdi and not self._is_snap else None
        self._cdi = Cdi(self.name, tuple(map(Path, folders or ())), root)

    def inspect(self, reference: str) -> Image | None:
        with _reporting(f"inspect {reference}"):
            try:
                image = self._client.images.get(reference)
            except ImageNotFound:
                return None
            # With the containerd image store, the size in the details is that of the compressed layers.
            return Image.from_details(
                image.attrs | {"Size": sum(layer["Size"] for layer in image.history())}
            )

    def pull(self, reference: str) -> Image:
        layers: dict[str, tuple[int, int]] = {}  # the bytes received, and all
        with transfer_stage("pull", reference), _reporting(f"pull {reference}"):
            for event in self._client.api.pull(
                reference, stream=True, decode=True, platform=PLATFORM
            ):
                if "error" in event:
                    raise DockerException(event["error"])
                counts = event.get("progressDetail")
                if not counts:
                    say_detail(" ".join(filter(None, [event.get("id"), event.get("status")])))
                elif event["status"] == "Downloading" and counts.get("total"):
                    layers[event["id"]] = counts.get("current", 0), counts["total"]
                    received, total = map(sum, zip(*layers.values(), strict=True))
                    report(f"{human_size(received)} so far", received / total)
        return listed_image(self, reference)

    def try_pull(self, reference: str, seconds: float) -> None:
        await_first_layer(self, [f"--platform={PLATFORM}", reference], seconds)

    def push(self, image_id: str, reference: str) -> None:
        # Through the CLI, since the SDK gives up on a registry that is silent for a minute over a large layer.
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
        # With the containerd image store an id is the manifest's digest, which --iidfile does not give.
        return build_image(
            self,
            context,
            options,
            no_cache=no_cache,
            id_option="--metadata-file",
            read_id=_image_id,
        )

    def tag(self, image_id: str, tag: str) -> None:
        repository, _, name = tag.rpartition(":")
        with _reporting(f"tag {tag}"):
            self._client.api.tag(image_id, repository, name)

    def build_records(self, description: str) -> dict[str, int]:
        """Those that match, and the steps built on them, each with the size that no image shares."""
        with _reporting("list its build cache"):
            records = self._client.api.df().get("BuildCache") or []
        chosen: dict[str, int] = {}
        for record in sorted(records, key=lambda record: record["CreatedAt"]):
            # Docker 26 spells the key with a space.
            parents = record.get("Parents") or record.get(" Parents") or ()
            if re.search(description, record["Description"]) or not chosen.keys().isdisjoint(
                parents
            ):
                chosen[record["ID"]] = 0 if record["Shared"] else record["Size"]
        return chosen

    def prune_build_records(self, ids: Collection[str]) -> None:
        """BuildKit keeps any that is in use or in an image."""
        with _reporting("prune its build cache"):
            self._client.api.prune_builds(filters={"id": "|".join(ids)})  # type: ignore[arg-type]

    def gpu_options(self, request: GpuRequest) -> list[str]:
        choice = self._choice_of(request)
        options = narrowing_options(request) if is_wsl(self._root) else []
        if not self._is_snap:
            return [f"--gpus={choice}", *options]
        # The snap's toolkit works only as a runtime, and a toolkit of the host's must not take over: its README.
        driver = ",driver=nvidia.runtime-hook" if self._prefers_cdi else ""
        return ["--runtime=nvidia", f"--gpus={choice}{driver}", *options]

    def _choice_of(self, request: GpuRequest) -> str:
        devices = self._cdi.devices_for(request)
        # A spec that lacks a card would leave it out of "all". By its UUID, the card comes through the older hook.
        if is_wsl(self._root) or (request.whole_host and (devices or not self._cdi.offered)):
            return "all"
        # The snap's own spec names cards only by position: nvidia/lib in its source.
        devices = devices or [
            card.position if self._is_snap else card.uuid for card in request.cards
        ]
        return csv_option("device=" + ",".join(devices))

    def gpu_route(self, cards: Sequence[Card], driver: str | None) -> str | Finding:
        has_runtime = "nvidia" in (self._info.get("Runtimes") or ())
        if self._info.get("OperatingSystem") == "Docker Desktop":
            if is_wsl(self._root):
                return "Docker Desktop brings its own"
            return no_gpu_access(
                "Docker Desktop passes on a GPU only on Windows; here its containers run in a machine that has none.",
                fix="Install Docker Engine and run `docker context use default`, or use `--engine podman`.",
            )
        if self._is_snap:
            if has_runtime:
                return "Docker's snap brings its own"
            return no_gpu_access(
                "Docker's snap has not set up its NVIDIA runtime.", fix=f"Run `{_SNAP_SETUP}`."
            )
        problem = self._cdi.problem(cards, driver)
        if self._cdi.offers_all_of(cards):
            return problem or f"a CDI spec offers {KIND}"
        if shutil.which("nvidia-container-runtime-hook"):
            return self._cgroup_problem() or "nvidia-container-toolkit is installed"
        if has_runtime and self._info.get("Name") != platform.node():
            return "Docker, on another machine, has the nvidia runtime"
        return problem or toolkit_missing(
            self._cdi.generate_command() if self._cdi.folders else self.toolkit_setup
        )

    def _cgroup_problem(self) -> Finding | None:
        settings = text_of(self._root / "etc/nvidia-container-runtime/config.toml")
        if not self._rootless or re.search(r"^\s*no-cgroups\s*=\s*true", settings, re.MULTILINE):
            return None
        message = (
            "Docker runs without root, so the toolkit's hook may not change a container's cgroups."
        )
        return no_gpu_access(message, fix=f"Run `{_NO_CGROUPS}`.")

    def context_problem(self) -> Finding | None:
        if not self._is_snap or _snap_can_read(cache_root()):
            return None
        return Finding(
            id="engine-permission-denied",
            message="Docker's snap cannot read gpuimg's cache, which is hidden or outside your home.",
            evidence=(str(cache_root()),),
            fix="Set `export GPUIMG_CACHE=~/gpuimg-cache` here and in your shell's profile.",
        )

    def no_proxy_options(self, kept: Collection[str]) -> list[str]:
        return [f"--env={name}=" for name in _configured_proxies() if name not in kept]

    def caller_options(self) -> list[str]:
        # A rootless daemon maps the container's root to the caller, and every other uid to a stranger.
        groups = [
            f"--group-add={group}" for group in os.getgroups()
        ]  # shared datasets are often open to a group
        return [] if self._rootless else [f"--user={os.getuid()}:{os.getgid()}", *groups]


def _configured_proxies() -> tuple[str, ...]:
    """The client sets these from config.json, unless they are given: ParseProxyConfig in docker/cli."""
    return PROXY_VARIABLES if load_general_config().get("proxies") else ()


def _snap_can_read(folder: Path) -> bool:
    """snapd's interfaces `home` and `removable-media`. Only a name right below the home counts as hidden."""
    home = Path(os.environ.get("HOME", "/root")).resolve()
    if folder.is_relative_to(home):
        return not str(folder.relative_to(home)).startswith(".")
    return any(map(folder.is_relative_to, ("/media", "/mnt", "/run/media")))


def _image_id(metadata: str) -> str:
    return str(json.loads(metadata)["containerimage.digest"])


@contextmanager
def _reporting(action: str) -> Iterator[None]:
    try:
        yield
    except (DockerException, requests.RequestException) as error:
        raise ServiceError(
            f"Docker could not {action}: {getattr(error, 'explanation', None) or error}"
        ) from error


def _storage(info: dict[str, Any], root: Path) -> Path:
    """New installs of Docker 29 leave their layers to the system's containerd, which ignores Docker's data-root."""
    has_snapshots = ["driver-type", "io.containerd.snapshotter.v1"] in (
        info.get("DriverStatus") or ()
    )
    if not (
        has_snapshots
        and (info.get("Containerd") or {}).get("Address") == "/run/containerd/containerd.sock"
    ):
        return Path(info["DockerRootDir"])
    with suppress(tomli.TOMLDecodeError, KeyError):
        return Path(tomli.loads(text_of(root / "etc/containerd/config.toml"))["root"])
    return Path("/var/lib/containerd")
