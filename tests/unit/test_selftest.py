"""The self-test's layer, unpacked and run by this interpreter."""

import io
import json
import os
import signal
import subprocess
import sys
import tarfile

import pytest

from gpuimg.clock import FILE_TIME
from gpuimg.image.selftest_layer import selftest_archive
from gpuimg.locking.lock import fingerprint, read_lock
from support import ROOT

LOCK = read_lock(ROOT / "locks/tf1.15-scratch.lock")


@pytest.fixture
def selftest(tmp_path):
    with tarfile.open(fileobj=io.BytesIO(selftest_archive(LOCK))) as archive:
        archive.extractall(tmp_path, filter="data")

    def run(*arguments, launcher=(), **variables):
        command = [sys.executable, "-I", *launcher, tmp_path / "usr/local/lib/gpuimg", *arguments]
        return subprocess.run(
            command, env=os.environ | variables, capture_output=True, text=True, timeout=120
        )

    return run


@pytest.fixture
def host(gpuimg, stand_in_cuda):
    """Return the variables of a machine with one card and driver 535.1."""
    variables = gpuimg.with_cards(75, driver="535.1").environment
    return variables | {"LD_LIBRARY_PATH": f"{stand_in_cuda}:{variables['LD_LIBRARY_PATH']}"}


def test_the_layer_holds_nothing_of_this_machine():
    with tarfile.open(fileobj=io.BytesIO(selftest_archive(LOCK))) as archive:
        assert {(entry.mtime, entry.uid, entry.gid, entry.uname) for entry in archive} == {
            (FILE_TIME, 0, 0, "")
        }
        assert archive.getmember("usr/local/bin/gpuimg-selftest").mode == 0o755
        files = [entry.name for entry in archive if entry.isfile()]
        assert all(name.startswith(("usr/local/", "etc/ld.so.conf.d/")) for name in files)


def test_it_names_the_card_and_fails_where_the_libraries_are_missing(selftest, host):
    result = selftest(**host)
    receipt = json.loads(result.stdout)
    assert result.returncode == 1
    assert (receipt["gpu"]["capability"], receipt["driver"]) == ("7.5", "535.1")
    assert receipt["lock"] == f"sha256:{fingerprint(LOCK)}"
    assert receipt["checks"][-1]["status"] == "failed"


@pytest.mark.parametrize("fault", [signal.SIGSTOP, signal.SIGKILL], ids=["hang", "crash"])
def test_a_driver_that_fails_after_the_checks_leaves_them_in_the_receipt(selftest, host, fault):
    result = selftest("--stall-limit", "3", STAND_IN_NVML_SIGNAL=str(fault.value), **host)
    receipt = json.loads(result.stdout)
    assert (receipt["driver"], receipt["checks"][-1]["status"]) == (None, "failed")
    (note,) = receipt["notes"]
    assert "did not tell its version in 3 s" in note
    assert note in result.stderr


def test_require_gpu_fails_before_any_check(selftest, stand_in_cuda):
    result = selftest(
        "--require-gpu", LD_LIBRARY_PATH=str(stand_in_cuda), STAND_IN_FAULT="no-device"
    )
    assert (result.returncode, result.stdout) == (1, "")
    assert "CUDA error 100" in result.stderr


def test_it_starts_no_thread_that_could_deadlock_its_forks(selftest):
    watching_threads = (
        "import runpy, sys, threading; "
        "threading.setprofile(lambda *_: sys.stderr.write('A thread ran.')); "
        "del sys.argv[0]; runpy.run_path(sys.argv[0], run_name='__main__')"
    )
    result = selftest(launcher=("-c", watching_threads))
    assert "A thread ran." not in result.stderr
    assert json.loads(result.stdout)["checks"][0]["name"] == "cuda-libraries"


@pytest.mark.parametrize(
    ("fault", "limit", "cause"),
    [("driver-hang", "0.5", "did not start in 0.5 s"), ("driver-crash", "60", "crashed")],
)
def test_a_driver_that_does_not_start_is_named(selftest, stand_in_cuda, fault, limit, cause):
    result = selftest(
        "--stall-limit", limit, LD_LIBRARY_PATH=str(stand_in_cuda), STAND_IN_FAULT=fault
    )
    assert (result.returncode, result.stdout) == (1, "")
    assert result.stderr.startswith(f"The NVIDIA driver {cause}")
