"""The driver, the cards, and the targets that run on them."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from gpuimg.diagnose.doctor.result import Check, failed
from gpuimg.host import Driver, is_wsl, names_card, text_of, visible_cards, visible_names
from gpuimg.matrix.advice import lowest_driver
from gpuimg.matrix.drivers import driver_end, too_new_driver
from gpuimg.matrix.gpus import Gpu, arm_only_reason
from gpuimg.matrix.load import Matrix
from gpuimg.matrix.request import Request
from gpuimg.matrix.resolve import Target, try_resolve
from gpuimg.matrix.tables import DriverEnd, Tables
from gpuimg.matrix.values import at_least, numbers

_NVIDIA_VENDOR = "0x10de"
_DISPLAY_CLASS = "0x03"  # a card's sound and USB are devices too


def targets_for(matrix: Matrix, gpu: Gpu, driver: str | None) -> list[Target]:
    return list(
        filter(
            None,
            (try_resolve(matrix, Request(series, gpu, driver=driver)) for series in matrix.series),
        )
    )


def check_driver(driver: Driver, root: Path) -> Check:
    module = re.search(
        r"Kernel Module\D+(?:x86_64\s+)?(\d{3}\.[\d.]+)",
        text_of(root / "proc/driver/nvidia/version"),
    )
    if driver.fault is None:
        return Check("driver", f"NVIDIA {driver.version}")
    if driver.fault == "mismatch":
        message = (
            f"The driver's libraries ({driver.version or 'version unknown'}) do not match its kernel module "
            f"({module[1] if module else 'version unknown'}), as after an upgrade."
        )
        fix = "Run `sudo reboot`. If the mismatch stays, remove every NVIDIA driver package and install one again."
    elif driver.fault == "denied":
        message = "You may not use the driver's devices."
        fix = "Join the group that `ls -l /dev/nvidia*` shows, as in `sudo usermod -aG video $USER`, and log in again."
    elif is_wsl(root):
        message = f"WSL gets no driver from Windows ({driver.error})."
        fix = "Install NVIDIA's driver on Windows, and none in Linux. Then run `wsl --shutdown` there."
    elif module and any((root / marker).exists() for marker in (".dockerenv", "run/.containerenv")):
        message = (
            f"The host runs driver {module[1]}, but this container was started without the GPU."
        )
        fix = "Start it with `docker run --gpus all` or `podman run --device nvidia.com/gpu=all`."
        return failed("driver", "container-without-gpu", message, fix=fix)
    elif driver.fault == "silent":
        message = f"The NVIDIA driver is installed, but does not answer ({driver.error})."
        fix = "Run `sudo modprobe nvidia`. If that fails, `sudo dmesg` says why: often Secure Boot, or a new kernel."
    elif any(_NVIDIA_VENDOR in text_of(path) for path in root.glob("sys/bus/pci/devices/*/vendor")):
        message = "This machine has an NVIDIA card, but no driver for it."
        fix = "Install the driver, as with `sudo ubuntu-drivers install` on Ubuntu, and restart."
    else:
        message = "This machine has no NVIDIA driver, and no NVIDIA card is in sight."
        fix = "Use a machine with a card and its driver. Building, auditing and testing on the CPU work here too."
    return failed("driver", "driver-not-loaded", message, fix=fix)


def check_cards(driver: Driver, matrix: Matrix) -> Iterator[Check]:
    for card in driver.cards:
        name, about = f"GPU {card.position}", f"{card.name}, capability {card.capability}"
        gpu = Gpu.of_capability(card.capability)
        possible = targets_for(matrix, gpu, None)
        runnable = {
            target.stack.series: target for target in targets_for(matrix, gpu, driver.version)
        }
        if stretched := [series for series, target in runnable.items() if target.caveat]:
            about += f" (TensorFlow {', '.join(stretched)} by CUDA's minor-version compatibility)"
        end = driver_end(matrix.tables, gpu.capabilities)
        if reason := arm_only_reason(matrix.tables, card.name, card.capability):
            yield failed(name, "cpu-without-avx", reason, fix="Build and run on an x86-64 machine.")
        elif not possible:
            fix = "Use another card, or add a stack for this one with --matrix."
            yield failed(
                name, "unsupported-gpu-arch", f"{about}: no stack has machine code for it.", fix=fix
            )
        elif (
            end
            and driver.version
            and too_new_driver(matrix.tables, gpu.capabilities, driver.version)
        ):
            yield _dropped(name, about, driver, end)
        elif barred := [
            target.stack.series for target in possible if target.stack.series not in runnable
        ]:
            needed = max((lowest_driver(matrix, series, gpu) for series in barred), key=numbers)
            lost = f"TensorFlow {', '.join(barred)}" if runnable else "every target"
            message = f"{about}: driver {driver.version} is too old for {lost}."
            limit = f", up to branch {end.last_branch}, the last for this card" if end else ""
            fix = f"Upgrade the driver to {needed} or later{limit}."
            yield failed(
                name,
                "driver-too-old",
                message,
                fix=fix,
                severity="warning" if runnable else "error",
            )
        else:
            yield Check(name, about)
    for reason in driver.lost_cards:
        fix = "`sudo dmesg | grep NVRM` says why. A restart brings back a card that has fallen off the bus."
        yield failed(
            "GPU",
            "gpu-lost",
            f"{reason}.",
            fix=fix,
            severity="warning" if driver.cards else "error",
        )
    if not (driver.fault or driver.cards or driver.lost_cards):
        fix = "In a job or a container, ask for a GPU. Otherwise `sudo dmesg | grep NVRM` says what the driver met."
        yield failed("GPU", "gpu-lost", "The driver runs, but sees no GPU.", fix=fix)


def check_dropped_cards(driver: Driver, tables: Tables, root: Path) -> Iterator[Check]:
    """A driver ignores a card that it has dropped, so only the PCI bus shows it."""
    for folder in sorted(root.glob("sys/bus/pci/devices/*")):
        vendor, kind, device = (
            text_of(folder / name).strip() for name in ("vendor", "class", "device")
        )
        if vendor != _NVIDIA_VENDOR or not kind.startswith(_DISPLAY_CLASS):
            continue
        device = device.removeprefix("0x")
        for row in tables.driver_limits:
            is_listed = any(span[:4] <= device <= span[-4:] for span in row.pci_devices)
            if (
                is_listed
                and row.end
                and driver.version
                and at_least(driver.version, row.end.dropped_in)
            ):
                yield _dropped(
                    "GPU", f"PCI device 10de:{device} ({row.name})", driver, row.end, is_hidden=True
                )


def _dropped(
    name: str, about: str, driver: Driver, end: DriverEnd, *, is_hidden: bool = False
) -> Check:
    message = f"{about}: driver {driver.version} no longer supports it, since {end.last_branch} is its last branch."
    fix = f"Install a driver of branch {end.last_branch} in its place, and restart."
    has_others = is_hidden and bool(driver.cards)
    return failed(
        name,
        "unsupported-gpu-arch",
        message,
        fix=fix,
        severity="warning" if has_others else "error",
    )


def check_slices(driver: Driver) -> Iterator[Check]:
    for reason in driver.unsliced_cards:
        fix = "Make one with `sudo nvidia-smi mig -i N -cgi 0 -C`, or end the mode with `sudo nvidia-smi -i N -mig 0`."
        yield failed(
            "MIG",
            "gpu-lost",
            f"{reason}.",
            fix=fix,
            severity="warning" if driver.cards else "error",
        )


def check_visibility(driver: Driver) -> Iterator[Check]:
    names = visible_names()
    if names is None or not driver.cards:
        return
    visible = [card.position for card in visible_cards(driver)]
    evidence = [f"CUDA_VISIBLE_DEVICES={os.environ['CUDA_VISIBLE_DEVICES']!r}"]
    fix = "Run `unset CUDA_VISIBLE_DEVICES`, or list in it only numbers or UUIDs that `nvidia-smi -L` shows."
    if not visible:
        message = "CUDA_VISIBLE_DEVICES hides every GPU."
        yield failed("visibility", "bad-visible-devices", message, fix=fix, evidence=evidence)
    elif not all(
        any(names_card(name, card, driver) for card in driver.cards) for name in filter(None, names)
    ):
        message = "CUDA_VISIBLE_DEVICES names a GPU that is not there, and CUDA ignores the list from there on."
        yield failed(
            "visibility",
            "bad-visible-devices",
            message,
            fix=fix,
            severity="warning",
            evidence=evidence,
        )
    else:
        yield Check("visibility", f"CUDA_VISIBLE_DEVICES leaves GPU {', '.join(visible)}")
