"""Checks the driver and the cards, and finds the targets that run on them."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from gpuimg.diagnose.doctor.result import HostCheck, failed
from gpuimg.findings import Severity
from gpuimg.host import Driver, is_wsl, names_card, read_text_or_empty, visible_cards, visible_names
from gpuimg.matrix.advice import lowest_driver
from gpuimg.matrix.drivers import driver_end, too_new_driver
from gpuimg.matrix.gpus import Card, Gpu, arm_only_reason
from gpuimg.matrix.load import Matrix
from gpuimg.matrix.request import Request
from gpuimg.matrix.resolve import try_resolve
from gpuimg.matrix.tables import DriverEnd, Tables
from gpuimg.matrix.target import Target
from gpuimg.matrix.values import at_least, numbers

_NVIDIA_VENDOR = "0x10de"
_DISPLAY_CLASS = "0x03"  # a card's sound and USB are devices too


def targets_for(matrix: Matrix, gpu: Gpu, driver: str | None) -> list[Target]:
    """Return the target of each series that runs on this GPU and driver, or with None on any."""
    targets = []
    for series in matrix.series:
        if target := try_resolve(matrix, Request(series, gpu, driver=driver)):
            targets.append(target)
    return targets


def check_driver(driver: Driver, root: Path) -> HostCheck:
    """Check that the driver answers and, if it does not, work out why."""
    if driver.fault is None:
        return HostCheck("driver", f"NVIDIA {driver.version}")
    module_version = _kernel_module_version(root)
    if driver.fault == "mismatch":
        message = (
            f"The driver's libraries ({driver.version or 'version unknown'}) do not match its "
            f"kernel module ({module_version or 'version unknown'}), as after an upgrade."
        )
        fix = (
            "Run `sudo reboot`. "
            "If the mismatch stays, remove every NVIDIA driver package and install one again."
        )
    elif driver.fault == "denied":
        message = "You may not use the driver's devices."
        fix = (
            "Join the group that `ls -l /dev/nvidia*` shows, as in `sudo usermod -aG video $USER`, "
            "and log in again."
        )
    elif is_wsl(root):
        message = f"WSL gets no driver from Windows ({driver.error})."
        fix = (
            "Install NVIDIA's driver on Windows, and none in Linux. "
            "Then run `wsl --shutdown` there."
        )
    elif module_version and _is_container(root):
        return failed(
            "driver",
            "container-without-gpu",
            f"The host runs driver {module_version}, "
            "but this container was started without the GPU.",
            fix="Start it with `docker run --gpus all` "
            "or `podman run --device nvidia.com/gpu=all`.",
        )
    elif driver.fault == "silent":
        message = f"The NVIDIA driver is installed, but does not answer ({driver.error})."
        fix = (
            "Run `sudo modprobe nvidia`. "
            "If that fails, `sudo dmesg` says why: often Secure Boot, or a new kernel."
        )
    elif any(
        _NVIDIA_VENDOR in read_text_or_empty(path)
        for path in root.glob("sys/bus/pci/devices/*/vendor")
    ):
        message = "This machine has an NVIDIA card, but no driver for it."
        fix = "Install the driver, as with `sudo ubuntu-drivers install` on Ubuntu, and restart."
    else:
        message = "This machine has no NVIDIA driver, and no NVIDIA card is in sight."
        fix = (
            "Use a machine with a card and its driver. "
            "Building, auditing and testing on the CPU work here too."
        )
    return failed("driver", "driver-not-loaded", message, fix=fix)


def check_cards(driver: Driver, matrix: Matrix) -> Iterator[HostCheck]:
    """Check that each card has targets on this driver, and that the driver has lost none."""
    for card in driver.cards:
        yield _check_card(card, driver, matrix)
    for reason in driver.lost_cards:
        yield failed(
            "GPU",
            "gpu-lost",
            f"{reason}.",
            fix="`sudo dmesg | grep NVRM` says why. "
            "A restart brings back a card that has fallen off the bus.",
            severity=_severity_of_missing_card(driver),
        )
    if not (driver.fault or driver.cards or driver.lost_cards):
        yield failed(
            "GPU",
            "gpu-lost",
            "The driver runs, but sees no GPU.",
            fix="In a job or a container, ask for a GPU. "
            "Otherwise `sudo dmesg | grep NVRM` says what the driver met.",
        )


def check_dropped_cards(driver: Driver, tables: Tables, root: Path) -> Iterator[HostCheck]:
    """Report each card that the driver no longer supports.

    A driver ignores such a card, so only the PCI bus shows it.
    """
    if not driver.version:
        return
    for device in _nvidia_cards_on_bus(root):
        for row in tables.driver_limits:
            # A span is written as in 1180-11ff.
            is_listed = any(span[:4] <= device <= span[-4:] for span in row.pci_devices)
            if is_listed and row.end and at_least(driver.version, row.end.dropped_in):
                about = f"PCI device 10de:{device} ({row.name})"
                yield _dropped("GPU", about, driver, row.end, _severity_of_missing_card(driver))


def check_slices(driver: Driver) -> Iterator[HostCheck]:
    """Report each card that is in MIG mode, and has no slice to run on."""
    for reason in driver.unsliced_cards:
        yield failed(
            "MIG",
            "gpu-lost",
            f"{reason}.",
            fix="Make one with `sudo nvidia-smi mig -i N -cgi 0 -C`, "
            "or end the mode with `sudo nvidia-smi -i N -mig 0`.",
            severity=_severity_of_missing_card(driver),
        )


def check_visibility(driver: Driver) -> Iterator[HostCheck]:
    """Check CUDA_VISIBLE_DEVICES, if it is set and there are cards for it to hide."""
    names = visible_names()
    if names is None or not driver.cards:
        return
    visible = [card.position for card in visible_cards(driver)]
    severity: Severity
    if not visible:
        message = "CUDA_VISIBLE_DEVICES hides every GPU."
        severity = "error"
    elif not all(_names_any_card(name, driver) for name in names if name):
        message = (
            "CUDA_VISIBLE_DEVICES names a GPU that is not there, "
            "and CUDA ignores the list from there on."
        )
        severity = "warning"
    else:
        yield HostCheck("visibility", f"CUDA_VISIBLE_DEVICES leaves GPU {', '.join(visible)}")
        return
    yield failed(
        "visibility",
        "bad-visible-devices",
        message,
        fix="Run `unset CUDA_VISIBLE_DEVICES`, "
        "or list in it only numbers or UUIDs that `nvidia-smi -L` shows.",
        severity=severity,
        evidence=[f"CUDA_VISIBLE_DEVICES={os.environ['CUDA_VISIBLE_DEVICES']!r}"],
    )


def _check_card(card: Card, driver: Driver, matrix: Matrix) -> HostCheck:
    name = f"GPU {card.position}"
    if reason := arm_only_reason(matrix.tables, card.name, card.capability):
        return failed(name, "cpu-without-avx", reason, fix="Build and run on an x86-64 machine.")

    gpu = Gpu.of_capability(card.capability)
    possible_series = [target.stack.series for target in targets_for(matrix, gpu, None)]
    runnable = targets_for(matrix, gpu, driver.version)
    about = f"{card.name}, capability {card.capability}"
    if with_caveat := [target.stack.series for target in runnable if target.caveat]:
        about += f" (TensorFlow {', '.join(with_caveat)} by CUDA's minor-version compatibility)"
    if not possible_series:
        return failed(
            name,
            "unsupported-gpu-arch",
            f"{about}: no stack has machine code for it.",
            fix="Use another card, or add a stack for this one with --matrix.",
        )

    end = driver_end(matrix.tables, gpu.capabilities)
    if end and driver.version and too_new_driver(matrix.tables, gpu.capabilities, driver.version):
        return _dropped(name, about, driver, end, "error")

    runnable_series = {target.stack.series for target in runnable}
    need_newer_driver = [series for series in possible_series if series not in runnable_series]
    if not need_newer_driver:
        return HostCheck(name, about)
    needed = max((lowest_driver(matrix, series, gpu) for series in need_newer_driver), key=numbers)
    lost = f"TensorFlow {', '.join(need_newer_driver)}" if runnable else "every target"
    limit = f", up to branch {end.last_branch}, the last for this card" if end else ""
    return failed(
        name,
        "driver-too-old",
        f"{about}: driver {driver.version} is too old for {lost}.",
        fix=f"Upgrade the driver to {needed} or later{limit}.",
        severity="warning" if runnable else "error",
    )


def _dropped(
    name: str, about: str, driver: Driver, end: DriverEnd, severity: Severity
) -> HostCheck:
    """Return the check of a card that is too old for the driver."""
    return failed(
        name,
        "unsupported-gpu-arch",
        f"{about}: driver {driver.version} no longer supports it, "
        f"since {end.last_branch} is its last branch.",
        fix=f"Install a driver of branch {end.last_branch} in its place, and restart.",
        severity=severity,
    )


def _severity_of_missing_card(driver: Driver) -> Severity:
    """Return "error" only if the machine is left with no card."""
    return "warning" if driver.cards else "error"


def _names_any_card(name: str, driver: Driver) -> bool:
    return any(names_card(name, card, driver) for card in driver.cards)


def _kernel_module_version(root: Path) -> str | None:
    text = read_text_or_empty(root / "proc/driver/nvidia/version")
    module = re.search(r"Kernel Module\D+(?:x86_64\s+)?(\d{3}\.[\d.]+)", text)
    return module[1] if module else None


def _is_container(root: Path) -> bool:
    return (root / ".dockerenv").exists() or (root / "run/.containerenv").exists()


def _nvidia_cards_on_bus(root: Path) -> Iterator[str]:
    """Yield the PCI device id of each card, in hex digits."""
    for folder in sorted(root.glob("sys/bus/pci/devices/*")):
        vendor = read_text_or_empty(folder / "vendor").strip()
        device_class = read_text_or_empty(folder / "class").strip()
        if vendor == _NVIDIA_VENDOR and device_class.startswith(_DISPLAY_CLASS):
            yield read_text_or_empty(folder / "device").strip().removeprefix("0x")
