"""The command gpuimg-selftest, which every image holds: the smoke test for machines with no gpuimg
and no engine.
"""

import argparse
import ctypes
import datetime
import json
import os
import sys
import tempfile
from ctypes import byref, c_int
from typing import Any, Dict, List, Optional, Tuple

from .checks import SIMULATED_CARD, Plan
from .supervisor import forked, run_plan

SELFTEST_VERSION = 1
IMAGE_ID_VARIABLE = (
    "GPUIMG_IMAGE_ID"  # an image cannot hold its own id, so whatever starts it may say
)

_CAPABILITY_ATTRIBUTES = (75, 76)  # major and minor, from cuda.h
_VERSION_SECONDS = 30  # the driver has started by then, and the receipt can do without its version


def main(image: Dict[str, Any]) -> int:
    options = _parse_arguments(image["plan"]["stall_seconds"])
    _choose_temporary_folder()
    card, absence = (
        (None, "--cpu was given") if options.cpu else _first_card_in_a_child(options.stall_limit)
    )
    if card is None and options.require_gpu:
        sys.exit(
            f"No GPU can run the test: {absence}. Pass one in, as with `docker run --gpus all` "
            "or `apptainer exec --nv`."
        )
    print(
        f"Testing {image['stack']} on {card['name'] if card else f'the CPU: {absence}'}",
        file=sys.stderr,
    )
    checks = []
    for check in run_plan(
        Plan(**image["plan"])._replace(gpu=card is not None, stall_seconds=options.stall_limit)
    ):
        checks.append(check)
        print(f"  {check['status']:<8}{check['name']:<19}{check['detail']}", file=sys.stderr)
    driver, notes = _driver_version_in_a_child(options.stall_limit) if card else (None, [])
    receipt = {
        "version": SELFTEST_VERSION,
        "selftest": True,
        "time": datetime.datetime.now(datetime.timezone.utc).isoformat(),
        "stack": image["stack"],
        "lock": image["lock"],
        "image_id": os.environ.get(IMAGE_ID_VARIABLE) or None,
        "gpu": card,
        "driver": driver,
        "notes": notes if card else [f"No GPU ran the test: {absence}."],
        "checks": checks,
    }
    with options.out:
        print(json.dumps(receipt, indent=2), file=options.out)
    return any(check["status"] == "failed" for check in checks)


def _parse_arguments(stall_seconds: float) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "gpuimg-selftest",
        description="Smoke-test this image, and write a receipt for `gpuimg receipts --add`.",
    )
    parser.add_argument(
        "--out", type=argparse.FileType("w"), default="-", metavar="FILE", help="default: stdout"
    )
    parser.add_argument(
        "--stall-limit",
        type=float,
        default=stall_seconds,
        metavar="SECONDS",
        help="for the driver, and each check",
    )
    device = parser.add_mutually_exclusive_group()
    device.add_argument(
        "--require-gpu", action="store_true", help="fail rather than test on the CPU"
    )
    device.add_argument("--cpu", action="store_true", help="leave the GPU alone")
    options = parser.parse_args()
    if not 0 < options.stall_limit <= 50_000:
        parser.error("--stall-limit takes a number of seconds above 0, up to 50000")
    if options.cpu:
        os.environ["CUDA_VISIBLE_DEVICES"] = ""
    return options


def _choose_temporary_folder() -> None:
    """Under a read-only root Python finds /dev/shm, and TensorFlow's compiler must be told."""
    try:
        os.environ["TMPDIR"] = tempfile.gettempdir()
    except FileNotFoundError:
        sys.exit(
            "The test needs a folder for temporary files. Give the container a writable /tmp, "
            "as with `docker run --tmpfs /tmp`."
        )


def _first_card_in_a_child(stall_seconds: float) -> Tuple[Optional[Dict[str, Any]], str]:
    """The checks run in forks of this process, and CUDA does not work in the fork of one that has
    started it.
    """
    advice = "Check it with nvidia-smi, or test without it by --cpu."
    with forked(lambda sender: sender.send(_first_card())) as receive:
        try:
            card, absence = receive(stall_seconds)
        except TimeoutError:
            sys.exit(f"The NVIDIA driver did not start in {stall_seconds:g} s. {advice}")
        except ChildProcessError:
            sys.exit(f"The NVIDIA driver crashed as it started. {advice}")
    return card, absence


def _first_card() -> Tuple[Optional[Dict[str, Any]], str]:
    """The card that the checks will use, as the driver names it, or why there is none."""
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return None, "the container has no NVIDIA driver"
    device, major, minor, name = c_int(), c_int(), c_int(), ctypes.create_string_buffer(256)
    status = driver.cuInit(0) or driver.cuDeviceGet(byref(device), 0)
    if status:
        return None, f"the driver offers no GPU (CUDA error {status})"
    driver.cuDeviceGetName(name, len(name), device)
    if name.value.decode() == SIMULATED_CARD:
        return None, "the driver that was loaded is gpuimg's simulated one"
    for part, attribute in zip((major, minor), _CAPABILITY_ATTRIBUTES):
        driver.cuDeviceGetAttribute(byref(part), attribute, device)
    return {
        "index": 0,
        "name": name.value.decode(),
        "uuid": "",
        "capability": f"{major.value}.{minor.value}",
    }, ""


def _driver_version_in_a_child(stall_seconds: float) -> Tuple[Optional[str], List[str]]:
    """A check may have wedged the driver, and its failure must still reach the receipt."""
    seconds = min(stall_seconds, _VERSION_SECONDS)
    with forked(lambda sender: sender.send(_driver_version())) as receive:
        try:
            return receive(seconds), []
        except (TimeoutError, ChildProcessError):
            note = (
                "After the checks, the NVIDIA driver crashed "
                f"or did not tell its version in {seconds:g} s."
            )
    print(f"{note} Check it with nvidia-smi.", file=sys.stderr)
    return None, [note]


def _driver_version() -> Optional[str]:
    try:
        nvml = ctypes.CDLL("libnvidia-ml.so.1")
    except OSError:
        return None
    version = ctypes.create_string_buffer(80)
    failed = nvml.nvmlInitWithFlags(0) or nvml.nvmlSystemGetDriverVersion(version, len(version))
    return None if failed else version.value.decode()
