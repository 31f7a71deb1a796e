"""Tests for a real GPU. scripts/check-card runs them, and docs/bridge.md says what they settle."""

import ctypes
import os
import shutil
from pathlib import Path

import pytest

from card.machine import Card, NoCardError, find_library
from card.old_api import OldCudnn, OldLibrary

KIT = Path(os.environ.get("GPUIMG_CARD_KIT") or Path(__file__).parents[2] / "card-kit")
OLDEST_CURRENT = {"cublas": 12, "cudnn": 9, "cufft": 11, "cusolver": 11}


@pytest.fixture(scope="package")
def card():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("NVIDIA_TF32_OVERRIDE", "0")  # as in a bridged image
        try:
            card = Card()
        except NoCardError as reason:
            pytest.skip(f"needs an NVIDIA GPU: {reason}")
        if card.capability < (8, 0):
            pytest.skip("needs a GPU of capability 8.0 or later, for which the bridge is made")
        yield card


@pytest.fixture(scope="package")
def kit(card, tmp_path_factory):
    """A copy, to which the links to this machine's libraries are added."""
    if not KIT.is_dir():
        pytest.skip(f"needs {KIT}, which `python tests/prepare_card_tests.py` writes")
    return shutil.copytree(KIT, tmp_path_factory.mktemp("card") / "kit")


def bridge_to(kit, name):
    current = find_library(name)
    if current is None or int(current.suffix[1:]) < OLDEST_CURRENT[name]:
        pytest.skip(
            f"needs lib{name}.so.{OLDEST_CURRENT[name]} or later; "
            "name its folder in LD_LIBRARY_PATH"
        )
    ctypes.CDLL(str(current))  # by its own path, so that it finds the libraries beside it
    (kit / f"lib{name}-of-machine.so").symlink_to(current)
    return next(kit.glob(f"lib{name}.so.*"))


@pytest.fixture(scope="package")
def cublas(kit):
    return OldLibrary(bridge_to(kit, "cublas"), "cublas")


@pytest.fixture(scope="package")
def cudnn(kit):
    return OldCudnn(bridge_to(kit, "cudnn"))


@pytest.fixture(scope="package")
def cufft(kit):
    return OldLibrary(bridge_to(kit, "cufft"), "cufft")


@pytest.fixture(scope="package")
def cusolver(kit):
    return OldLibrary(bridge_to(kit, "cusolver"), "cusolverDn")
