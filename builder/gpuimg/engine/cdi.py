"""Reads the CDI specs that an engine finds: which GPUs they offer, and what is wrong with them.

A spec of the Container Device Interface is a file in which nvidia-container-toolkit lists what a
container needs for each GPU.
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
# From toolkit 1.18, the service nvidia-cdi-refresh writes here at each boot.
REFRESHED_FOLDER = Path("/var/run/cdi")

# From 1.19.1 the toolkit writes CDI 0.7, and with this setting 0.5. As a variable, it does not
# upset older toolkits.
# Source: NVIDIA/cloud-native-docs, container-toolkit/release-notes.md and troubleshooting.md.
_OLDER_FORMAT = "NVIDIA_CTK_CDI_GENERATE_FEATURE_FLAGS=no-additional-gids-for-device-nodes"
_REFRESH_SETTINGS = "/etc/nvidia-container-toolkit/nvidia-cdi-refresh.env"


class _CdiMount(msgspec.Struct, rename="camel"):
    """A file of the driver that a container gets."""

    host_path: str


class _CdiEdits(msgspec.Struct):
    """What a container gets with any of a spec's devices."""

    mounts: list[_CdiMount] | None = None


class _CdiDevice(msgspec.Struct):
    """A card, a MIG slice, or "all"."""

    name: str


class _CdiFile(msgspec.Struct, rename="camel"):
    """The parts of a spec's file that gpuimg reads."""

    cdi_version: Version
    kind: str
    devices: list[_CdiDevice]
    container_edits: _CdiEdits = msgspec.field(default_factory=_CdiEdits)


@dataclass(frozen=True)
class CdiSpec:
    """What one of NVIDIA's specs offers, and for which driver it was written."""

    path: Path
    rank: int  # of its folder; a device comes from the highest
    version: str = "0"
    devices: tuple[str, ...] = ()  # none where the file cannot be read
    driver: str | None = None
    missing_files: tuple[str, ...] = ()  # that it would mount


@dataclass(frozen=True)
class Cdi:
    """The specs as one engine sees them."""

    engine_name: str  # with its version
    folders: tuple[Path, ...]  # a later one overrides an earlier one
    root: Path
    newest_version: str | None = None  # of CDI that the engine reads, if it is behind the toolkit

    @cached_property
    def specs(self) -> list[CdiSpec]:
        """Return all of NVIDIA's specs in the folders, even those that the engine cannot read."""
        specs: list[CdiSpec] = []
        for rank, folder in enumerate(self.folders):
            specs += _read_folder(folder, rank, self.root)
        return specs

    @cached_property
    def _specs_by_device(self) -> dict[str, list[CdiSpec]]:
        found: dict[str, list[CdiSpec]] = {}
        for spec in self.specs:
            if self._can_read(spec):
                for device in spec.devices:
                    found.setdefault(device, []).append(spec)
        return found

    @cached_property
    def offered(self) -> dict[str, CdiSpec]:
        """Return the devices that the engine knows, each with the spec that it takes it from.

        A later folder wins, and a name that two specs of one folder share is dropped.
        Source: CDI's pkg/cdi/cache.go.
        """
        return {
            device: specs[-1]
            for device, specs in self._specs_by_device.items()
            if not _share_a_folder(specs)
        }

    @property
    def offers_only_all(self) -> bool:
        """Return whether the one device is "all", as on WSL2 (toolkit, pkg/nvcdi/lib-wsl.go)."""
        return "all" in self.offered and self.offered["all"].devices == ("all",)

    def offers_all_of(self, cards: Sequence[Card]) -> bool:
        """Return whether there are specs, and they have a device for each of the cards."""
        return bool(self.offered) and all(self._device_of(card) for card in cards)

    def devices_for(self, request: GpuRequest) -> list[str] | None:
        """Return the devices to ask the engine for, or None where the specs lack one of the cards.

        It refuses a spec that was written for another driver.
        """
        if not self.offers_all_of(request.cards):
            return None
        devices = []
        if request.whole_host and "all" in self.offered:
            devices.append("all")
        else:
            for card in request.cards:
                device = self._device_of(card)
                if device and device not in devices:
                    devices.append(device)
        for device in devices:
            spec = self.offered[device]
            problem = self._outdated_problem(spec, request.driver)
            # Where the old driver's files are still there, a container would start, and only CUDA
            # would fail.
            if problem and not spec.missing_files:
                raise GpuAccessError(problem)
        return devices

    def problem(self, cards: Sequence[Card], driver: str | None) -> Finding | None:
        """Return the first thing that is wrong with the specs that are there.

        A spec that a better one overrides does no harm.
        """
        if problem := self.version_problem():
            return problem
        for specs in self._specs_by_device.values():
            if _share_a_folder(specs):
                return no_gpu_access(
                    "Two CDI specs in one folder offer the same GPU, so the engine takes neither.",
                    fix="Delete all but the newest of NVIDIA's specs in that folder.",
                    evidence=[str(spec.path) for spec in specs],
                )
        if not self.offered:
            for spec in self.specs:
                if not spec.devices:
                    return self._needs_rewriting(spec, "A CDI spec is damaged, or closed to you.")
            return None
        for card in cards:
            if problem := self._card_problem(card, driver):
                return problem
        return None

    def version_problem(self) -> Finding | None:
        """Return a finding if a spec is too new for the engine, with no sound one beside it."""
        too_new = [spec for spec in self.specs if not self._can_read(spec)]
        has_sound_spec = any(not spec.missing_files for spec in self.offered.values())
        if not too_new or has_sound_spec:
            return None
        spec = too_new[-1]
        if not at_least(self.newest_version or "0", "0.5"):  # even _OLDER_FORMAT is too new
            fix = "Upgrade Podman."
        elif spec.path.parent == REFRESHED_FOLDER:
            fix = (
                f"Run `echo {_OLDER_FORMAT} | sudo tee -a {_REFRESH_SETTINGS} "
                "&& sudo systemctl restart nvidia-cdi-refresh`, "
                "which keeps the spec in an older version."
            )
        else:
            fix = f"Run `{self.generate_command(spec.path)}`, which writes an older version."
        return no_gpu_access(
            f"{self.engine_name} cannot read the GPUs' CDI spec, "
            f"which is of version {spec.version}.",
            fix=fix,
            evidence=[str(spec.path)],
        )

    def generate_command(self, path: Path = STATIC_FOLDER / "nvidia.yaml") -> str:
        """Return the shell command that writes a spec which this engine can read."""
        # A fix goes into bug reports, so it names no folder of the user's own.
        output = path if path.parent in (STATIC_FOLDER, REFRESHED_FOLDER) else "THAT_FILE"
        sudo = f"sudo env {_OLDER_FORMAT}" if self.newest_version else "sudo"
        return f"{sudo} nvidia-ctk cdi generate --output={output}"

    def _can_read(self, spec: CdiSpec) -> bool:
        return self.newest_version is None or at_least(self.newest_version, spec.version)

    def _device_of(self, card: Card) -> str | None:
        """Return the card's device, by any of the toolkit's ways of naming (pkg/nvcdi/namer.go)."""
        if self.offers_only_all:
            return "all"
        if card.mig_slice is None:
            # The UUID comes first, since a Slurm job counts its own cards from 0.
            names = [card.uuid, card.position, f"gpu{card.position}"]
        elif any(device.startswith(("GPU-", "MIG-")) for device in self.offered):
            names = [card.uuid]  # once a card is sliced anew, the same position is another slice
        else:
            names = [card.position, f"mig{card.position}"]
        offered = [name for name in names if name in self.offered]
        return max(offered, key=lambda name: self.offered[name].rank, default=None)

    def _card_problem(self, card: Card, driver: str | None) -> Finding | None:
        """Return a finding if the card's spec is outdated, or if no spec has the card."""
        if device := self._device_of(card):
            return self._outdated_problem(self.offered[device], driver)
        best_spec = max(self.offered.values(), key=lambda spec: spec.rank)
        if problem := self._outdated_problem(best_spec, driver):
            return problem
        lacking = f"GPU {card.index}"
        if card.mig_slice is not None:
            lacking = f"a MIG slice of {lacking}"
        return self._needs_rewriting(best_spec, f"The CDI spec has no entry for {lacking}.")

    def _outdated_problem(self, spec: CdiSpec, driver: str | None) -> Finding | None:
        if driver and spec.driver and spec.driver != driver:
            message = (
                f"The CDI spec was written for driver {spec.driver}, "
                f"and the driver is now {driver}."
            )
            return self._needs_rewriting(spec, message)
        if spec.missing_files:
            message = "The CDI spec names files that are gone, as after an upgrade of the driver."
            return self._needs_rewriting(spec, message, spec.missing_files[0])
        return None

    def _needs_rewriting(self, spec: CdiSpec, message: str, *evidence: str) -> Finding:
        fix = f"Write it anew: `{self.generate_command(spec.path)}`."
        return no_gpu_access(message, fix=fix, evidence=[str(spec.path), *evidence])


def _share_a_folder(specs: Sequence[CdiSpec]) -> bool:
    """Return whether any two of the specs are in one folder."""
    return len({spec.rank for spec in specs}) < len(specs)


def _read_folder(folder: Path, rank: int, root: Path) -> Iterator[CdiSpec]:
    """Yield NVIDIA's specs in the folder. One that cannot be read has no devices."""
    for file in sorted(Path(f"{root}/{folder}").glob("*")):
        if file.suffix not in (".json", ".yaml"):
            continue
        try:
            content = _parse_file(file)
        except (OSError, ValueError, yaml.YAMLError, msgspec.ValidationError):
            if "nvidia" in file.name:
                yield CdiSpec(folder / file.name, rank)
            continue
        if content.kind != KIND:
            continue
        host_paths = [mount.host_path for mount in content.container_edits.mounts or ()]
        missing = [path for path in host_paths if not os.access(f"{root}/{path}", os.F_OK)]
        yield CdiSpec(
            folder / file.name,
            rank,
            version=content.cdi_version,
            devices=tuple(device.name for device in content.devices),
            driver=_driver_version_in(host_paths),
            missing_files=tuple(missing),
        )


def _parse_file(file: Path) -> _CdiFile:
    text = file.read_text(encoding="utf-8")
    if file.suffix == ".json":
        return msgspec.convert(json.loads(text), _CdiFile)
    # The base loader guesses no types, which would take the slice 1:0 for the number 60.
    loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
    return msgspec.convert(yaml.load(text, loader), _CdiFile)


def _driver_version_in(paths: Sequence[str]) -> str | None:
    """Return the version in libcuda's name. WSL2's is libcuda.so.1.1, whatever the driver."""
    for path in paths:
        if libcuda := re.search(r"/libcuda\.so\.(\d{3}\.[\d.]+)$", path):
            return libcuda[1]
    return None
