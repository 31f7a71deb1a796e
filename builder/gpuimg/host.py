"""The GPUs and driver of this machine, as NVML reports them, and the system that it runs."""

import contextlib
import functools
import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from gpuimg.matrix.gpus import Card, Host
from gpuimg.payload.checks import SIMULATED_CARD

Fault = Literal["absent", "mismatch", "denied", "silent"]

ROOT = Path("/")


@dataclass(frozen=True)
class Driver:
    version: str | None = None  # in a mismatch, that of the libraries
    cards: tuple[Card, ...] = ()
    lost_cards: tuple[str, ...] = ()  # why each does not answer
    fault: Fault | None = None
    error: str = ""  # in NVML's words
    unsliced_cards: tuple[
        str, ...
    ] = ()  # a sentence for each that is in MIG mode with no slice, and so of no use
    aliases: Mapping[str, tuple[str, ...]] = field(
        default_factory=dict
    )  # CUDA's other names, by a slice's UUID


@functools.cache
def detect_host() -> Host:
    """The cards that this process may use."""
    driver = read_driver()
    if driver.fault == "absent":
        return Host(problem="this machine has no NVIDIA driver")
    if driver.fault:
        return Host(problem=f"this machine's NVIDIA driver does not answer ({driver.error})")
    cards, problems = visible_cards(driver), [*driver.lost_cards, *driver.unsliced_cards]
    if cards != driver.cards:
        problems.append(f"CUDA_VISIBLE_DEVICES is {os.environ['CUDA_VISIBLE_DEVICES']!r}")
    if not cards and not problems:
        problems.append("this machine's NVIDIA driver sees no GPU")
    return Host(cards=cards, driver=driver.version, problem="; ".join(problems) or None)


def read_driver() -> Driver:
    import pynvml

    faults: dict[int, Fault] = {
        pynvml.NVML_ERROR_LIBRARY_NOT_FOUND: "absent",
        pynvml.NVML_ERROR_LIB_RM_VERSION_MISMATCH: "mismatch",
        pynvml.NVML_ERROR_NO_PERMISSION: "denied",
    }
    try:
        pynvml.nvmlInit()
        try:
            return _list_cards()
        finally:
            pynvml.nvmlShutdown()
    except pynvml.NVMLError as error:
        version = None
        with contextlib.suppress(pynvml.NVMLError):
            version = pynvml.nvmlSystemGetNVMLVersion().partition(".")[
                2
            ]  # it begins with the CUDA major
        return Driver(version, fault=faults.get(error.value, "silent"), error=str(error))


def _list_cards() -> Driver:
    import pynvml

    cards, lost, unsliced, aliases = [], [], [], {}
    for index in range(pynvml.nvmlDeviceGetCount()):
        try:
            device = pynvml.nvmlDeviceGetHandleByIndex(index)
            if pynvml.nvmlDeviceGetName(device) == SIMULATED_CARD:
                continue
            major, minor = pynvml.nvmlDeviceGetCudaComputeCapability(device)
            name, uuid = pynvml.nvmlDeviceGetName(device), pynvml.nvmlDeviceGetUUID(device)
            card = Card(index=index, name=name, uuid=uuid, capability=f"{major}.{minor}")
            if not _is_in_mig_mode(device):
                cards.append(card)
            elif slices := dict(_slices(device, card)):
                cards.extend(slices)
                aliases.update({part.uuid: names for part, names in slices.items()})
            else:
                unsliced.append(f"GPU {index} is in MIG mode, but has no slice that you may use")
        except pynvml.NVMLError as error:
            # A card that is lost, or withheld by a scheduler, must not hide the others.
            lost.append(f"GPU {index} of this machine does not answer ({error})")
    version = pynvml.nvmlSystemGetDriverVersion()
    return Driver(
        version, tuple(cards), tuple(lost), unsliced_cards=tuple(unsliced), aliases=aliases
    )


def _is_in_mig_mode(device: object) -> bool:
    import pynvml

    try:
        current, _ = pynvml.nvmlDeviceGetMigMode(device)
    except (
        pynvml.NVMLError
    ):  # most cards have no such mode, and drivers before 450 no such function
        return False
    return bool(current == pynvml.NVML_DEVICE_MIG_ENABLE)


def _slices(device: object, card: Card) -> Iterator[tuple[Card, tuple[str, ...]]]:
    """Each with its other names: that of its card, and the one that drivers before 470 gave it."""
    import pynvml

    for number in range(pynvml.nvmlDeviceGetMaxMigDeviceCount(device)):
        try:
            part = pynvml.nvmlDeviceGetMigDeviceHandleByIndex(device, number)
        except pynvml.NVMLError:  # an empty place, or another job's slice
            continue
        name, uuid = pynvml.nvmlDeviceGetName(part), pynvml.nvmlDeviceGetUUID(part)
        instances = f"{pynvml.nvmlDeviceGetGpuInstanceId(part)}/{pynvml.nvmlDeviceGetComputeInstanceId(part)}"
        found = Card(
            index=card.index, name=name, uuid=uuid, capability=card.capability, mig_slice=number
        )
        yield found, (card.uuid, f"MIG-{card.uuid}/{instances}")


def visible_cards(driver: Driver) -> tuple[Card, ...]:
    names = visible_names()
    if names is None:
        return driver.cards
    return tuple(
        card for card in driver.cards if any(names_card(name, card, driver) for name in names)
    )


def visible_names() -> list[str] | None:
    setting = os.environ.get("CUDA_VISIBLE_DEVICES")
    return None if setting is None else [name.strip() for name in setting.split(",")]


def names_card(name: str, card: Card, driver: Driver) -> bool:
    """CUDA_VISIBLE_DEVICES holds indexes, read here as nvidia-smi counts them, or the beginnings of UUIDs."""
    uuids = (card.uuid, *driver.aliases.get(card.uuid, ()))
    is_uuid = name.startswith(("GPU-", "MIG-"))
    return name == str(card.index) or (is_uuid and any(uuid.startswith(name) for uuid in uuids))


def is_wsl(root: Path) -> bool:
    return "microsoft" in text_of(root / "proc/sys/kernel/osrelease").lower()


def text_of(path: Path) -> str:
    """Empty where this system has no such file, or keeps it from us."""
    try:
        return path.read_text(errors="replace")
    except OSError:
        return ""
