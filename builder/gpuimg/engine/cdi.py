"""Which CDI specs an engine finds, which GPUs they offer it, and what is wrong with them.

A spec is a file in which nvidia-container-toolkit lists what a container needs for each GPU.
"""

import json
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import msgspec
import yaml

from gpuimg.engine.protocol import GpuRequest
from gpuimg.engine.toolkit import no_gpu_access
from gpuimg.errors import GpuAccessError
from gpuimg.findings import Finding
from gpuimg.matrix.gpus import Card
from gpuimg.matrix.values import Version, at_least

KIND = "nvidia.com/gpu"
STATIC_FOLDER = Path("/etc/cdi")
REFRESHED_FOLDER = Path(
    "/var/run/cdi"
)  # from toolkit 1.18, the service nvidia-cdi-refresh writes here at each boot

# From 1.19.1 the toolkit writes CDI 0.7, and with this setting 0.5. As a variable, it does not upset older toolkits.
# NVIDIA/cloud-native-docs, container-toolkit/release-notes.md and troubleshooting.md.
_OLDER_FORMAT = "NVIDIA_CTK_CDI_GENERATE_FEATURE_FLAGS=no-additional-gids-for-device-nodes"
_REFRESH_SETTINGS = "/etc/nvidia-container-toolkit/nvidia-cdi-refresh.env"


class _Mount(msgspec.Struct, rename="camel"):
    host_path: str


class _Edits(msgspec.Struct):
    mounts: list[_Mount] | None = None


class _Device(msgspec.Struct):
    name: str


class _Document(msgspec.Struct, rename="camel"):
    cdi_version: Version
    kind: str
    devices: list[_Device]
    container_edits: _Edits = msgspec.field(default_factory=_Edits)


@dataclass(frozen=True)
class Spec:
    path: Path
    rank: int  # of its folder; a device comes from the highest
    version: str = "0"
    devices: tuple[str, ...] = ()  # none where the file cannot be read
    driver: str | None = None
    missing_files: tuple[str, ...] = ()


@dataclass(frozen=True)
class Cdi:
    """The specs as one engine sees them."""

    reader: str  # the engine, with its version
    folders: tuple[Path, ...]
    root: Path
    newest_version: str | None = None  # of CDI that the engine reads, if it is behind the toolkit

    @cached_property
    def specs(self) -> list[Spec]:
        return [
            spec
            for rank, folder in enumerate(self.folders)
            for spec in _read_folder(folder, rank, self.root)
        ]

    @cached_property
    def _specs_by_device(self) -> dict[str, list[Spec]]:
        found: dict[str, list[Spec]] = {}
        for spec in filter(self._can_read, self.specs):
            for device in spec.devices:
                found.setdefault(device, []).append(spec)
        return found

    @cached_property
    def offered(self) -> dict[str, Spec]:
        """A later folder wins, and a name that two specs of one folder share is dropped: CDI's pkg/cdi/cache.go."""
        return {
            device: specs[-1]
            for device, specs in self._specs_by_device.items()
            if not _have_rivals(specs)
        }

    @property
    def offers_only_all(self) -> bool:
        """As on WSL2: the toolkit's pkg/nvcdi/lib-wsl.go."""
        return "all" in self.offered and self.offered["all"].devices == ("all",)

    def offers_all_of(self, cards: Sequence[Card]) -> bool:
        return bool(self.offered) and all(map(self._name_of, cards))

    def devices_for(self, request: GpuRequest) -> list[str] | None:
        """None where the specs lack one of the cards."""
        if not self.offers_all_of(request.cards):
            return None
        devices = list(dict.fromkeys(filter(None, map(self._name_of, request.cards))))
        if request.whole_host and "all" in self.offered:
            devices = ["all"]
        # Where the old driver's files are still there, a container would start, and only CUDA would fail.
        for spec in (self.offered[device] for device in devices):
            if not spec.missing_files and (stale := self._staleness(spec, request.driver)):
                raise GpuAccessError(stale)
        return devices

    def problem(self, cards: Sequence[Card], driver: str | None) -> Finding | None:
        """What is wrong with the specs that are there. A spec that a better one overrides does no harm."""
        if too_new := self.too_new():
            return too_new
        for specs in filter(_have_rivals, self._specs_by_device.values()):
            return no_gpu_access(
                "Two CDI specs in one folder offer the same GPU, so the engine takes neither.",
                fix="Delete all but the newest of NVIDIA's specs in that folder.",
                evidence=[str(spec.path) for spec in specs],
            )
        if not self.offered:
            for spec in (spec for spec in self.specs if not spec.devices):
                return self._needs_rewriting(spec, "A CDI spec is damaged, or closed to you.")
            return None
        for card in cards:
            name = self._name_of(card)
            spec = (
                self.offered[name]
                if name
                else max(self.offered.values(), key=lambda spec: spec.rank)
            )
            if stale := self._staleness(spec, driver):
                return stale
            if name is None:
                lacking = (
                    f"GPU {card.index}"
                    if card.mig_slice is None
                    else f"a MIG slice of GPU {card.index}"
                )
                return self._needs_rewriting(spec, f"The CDI spec has no entry for {lacking}.")
        return None

    def too_new(self) -> Finding | None:
        """If the engine cannot read a spec, and has no sound one beside it."""
        unread = [spec for spec in self.specs if not self._can_read(spec)]
        if not unread or any(not spec.missing_files for spec in self.offered.values()):
            return None
        spec = unread[-1]
        if not at_least(self.newest_version or "0", "0.5"):
            fix = "Upgrade Podman."
        elif spec.path.parent == REFRESHED_FOLDER:
            fix = (
                f"Run `echo {_OLDER_FORMAT} | sudo tee -a {_REFRESH_SETTINGS} "
                "&& sudo systemctl restart nvidia-cdi-refresh`, which keeps the spec in an older version."
            )
        else:
            fix = f"Run `{self.generate_command(spec.path)}`, which writes an older version."
        fix += " gpuimg's embedded Podman reads it too, on machines where that can run."
        message = (
            f"{self.reader} cannot read the GPUs' CDI spec, which is of version {spec.version}."
        )
        return no_gpu_access(message, fix=fix, evidence=[str(spec.path)])

    def generate_command(self, path: Path = STATIC_FOLDER / "nvidia.yaml") -> str:
        # A fix goes into bug reports, so it names no folder of the user's own.
        output = path if path.parent in (STATIC_FOLDER, REFRESHED_FOLDER) else "THAT_FILE"
        sudo = f"sudo env {_OLDER_FORMAT}" if self.newest_version else "sudo"
        return f"{sudo} nvidia-ctk cdi generate --output={output}"

    def _can_read(self, spec: Spec) -> bool:
        return self.newest_version is None or at_least(self.newest_version, spec.version)

    def _name_of(self, card: Card) -> str | None:
        """By any of the toolkit's ways of naming: pkg/nvcdi/namer.go."""
        if self.offers_only_all:
            return "all"
        if card.mig_slice is None:
            names = [
                card.uuid,
                card.position,
                f"gpu{card.position}",
            ]  # a Slurm job counts its own cards from 0
        elif any(device.startswith(("GPU-", "MIG-")) for device in self.offered):
            names = [card.uuid]  # once a card is sliced anew, the same position is another slice
        else:
            names = [card.position, f"mig{card.position}"]
        offered = [name for name in names if name in self.offered]
        return max(offered, key=lambda name: self.offered[name].rank, default=None)

    def _staleness(self, spec: Spec, driver: str | None) -> Finding | None:
        if driver and spec.driver and spec.driver != driver:
            message = f"The CDI spec was written for driver {spec.driver}, and the driver is now {driver}."
            return self._needs_rewriting(spec, message)
        if spec.missing_files:
            message = "The CDI spec names files that are gone, as after an upgrade of the driver."
            return self._needs_rewriting(spec, message, spec.missing_files[0])
        return None

    def _needs_rewriting(self, spec: Spec, message: str, *evidence: str) -> Finding:
        fix = f"Write it anew: `{self.generate_command(spec.path)}`."
        return no_gpu_access(message, fix=fix, evidence=[str(spec.path), *evidence])


def _have_rivals(specs: Sequence[Spec]) -> bool:
    return len({spec.rank for spec in specs}) < len(specs)


def _read_folder(folder: Path, rank: int, root: Path) -> Iterator[Spec]:
    for file in sorted(Path(f"{root}/{folder}").glob("*")):
        if file.suffix not in (".json", ".yaml"):
            continue
        try:
            text = file.read_text(encoding="utf-8")
            # With no guessing of types, which would take the slice 1:0 for the number 60.
            loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
            content = json.loads(text) if file.suffix == ".json" else yaml.load(text, loader)
            document = msgspec.convert(content, _Document)
        except (OSError, ValueError, yaml.YAMLError, msgspec.ValidationError):
            if "nvidia" in file.name:
                yield Spec(folder / file.name, rank)
            continue
        if document.kind == KIND:
            mounts = [mount.host_path for mount in document.container_edits.mounts or ()]
            # WSL2's library is libcuda.so.1.1, whatever the driver.
            driver = re.search(r"/libcuda\.so\.(\d{3}\.[\d.]+)$", "\n".join(mounts), re.MULTILINE)
            yield Spec(
                folder / file.name,
                rank,
                version=document.cdi_version,
                devices=tuple(device.name for device in document.devices),
                driver=driver[1] if driver else None,
                missing_files=tuple(
                    mount for mount in mounts if not os.access(f"{root}/{mount}", os.F_OK)
                ),
            )
