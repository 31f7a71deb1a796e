"""Finds this machine's GPUs and driver through NVML, and reads facts about its system."""

import contextlib
import functools
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from gpuimg.matrix.gpus import Card, Host
from gpuimg.payload.checks import SIMULATED_CARD

Fault = Literal["absent", "mismatch", "denied", "silent"]

ROOT = Path("/")


@dataclass(frozen=True)
class Driver:
    """Holds all that NVML says of the driver and its cards, or why it says nothing."""

    version: str | None = None  # in a mismatch, that of the libraries
    cards: tuple[Card, ...] = ()
    lost_cards: tuple[str, ...] = ()  # why each does not answer
    fault: Fault | None = None
    error: str = ""  # in NVML's words
    # A sentence for each card that is in MIG mode with no slice, and so of no use.
    unsliced_cards: tuple[str, ...] = ()
    # CUDA's other names for each MIG slice, by the slice's UUID.
    aliases: Mapping[str, tuple[str, ...]] = field(default_factory=dict)


@functools.cache
def detect_host() -> Host:
    """Return the cards that this process may use, the driver, and why any card is missing."""
    driver = read_driver()
    if driver.fault == "absent":
        return Host(problem="this machine has no NVIDIA driver")
    if driver.fault:
        return Host(problem=f"this machine's NVIDIA driver does not answer ({driver.error})")
    cards = visible_cards(driver)
    problems = [*driver.lost_cards, *driver.unsliced_cards]
    if cards != driver.cards:
        problems.append(f"CUDA_VISIBLE_DEVICES is {os.environ['CUDA_VISIBLE_DEVICES']!r}")
    if not cards and not problems:
        problems.append("this machine's NVIDIA driver sees no GPU")
    return Host(cards=cards, driver=driver.version, problem="; ".join(problems) or None)


def read_driver() -> Driver:
    """Ask NVML for the driver and all its cards, whatever CUDA_VISIBLE_DEVICES says."""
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
            # NVML's version is CUDA's major version, a dot, and then the driver's.
            version = pynvml.nvmlSystemGetNVMLVersion().partition(".")[2]
        return Driver(version, fault=faults.get(error.value, "silent"), error=str(error))


def _list_cards() -> Driver:
    """Ask NVML, once it is started, for every card. A card in MIG mode counts as its slices."""
    import pynvml

    cards: list[Card] = []
    lost: list[str] = []
    unsliced: list[str] = []
    aliases: dict[str, tuple[str, ...]] = {}
    for index in range(pynvml.nvmlDeviceGetCount()):
        try:
            device = pynvml.nvmlDeviceGetHandleByIndex(index)
            name = pynvml.nvmlDeviceGetName(device)
            if name == SIMULATED_CARD:
                continue
            major, minor = pynvml.nvmlDeviceGetCudaComputeCapability(device)
            uuid = pynvml.nvmlDeviceGetUUID(device)
            card = Card(index=index, name=name, uuid=uuid, capability=f"{major}.{minor}")
            if not _is_in_mig_mode(device):
                cards.append(card)
                continue
            slices = _mig_slices(device, card)
            if not slices:
                unsliced.append(f"GPU {index} is in MIG mode, but has no slice that you may use")
            for mig_slice, other_names in slices.items():
                cards.append(mig_slice)
                aliases[mig_slice.uuid] = other_names
        except pynvml.NVMLError as error:
            # A card that is lost, or withheld by a scheduler, must not hide the others.
            lost.append(f"GPU {index} of this machine does not answer ({error})")
    return Driver(
        version=pynvml.nvmlSystemGetDriverVersion(),
        cards=tuple(cards),
        lost_cards=tuple(lost),
        unsliced_cards=tuple(unsliced),
        aliases=aliases,
    )


def _is_in_mig_mode(device: object) -> bool:
    import pynvml

    try:
        current, _ = pynvml.nvmlDeviceGetMigMode(device)
    except pynvml.NVMLError:
        # Most cards have no such mode, and drivers before 450 no such function.
        return False
    return bool(current == pynvml.NVML_DEVICE_MIG_ENABLE)


def _mig_slices(device: object, card: Card) -> dict[Card, tuple[str, ...]]:
    """Return the card's slices, each with its other names.

    Those are the UUID of its card, and the name that drivers before 470 gave it.
    """
    import pynvml

    slices: dict[Card, tuple[str, ...]] = {}
    for number in range(pynvml.nvmlDeviceGetMaxMigDeviceCount(device)):
        try:
            handle = pynvml.nvmlDeviceGetMigDeviceHandleByIndex(device, number)
        except pynvml.NVMLError:  # an empty place, or another job's slice
            continue
        mig_slice = Card(
            index=card.index,
            name=pynvml.nvmlDeviceGetName(handle),
            uuid=pynvml.nvmlDeviceGetUUID(handle),
            capability=card.capability,
            mig_slice=number,
        )
        gpu_instance = pynvml.nvmlDeviceGetGpuInstanceId(handle)
        compute_instance = pynvml.nvmlDeviceGetComputeInstanceId(handle)
        slices[mig_slice] = (card.uuid, f"MIG-{card.uuid}/{gpu_instance}/{compute_instance}")
    return slices


def visible_cards(driver: Driver) -> tuple[Card, ...]:
    """Return the driver's cards that CUDA_VISIBLE_DEVICES does not hide."""
    names = visible_names()
    if names is None:
        return driver.cards
    cards = []
    for card in driver.cards:
        if any(names_card(name, card, driver) for name in names):
            cards.append(card)
    return tuple(cards)


def visible_names() -> list[str] | None:
    """Return the entries of CUDA_VISIBLE_DEVICES, or None if it is not set."""
    setting = os.environ.get("CUDA_VISIBLE_DEVICES")
    if setting is None:
        return None
    return [name.strip() for name in setting.split(",")]


def names_card(name: str, card: Card, driver: Driver) -> bool:
    """Tell whether an entry of CUDA_VISIBLE_DEVICES stands for the card.

    An entry is the beginning of a UUID, or an index, which is read as nvidia-smi counts.
    """
    if not name.startswith(("GPU-", "MIG-")):
        return name == str(card.index)
    uuids = (card.uuid, *driver.aliases.get(card.uuid, ()))
    return any(uuid.startswith(name) for uuid in uuids)


def is_wsl(root: Path) -> bool:
    """Tell whether the system at that root is Windows' subsystem for Linux."""
    return "microsoft" in read_text_or_empty(root / "proc/sys/kernel/osrelease").lower()


def read_text_or_empty(path: Path) -> str:
    """Return a file's text, or an empty text if it is missing or may not be read."""
    try:
        return path.read_text("utf-8", errors="replace")
    except OSError:
        return ""
